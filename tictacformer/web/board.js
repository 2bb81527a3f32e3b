// The board to play on, and small boards that show a number on each square. Both the app and the
// offline page draw them from here, as trees of [tag, attributes, ...children].
//
// A game is given as `moves`, the squares played, and `kept`, how many marks stay on the board.
// Anything "by square" is an object such as { 2: 0.9, 5: 0.1 }.

import { showNumber } from "./heatmap.js";
import { MARKS_KEPT, sideOf, SQUARES, winningLine } from "./rules.js";

const MARK_SHAPES = { X: "M31 31L69 69M69 31L31 69", O: "M50 27a23 23 0 1 0 .01 0" };
const RESULT_WORDS = { win: ["▲", "wins"], draw: ["=", "draws"], loss: ["▼", "loses"] };
const STATE_WORDS = { latest: "latest move", fading: "about to fade, still blocks" };

/**
 * Nine real buttons.
 *
 * `actions`: by square, the `data-action` of each one that may be clicked.
 * `probabilities` and `hints`: by square, the model's probability and a short text.
 * `verdict`: the solver's `moves` (by square, a `result` and `plies`), `safe` and `best`.
 * `reason`: the squares whose marks made the model choose its move.
 */
export function boardNode({ moves, kept = MARKS_KEPT, actions = {}, animate = true, ...shown }) {
  const marks = marksOf(moves, kept);
  const squares = SQUARES.map((square) => {
    const { side = "empty", state = "" } = marks[square] ?? {};
    const action = actions[square];
    const notes = notesOf(square, state, shown);
    const isReason = shown.reason?.includes(square);
    const said = [`Square ${square}`, side, ...notes.map((note) => note.said)];
    if (isReason) said.push("part of the reason for the move");
    const button = {
      class: `square ${state}${isReason ? " reason" : ""}`,
      "aria-label": said.join(", "),
      "data-digit": square,
      ...(action ? { "data-action": action } : { "aria-disabled": true }),
    };
    return [
      "button",
      button,
      span("number", String(square)),
      ...markNodes(moves, kept, square, `${state}${animate ? " arrives" : ""}`),
      ...(action ? [markNode(moves.length, "ghost")] : []),
      ...notes.flatMap((note) => note.nodes),
    ];
  });
  const strike = { class: "strike", viewBox: "0 0 300 300", "aria-hidden": true };
  return [
    "div",
    { class: "board", role: "group", "aria-label": "Board", key: "board" },
    ...squares,
    ...winningLineNodes(moves, kept).map((line) => ["svg", strike, line]),
  ];
}

/** Lights the mark whose row of the picture is pointed at. Null lights none. */
export function lightSquare(root, square) {
  for (const button of root.querySelectorAll(".square[data-digit]")) {
    button.toggleAttribute("data-lit", button.dataset.digit === String(square));
  }
}

/**
 * A board that is only looked at, such as a vector of nine numbers. `label` is its accessible name.
 *
 * `amounts`, by square, shade it violet from 0 to 1, or with a `limit`, blue or orange by sign.
 * `texts`, by square, are written on it, in red on the `wrong` squares. One square may be `ringed`.
 * `marks`, by square as in { 4: { side: "X" } }, can take the place of `moves`.
 */
export function smallBoardNode({ label, ...shown }) {
  const drawing = { class: "drawing mini", viewBox: "0 0 300 300", role: "img" };
  return ["svg", { ...drawing, "aria-label": label }, smallBoardCells(shown)];
}

/** By square, the side of each mark on the board, and whether it is "latest" or "fading". */
export function marksOf(moves, kept = MARKS_KEPT) {
  const mayFade = kept < SQUARES.length && !winningLine(moves, kept);
  const marks = {};
  for (let ply = Math.max(moves.length - kept, 0); ply < moves.length; ply++) {
    const age = moves.length - 1 - ply;
    const state = age === 0 ? "latest" : mayFade && age >= kept - 2 ? "fading" : "";
    marks[moves[ply]] = { side: sideOf(ply), state };
  }
  return marks;
}

function span(css, text, attributes = {}) {
  return ["span", { class: css, key: css.split(" ")[0], ...attributes }, text];
}

