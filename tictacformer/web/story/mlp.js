import { markNode } from "../board.js";
import { box, group, span } from "../page/nodes.js";
import { svgLabel } from "../picture/rows.js";
import { chooser } from "./controls.js";
import { captioned, predictionBoard, signed } from "./figures.js";
import { withoutMlp } from "./why.js";

export default {
  name: "MLP",
  title: "Neurons spot patterns",
  meets: ["mlp"],
  holds: ({ config }) => config.mlp && config.activation === "relu",
  state: { marks: [1, 0, 0], relu: true },

  tell({ model, moves, tokens, seen, story: { neuron, trained }, state: { marks, relu } }) {
    const sum = marks.reduce((total, mark, i) => total + mark * neuron.inputs[i], neuron.bias);
    const output = relu ? Math.max(sum, 0) : sum;
    const toggles = marks.map((mark, i) =>
      chooser(mark ? [markNode(0, "")] : [], { marks: marks.with(i, 1 - mark) }, Boolean(mark), {
        class: "",
        "aria-label": `A mark on square ${neuron.line[i]}`,
      }),
    );
    const terms = marks.map((mark, i) => mark * neuron.inputs[i]).join(" + ");
    return {
      text: [
        `Next comes the *MLP*, a layer of ${model.config.mlp_width} *neurons* that works on each ` +
          "row by itself. A neuron adds up numbers from the stream, each times a weight, plus a constant, its *bias*. Then " +
          "its *ReLU* turns any total below zero into zero, so it stays silent until there is enough.",
        "Here is one neuron from `by-hand`, a transformer whose weights were set without training.",
      ],
      task: "Place marks on its line until it fires. Then take its ReLU away.",
      figure: [
        box(
          "neuron",
          box(
            "workings",
            span("caption", `Your marks on squares ${neuron.line.join(", ")}`),
            group("The neuron's line", "keypad", ...toggles),
            span("sum", `${terms} − ${-neuron.bias} = ${signed(sum, 0)}`),
            span("caption", `Its bias is ${signed(neuron.bias, 0)}`),
          ),
          response(neuron, sum, relu),
        ),
        box(
          "spread",
          span(
            "",
            `Its output, ${signed(output, 0)}, times a weight of ${neuron.outputWeight}, adds ` +
              `${signed(output * neuron.outputWeight, 0)} to the logits of the line's squares`,
          ),
          chooser(["ReLU"], { relu: !relu }, relu),
        ),
      ],
      finding: finding(marks, relu, trained),
      after: [withAndWithout(model, moves, tokens, seen)],
      hint: "Each speck under MLP is a neuron that fires.",
      formula:
        "neurons = ReLU(W₁ · stream + b₁)     ReLU(x) = max(x, 0)\nstream = stream + W₂ · neurons + b₂\n\n" +
        "MLP is short for multi-layer perceptron.",
      code: "MLP",
    };
  },
};

function withAndWithout(model, moves, tokens, seen) {
  const without = withoutMlp(model, tokens);
  if (!without) return null;
  return box(
    "exhibit",
    box(
      "side-by-side",
      captioned(
        "Our model, with its MLP switched off",
        predictionBoard(moves, without.last("logits")),
      ),
      captioned("With its MLP", predictionBoard(moves, seen.last("logits"))),
    ),
  );
}

/** The neuron's output against the number of marks, with a dot where it stands now. */
function response({ bias }, sum, relu) {
  const output = (total) => (relu ? Math.max(total, 0) : total);
  const at = (total) => [34 + 44 * (total - bias), 76 - 30 * output(total)];
  const counts = [0, 1, 2, 3];
  const [x, y] = at(sum);
  return [
    "svg",
    {
      class: "plot response",
      viewBox: "0 0 180 146",
      role: "img",
      "aria-label": `Output ${output(sum)}`,
    },
    ["path", { class: "axis", d: "M26 76H174" }],
    ...[-1, 0, 1, 2].map((value) => svgLabel("end", signed(value, 0), 18, 76 - 30 * value)),
    ...counts.map((count) => svgLabel("middle", String(count), 34 + 44 * count, 122)),
    svgLabel("middle", "marks in the line", 100, 138),
    svgLabel("", "output", 28, 14),
    ["path", { class: "curve", d: `M${counts.map((count) => at(count + bias)).join("L")}` }],
    ["circle", { class: "now", cx: x, cy: y, r: 7 }],
  ];
}

function finding(marks, relu, trained) {
  if (!relu) {
    return (
      "Without the ReLU each mark adds the same, whatever the others do. The neuron can count, " +
      "but it can no longer tell a pair from two marks that have nothing to do with each other."
    );
  }
  if (marks.filter(Boolean).length < 2) return null;
  return (
    "It fires for one mark AND another, and so raises the square that blocks them. That is what " +
    "the MLP adds: it combines facts, where attention only gathers them." +
    (trained ? " A trained model spreads such a rule over many neurons." : "")
  );
}
