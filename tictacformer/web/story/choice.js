import { sample } from "../page/game.js";
import { box, button, span } from "../page/nodes.js";
import { moveProbabilities } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { tokenOf } from "../rules.js";
import { slider } from "./controls.js";
import { bar, signed } from "./figures.js";
import { whyNode } from "./why.js";

const DRAWS = 20;
const freshDraws = () => Array.from({ length: DRAWS }, Math.random);

export default {
  name: "Choice",
  title: "From logits to a move",
  state: { temperature: 1, draws: freshDraws() },
  temperature: ({ temperature }) => temperature,
  showsWhy: true,

  actions: {
    draw({ state }) {
      state.draws = freshDraws();
    },
  },

  tell({ page, model, game, moves, tokens, names, seen, state: { temperature, draws } }) {
    const probabilities = moveProbabilities(model, moves, temperature);
    const logit = (square) => seen.last("logits")[tokenOf(square, moves.length)];
    const ranked = [...probabilities.keys()].sort((a, b) => logit(b) - logit(a));
    const rows = [...probabilities].flatMap(([square, probability]) => [
      span("", `Square ${square}`),
      span("amount", signed(logit(square))),
      bar(probability),
      span("amount", percent(probability)),
    ]);
    const drawn = draws.map((draw) => sample(probabilities, draw));
    const limits = { min: 0, max: page.contents.temperature.most, step: 0.05 };
    return {
      text: [
        "One more table of weights turns the last row's vector into the logits. Softmax gives each " +
          "free square a probability from its logit, and the move is *sampled*: drawn at random " +
          "by those probabilities.",
        "First, the logits are divided by the *temperature*. At 0 the favourite always wins, as " +
          "in your games so far. Chatbots run above 0, so their answers vary.",
      ],
      task: "Turn the temperature down, and then up.",
      figure: [
        slider("Temperature", "temperature", temperature, limits, temperature.toFixed(2)),
        box(
          "bar-rows four",
          ...["", "logit", "probability", ""].map((heading) => span("caption", heading)),
          ...rows,
        ),
        span("caption", `${DRAWS} moves, sampled by these probabilities`),
        box(
          "spread",
          box(
            "draws",
            ...drawn.map((square) => span(square === ranked[0] ? "top" : "", String(square))),
          ),
          button("Sample again", "step draw"),
        ),
      ],
      after: [whyNode(model, game, tokens, names, seen)],
      picture: { temperature },
      formula:
        "logits = W · stream\nprobability = exp(logit / temperature) / the sum of that over the choices",
      code: "Transformer",
    };
  },
};
