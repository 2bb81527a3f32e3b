// Automatic differentiation (backpropagation), as PyTorch does it.
//
// Each operation returns a new tensor, { shape, values }, which also remembers its `inputs` and has
// a `backward` function. Given the gradient of the loss with respect to the result, `backward`
// gives the gradient with respect to each input. `gradientsOf` chains them, from the loss back.

/** d loss / d weight, for each of the named `weights`. */
export function gradientsOf(loss, weights) {
  const inOrder = new Set(); // every tensor, after all those that it was computed from
  const visit = (tensor) => {
    if (inOrder.has(tensor)) return;
    tensor.inputs?.forEach(visit);
    inOrder.add(tensor);
  };
  visit(loss);

  const gradients = new Map([[loss, Float32Array.of(1)]]);
  for (const tensor of [...inOrder].reverse()) {
    tensor.backward?.(gradients.get(tensor)).forEach((gradient, index) => {
      // A tensor that was used twice, as the residual stream is, gets the sum of both gradients.
      const input = tensor.inputs[index];
      gradients.set(input, gradients.has(input) ? plus(gradients.get(input), gradient) : gradient);
    });
  }
  return Object.fromEntries(Object.entries(weights).map(([name, w]) => [name, gradients.get(w)]));
}

/** a + b. A smaller `b`, such as a bias, is repeated along `a`. */
export function add(a, b) {
  const backward = (gradient) => [gradient, sumOfRepeats(gradient, b.values.length)];
  return { shape: a.shape, values: plus(a.values, b.values), inputs: [a, b], backward };
}

/** a × b, number by number. A smaller `b` is repeated along `a`. */
export function multiply(a, b) {
  const backward = (gradient) => [
    times(gradient, b.values),
    sumOfRepeats(times(gradient, a.values), b.values.length),
  ];
  return { shape: a.shape, values: times(a.values, b.values), inputs: [a, b], backward };
}

/** `f` of each number. `slope` is the derivative of `f`. */
export function elementwise(x, { f, slope }) {
  const backward = (gradient) => [times(gradient, mapped(x.values, slope))];
  return { shape: x.shape, values: mapped(x.values, f), inputs: [x], backward };
}

/**
 * a bᵀ: the dot product of each row of `a` [..., m, k] with each row of `b` [..., n, k].
 * If `b` is a single matrix, it serves every matrix in `a`.
 */
export function matmulTransposed(a, b) {
  const [n, k] = b.shape.slice(-2);
  const m = a.values.length / (b.values.length / n);
  const backward = (gradient) => [
    rowProducts(gradient, flipped(b.values, n, k), m, k, n),
    rowProducts(flipped(gradient, m, n), flipped(a.values, m, k), n, k, m),
  ];
  const values = rowProducts(a.values, b.values, m, n, k);
  return { shape: [...a.shape.slice(0, -1), n], values, inputs: [a, b], backward };
}

/** [..., m, n] -> [..., n, m] */
export function transpose(x) {
  const [m, n] = x.shape.slice(-2);
  const backward = (gradient) => [flipped(gradient, n, m)];
  const shape = [...x.shape.slice(0, -2), n, m];
  return { shape, values: flipped(x.values, m, n), inputs: [x], backward };
}

/** Cut `x` into equal rows, and fill `shape` with those that `rows` lists. This is a look-up. */
export function takeRows(x, rows, shape) {
  const values = new Float32Array(shape.reduce((size, count) => size * count));
  const width = values.length / rows.length;
  rows.forEach((row, at) => {
    for (let i = 0; i < width; i++) values[at * width + i] = x.values[row * width + i];
  });
  const backward = (gradient) => {
    const sums = new Float32Array(x.values.length);
    rows.forEach((row, at) => {
      for (let i = 0; i < width; i++) sums[row * width + i] += gradient[at * width + i];
    });
    return [sums];
  };
  return { shape, values, inputs: [x], backward };
}

/** Each row as positive numbers that add up to 1. */
export function softmax(x) {
  const values = byRow(x, (out, from, to) => {
    let [top, total] = [-Infinity, 0];
    for (let i = from; i < to; i++) top = Math.max(top, x.values[i]);
    for (let i = from; i < to; i++) total += out[i] = Math.exp(x.values[i] - top);
    for (let i = from; i < to; i++) out[i] /= total;
  });
  const backward = (gradient) => [
    byRow(x, (out, from, to) => {
      let mean = 0;
      for (let i = from; i < to; i++) mean += values[i] * gradient[i];
      for (let i = from; i < to; i++) out[i] = values[i] * (gradient[i] - mean);
    }),
  ];
  return { shape: x.shape, values, inputs: [x], backward };
}

