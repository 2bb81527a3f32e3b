// One game between the reader and a model. It remembers how the model made its latest move.

import { legalMoves, MAX_MOVES, sideOf } from "../rules.js";
import { moveProbabilities } from "./pass.js";

export class Game {
  seat = "X"; // the reader's: "X", "O" or "Both"

  constructor() {
    this.set([]);
  }

  set(moves) {
    this.moves = moves;
    this.decision = null;
    this.isExample = false;
  }

  /** Starts from `moves`, with the model to move. */
  setUp(moves) {
    this.seat = moves.length ? sideOf(moves.length + 1) : "X";
    this.set(moves);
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

  /** The moves that the story looks at: those before the model's reply, or before the game ended. */
  get context() {
    return this.decision || !this.canMove ? this.moves.slice(0, -1) : this.moves;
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
    const before = this.moves;
    const probabilities = moveProbabilities(model, before, temperature);
    if ([...probabilities.values()].some(Number.isNaN)) return false;
    const square = sample(probabilities, Math.random());
    this.set([...before, square]);
    const [favourite] = [...probabilities].reduce((best, each) =>
      each[1] > best[1] ? each : best,
    );
    const passedOver = probabilities.get(favourite) > probabilities.get(square) ? favourite : null;
    this.decision = { model, before, square, passedOver };
    return true;
  }

  /** After an undo or from a link: the last move counts as the model's if it is its favourite. */
  recall(model) {
    const { moves, seat } = this;
    if (!moves.length || [sideOf(moves.length + 1), "Both"].includes(seat)) return;
    this.set(moves.slice(0, -1));
    this.reply(model, 0);
    if (String(this.moves) !== String(moves)) this.set(moves);
  }
}

/** The key on which `draw`, from 0 to 1, falls when the probabilities are laid end to end. */
export function sample(probabilities, draw) {
  const possible = [...probabilities].filter(([, probability]) => probability > 0);
  let left = draw;
  return (possible.find(([, probability]) => (left -= probability) < 0) ?? possible.at(-1))[0];
}
