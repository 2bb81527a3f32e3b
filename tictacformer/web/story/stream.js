import { marksOf, smallBoardNode } from "../board.js";
import { box, span, tabs } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { sideOf, SQUARES } from "../rules.js";
import { argmax, largestOf } from "../tensor.js";
import { captioned, linear, strip } from "./figures.js";

const STAGES = [
  { part: "position", tab: "the start", adds: "the token's vector" },
  { part: "attention", tab: "attention", adds: "+ attention" },
  { part: "mlp", tab: "the MLP", adds: "+ the next part, the MLP" },
];

export default {
  name: "Stream",
  title: "Each part adds to a running total",
  meets: ["residual"],
  holds: ({ residual, norm }) => residual && norm !== "after",
  followsGame: true,
  state: { stop: 0 },
  sections: [probeTheStream],
  program: {
    functions: ["layer_norm"],
    note:
      "A running total can grow large. So each part reads a copy that *LayerNorm* has brought to a " +
      "standard size: subtract the mean, divide by the spread, and then scale and shift by weights.",
  },
};

function probeTheStream({ seen, state: { stop }, story }) {
  const probes = story.fitted.stream;
  const { bySide, accuracy, control } = probes[stop];
  const totals = probes.map(({ tensor }) => seen.last(tensor));
  const limit = largestOf(totals[stop]);
  const ledger = totals.flatMap((total, index) => {
    const { adds } = STAGES[index];
    const added = total.map((value, i) => value - (totals[index - 1]?.[i] ?? 0));
    return [span("", adds), index > stop ? span("cells to-come") : strip(adds, added, limit)];
  });

  // The probe's classes are empty, the opponent's, and the mover's.
  const owners = [null, sideOf(seen.moves.length + 1), sideOf(seen.moves.length)];
  const { weight, bias } = bySide[owners[2]];
  const real = SQUARES.map((square) => marksOf(seen.moves)[square]?.side ?? null);
  const read = SQUARES.map(
    (s) => owners[argmax(linear({ weight: weight[s], bias: bias[s] }, totals[stop]))],
  );
  const board = (caption, sides) => {
    const spoken = sides.flatMap((side, square) => (side ? side + square : [])).join(" ");
    const marks = sides.map((side) => side && { side, state: "" });
    const wrong = SQUARES.filter((square) => sides[square] && sides[square] !== real[square]);
    const label = `${caption}: ${spoken || "empty"}`;
    const drawing = smallBoardNode({ label, marks, wrong });
    return captioned(wrong.length ? `${caption}; red is wrong` : caption, drawing);
  };
  const holdsBoard = accuracy > Math.max(0.9, control + 0.05);
  return {
    text: [
      "What the heads fetch does not replace the token's vector. It is added to it. This running " +
        "total is the *residual stream*.",
      "What does it hold? We fitted a *probe*: one table of weights, which sees only the last " +
        "token's stream and tries to draw the board from it.",
    ],
    task: "Guess where the board appears, and step along the stream.",
    figure: [
      tabs(
        "Just after",
        "stop",
        probes.map((_, index) => STAGES[index].tab),
        stop,
      ),
      box(
        "strips",
        ...ledger,
        span("total", "= the stream"),
        strip("The stream", totals[stop], limit),
      ),
      box("side-by-side small", board("The real board", real), board("What the probe reads", read)),
    ],
    finding:
      `On its test games, the probe gets ${percent(accuracy)} of the squares right here, against ` +
      `${percent(control)} in a model with random weights. ` +
      (stop === 0 ? "So far, a token knows only its own move." : "") +
      (holdsBoard ? "The model was never shown a board, yet it has put one together." : ""),
    hint: "The band along each row is its stream, and each ⊕ adds to it.",
    picture: { lane: seen.end, part: STAGES[stop].part, ...(stop === 2 && { parts: undefined }) },
  };
}