/** Each row with a mean of 0 and a variance of 1: LayerNorm, before its scale and shift. */
export function standardise(x) {
  const width = x.shape.at(-1);
  const deviations = [];
  const values = byRow(x, (out, from, to) => {
    let [mean, variance] = [0, 0];
    for (let i = from; i < to; i++) mean += x.values[i] / width;
    for (let i = from; i < to; i++) variance += (x.values[i] - mean) ** 2 / width;
    const deviation = Math.sqrt(variance + 1e-5);
    for (let i = from; i < to; i++) out[i] = (x.values[i] - mean) / deviation;
    deviations.push(deviation);
  });
  const backward = (gradient) => [
    byRow(x, (out, from, to) => {
      let [mean, along] = [0, 0];
      for (let i = from; i < to; i++) mean += gradient[i] / width;
      for (let i = from; i < to; i++) along += (gradient[i] * values[i]) / width;
      const deviation = deviations[from / width];
      for (let i = from; i < to; i++) out[i] = (gradient[i] - mean - along * values[i]) / deviation;
    }),
  ];
  return { shape: x.shape, values, inputs: [x], backward };
}

/**
 * The mean negative log-likelihood: −log of the total probability on the right tokens.
 * `logits` is [examples, vocab], and `right` lists the right tokens of each example.
 */
export function nll(logits, right) {
  const [examples, vocab] = logits.shape;
  const mask = new Float32Array(examples * vocab).fill(-Infinity);
  right.forEach((tokens, row) => tokens.forEach((token) => (mask[row * vocab + token] = 0)));
  const all = softmax(logits).values;
  const amongRight = softmax(add(logits, { values: mask })).values;

  let sum = 0;
  for (let row = 0; row < examples; row++) {
    const own = logits.values.subarray(row * vocab, (row + 1) * vocab);
    sum += logSumExp(own) - logSumExp(right[row].map((token) => own[token]));
  }
  // Each logit's gradient is its probability, less its probability among the right tokens alone.
  const backward = ([gradient]) => [all.map((p, i) => (gradient * (p - amongRight[i])) / examples)];
  return { shape: [], values: Float32Array.of(sum / examples), inputs: [logits], backward };
}

// The arithmetic, on bare Float32Arrays.

function logSumExp(values) {
  const top = Math.max(...values);
  return top + Math.log(values.reduce((sum, value) => sum + Math.exp(value - top), 0));
}

function mapped(a, f) {
  const out = new Float32Array(a.length);
  for (let i = 0; i < a.length; i++) out[i] = f(a[i]);
  return out;
}

function plus(a, b) {
  const out = new Float32Array(a.length);
  for (let from = 0; from < a.length; from += b.length) {
    for (let i = 0; i < b.length; i++) out[from + i] = a[from + i] + b[i];
  }
  return out;
}

function times(a, b) {
  const out = new Float32Array(a.length);
  for (let from = 0; from < a.length; from += b.length) {
    for (let i = 0; i < b.length; i++) out[from + i] = a[from + i] * b[i];
  }
  return out;
}

function sumOfRepeats(a, length) {
  const out = new Float32Array(length);
  for (let from = 0; from < a.length; from += length) {
    for (let i = 0; i < length; i++) out[i] += a[from + i];
  }
  return out;
}

/** A new array of the size of `x`, which `fill(out, from, to)` fills one row at a time. */
function byRow(x, fill) {
  const [out, width] = [new Float32Array(x.values.length), x.shape.at(-1)];
  for (let from = 0; from < out.length; from += width) fill(out, from, from + width);
  return out;
}

/** Each [m, n] matrix in `a`, transposed. */
function flipped(a, m, n) {
  const out = new Float32Array(a.length);
  for (let from = 0; from < a.length; from += m * n) {
    for (let i = 0; i < m; i++) {
      for (let j = 0; j < n; j++) out[from + j * m + i] = a[from + i * n + j];
    }
  }
  return out;
}

/** a bᵀ, for each [m, k] matrix in `a` and its [n, k] matrix in `b`. Most of the time goes here. */
function rowProducts(a, b, m, n, k) {
  const out = new Float32Array((a.length / k) * n);
  for (let matrix = 0; matrix < a.length / (m * k); matrix++) {
    // Two rows of each at a time, which halves the reads. An odd last row pairs with itself.
    for (let row = 0; row < m; row += 2) {
      const row0 = matrix * m + row;
      const row1 = matrix * m + Math.min(row + 1, m - 1);
      for (let column0 = 0; column0 < n; column0 += 2) {
        const column1 = Math.min(column0 + 1, n - 1);
        const a0 = row0 * k;
        const a1 = row1 * k;
        const b0 = (matrix * n + column0) * k;
        const b1 = (matrix * n + column1) * k;
        let sum00 = 0;
        let sum01 = 0;
        let sum10 = 0;
        let sum11 = 0;
        for (let i = 0; i < k; i++) {
          sum00 += a[a0 + i] * b[b0 + i];
          sum01 += a[a0 + i] * b[b1 + i];
          sum10 += a[a1 + i] * b[b0 + i];
          sum11 += a[a1 + i] * b[b1 + i];
        }
        out[row0 * n + column0] = sum00;
        out[row0 * n + column1] = sum01;
        out[row1 * n + column0] = sum10;
        out[row1 * n + column1] = sum11;
      }
    }
  }
  return out;
}
