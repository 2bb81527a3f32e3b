// One forward pass, with its vectors as plain arrays.

import { nextLogits, runWithCache } from "../model/transformer.js";
import { encodeGame, legalMoves, tokenOf } from "../rules.js";
import { rowOf, softmax } from "../tensor.js";

export class Pass {
  /** `edits` change tensors on their way through, as in `runWithCache`. */
  constructor(model, tokens, edits) {
    this.length = tokens.length;
    this.tensors = runWithCache(model, tokens, edits);
  }

  row(name, ...indices) {
    return Array.from(rowOf(this.tensors[name], ...indices));
  }

  /** The last token's vector: `last("logits")`, or `last("blocks.0.z", head)`. */
  last(name, ...indices) {
    return this.row(name, ...indices, this.length - 1);
  }
}

/** A Map from each legal square to the probability that the model plays there. */
export function moveProbabilities(model, moves, temperature) {
  const legal = legalMoves(moves);
  if (!legal.length) return new Map();
  const [logits] = nextLogits(model, [encodeGame(moves)]);
  const ofLegal = legal.map((square) => logits[tokenOf(square, moves.length)]);
  const probabilities = softmax(ofLegal, temperature);
  return new Map(legal.map((square, index) => [square, probabilities[index]]));
}
