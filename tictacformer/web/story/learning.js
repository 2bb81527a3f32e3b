import { gradientsOf, nll } from "../model/autograd.js";
import { logitsAt, untrained } from "../model/transformer.js";
import { EXAMPLE } from "../page/game.js";
import { box, button, slider, tabs } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { svgLabel } from "../picture/rows.js";
import { encodeGame, TOKEN_NAMES } from "../rules.js";
import { argmax, softmax } from "../tensor.js";
import { barRows, counted, signed, table } from "./figures.js";
import { LEARNING_RATE, STEPS } from "./learner.js";

const RIGHT = TOKEN_NAMES.indexOf("O2");
const TABLE = "unembed.weight";
const NUDGE_RATE = 0.1; // large, so that one weight makes a visible difference
const RATES = [0.0001, 0.001, LEARNING_RATE, 0.1, 1, 10];
const MOST_LOSS_DRAWN = 10;
const GOOD_SAFE_RATE = 0.7;
const SKILLS = {
  legal: "Plays a legal move",
  wins: "Takes a win",
  blocks: "Blocks a threat",
  safe: "Makes no mistake",
};

export default {
  name: "Learning",
  title: "How it learns",
  state: { direction: null, rate: RATES.indexOf(LEARNING_RATE) },
  match: ({ learner }) => ({ game: learner.game, model: learner.model, temperature: 0 }),
  onChoice: ({ learner }, { rate }) => rate in RATES && learner.setLearningRate(RATES[rate]),
  actions: {
    train: (page) =>
      page.learner.train().catch(({ message }) => Object.assign(page, { problem: message }).draw()),
    stop: ({ learner }) => learner.stop(),
    restart: ({ learner }) => learner.restart(),
  },
  sections: [nudgeOneWeight, trainThemAll],
};

let lesson; // It is worked out once, since the step is drawn again and again while a model trains.

/** A random model, the weight of its last table that matters most, and that weight's two nudges. */
function oneStep(config) {
  const model = { ...untrained(config), name: "a model with random weights" };
  const loss = nll(logitsAt(model, [encodeGame(EXAMPLE)], [EXAMPLE.length]), [[RIGHT]]);
  const gradients = gradientsOf(loss, model.weights)[TABLE];
  const index = argmax(gradients.map(Math.abs));
  const nudged = (direction) => {
    const copy = structuredClone(model);
    const { values } = copy.weights[TABLE];
    values[index] += direction * NUDGE_RATE * Math.abs(gradients[index]);
    const seen = new Pass(copy, EXAMPLE);
    return { seen, weight: values[index], probability: softmax(seen.logits)[RIGHT] };
  };
  return { gradient: gradients[index], before: nudged(0), nudges: [nudged(-1), nudged(1)] };
}

function nudgeOneWeight({ page, state: { direction } }) {
  const { gradient, before, nudges } = (lesson ??= oneStep(page.contents.learner));
  const after = nudges[direction];
  const row = (label, show) => [label, show(before), after ? show(after) : "?"];
  const rows = [
    ["", "before", "after"],
    row("one weight", ({ weight }) => signed(weight, 3)),
    row("probability of O2", ({ probability }) => `${(100 * probability).toFixed(1)}%`),
    row("loss", ({ probability }) => signed(-Math.log(probability), 2)),
  ];
  return {
    text: [
      "A new model's weights are random. Show it `X0 O4 X1`, where a perfect player answers `O2`. The " +
        "*loss* is −log of the probability that it gives that answer: 0 if it is sure, and larger " +
        "the worse it guesses.",
      "A weight's *gradient* is how fast the loss rises as that weight rises. *Backpropagation* works " +
        "it out for every weight.",
    ],
    task: `This weight's gradient is ${signed(gradient, 2)}. Which way should it move?`,
    figure: [
      table("One step", rows, [3]),
      tabs("Nudge it", "direction", ["Down", "Up"], direction),
    ],
    finding:
      after &&
      (after.probability > before.probability
        ? `The loss fell. The rule is: new weight = weight − *learning rate* × gradient. Here that is ` +
          `${signed(before.weight, 3)} − ${NUDGE_RATE} × (${signed(gradient, 2)}).`
        : "The loss rose. A weight must move against its gradient, so try the other way."),
    seen: (after ?? before).seen,
    hint: "It reads the example.",
  };
}

function trainThemAll({ page: { learner }, state }) {
  const { worker: run, steps, rates } = learner;
  const skills = Object.entries(SKILLS).map(([key, label]) =>
    rates ? [label, rates[key]] : [label, 0, "–"],
  );
  return {
    heading: "Now all the weights, again and again",
    text: [
      "*Training* repeats that step: guess, loss, gradient, nudge. It moves every weight at once, and " +
        `takes new games each time, ${counted(STEPS)} times over. Your opponent on the board starts ` +
        "with random weights.",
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
      slider("Learning rate", "rate", RATES, state.rate),
    ],
    finding: report(learner),
    more: [
      "How this trains",
      "The page uses AdamW, which also scales each weight's nudge by its recent gradients. The bars " +
        "count the model's top token, on 1,000 fixed games. A mistake throws away a win or a draw.",
    ],
    hint: `It has had ${counted(steps)} steps of training, and reads the game on the board.`,
    picture: { pulse: !run },
  };
}

function lossChart(losses, steps) {
  const [left, right, top, bottom] = [30, 392, 22, 96];
  const lastStep = Math.max(Math.ceil(steps / STEPS), 1) * STEPS;
  const highest = Math.min(
    Math.ceil(Math.max(3, ...losses.map(({ loss }) => loss))),
    MOST_LOSS_DRAWN,
  );
  const point = ({ step, loss }) => [
    left + ((right - left) * step) / lastStep,
    bottom - (bottom - top) * Math.min(loss / highest, 1),
  ];
  const [first, last] = [losses[0], losses.at(-1)];
  const spoken = last
    ? `The loss began at ${first.loss.toFixed(2)}, and is ${last.loss.toFixed(2)} after ${steps} steps`
    : "The loss will be drawn here";
  return [
    "svg",
    { class: "plot", viewBox: "0 0 400 116", role: "img", "aria-label": spoken },
    ["path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` }],
    ["polyline", { class: "curve", points: losses.flatMap(point).join() }],
    svgLabel("end", String(highest), left - 6, top),
    svgLabel("end", "0", left - 6, bottom),
    svgLabel(
      "end reading",
      `loss ${last ? counted(Number(last.loss.toPrecision(3))) : ""}`,
      right,
      8,
    ),
    svgLabel("end", `${counted(lastStep)} steps`, right, 109),
  ];
}

/** It goes by how the model measures now, whatever learning rates led there. */
function report({ losses, ending, rates, firstRates, steps }) {
  const remedy = `Press Start again, and try a learning rate of ${LEARNING_RATE}.`;
  if (ending === "diverged") return `It is broken: its numbers have overflowed. ${remedy}`;
  if (steps > 20 && losses.at(-1).loss > 1.1 * losses[0].loss) {
    return `It is broken: the loss is higher than it began, as when the nudges overshoot. ${remedy}`;
  }
  if (!ending || !steps) return null;
  const measured = `It makes no mistake on ${percent(rates.safe)} of the boards where it can, against ${percent(firstRates.safe)} at first.`;
  if (rates.safe >= GOOD_SAFE_RATE)
    return `${measured} No one told it a rule: it guessed, and was corrected.`;
  return `${measured} It has not learned the game. ${ending === "stopped" ? "Train on, or start again." : remedy}`;
}
