import { marksOf, smallBoardNode } from "../board.js";
import { EXAMPLE } from "../page/game.js";
import { box, tabs } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { sideOf, SQUARES, TOKEN_NAMES } from "../rules.js";
import { softmax } from "../tensor.js";
import { captioned, predictionBoard, signed, table, topToken } from "./figures.js";

const BLOCK = TOKEN_NAMES.indexOf("O2");
const LATER = EXAMPLE.slice(1); // the moves that stay while X's first is moved about
const FREE = SQUARES.filter((square) => !LATER.includes(square));

export default {
  name: "MLP",
  title: "Neurons spot patterns",
  meets: ["mlp"],
  holds: ({ mlp, activation }) => mlp && activation === "relu",
  state: { removed: 0, guess: null },
  sections: [removeTheRelu, findItInTheModel],
  program: {
    functions: ["mlp"],
    note:
      "One `linear` gives every neuron's total. The second turns the neurons' outputs back into a " +
      "vector, to be added to the stream. MLP is short for multi-layer perceptron.",
  },
};

function removeTheRelu({ page: { byHand }, story, state: { removed } }) {
  const intact = new Pass(byHand, EXAMPLE);
  const skipRelu = ({ values }) => values.set(intact.tensors["blocks.0.mlp_pre"].values);
  const seen = removed ? new Pass(byHand, EXAMPLE, { "blocks.0.mlp_post": skipRelu }) : intact;
  const rows = story.neurons.map(({ index, line }) => {
    const marks = line.map((square) => Number(marksOf(EXAMPLE)[square]?.side === "X"));
    const bias = byHand.weights["blocks.0.mlp.expand.bias"].values[index];
    const [total, output] = ["pre", "post"].map((at) => seen.last(`blocks.0.mlp_${at}`)[index]);
    return [line.join("-"), `${marks.join("+")}−${-bias} = ${signed(total, 0)}`, signed(output, 0)];
  });
  const [before, after] = [intact, seen].map(({ logits }) => percent(softmax(logits)[BLOCK]));
  return {
    text: [
      "Next comes the *MLP*, a layer of *neurons* that works on each token by itself. A neuron takes " +
        "a dot product of the stream with its own weights, and adds a *bias*. Its *ReLU* then turns " +
        "anything below zero into zero.",
      "In `by-hand`, a neuron counts X's marks in one line, less 1, and raises that line's squares.",
    ],
    task: "Will it still block without the ReLU? Guess, and take it away.",
    figure: [
      tabs("ReLU", "removed", ["With it", "Without it"], removed),
      box(
        "spread",
        table("Three of its neurons", [["line", "total", "output"], ...rows]),
        predictionBoard("Its prediction", seen),
      ),
    ],
    finding: removed
      ? `\`O2\` falls from ${before} to ${after}, and ${topToken(seen.logits)}. Now each mark adds ` +
        "the same whatever the others do, so a pair is no longer special."
      : "With its ReLU, a neuron fires only for one mark AND another. That is what the MLP adds: it " +
        "combines facts, where attention only gathers them.",
    seen,
    hint: "Each speck under MLP is a neuron that fires.",
  };
}

function findItInTheModel({ page: { byHand, narrator }, story, state: { guess } }) {
  if (!story.trained) return null;
  const { index, correlation } = story.fitted.neuron;
  const board = (caption, model, neuron) => {
    const output = (first) => new Pass(model, [first, ...LATER]).last("blocks.0.mlp_post")[neuron];
    const outputs = guess === null ? [] : FREE.map((square) => [square, output(square)]);
    const most = Math.max(...outputs.map(([, amount]) => amount)) || 1;
    const texts = Object.fromEntries(
      outputs.map(([square, amount]) => [square, amount.toFixed(1)]),
    );
    const amounts = Object.fromEntries(outputs.map(([square, amount]) => [square, amount / most]));
    const marks = Object.fromEntries(LATER.map((square, i) => [square, { side: sideOf(i + 1) }]));
    const label = `${caption}: ${Object.entries(texts).map(([s, text]) => `square ${s} ${text}`)}`;
    return captioned(caption, smallBoardNode({ label, marks, amounts, texts }));
  };
  return {
    heading: "Training finds such neurons too",
    text: [
      `Our model has ${narrator.config.mlp_width} neurons. We searched them for the one most like ` +
        `the hand-set neuron for line 0-1-2, and found number ${index}. Keep \`O4\` and \`X1\`, and ` +
        "move X's first mark about. Each square will show the neuron's output with that mark there.",
    ],
    task: "Guess a square where both neurons fire.",
    figure: [
      tabs("Square", "guess", FREE.map(String), guess),
      box(
        "side-by-side",
        board("Set by hand", byHand, story.neurons[0].index),
        board(`Trained neuron ${index}`, narrator, index),
      ),
    ],
    finding:
      guess !== null &&
      "Squares 0 and 2 make a pair with `X1`. Over many games the two neurons have a correlation of " +
        `${signed(correlation, 2)}, where 1 is a perfect match. Trained neurons are seldom so ` +
        "tidy: one rule is spread over many, and one neuron serves several rules.",
    hint: "Each speck under MLP is a neuron that fires.",
  };
}
