// For a config with other than the usual choices, as in model/alternatives.py.

import { range } from "../tensor.js";
import { add, multiply, takeRows } from "./autograd.js";

const ROOT_2_OVER_PI = Math.sqrt(2 / Math.PI);

/** Each activation function `f`. The page trains only with ReLU, so only that has its derivative. */
export const ACTIVATIONS = {
  relu: { f: (x) => Math.max(x, 0), slope: (x) => Number(x > 0) },
  gelu: { f: (x) => (x * (1 + erf(x / Math.SQRT2))) / 2 },
  "gelu-tanh": { f: (x) => (x * (1 + Math.tanh(ROOT_2_OVER_PI * (x + 0.044715 * x ** 3)))) / 2 },
  tanh: { f: Math.tanh },
  none: { f: (x) => x },
};

/** [positions, width], of `wave(angle, i)`. Each pair of columns turns at its own speed. */
function waves(positions, width, wave) {
  const values = new Float32Array(positions * width).map((_, index) => {
    const [pos, i] = [Math.floor(index / width), index % width];
    return wave(pos / 10000 ** ((i - (i % 2)) / width), i);
  });
  return { shape: [positions, width], values };
}

export function sinusoidalTable({ context_length, width }) {
  return waves(context_length, width, (angle, i) => (i % 2 ? Math.cos : Math.sin)(angle));
}

/** Rotary positions: turn each pair of numbers in `x` [..., seq, d] by its position's angle. */
export function rotate(x) {
  const [seq, d] = x.shape.slice(-2);
  const cosines = waves(seq, d, Math.cos);
  const sines = waves(seq, d, (angle, i) => (i % 2 ? 1 : -1) * Math.sin(angle));
  const partners = range(x.values.length).map((i) => (i % 2 ? i - 1 : i + 1));
  return add(multiply(x, cosines), multiply(takeRows(x, partners, x.shape), sines));
}

/** Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. */
function erf(x) {
  const t = 1 / (1 + 0.3275911 * Math.abs(x));
  const terms = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];
  return Math.sign(x) * (1 - terms.reduce((sum, term) => (sum + term) * t, 0) * Math.exp(-x * x));
}
