// One forward pass, with its vectors as plain arrays.

import { nextLogits, runWithCache } from "../model/transformer.js";
import { encodeGame, legalMoves, tokenOf } from "../rules.js";
import { dot, lengthOf, rowOf, softmax } from "../tensor.js";

export class Pass {
  /** `edits` maps a tensor's name to a function that changes it in place, on its way through. */
  constructor(model, tokens, edits = {}) {
    this.length = tokens.length;
    this.tensors = runWithCache(model, tokens, (name, tensor) => {
      edits[name]?.(tensor);
      return tensor;
    });
  }

  row(name, ...indices) {
    return Array.from(rowOf(this.tensors[name], ...indices));
  }

  /** The last token's vector: `last("logits")`, or `last("blocks.0.z", head)`. */
  last(name, ...indices) {
    return this.row(name, ...indices, this.length - 1);
  }
}

export const cosine = (a, b) => dot(a, b) / (lengthOf(a) * lengthOf(b) || 1);

/** A Map from each legal square to the probability that the model plays there. */
export function moveProbabilities(model, moves, temperature) {
  const legal = legalMoves(moves);
  if (!legal.length) return new Map();
  const [logits] = nextLogits(model, [encodeGame(moves)]);
  const ofLegal = legal.map((square) => logits[tokenOf(square, moves.length)]);
  const probabilities = softmax(ofLegal, temperature);
  return new Map(legal.map((square, index) => [square, probabilities[index]]));
}
