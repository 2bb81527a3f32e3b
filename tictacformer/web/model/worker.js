// The training loop, as in train.py. It runs in a Web Worker, so that the page stays responsive.
//
// It reports { step, loss, model } four times a second, with the mean loss since the last report.
// Some reports also have `rates`. The last has an `ending`: "finished", "stopped" or "diverged".

import { gradientsOf, nll } from "./autograd.js";
import { labelledBatch, rateMeasurer } from "./data.js";
import { AdamW } from "./optimiser.js";
import { seededRandom } from "./random.js";
import { logitsAt } from "./transformer.js";

const BATCH_SIZE = 16;
const WARMUP_STEPS = 20;
const REPORT_MS = 250;
const MEASURE_STEPS = 100;

const settings = {}; // The page may change `learningRate`, or set `stopped`, during the run.

async function train({ model, outcomes, steps, seed }) {
  const optimiser = new AdamW(model.weights);
  const random = seededRandom(seed);
  const report = reporter(model, outcomes);

  for (let step = 0; ; step++) {
    const { contexts, rows, best } = labelledBatch(outcomes, BATCH_SIZE, random);
    const loss = nll(logitsAt(model, contexts, rows), best);

    const [value] = loss.values;
    if (!Number.isFinite(value)) return report(step, value, "diverged");
    if (settings.stopped) return report(step, value, "stopped");
    if (step === steps) return report(step, value, "finished");
    await report(step, value);

    // The learning rate warms up, holds, and falls to 0 over the second half of the run.
    const schedule = Math.min((step + 1) / WARMUP_STEPS, 1, 2 * (1 - step / steps));
    optimiser.step(gradientsOf(loss, model.weights), settings.learningRate * schedule);
  }
}

/** Gives a function that takes each step's loss, and now and then tells the page. */
function reporter(model, outcomes) {
  const measure = rateMeasurer(outcomes);
  let [losses, reportAt, measureAt] = [[], 0, 0];
  return async (step, latest, ending) => {
    losses.push(latest);
    const now = performance.now();
    if (now < reportAt && !ending) return;
    const loss = losses.reduce((sum, each) => sum + each) / losses.length;
    const rates = step >= measureAt || ending ? measure(model) : undefined;
    postMessage({ step, loss, model, rates, ending });
    [losses, reportAt] = [[], now + REPORT_MS];
    if (rates) measureAt = step + MEASURE_STEPS;
    await new Promise((resolve) => setTimeout(resolve)); // A message can only arrive in a pause.
  };
}

self.onmessage = ({ data }) => {
  Object.assign(settings, data);
  if (data.model) train(data).catch(reportError);
};
