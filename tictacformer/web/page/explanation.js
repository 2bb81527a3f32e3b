// Which marks made a model choose its move. These are the steps of interpret/explanation.py, which
// describes the method, and a test holds the two alike.

import { seededRandom } from "../model/random.js";
import { nextLogits } from "../model/transformer.js";
import {
  encodeGame,
  legalMoves,
  LINES,
  MARKS_KEPT,
  sideOf,
  SQUARES,
  tokenOf,
  winningLine,
} from "../rules.js";
import { range, softmax, topIndices } from "../tensor.js";

const [SEARCH_SCATTERINGS, CHECK_SCATTERINGS] = [16, 64];
const ENOUGH = 0.4; // the probability that a reason must keep on the move
const GAIN = 0.2; // by how much it must beat each of its controls
const HABIT = 0.75; // A move that is on top this often with every mark scattered owes them nothing.
const ORDERS = randomOrders(SEARCH_SCATTERINGS + CHECK_SCATTERINGS);

/** Why `model` plays `move`: by default, its top legal one. */
export async function explain(model, moves, move) {
  const [logits] = nextLogits(model, [encodeGame(moves)]);
  const top = topMoves(moves, logits);
  const logit = (square) => logits[tokenOf(square, moves.length)];
  move ??= top.reduce((best, square) => (logit(square) > logit(best) ? square : best));
  const tied = top.length > 1 && top.includes(move) ? top : [];
  const measure = async (sets, orders) => {
    const found = [];
    for (const marks of sets) {
      await new Promise((resume) => setTimeout(resume)); // so that the page stays live
      found.push({ marks, ...support(model, moves, move, marks, orders) });
    }
    return found;
  };

  const onBoard = moves.slice(-MARKS_KEPT);
  const pairs = combinations(onBoard, Math.min(2, onBoard.length));
  const pair = strongest(await measure(pairs, ORDERS.slice(0, SEARCH_SCATTERINGS))).marks;
  const subsets = [2, 1, 0].flatMap((size) => combinations(pair, size));
  const checked = await measure(subsets, ORDERS.slice(SEARCH_SCATTERINGS));
  const none = checked.at(-1);
  const { marks, played } = strongest(checked.filter((each) => isReason(each, checked))) ?? none;

  const kind = kindOf(moves, move, marks);
  const found = { move, marks, kind, kept: played, control: none.played, tied };
  const isChoice = top.includes(move) && !tied.length;
  const tie =
    tied.length && `Squares ${tied.slice(0, -1).join(", ")} and ${tied.at(-1)} tie for the top.`;
  const why = marks.length ? reason(moves, found, isChoice) : !tie && noReason(moves, found);
  return { ...found, sentence: [tie, why].filter(Boolean).join(" ") };
}

function isReason({ marks, probability }, checked) {
  const controls = checked.filter((other) => other.marks.length < marks.length);
  const needed = Math.max(ENOUGH, ...controls.map((control) => control.probability + GAIN));
  return marks.length > 0 && probability >= needed;
}

/** How the move fares when only `marks` stay in place, as means over the scatterings. */
function support(model, moves, move, marks, orders) {
  const free = SQUARES.filter((square) => square !== move && !marks.includes(square));
  const games = orders
    .map((order) => order.filter((square) => free.includes(square)))
    .map((order) => moves.map((square) => order[free.indexOf(square)] ?? square))
    .filter((game) => !winningLine(game));
  let [probability, played] = [0, 0];
  for (const [index, logits] of nextLogits(model, games.map(encodeGame)).entries()) {
    probability += softmax(logits)[tokenOf(move, moves.length)];
    const top = topMoves(games[index], logits);
    if (top.includes(move)) played += 1 / top.length;
  }
  return { probability: probability / games.length, played: played / games.length };
}

/** The legal squares that tie for the top legal logit. Usually there is only one. */
export function topMoves(moves, logits) {
  const legal = legalMoves(moves);
  const ofLegal = legal.map((square) => logits[tokenOf(square, moves.length)]);
  return topIndices(ofLegal).map((index) => legal[index]);
}

function strongest(found) {
  return found.reduce(
    (best, each) => (each.probability > best.probability ? each : best),
    found[0],
  );
}

function combinations(items, size) {
  if (size === 0) return [[]];
  return items.flatMap((item, index) =>
    combinations(items.slice(index + 1), size - 1).map((rest) => [item, ...rest]),
  );
}

/** Shuffles of the squares, the same ones as in Python. */
function randomOrders(count) {
  const { uniform } = seededRandom(0);
  return range(count).map(() => {
    const keys = SQUARES.map(uniform);
    return [...SQUARES].sort((a, b) => keys[a] - keys[b]);
  });
}

const ownerOf = (moves, square) => sideOf(moves.lastIndexOf(square));

/** Only a side's two newest marks will still be there when it next moves. */
function kindOf(moves, move, marks) {
  const inLine = LINES.some((line) => line.every((square) => [...marks, move].includes(square)));
  const staying = marks.every((square) => moves.slice(-4).includes(square));
  const [first, second] = marks.map((square) => ownerOf(moves, square));
  if (!inLine || !staying || first !== second) return "other";
  return first === sideOf(moves.length) ? "win" : "block";
}

function reason(moves, { move, marks, kind, kept, control }, isChoice) {
  const names = marks.map((square) => ownerOf(moves, square) + square).join(" and ");
  const [verb, still] = isChoice ? ["made it play", "still "] : ["drew it to", ""];
  const meaning = { win: ": that completes its line", block: ": that blocks their line" };
  const claim = `${names} ${verb} ${move}${meaning[kind] ?? ""}.`;
  if (marks.length === moves.length) {
    return `${claim} Scatter the board, and ${move} is its top move ${times(control)}.`;
  }
  return `${claim} Scatter the other marks, and ${move} is ${still}its top move ${times(kept)}.`;
}

function noReason(moves, { move, control }) {
  if (!moves.length) return `The board was empty, so no mark made it play ${move}.`;
  if (control >= HABIT) {
    return `No mark made it play ${move}. Scatter them all, and ${move} is its top move ${times(control)}.`;
  }
  return `There is no simple reason for playing ${move}. No single mark or pair accounts for it.`;
}

function times(rate) {
  const tenths = Math.round(10 * rate);
  const words = {
    0: "less than once in 10",
    1: "once in 10",
    10: rate === 1 ? "every time" : "nearly always",
  };
  return words[tenths] ?? `${tenths} times in 10`;
}
