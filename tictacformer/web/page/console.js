// What the browser's console finds under `tictacformer`. docs/teachers.md describes it.

import { runWithCache } from "../model/transformer.js";
import { CONTEXT_LENGTH, legalMoves, PAD_TOKEN, parseGame, verdictOf } from "../rules.js";
import { programOf } from "../story/program.js";
import { nested } from "../tensor.js";
import { explain } from "./explanation.js";

export function consoleFunctions(page) {
  const tensors = (name, given) => {
    const tokens = Array.from(given);
    const isToken = (token) => Number.isInteger(token) && token >= 0 && token <= PAD_TOKEN;
    if (!tokens.length || tokens.length > CONTEXT_LENGTH || !tokens.every(isToken)) {
      throw new RangeError(
        `Give 1 to ${CONTEXT_LENGTH} tokens from 0 to ${PAD_TOKEN}, such as [18, 5, 15].`,
      );
    }
    const cache = Object.entries(runWithCache(page.find(name), tokens));
    return Object.fromEntries(cache.map(([key, tensor]) => [key, nested(tensor)]));
  };
  return {
    get models() {
      return page.models.map((model) => model.name);
    },
    tensors,
    logits: (name, tokens) => tensors(name, tokens).logits.at(-1),
    solve: (moves) => verdictOf(page.contents.outcomes, parseGame(String(moves))),
    program: (name) => programOf(page.find(name), page.contents.story),
    train: () => page.learner.train(),
    async explain(name, text) {
      const moves = parseGame(String(text));
      if (!legalMoves(moves).length) {
        throw new RangeError("The game is over. Leave out the last move.");
      }
      return explain(page.find(name), moves);
    },
  };
}
