// Random games with the solver's labels, to train on and to measure by.
// `outcomes` is the solved game, as offline/page.py embeds it.

import {
  CONTEXT_LENGTH,
  encodeGame,
  legalMoves,
  MARKS_KEPT,
  START_TOKEN,
  tokenOf,
  verdictOf,
  winningLine,
} from "../rules.js";
import { argmax, range } from "../tensor.js";
import { seededRandom } from "./random.js";
import { nextLogits } from "./transformer.js";

const LONG_GAMES = 0.3; // the fraction of games so long that START has left the context
const MEASURED_BOARDS = 1000;

const winsAt = (moves, square) => winningLine([...moves, square]) !== null;

/** Neither side takes a win, so the game lasts, and all boards turn up about equally often. */
function randomGame(length, random) {
  const moves = [];
  while (moves.length < length) {
    const square = random.choice(legalMoves(moves));
    if (!winsAt(moves, square)) moves.push(square);
  }
  return moves;
}

/**
 * `size` full contexts. `rows` counts their tokens in turn, and lists those that show a whole
 * board. For each of those, `best` has the tokens of the solver's best moves.
 */
export function labelledBatch(outcomes, size, random) {
  const batch = { contexts: [], rows: [], best: [] };
  for (let index = 0; index < size; index++) {
    const firstPly = random.uniform() < LONG_GAMES ? random.choice([1, 2, 3, 4, 5, 6]) : 0;
    const moves = randomGame(firstPly + CONTEXT_LENGTH - 1, random);
    const tokens = encodeGame(moves);
    batch.contexts.push(tokens);
    for (let pos = tokens[0] === START_TOKEN ? 0 : MARKS_KEPT - 1; pos < CONTEXT_LENGTH; pos++) {
      const ply = firstPly + pos;
      const { best } = verdictOf(outcomes, moves.slice(0, ply));
      batch.rows.push(index * CONTEXT_LENGTH + pos);
      batch.best.push(best.map((square) => tokenOf(square, ply)));
    }
  }
  return batch;
}

/**
 * Gives a function that measures a model's top token, always on the same full boards: how often it
 * is `legal`, `wins` at once when it can, `blocks` when it must, and is `safe` when it could err.
 */
export function rateMeasurer(outcomes) {
  const random = seededRandom(-1);
  const games = range(MEASURED_BOARDS).map((index) => randomGame(MARKS_KEPT + (index % 2), random));
  const answers = games.map((moves) => rightSquares(outcomes, moves));
  return (model) => {
    const topTokens = nextLogits(model, games.map(encodeGame)).map(argmax);
    const rate = (kind) => {
      const asked = range(games.length).filter((index) => answers[index][kind].length);
      const right = asked.filter((index) =>
        answers[index][kind].some((s) => tokenOf(s, games[index].length) === topTokens[index]),
      );
      return right.length / asked.length;
    };
    return { legal: rate("legal"), wins: rate("wins"), blocks: rate("blocks"), safe: rate("safe") };
  };
}

/** For each rate, the squares that count as right: none, if this board is no test of it. */
function rightSquares(outcomes, moves) {
  const { legal, safe, moves: after } = verdictOf(outcomes, moves);
  const wins = legal.filter((square) => after[square].plies === 1);
  const survives = legal.filter((square) => after[square].plies !== 2);
  const mustBlock = !wins.length && survives.length < legal.length;
  return {
    legal,
    wins,
    blocks: mustBlock ? survives : [],
    safe: safe.length < legal.length ? safe : [],
  };
}
