// AdamW, as in torch.optim. It moves each weight against a running mean of its gradient, divided
// by that gradient's usual size, and shrinks every weight a little (weight decay).

const [BETA1, BETA2, EPSILON, WEIGHT_DECAY] = [0.8, 0.99, 1e-8, 0.01];

export class AdamW {
  steps = 0;

  /** `weights` are tensors by name, which `step` changes in place. */
  constructor(weights) {
    this.states = Object.entries(weights).map(([name, { values }]) => ({
      name,
      values,
      mean: new Float32Array(values.length),
      meanSquare: new Float32Array(values.length),
    }));
  }

  step(gradients, learningRate) {
    this.steps += 1;
    // The running means start from 0, so at first they are too small by these factors.
    const [bias1, bias2] = [1 - BETA1 ** this.steps, 1 - BETA2 ** this.steps];
    for (const { name, values, mean, meanSquare } of this.states) {
      gradients[name].forEach((gradient, i) => {
        mean[i] = BETA1 * mean[i] + (1 - BETA1) * gradient;
        meanSquare[i] = BETA2 * meanSquare[i] + (1 - BETA2) * gradient * gradient;
        const direction = mean[i] / bias1 / (Math.sqrt(meanSquare[i] / bias2) + EPSILON);
        values[i] -= learningRate * (direction + WEIGHT_DECAY * values[i]);
      });
    }
  }
}
