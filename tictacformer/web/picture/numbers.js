// What the picture reads from its tensors, for each token's row.

import { MARKS_KEPT, START_TOKEN, TOKEN_NAMES } from "../rules.js";
import { argmax, rowOf, softmax } from "../tensor.js";

export { TOKEN_NAMES };
export { largestOf, lengthOf, softmax, unpackTensors } from "../tensor.js";

/** Never rounded to all or nothing, which would claim a certainty that is not there. */
export function percent(fraction) {
  if (fraction > 0.99 && fraction < 1) return fraction < 0.995 ? "99%" : ">99%";
  return fraction > 0 && fraction < 0.005 ? "<1%" : `${Math.round(100 * fraction)}%`;
}

/** For each token: where its mark is, what it predicts, and what the solver makes of that. */
export function readRows({ tokens, tensors, truths, temperature, config, labels, row: held }) {
  return tokens.map((token, pos) => {
    const logits = rowOf(tensors.logits, pos);
    const guess = argmax(logits); // -1 once training has blown up
    const faded = token < START_TOKEN && pos < tokens.length - MARKS_KEPT;
    const { legal, best } = truths[pos];
    // Once START has slid out, the first rows cannot see every mark that was on their board.
    const slid = tokens[0] !== START_TOKEN && pos < tokens.length - 1;
    const blind = config.causal && slid && pos < MARKS_KEPT - 1;
    const grade = ["best", "safe", "legal"].find((kind) => truths[pos][kind].includes(guess));
    return {
      pos,
      token,
      name: TOKEN_NAMES[token],
      faded,
      masked: config.causal && pos > (held ?? Infinity),
      label: labels?.[pos],
      square: token < START_TOKEN ? token % 9 : null,
      guess: TOKEN_NAMES[guess],
      // Only at temperature 0 is a guess certain. Any other 1 is rounding.
      probability: Math.min(softmax(logits, temperature)[guess], temperature ? 1 - 1e-9 : 1),
      best: best.map((move) => TOKEN_NAMES[move]),
      grade: !legal.length ? "over" : guess < 0 ? "broken" : (grade ?? "illegal"),
      blind,
      slid,
    };
  });
}

export { percent as sharePercent };