/** What a square shows beside its mark, each as nodes and as words for a screen reader. */
function notesOf(square, state, { probabilities, verdict, hints }) {
  const notes = [];
  const add = (said, ...nodes) => notes.push({ said, nodes });
  if (state) add(STATE_WORDS[state], span("tag", state));
  const probability = probabilities?.[square];
  if (probability !== undefined) {
    const nearlySure = probability >= 0.995 && probability < 1;
    const percent = nearlySure ? ">99%" : `${Math.round(100 * probability)}%`;
    add(
      `model ${percent}`,
      span("level", "", { style: `scale:1 ${probability.toFixed(3)}` }),
      span(probability < 0.05 ? "probability slight" : "probability", percent),
    );
  }
  if (verdict?.moves[square]) {
    const { result, plies } = verdict.moves[square];
    const [sign, verb] = RESULT_WORDS[result];
    const outcome = plies ? `${verb} in ${plies}` : verb;
    const unsafe = verdict.safe.includes(square) ? "" : "wrong";
    const quality = verdict.best.includes(square) ? "best" : unsafe;
    add(outcome, span(`tag ${quality}`, `${sign} ${outcome}`));
  }
  if (hints?.[square]) add(hints[square], span("hint", hints[square]));
  return notes;
}

/** The square's mark, and one that has just left it, so that it can be seen to fade. */
function markNodes(moves, kept, square, css) {
  const oldest = moves.length - kept;
  const nodes = [];
  for (let ply = Math.max(oldest - 2, 0); ply < moves.length; ply++) {
    if (moves[ply] === square) nodes.push(markNode(ply, ply < oldest ? "fading gone" : css));
  }
  return nodes;
}

/** Keyed by its ply, so that it stays one element from the preview of a click until it is gone. */
export function markNode(ply, css) {
  const drawing = { class: `mark ${css}`, viewBox: "0 0 100 100", "aria-hidden": true, key: ply };
  return ["svg", drawing, ["path", { d: MARK_SHAPES[sideOf(ply)] }]];
}

const cornerOf = (square) => [(square % 3) * 100, Math.floor(square / 3) * 100];

function winningLineNodes(moves, kept) {
  const line = winningLine(moves, kept);
  if (!line) return [];
  const [[x1, y1], , [x2, y2]] = line.map((square) => cornerOf(square).map((at) => at + 50));
  const [dx, dy] = [(x2 - x1) * 0.14, (y2 - y1) * 0.14];
  return [["line", { class: "winning-line", x1: x1 - dx, y1: y1 - dy, x2: x2 + dx, y2: y2 + dy }]];
}

function smallBoardCells({ moves = [], kept = MARKS_KEPT, amounts = {}, texts = {}, ...options }) {
  const { marks = marksOf(moves, kept), limit, wrong = [], ringed } = options;
  const wordy = Object.values(texts).some((text) => text.length > 4);
  const area = { x: 3, y: 3, width: 94, height: 94, rx: 12 };
  const cells = SQUARES.map((square) => {
    const [amount, mark, text] = [amounts[square] ?? 0, marks[square], texts[square]];
    const strength = Math.min(Math.abs(amount) / (limit || 1), 1);
    const colour = !limit ? "belief" : amount > 0 ? "up" : "down";
    const ink = strength > 0.55 ? "inverse" : wrong.includes(square) ? "wrong" : "";
    const parts = [["rect", { class: "fill-well", ...area }]];
    if (strength > 0.004) {
      const opacity = strength.toFixed(3);
      parts.push(["rect", { class: `fill-${colour}`, "fill-opacity": opacity, ...area }]);
    }
    if (square === ringed) {
      parts.push(["rect", { class: "outline", style: "stroke-width:6", ...area }]);
    }
    if (mark) {
      const shape = { class: `mark ${mark.state ?? ""} ${ink}`, d: MARK_SHAPES[mark.side] };
      parts.push(["path", text ? { ...shape, transform: "translate(10 -2) scale(.8)" } : shape]);
    }
    const lines = text ? text.split("\n") : [];
    const top = mark ? 82 : 50 - 14 * (lines.length - 1);
    const css = `amount middle ${mark || wordy ? "small" : ""} ${ink}`;
    lines.forEach((line, row) =>
      parts.push(["text", { class: css, x: 50, y: top + 28 * row }, line]),
    );
    const cell = { transform: `translate(${cornerOf(square).join(" ")})` };
    if (square in amounts) cell["data-tip"] = `square ${square}: ${showNumber(amount)}`;
    return ["g", cell, ...parts];
  });
  return ["g", {}, ...cells, ...winningLineNodes(moves, kept)];
}
