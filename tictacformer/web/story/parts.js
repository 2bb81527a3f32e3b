import { box, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { parseGame, TOKEN_NAMES, verdictOf } from "../rules.js";
import { argmax, softmax } from "../tensor.js";
import { tabs } from "./controls.js";
import { barRows, captioned, predictionBoard } from "./figures.js";

const PARTS = {
  positions: { label: "Positions", part: "position" },
  mlp: { label: "MLP", part: "mlp" },
  mask: { label: "Causal mask", part: "attention" },
  residual: { label: "Stream", part: "residual" },
};

const mistakes = (rate) => Math.round(1000 * rate);

export default {
  name: "Parts",
  title: "Take a part away",
  holds: (model, story) => story.ablations.length > 0,
  state: { chosen: 0 },
  ownGame: ({ story, state }) => parseGame(story.ablations[state.chosen].game),
  onChoice: ({ story, state, game }) => game.setUp(parseGame(story.ablations[state.chosen].game)),
  opponent: ({ page, story, state }) => page.find(story.ablations[state.chosen].lacking.name),

  tell({ page, model, moves, tokens, seen, state, story }) {
    const ablation = story.ablations[state.chosen];
    const { key, whole, lacking } = ablation;
    const { legal, safe } = verdictOf(page.contents.outcomes, moves);
    const board = (caption, logits) => {
      const top = argmax(logits);
      const square = top - 9 * (moves.length % 2);
      const verdict = safe.includes(square)
        ? "sound"
        : legal.includes(square)
          ? "a mistake"
          : "illegal";
      return captioned(
        caption,
        predictionBoard(moves, logits),
        `It wants ${TOKEN_NAMES[top]} (${percent(softmax(logits)[top])}): ${verdict}`,
      );
    };
    const rate = (label, { errors }, css) => ({
      label,
      fraction: errors,
      text: String(mistakes(errors)),
      css,
    });
    return {
      text: [
        "The surest way to learn what a part is for is to train a model without it, and see what breaks.",
        "You have yet to meet one part. In training, every row predicts its next token at once, so the answer " +
          "stands just one row below. The *causal mask* stops attention from looking there.",
      ],
      task: "Guess which part it will miss most. Then take each one away.",
      figure: [
        tabs(
          "The part to take away",
          "chosen",
          story.ablations.map((each) => PARTS[each.key].label),
          state.chosen,
        ),
        box(
          "side-by-side",
          board("With it", new Pass(page.find(whole.name), tokens).last("logits")),
          board("Without it", seen.last("logits")),
        ),
        span("caption", "Mistakes on 1,000 boards where one is possible"),
        barRows([rate("With it", whole), rate("Without it", lacking, "mistake")]),
      ],
      finding: finding(ablation, seen, tokens),
      picture: { part: PARTS[key].part },
      formula:
        `The bars compare ${whole.name} with ${model.name}. Each is the mean of ${ablation.seeds} runs, ` +
        "trained alike. A mistake is a move that throws away a win or a draw, or an illegal one.",
      formulaName: "How this was measured",
    };
  },
};

function finding({ key, mainTrial: [deepWith, deepWithout] }, seen, tokens) {
  if (key === "positions")
    return "It cannot tell which marks will fade next, or which already have.";
  if (key === "mlp") {
    return "Attention still gathers the marks, but no neuron is left to notice that two of them are in line.";
  }
  if (key === "residual") {
    return (
      "This model has one *block* of attention and MLP, and barely misses it. Stack four blocks, and " +
      `the signal gets lost on the way: ${mistakes(deepWithout)} mistakes without the stream, against ${mistakes(deepWith)}.`
    );
  }
  const ahead = tokens.slice(1).map((_, row) => seen.row("blocks.0.pattern", 0, row)[row + 1]);
  const cheat = ahead.length
    ? ` Here ${percent(ahead.reduce((sum, weight) => sum + weight) / ahead.length)} of their attention goes there.`
    : "";
  return (
    `This pair learned by imitating imperfect games, so both make more mistakes. The one without a mask cheats. See the red ribbons: the earlier rows copy the answer from the row below.${cheat} ` +
    "But in a real game the last row has no row below it."
  );
}
