// The small drawings that the steps share: boards of numbers, vectors, tables and bars.

import { marksOf, smallBoardNode } from "../board.js";
import { box, element, span } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { SQUARES, TOKEN_NAMES, tokenOf } from "../rules.js";
import { dot, largestOf, softmax, topIndices } from "../tensor.js";

export const signed = (value, digits = 1) =>
  value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
export const counted = (number) => number.toLocaleString("en-GB");
export const clamp = (value) => Math.min(Math.max(value || 0, 0), 1);

export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

/** Such as "its top token is `O2`". A tie is called one. */
export function topToken(logits) {
  const names = topIndices(logits).map((token) => `\`${TOKEN_NAMES[token]}\``);
  return names.length > 1 ? `${listed(names)} tie for the top` : `its top token is ${names[0]}`;
}

/** A linear map that Python fitted, such as from a value to an amount of each square. */
export function linear({ weight, bias }, vector) {
  return weight.map((row, i) => dot(row, vector) + bias[i]);
}

export function captioned(caption, drawing, note) {
  return box("captioned", span("caption", caption), drawing, note && span("caption", note));
}

/** An amount of each square, from 0 to 1, as a board. */
export function amountsBoard(caption, amounts) {
  const held = SQUARES.filter((square) => amounts[square] >= 0.05);
  const texts = Object.fromEntries(held.map((square) => [square, amounts[square].toFixed(2)]));
  const spoken = held.map((square) => `${texts[square]} of square ${square}`).join(", ");
  const label = `${caption}: ${spoken || "no square"}`;
  return captioned(caption, smallBoardNode({ label, amounts: amounts.map(clamp), texts }));
}

/** The marks, and the probability that a forward pass gives to each square. */
export function predictionBoard(caption, { moves, logits }, note) {
  const [all, marks] = [softmax(logits), marksOf(moves)];
  const amounts = SQUARES.map((square) => all[tokenOf(square, moves.length)]);
  const shown = SQUARES.filter((square) => amounts[square] >= 0.02);
  const texts = Object.fromEntries(shown.map((square) => [square, percent(amounts[square])]));
  const spoken = shown.map((square) => `square ${square} ${texts[square]}`).join(", ");
  const [label, wrong] = [`${caption}: ${spoken || "no square"}`, shown.filter((s) => marks[s])];
  return captioned(caption, smallBoardNode({ label, moves, amounts, texts, wrong }), note);
}

/** The first row and the first column are headings. `marked` lists the rows to stress. */
export function table(label, rows, marked = []) {
  const row = (cells, y) => {
    const drawn = cells.map((cell, x) => element(x && y ? "td" : "th", "", cell));
    return element("tr", marked.includes(y) ? "marked" : "", ...drawn);
  };
  return ["table", { "aria-label": label }, element("tbody", "", ...rows.map(row))];
}

/** A vector as a row of coloured cells: orange above zero, and blue below. */
export function strip(name, vector, limit = largestOf(vector)) {
  const cell = (value) => {
    const style = `--shade:${clamp(Math.abs(value) / limit).toFixed(2)}`;
    return ["i", { class: value < 0 ? "below" : "", style }];
  };
  const first = vector.slice(0, 3).map((value) => signed(value, 2));
  const spoken = `${name}: ${first.join(", ")} and so on`;
  return ["span", { class: "cells", role: "img", "aria-label": spoken }, ...vector.map(cell)];
}

/** Rows of [label, fraction, text], each with a bar. The text is a percentage unless it is given. */
export function barRows(rows) {
  const cells = rows.flatMap(([label, fraction, text = percent(fraction)]) => [
    span("", label),
    span("meter", ["i", { style: `width:${(100 * clamp(fraction)).toFixed(1)}%` }]),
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
