import { LEARNING_RATE, STEPS } from "../model/trainer.js";
import { box, button } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { svgLabel } from "../picture/rows.js";
import { slider } from "./controls.js";
import { EXAMPLE } from "./example.js";
import { barRows, counted } from "./figures.js";

const RATES = [0.0001, 0.001, LEARNING_RATE, 0.1, 1, 10];
const MOST_LOSS_DRAWN = 10;
const SKILLS = {
  legal: "Plays a legal move",
  wins: "Takes a win",
  blocks: "Blocks a threat",
  safe: "Makes no mistake",
};

export default {
  name: "Learning",
  title: "Train one yourself",
  trains: true,
  state: { rate: RATES.indexOf(LEARNING_RATE) },
  ownGame: () => [],
  example: () => EXAMPLE,
  opponent: ({ page }) => page.learner.model,
  onChoice: ({ page, state }) => page.learner.setLearningRate(RATES[state.rate]),

  actions: {
    train({ page, game }) {
      // The picture needs a few tokens for its attention to be seen changing.
      if (!game.moves.length) game.setUp(EXAMPLE);
      page.learner.train().catch((error) => page.complain(error.message));
    },
    stop: ({ page }) => page.learner.stop(),
    restart: ({ page }) => page.learner.restart(),
  },

  tell({ page: { learner }, state }) {
    const { run, steps, rates } = learner;
    const skills = Object.entries(SKILLS).map(([key, label]) => ({
      label,
      fraction: rates?.[key],
      text: rates ? percent(rates[key]) : "–",
    }));
    const limits = { min: 0, max: RATES.length - 1, step: 1 };
    return {
      text: [
        "Your new opponent's weights are random. *Training* shows it a game, and measures the " +
          "*loss*: how little probability it gave to the right next move, which a perfect player supplies.",
        "The *gradient* says which way to nudge each weight to lower that loss, and the *learning " +
          "rate* says how far. Then it all repeats, with other games.",
      ],
      task: "Beat it first. Then press Train, and play it again.",
      figure: [
        box(
          "segments",
          button("Train", !run && "step train", { class: "button primary" }),
          button("Stop", run && "step stop"),
          button("Start again", (run || steps > 0) && "step restart"),
        ),
        lossChart(learner.losses, steps),
        barRows(skills),
        slider("Learning rate", "rate", state.rate, limits, String(RATES[state.rate])),
      ],
      finding: finding(learner),
      hint: `Inside your model, after ${counted(steps)} steps of training`,
      picture: { pulse: !run },
      formula:
        "for each step:\n" +
        "    logits = model(a batch of games)\n" +
        "    loss = −log(probability of the best moves)\n" +
        "    gradient = backward(loss)     this is backpropagation\n" +
        "    weights = weights − learning rate × gradient\n\n" +
        "The page uses AdamW, which also scales each weight's step by its recent gradients. " +
        "The bars count the model's top token of all, on a fixed sample of games. " +
        "A mistake throws away a win or a draw.",
      formulaName: "The loop",
    };
  },
};

function lossChart(losses, steps) {
  const [left, right, top, bottom] = [30, 392, 22, 116];
  const lastStep = Math.max(Math.ceil(steps / STEPS), 1) * STEPS;
  const highest = Math.min(
    Math.ceil(Math.max(3, ...losses.map(({ loss }) => loss))),
    MOST_LOSS_DRAWN,
  );
  const x = (step) => (left + ((right - left) * step) / lastStep).toFixed(1);
  const y = (loss) => (bottom - ((bottom - top) * Math.min(loss, highest)) / highest).toFixed(1);
  const [first, last] = [losses[0], losses.at(-1)];
  const spoken = last
    ? `The loss began at ${first.loss.toFixed(2)}, and is ${last.loss.toFixed(2)} after ${steps} steps`
    : "The loss will be drawn here";
  const curve = last && [
    [
      "path",
      { class: "curve", d: `M${losses.map(({ step, loss }) => [x(step), y(loss)]).join("L")}` },
    ],
    ["circle", { class: "now", cx: x(last.step), cy: y(last.loss), r: 5 }],
  ];
  return [
    "svg",
    { class: "plot", viewBox: "0 0 400 136", role: "img", "aria-label": spoken },
    ["path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` }],
    svgLabel("end", String(highest), left - 6, top),
    svgLabel("end", "0", left - 6, bottom),
    svgLabel(
      "end reading",
      last ? `loss ${counted(Number(last.loss.toPrecision(3)))}` : "loss",
      right,
      8,
    ),
    svgLabel("", "0", left, 129),
    svgLabel("end", `${counted(lastStep)} steps`, right, 129),
    ...(curve ?? []),
  ];
}

function finding({ losses, ending, rates, trainedAt }) {
  const remedy = "Lower the learning rate, and start again.";
  if (ending === "diverged") return `You broke it: its numbers have overflowed. ${remedy}`;
  if (trainedAt > LEARNING_RATE && losses.at(-1)?.loss > losses[0]?.loss) {
    return `You broke it: each step overshoots, and the loss is higher than when it began. ${remedy}`;
  }
  if (ending !== "finished") return null;
  const mistakes = `It goes wrong in ${percent(1 - rates.safe)} of the boards where it can.`;
  if (rates.safe < 0.7 && trainedAt !== LEARNING_RATE) {
    const cause = trainedAt > LEARNING_RATE ? "its steps overshoot" : "it learns very slowly";
    return `${mistakes} At this learning rate, ${cause}.`;
  }
  return (
    `${mistakes} No one taught it a rule: it only guessed, and was corrected. ` +
    "Train it further, or try to break it with another learning rate."
  );
}
