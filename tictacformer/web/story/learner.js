// The model that the reader trains, and the record of its training so far.

import { LEARNING_RATE, train } from "../model/trainer.js";
import { untrained } from "../model/transformer.js";
import { Game } from "../page/game.js";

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
    Object.assign(this, { run: null, losses: [], steps: 0, rates: null, ending: null });
  }

  /** Trains on from the present weights. Resolves to a summary once the run has ended. */
  train() {
    if (this.ending === "diverged") this.restart();
    if (this.run) return this.run.ended;
    const { model, outcomes, learningRate, steps: before } = this;
    const onProgress = (report) => {
      if (this.run === run) this.record(report, before);
    };
    const run = train({ model, outcomes, learningRate, seed: before, onProgress });
    run.ended = run.done
      .finally(() => {
        if (this.run === run) this.run = null;
        this.onChange();
      })
      .then(({ ending, step, loss, rates }) =>
        run.goesOn ? this.train() : { ending, steps: before + step, loss, ...rates },
      );
    Object.assign(this, { run, ending: null, hasTrained: true });
    this.onChange();
    return run.ended;
  }

  stop({ goesOn = false } = {}) {
    if (!this.run) return;
    this.run.goesOn = goesOn;
    this.run.stop();
  }

  /** A run in progress goes on at the new rate. */
  setLearningRate(learningRate) {
    this.learningRate = learningRate;
    this.stop({ goesOn: true });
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
