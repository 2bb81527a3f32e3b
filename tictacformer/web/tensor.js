// A tensor is { shape, values }: its size along each axis, and its numbers in one Float32Array,
// row after row. These functions read one.

/** From a Float32Array, or its bytes in base 64. */
export function unpackFloats(values) {
  if (typeof values !== "string") return values;
  const letters = atob(values);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  return new Float32Array(bytes.buffer);
}

/** Tensors by name, with their values unpacked. */
export function unpackTensors(tensors) {
  const unpack = ([name, { shape, values }]) => [name, { shape, values: unpackFloats(values) }];
  return Object.fromEntries(Object.entries(tensors).map(unpack));
}

/** The vector at these leading indices, as in `rowOf(pattern, head, query)`. It is not a copy. */
export function rowOf({ shape, values }, ...indices) {
  const row = indices.reduce((before, index, axis) => before * shape[axis] + index, 0);
  return values.subarray(row * shape.at(-1), (row + 1) * shape.at(-1));
}

/** The tensor as arrays within arrays. */
export function nested({ shape: [count, ...inner], values }) {
  if (!inner.length) return Array.from(values);
  const size = values.length / count;
  return range(count).map((at) =>
    nested({ shape: inner, values: values.subarray(at * size, (at + 1) * size) }),
  );
}

export function range(count) {
  return [...Array(count).keys()];
}

export function dot(a, b) {
  return a.reduce((sum, value, at) => sum + value * b[at], 0);
}

export function lengthOf(vector) {
  return Math.sqrt(dot(vector, vector));
}

export function cosine(a, b) {
  return dot(a, b) / (lengthOf(a) * lengthOf(b) || 1);
}

export function largestOf(values) {
  return values.reduce((most, v) => (Number.isFinite(v) ? Math.max(most, Math.abs(v)) : most), 0);
}

/** The index of the top value, or -1 if there is a NaN. */
export function argmax(values) {
  return values.indexOf(Math.max(...values));
}

/** The indices whose logits tie with the highest, as `is_top` in Python. With a NaN, they all do. */
export function topIndices(logits) {
  const least = Math.max(...logits) - 0.001;
  return range(logits.length).filter((index) => !(logits[index] < least));
}

/** Probabilities from logits / temperature. At 0, the top logit takes all. */
export function softmax(logits, temperature = 1) {
  const top = Math.max(...logits);
  const weights = Array.from(logits, (logit, index) =>
    temperature ? Math.exp((logit - top) / temperature) : Number(index === logits.indexOf(top)),
  );
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}
