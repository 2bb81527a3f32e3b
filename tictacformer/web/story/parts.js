import { box, span, tabs } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { parseGame, TOKEN_NAMES, tokenOf, verdictOf } from "../rules.js";
import { topIndices } from "../tensor.js";
import { barRows, listed, predictionBoard } from "./figures.js";

const RECIPES = {
  solver: "Taught by the solver, a perfect player",
  imitation: "Taught the next move of imperfect games (imitation)",
};
const PARTS = {
  "no-pos": {
    label: "Positions",
    part: "position",
    lesson: "Without positions, it cannot tell which marks will fade next, or which already have.",
  },
  "no-causal": {
    label: "Mask",
    part: "attention",
    lesson:
      "Without the mask, a model that is taught the next move can copy it from the row below: see " +
      "the red ribbons. In a real game there is no row below. The solver's answer is not in the " +
      "input, so that recipe leaves nothing to copy.",
  },
  "no-MLP": {
    label: "MLP",
    part: "mlp",
    lesson: "Attention still gathers marks, but no neuron is left to notice that two are in line.",
  },
  "no-res": {
    label: "Stream",
    part: "residual",
    lesson:
      "With one round of attention and MLP, little is lost. The stream matters in a deep model, " +
      "where each part would overwrite what the earlier ones found.",
  },
};

export default {
  name: "Parts",
  title: "Take a part away",
  holds: (_, story) => story.ablations.length > 0,
  ownsExample: true,
  state: { chosen: 0 },
  sections: [compareWithout],
};

function compareWithout({ page, state: { chosen }, story }) {
  const ablation = story.ablations[chosen];
  const { part, lesson } = PARTS[ablation.name];
  const moves = parseGame(ablation.game);
  const [whole, seen] = ablation.pair.map((name) => new Pass(page.find(name), moves));
  const safe = verdictOf(page.contents.outcomes, moves).safe.map((s) => tokenOf(s, moves.length));
  const board = (pass) => {
    const top = topIndices(pass.logits);
    const verdict = top.every((token) => safe.includes(token)) ? "safe" : "a mistake";
    return predictionBoard(
      pass.model.name,
      pass,
      `${listed(top.map((t) => TOKEN_NAMES[t]))}: ${verdict}`,
    );
  };
  const bar = ({ safe: rate, text, further }, index) => [
    (index ? "Without it" : "With it") + (further ? ", trained further" : ""),
    rate,
    text,
  ];
  const bars = Object.entries(RECIPES).flatMap(([recipe, caption]) => [
    span("caption", caption),
    barRows(ablation[recipe].map(bar)),
  ]);
  return {
    text: [
      "To learn what a part is for, train a model without it. Each bar is a model's *safe rate*: how " +
        "often it keeps a win or a draw, where it could lose one. Here the whole model has one head.",
      "One part is new. In training, every row predicts at once, and its next token stands just " +
        "below. The *causal mask* stops attention from looking there.",
    ],
    task: "Guess which part it will miss most. Then take each one away.",
    figure: [
      tabs(
        "Without",
        "chosen",
        story.ablations.map(({ name }) => PARTS[name].label),
        chosen,
      ),
      ...bars,
      box("side-by-side small", board(whole), board(seen)),
    ],
    finding: lesson,
    more: ["Compare at equal training", ablation.study],
    seen,
    picture: { part },
  };
}
