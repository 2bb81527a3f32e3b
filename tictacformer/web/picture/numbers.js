// What the picture reads from its tensors. A tensor is { shape, values }, without a batch axis.

import { MARKS_KEPT, START_TOKEN, TOKEN_NAMES } from "../rules.js";

export { MARKS_KEPT, START_TOKEN, TOKEN_NAMES };

/** Values arrive as a Float32Array, or as its bytes in base 64. */
export function unpackTensors(tensors) {
  const unpack = (text) => {
    const letters = atob(text);
    const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
    return new Float32Array(bytes.buffer);
  };
  return Object.fromEntries(
    Object.entries(tensors).map(([name, { shape, values }]) => [
      name,
      { shape, values: typeof values === "string" ? unpack(values) : values },
    ]),
  );
}

/** The vector at these leading indices: `rowOf(pattern, head, query)`. */
export function rowOf({ shape, values }, ...indices) {
  const row = indices.reduce((before, index, axis) => before * shape[axis] + index, 0);
  return values.subarray(row * shape.at(-1), (row + 1) * shape.at(-1));
}

export function lengthOf(vector) {
  return Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
}

export function largestOf(values) {
  return values.reduce((most, v) => (Number.isFinite(v) ? Math.max(most, Math.abs(v)) : most), 0);
}

/** Probabilities from scores / temperature. At 0, the top score takes all. */
export function softmax(scores, temperature = 1) {
  const top = Math.max(...scores);
  const weights = Array.from(scores, (score, index) =>
    temperature ? Math.exp((score - top) / temperature) : Number(index === scores.indexOf(top)),
  );
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

/** Never rounded to all or nothing, which would claim a certainty that is not there. */
export function sharePercent(share) {
  if (share > 0.99 && share < 1) return share < 0.995 ? "99%" : ">99%";
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

/** For each token: where its mark is, what it predicts, and what the solver makes of that. */
export function readLanes({ tokens, tensors, truths, temperature, config, labels, lane }) {
  return tokens.map((token, place) => {
    const logits = rowOf(tensors.logits, place);
    const guess = logits.indexOf(Math.max(...logits)); // -1 once training has blown up
    const faded = token < START_TOKEN && place < tokens.length - MARKS_KEPT;
    const { legal, best } = truths[place];
    // Once START has slid out, the first lanes cannot see every mark that was on their board.
    const slid = tokens[0] !== START_TOKEN && place < tokens.length - 1;
    const blind = config.causal && slid && place < MARKS_KEPT - 1;
    const grade = ["best", "safe", "legal"].find((kind) => truths[place][kind].includes(guess));
    return {
      place,
      token,
      name: TOKEN_NAMES[token],
      faded,
      masked: config.causal && place > (lane ?? Infinity),
      label: labels?.[place],
      square: token < START_TOKEN ? token % 9 : null,
      guess: TOKEN_NAMES[guess],
      // Only at temperature 0 is a guess certain. Any other 1 is rounding.
      chance: Math.min(softmax(logits, temperature)[guess], temperature ? 1 - 1e-9 : 1),
      best: best.map((move) => TOKEN_NAMES[move]),
      grade: !legal.length ? "over" : guess < 0 ? "broken" : (grade ?? "illegal"),
      blind,
      slid,
    };
  });
}
