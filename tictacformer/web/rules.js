// The fading game, its tokens and its verdicts. A game is an array of the squares played.

export const MARKS_KEPT = 6;
export const MAX_MOVES = 1000;
export const SQUARES = [0, 1, 2, 3, 4, 5, 6, 7, 8];
export const TOKEN_NAMES = [
  ...SQUARES.map((square) => `X${square}`),
  ...SQUARES.map((square) => `O${square}`),
  "START",
  "PAD",
];
export const START_TOKEN = 18;
export const PAD_TOKEN = 19;
export const CONTEXT_LENGTH = 16;
export const LINES = [
  [0, 1, 2],
  [3, 4, 5],
  [6, 7, 8],
  [0, 3, 6],
  [1, 4, 7],
  [2, 5, 8],
  [0, 4, 8],
  [2, 4, 6],
];

export const sideOf = (ply) => "XO"[ply % 2];
export const tokenOf = (square, ply) => 9 * (ply % 2) + square;
export const encodeGame = (moves) => [START_TOKEN, ...moves.map(tokenOf)].slice(-CONTEXT_LENGTH);
export const spellGame = (moves) => moves.map((square, ply) => sideOf(ply) + square).join("");

/** `kept` is how many marks stay on the board: 9 in the classic game. */
export function winningLine(moves, kept = MARKS_KEPT) {
  const lastMover = moves.slice(-kept).filter((_, at, marks) => (marks.length - at) % 2);
  return LINES.find((line) => line.every((square) => lastMover.includes(square))) ?? null;
}

export function legalMoves(moves) {
  const marks = moves.slice(-MARKS_KEPT);
  return winningLine(moves) ? [] : SQUARES.filter((square) => !marks.includes(square));
}

/** `X5 O6`, `x5,o6`, `X5O6` and `5 6` are the same game. */
export function parseGame(text) {
  const moves = [];
  for (const [piece, side, square] of text.toUpperCase().matchAll(/([XO])?(\d+)|[^\s,;+]{1,20}/g)) {
    const refuse = (reason) => {
      throw new RangeError(`Move ${moves.length + 1} (${piece.slice(0, 20)}): ${reason}.`);
    };
    if (square?.length !== 1 || square === "9")
      refuse("write a side and a square from 0 to 8, such as X5");
    if (moves.length === MAX_MOVES) refuse(`a game may have at most ${MAX_MOVES} moves`);
    if (winningLine(moves)) refuse("the game is over");
    if (side && side !== sideOf(moves.length)) refuse(`it is ${sideOf(moves.length)}'s move`);
    if (!legalMoves(moves).includes(Number(square))) refuse(`square ${square} is taken`);
    moves.push(Number(square));
  }
  return moves;
}

/** The plies to the end under perfect play, or null in a draw. page.py explains the table. */
function pliesLeft(outcomes, moves) {
  const marks = moves.slice(-MARKS_KEPT);
  const rank = marks.reduce((before, square, count) => {
    const usedBelow = marks.slice(0, count).filter((other) => other < square).length;
    return before * (SQUARES.length - count) + square - usedBelow;
  }, 0);
  const letter = outcomes[marks.length][rank];
  return letter === "=" ? null : letter.charCodeAt(0) - "a".charCodeAt(0);
}

/** What perfect play makes of the position, and of each legal move. */
export function verdictOf(outcomes, moves) {
  const outcome = (plies) => ({
    result: plies === null ? "draw" : plies % 2 ? "win" : "loss",
    plies,
  });
  const own = outcome(pliesLeft(outcomes, moves));
  const legal = legalMoves(moves);
  const after = {};
  for (const square of legal) {
    const plies = pliesLeft(outcomes, [...moves, square]);
    after[square] = outcome(plies === null ? null : plies + 1);
  }
  const safe = legal.filter((square) => after[square].result === own.result);
  const best = safe.filter((square) => after[square].plies === own.plies);
  return { ...own, legal, safe, best, moves: after };
}
