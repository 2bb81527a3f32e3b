// One forward pass over a game, with its vectors as plain arrays.

import { runWithCache } from "../model/transformer.js";
import { encodeGame, legalMoves, TOKEN_NAMES, tokenOf } from "../rules.js";
import { rowOf, softmax } from "../tensor.js";

export class Pass {
  /** `edits` change tensors on their way through, as in `runWithCache`. */
  constructor(model, moves, edits) {
    const tokens = encodeGame(moves);
    Object.assign(this, { model, moves, tokens, end: tokens.length - 1 });
    this.names = tokens.map((token) => TOKEN_NAMES[token]);
    this.tensors = runWithCache(model, tokens, edits);
    this.logits = this.last("logits");
  }

  row(name, ...indices) {
    return Array.from(rowOf(this.tensors[name], ...indices));
  }

  /** The last token's vector, as in `last("blocks.0.z", head)`. */
  last(name, ...indices) {
    return this.row(name, ...indices, this.end);
  }

  /** A Map from each legal square to the probability that the model plays there. */
  moveProbabilities(temperature) {
    const legal = legalMoves(this.moves);
    const logits = legal.map((square) => this.logits[tokenOf(square, this.moves.length)]);
    return new Map(legal.length ? softmax(logits, temperature).map((p, i) => [legal[i], p]) : []);
  }
}
