// The model that the reader trains, and the record of its training. model/worker.js has the loop.

import { untrained } from "../model/transformer.js";
import { Game } from "../page/game.js";

export const LEARNING_RATE = 0.015;
export const STEPS = 1400;

export class Learner {
  game = new Game(); // the reader's against it
  learningRate = LEARNING_RATE;
  seed = 0;

  /** `onChange` is called whenever there is something new to draw. */
  constructor(config, outcomes, onChange) {
    Object.assign(this, { config, outcomes, onChange });
    this.restart();
  }

  /** Back to random weights, which are new ones each time. */
  restart() {
    this.stop();
    const described = { name: "yours", description: "the model that you train on this page" };
    this.model = { ...untrained(this.config, this.seed++), ...described };
    Object.assign(this, { worker: null, losses: [], steps: 0, rates: null, ending: null });
  }

  /** Trains on from the present weights. Resolves to a summary once the run has ended. */
  train() {
    if (this.ending === "diverged") this.restart();
    if (this.worker) return this.ended;
    const { model, outcomes, learningRate, steps: before } = this;
    const worker = new Worker(import.meta.resolve("../model/worker.js"), { type: "module" });
    worker.postMessage({ model, outcomes, learningRate, steps: STEPS, seed: before });
    this.ended = new Promise((resolve, reject) => {
      worker.onmessage = ({ data: report }) => {
        const { ending, step, loss, rates } = report;
        if (this.worker === worker) this.record(report, before);
        if (ending) resolve({ ending, steps: before + step, loss, ...rates });
      };
      worker.onerror = ({ message }) =>
        reject(new Error(`Training failed: ${message ?? "this browser cannot start its worker"}.`));
    }).finally(() => {
      worker.terminate();
      if (this.worker === worker) this.worker = null;
      this.onChange();
    });
    Object.assign(this, { worker, ending: null, hasTrained: true });
    this.onChange();
    return this.ended;
  }

  stop() {
    this.worker?.postMessage({ stopped: true });
  }

  /** A run in progress goes on at the new rate. */
  setLearningRate(learningRate) {
    this.learningRate = learningRate;
    this.worker?.postMessage({ learningRate });
  }

  record({ step, loss, model, rates, ending }, before) {
    this.steps = before + step;
    this.model = { ...this.model, weights: model.weights };
    if (Number.isFinite(loss)) this.losses.push({ step: this.steps, loss });
    if (this.steps === 0) this.firstRates = rates;
    Object.assign(this, { rates: rates ?? this.rates, ending });
    this.onChange();
  }
}
