// What the picture reads from its tensors, for each token's row.

import { MARKS_KEPT, START_TOKEN, TOKEN_NAMES } from "../rules.js";
import { argmax, range, rowOf, softmax, topIndices } from "../tensor.js";

/** Never rounded to all or nothing, which would claim a certainty that is not there. */
export function percent(fraction) {
  if (fraction > 0.99 && fraction < 1) return fraction < 0.995 ? "99%" : ">99%";
  return fraction > 0 && fraction < 0.005 ? "<1%" : `${Math.round(100 * fraction)}%`;
}

/** For each token: its name, what it predicts, and in a game, what the solver makes of that. */
export function readRows(spec) {
  const { config, words, guesses, lane } = spec;
  const rows = words
    ? words.map((name, pos) => {
        const probability = belowOne(guesses[pos].probability, spec);
        return { name, guess: guesses[pos].word, probability, square: null, isWord: true };
      })
    : spec.tokens.map((_, pos) => readMove(spec, pos));
  return rows.map((row, pos) => ({
    ...row,
    pos,
    masked: config.causal && pos > (lane ?? Infinity),
  }));
}

function readMove(spec, pos) {
  const { tokens, tensors, truths, temperature, config, labels, hidePrediction } = spec;
  const [token, isLast] = [tokens[pos], pos === tokens.length - 1];
  const move = {
    name: TOKEN_NAMES[token],
    faded: token < START_TOKEN && pos < tokens.length - MARKS_KEPT,
    square: token < START_TOKEN ? token % 9 : null,
    label: labels?.[pos],
  };
  if (isLast && hidePrediction) return { ...move, hidden: true };

  const [logits, truth] = [rowOf(tensors.logits, pos), truths?.[pos]];
  const played = isLast ? (spec.played ?? null) : null;
  const guess = played ?? argmax(logits); // -1 once training has diverged
  const top = played === null && guess >= 0 ? topIndices(logits) : [];
  const tied = top.length > 1 ? top.map((each) => TOKEN_NAMES[each]) : [];
  // A move is drawn from among the legal ones.
  const among = played !== null && truth ? truth.legal : [...logits.keys()];
  const probabilities = softmax(
    among.map((each) => logits[each]),
    temperature,
  );
  // Once START has slid out, the first rows cannot see every mark that was on their board.
  const slid = tokens[0] !== START_TOKEN && !isLast;
  return {
    ...move,
    guess: TOKEN_NAMES[guess],
    probability: belowOne(probabilities[among.indexOf(guess)], spec),
    played: played !== null,
    tied,
    best: truth?.best.map((each) => TOKEN_NAMES[each]),
    grade: guess < 0 ? "broken" : truth && gradeOf(guess, truth, tied),
    blind: config.causal && slid && pos < MARKS_KEPT - 1,
    slid,
  };
}

function gradeOf(token, truth, tied) {
  if (!truth.legal.length) return "over";
  if (tied.length) return "tie";
  return ["best", "safe", "legal"].find((kind) => truth[kind].includes(token)) ?? "illegal";
}

/** Only at temperature 0 is a prediction certain. Any other 1 is rounding. */
function belowOne(probability, { temperature }) {
  return Math.min(probability, temperature ? 1 - 1e-9 : 1);
}

/** A language model is too deep to draw whole, so only its chosen block is. */
export function blocksOf({ config, words, block }) {
  return words ? [block] : range(config.depth);
}

/** The heads that are drawn. */
export function headsOf({ config, head }) {
  return Number.isInteger(head) ? [head] : range(config.heads);
}

/** One query's attention weights. Where one head is drawn, the tensor need hold no other. */
export function weightsOf({ tensors }, block, head, query) {
  const pattern = tensors[`blocks.${block}.pattern`];
  return rowOf(pattern, pattern.shape[0] > 1 ? head : 0, query);
}

export function isMuted({ muted }, block, head) {
  return muted?.some((pair) => pair[0] === block && pair[1] === head);
}

/** Whether each block has its own such part. */
export function isInBlock(part) {
  return part === "attention" || part === "mlp";
}

export function isShown({ parts }, part) {
  return !parts || parts.includes(part);
}
