// Applying the linear maps that Python fitted to this model (interpret/boards.py).

import { sideOf } from "../rules.js";
import { argmax, dot } from "../tensor.js";

/** With a head's reader, this turns its value or its output into an amount of each square. */
export function linear({ weight, bias }, vector) {
  return weight.map((row, i) => dot(row, vector) + bias[i]);
}

/** From the last token's stream: "X", "O" or null for each square. Classes are empty, then ages. */
export function readBoard(probe, stream, moves) {
  const { weight, bias } = probe[sideOf(moves.length)];
  return weight.map((classes, square) => {
    const age = argmax(linear({ weight: classes, bias: bias[square] }, stream)) - 1;
    return age < 0 ? null : sideOf(moves.length + 1 + age);
  });
}

/** What was measured of a head, for the side to move. */
export function captionOf(head, moves) {
  return head.captions[sideOf(moves.length)];
}
