// One game between the reader and a model. It remembers which model made the latest move.

import { legalMoves, MAX_MOVES, parseGame, sideOf } from "../rules.js";
import { range } from "../tensor.js";
import { topMoves } from "./explanation.js";
import { Pass } from "./pass.js";

/** The game that the story follows. O must block at 2. */
export const EXAMPLE = parseGame("X0 O4 X1");

export class Game {
  seat = "X"; // the reader's: "X", "O" or "Both"
  moves = [];

  set(moves) {
    Object.assign(this, { moves, decision: undefined, isExample: false });
  }

  get canMove() {
    return legalMoves(this.moves).length > 0 && this.moves.length < MAX_MOVES;
  }

  get modelsTurn() {
    return this.canMove && ![sideOf(this.moves.length), "Both"].includes(this.seat);
  }

  get canUndo() {
    return this.moves.length > (this.seat === "O" ? 1 : 0);
  }

  /** The moves before the model's latest turn: at least one, and not a finished game. Or null. */
  get latestTurn() {
    const { moves, seat } = this;
    const isTurn = (ply) => sideOf(ply) !== seat && legalMoves(moves.slice(0, ply)).length > 0;
    const ply = range(moves.length + 1).findLast(isTurn);
    return ply ? moves.slice(0, ply) : null;
  }

  play(square) {
    // Moving on the model's turn takes over its side.
    if (this.seat !== "Both") this.seat = sideOf(this.moves.length);
    this.set([...this.moves, square]);
  }

  undo() {
    this.set(this.moves.slice(0, this.seat === sideOf(this.moves.length) ? -2 : -1));
  }

  /** Samples the model's move, and says whether it could. One whose numbers overflowed cannot. */
  reply(model, temperature) {
    const seen = new Pass(model, this.moves);
    if (!seen.logits.every(Number.isFinite)) return false;
    const square = sample(seen.moveProbabilities(temperature), Math.random());
    this.set([...this.moves, square]);
    this.decision = { seen, square, isTop: topMoves(seen.moves, seen.logits).includes(square) };
    return true;
  }

  /** How `model` made the latest move, or null. After an undo or a link, only a top move counts. */
  decisionOf(model) {
    const { moves, seat } = this;
    if (this.decision === undefined && moves.length && seat === sideOf(moves.length)) {
      const [seen, square] = [new Pass(model, moves.slice(0, -1)), moves.at(-1)];
      const isTop = topMoves(seen.moves, seen.logits).includes(square);
      this.decision = isTop ? { seen, square, isTop } : null;
    }
    return this.decision?.seen.model === model ? this.decision : null;
  }
}

/** The key on which `draw`, from 0 to 1, falls when the probabilities are laid end to end. */
export function sample(probabilities, draw) {
  const possible = [...probabilities].filter(([, probability]) => probability > 0);
  let left = draw;
  return (possible.find(([, probability]) => (left -= probability) < 0) ?? possible.at(-1))[0];
}
