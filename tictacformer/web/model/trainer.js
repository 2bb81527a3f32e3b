// Start and stop a training run. The loop itself is in worker.js.

export const LEARNING_RATE = 0.015;
export const STEPS = 1400;

/**
 * Train a copy of `model` on the solver's best moves, which `outcomes` holds.
 *
 * `onProgress` gets { step, loss, model } four times a second. The loss is the mean since
 * the last report. The first and last reports, and one every 100 steps or so, also have `rates`.
 * `done` resolves to the last report, whose `ending` is "finished", "stopped" or "diverged".
 */
export function train({ model, outcomes, onProgress, ...settings }) {
  const { learningRate = LEARNING_RATE, steps = STEPS, seed = 0 } = settings;
  const worker = new Worker(import.meta.resolve("./worker.js"), { type: "module" });
  const done = new Promise((resolve, reject) => {
    worker.onmessage = ({ data: report }) => {
      if (report.ending) resolve(report);
      onProgress?.(report);
    };
    worker.onerror = ({ message }) => {
      reject(new Error(`Training failed: ${message ?? "this browser cannot start its worker"}.`));
    };
  });
  worker.postMessage({ model, outcomes, learningRate, steps, seed });
  return { done: done.finally(() => worker.terminate()), stop: () => worker.postMessage("stop") };
}
