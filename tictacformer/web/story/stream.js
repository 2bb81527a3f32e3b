import { smallBoardNode } from "../board.js";
import { positionTable } from "../model/transformer.js";
import { box, span } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { SQUARES } from "../rules.js";
import { largestOf } from "../tensor.js";
import { tabs } from "./controls.js";
import { captioned, sidesOf, strip } from "./figures.js";
import { readBoard } from "./readers.js";

const STAGES = {
  position: { tab: "At the start", adds: "embedding" },
  attention: { tab: "After attention", adds: "+ attention" },
  mlp: { tab: "At the end", adds: "+ the next part (MLP)" },
};

export default {
  name: "Stream",
  title: "Each part adds to a running total",
  meets: ["residual"],
  holds: ({ config }) => config.residual && config.norm !== "after",
  state: { stop: 0 },

  tell({ model, moves, tokens, seen, state: { stop }, story }) {
    const stages = story.fitted.stream;
    const { tensor, part, probe } = stages[stop];
    const totals = stages.map((stage) => seen.last(stage.tensor));
    const limit = largestOf(totals[stop]);
    const ledger = stages.flatMap((stage, index) => {
      const added = totals[index].map((value, i) => value - (totals[index - 1]?.[i] ?? 0));
      const css = index > stop ? "caption" : "";
      const label = STAGES[stage.part].adds + (!index && positionTable(model) ? " + position" : "");
      return [span(css, label), index > stop ? span("cells to-come") : strip(label, added, limit)];
    });

    const [real, read] = [sidesOf(moves), readBoard(probe, seen.last(tensor), moves)];
    const board = (caption, sides) => {
      const spoken = sides.flatMap((side, square) => (side ? side + square : [])).join(" ");
      const marks = sides.map((side) => side && { side, state: "" });
      const wrong = SQUARES.filter((square) => sides[square] !== real[square]);
      return captioned(
        caption,
        smallBoardNode({ label: `${caption}: ${spoken || "empty"}`, marks, wrong }),
      );
    };

    return {
      text: [
        "What the heads fetch does not replace the token's vector. It is added to it. This running " +
          "total is the *residual stream*, the band along each row of the picture.",
        "What does it hold? We fitted a *probe*, a very simple reader, which sees only the last " +
          "token's stream and tries to draw the board from it.",
      ],
      task: "Step along the stream, and see where the board appears.",
      figure: [
        tabs(
          "Along the stream",
          "stop",
          stages.map((stage) => STAGES[stage.part].tab),
          stop,
        ),
        box(
          "strips ledger",
          ...ledger,
          span("total", "= the stream"),
          span("total", strip("The stream", totals[stop], limit)),
        ),
        box("side-by-side", board("The real board", real), board("What the probe reads", read)),
      ],
      finding: finding(stages[stop], moves.length < 3 && String(read) !== String(real)),
      hint: "The band along each row is its stream, and each ⊕ adds to it.",
      picture: { lane: tokens.length - 1, part },
      alsoMet: part,
      formula:
        "stream = stream + attention(stream)\nstream = stream + mlp(stream)\n\n" +
        "LayerNorm brings the copy that each part reads to a standard size.",
      code: "Block",
    };
  },
};

function finding({ part, accuracy, control }, misreadsAnOpening) {
  const measured = `Over many games, the probe gets ${percent(accuracy)} of the squares right here`;
  if (part === "position") return `${measured}. So far, a token knows only its own move.`;
  const holds = part === "attention" && accuracy > Math.max(0.9, control + 0.05);
  return (
    `${measured}, against ${percent(control)} in a model with random weights.` +
    (holds ? " The model was never shown a board, yet it has put one together." : "") +
    (part === "mlp"
      ? " The MLP, which you meet next, has added its verdict on the moves, and that can cover the board."
      : "") +
    (misreadsAnOpening ? " It was fitted to fuller boards than this one, so play on." : "")
  );
}
