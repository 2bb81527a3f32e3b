// The small drawings that the steps share: boards of numbers, vectors and bars.

import { smallBoardNode } from "../board.js";
import { box, element, span } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { MARKS_KEPT, sideOf, SQUARES, tokenOf } from "../rules.js";
import { largestOf, softmax } from "../tensor.js";

export const signed = (value, digits = 1) =>
  value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
export const counted = (number) => number.toLocaleString("en-GB");
export const clamp = (value) => Math.min(Math.max(value || 0, 0), 1);

/** For each square, "X", "O" or null. */
export function sidesOf(moves) {
  return SQUARES.map((square) => {
    const ply = moves.lastIndexOf(square);
    return ply >= 0 && ply >= moves.length - MARKS_KEPT ? sideOf(ply) : null;
  });
}

/** A vector that has been read as an amount of each square. `full` gets the deepest shade. */
export function amountsBoard(name, amounts, full = 1) {
  const held = SQUARES.filter((square) => amounts[square] >= 0.05);
  const spoken = held.map((square) => `${percent(clamp(amounts[square]))} of square ${square}`);
  return smallBoardNode({
    label: `${name}: ${spoken.join(", ") || "no square"}`,
    amounts: amounts.map((amount) => clamp(amount / full)),
  });
}

/** The marks, and the probability that the last token's `logits` give to each square. */
export function predictionBoard(moves, logits) {
  const [all, sides] = [softmax(logits), sidesOf(moves)];
  const amounts = SQUARES.map((square) => all[tokenOf(square, moves.length)]);
  const shown = SQUARES.filter((square) => amounts[square] >= 0.02);
  const texts = Object.fromEntries(shown.map((square) => [square, percent(amounts[square])]));
  const spoken = shown.map((square) => `square ${square} ${texts[square]}`).join(", ");
  const wrong = shown.filter((square) => sides[square]);
  return smallBoardNode({
    label: `Prediction: ${spoken || "no square"}`,
    moves,
    amounts,
    texts,
    wrong,
  });
}

export function captioned(caption, drawing, note) {
  return box("captioned", span("caption", caption), drawing, note && span("caption", note));
}

/** A vector as a row of coloured cells: orange above zero, and blue below. */
export function strip(name, vector, limit = largestOf(vector)) {
  const cells = vector.map((value) => [
    "i",
    {
      class: value < 0 ? "below" : "",
      style: `--shade:${clamp(Math.abs(value) / limit).toFixed(2)}`,
    },
  ]);
  const spoken = `${name}: ${vector
    .slice(0, 3)
    .map((value) => signed(value, 2))
    .join(", ")} and so on`;
  return ["span", { class: "cells", role: "img", "aria-label": spoken }, ...cells];
}

/** A horizontal bar that is `fraction` of the way full. */
export function bar(fraction, css = "") {
  return span(`meter ${css}`, ["i", { style: `width:${(100 * clamp(fraction)).toFixed(1)}%` }]);
}

/** Rows of { label, fraction, text, css }. */
export function barRows(rows) {
  const cells = rows.flatMap(({ label, fraction, text, css }) => [
    span("", label),
    bar(fraction, css),
    span("amount", text),
  ]);
  return box("bar-rows", ...cells);
}

/** Upright bars of { label, fraction, text, css }. */
export function columns(spoken, items) {
  const drawn = items.map(({ label, fraction, text, css = "" }) =>
    span(
      css,
      span("top", text),
      ["i", { style: `height:calc(${clamp(fraction).toFixed(3)} * var(--tallest))` }],
      element("span", "foot", label),
    ),
  );
  return ["div", { class: "columns", role: "img", "aria-label": spoken }, ...drawn];
}
