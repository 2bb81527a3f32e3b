// Ultimate's board: nine small boards of nine buttons. A move is 9 * board + cell.

import { markNode } from "../board.js";
import { sideOf, SQUARES } from "../rules.js";
import { component } from "./component.js";
import { Presses } from "./presses.js";

const LABELLED = 9; // On a free move only so many carry a number, or it would be a wall of digits.

export default await component(
  (scene) => new Presses(scene, withPress).update,
  ["app/ultimate.css"],
);

function withPress(data, press) {
  const byKey = data.allowed.length === 1 ? 9 * data.allowed[0] + press?.digit : null;
  const own = press?.square ?? byKey;
  const ahead = { moves: [...data.moves, own], playable: [], shades: {}, texts: {} };
  return boardNode(data.playable.includes(own) ? { ...data, ...ahead } : data);
}

function boardNode(data) {
  const least = Object.values(data.shades).sort((a, b) => b - a)[LABELLED] ?? -1;
  const boards = SQUARES.map((board) => {
    const [result, isAllowed] = [data.results[board], data.allowed.includes(board)];
    const state = result === "draw" ? "drawn" : result ? `won by ${result}` : "open";
    const group = {
      class: `small-board ${isAllowed ? "allowed" : result ? "closed" : ""}`,
      role: "group",
      "aria-label": `Board ${board}, ${isAllowed ? "play here" : state}`,
    };
    const parts = SQUARES.map((cell) => squareNode(data, 9 * board + cell, least));
    if (result === "draw") parts.push(["span", { class: "drawn", "aria-hidden": true }, "draw"]);
    else if (result) parts.push(sideMark(result, data.winning.includes(board)));
    return ["div", group, ...parts];
  });
  return ["div", { class: "board ultimate", role: "group", "aria-label": "Board" }, ...boards];
}

/** Only a shade above `least` is labelled, so that moves which tie are treated alike. */
function squareNode({ moves, playable, kind, shades, texts }, move, least) {
  const owner = moves.includes(move) && sideOf(moves.indexOf(move));
  const isLatest = move === moves.at(-1);
  const said = [`Square ${move}`, `board ${Math.floor(move / 9)} cell ${move % 9}`, owner || "empty"];
  const parts = owner ? [sideMark(owner, isLatest)] : [];
  if (isLatest) said.push("latest move");
  if (move in shades) {
    said.push(`${kind} ${texts[move]}`);
    const label = shades[move] > least ? texts[move].replace("0.", ".") : "";
    const style = `--shade:${(40 * shades[move]).toFixed(1)}%`;
    parts.push(["span", { class: "preference", style, key: "preference" }, label]);
  }
  const button = { class: isLatest ? "square latest" : "square", "aria-label": said.join(", ") };
  if (!owner) button["data-action"] = move; // It may be legal once the waiting presses are played.
  if (playable.includes(move)) parts.push(markNode(moves.length, "ghost"));
  else Object.assign(button, { "aria-disabled": true, tabindex: -1 });
  return ["button", button, ...parts];
}

const sideMark = (side, isLatest) => markNode("XO".indexOf(side), isLatest ? "latest" : side);
