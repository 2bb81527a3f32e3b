// The board, in the markup that the app's board.css styles.

import { MARKS_KEPT, sharePercent } from "./picture/numbers.js";
import { sideOf, SQUARES, winningLine } from "./rules.js";

const MARK_SHAPES = { X: "M31 31L69 69M69 31L31 69", O: "M50 27a23 23 0 1 0 .01 0" };
const RESULT_WORDS = { win: ["▲", "wins"], draw: ["=", "draws"], loss: ["▼", "loses"] };

/** `open` are the squares that may be clicked. `chances` and `verdict` are shown if given. */
export function boardNode(moves, open, chances, verdict) {
  const line = winningLine(moves);
  const squares = SQUARES.map((square) => {
    const ply = moves.lastIndexOf(square);
    const age = ply < 0 ? Infinity : moves.length - 1 - ply;
    const state = age === 0 ? "latest" : age >= 4 && age < MARKS_KEPT && !line ? "fading" : "";
    const said = [`Square ${square}`, age < MARKS_KEPT ? sideOf(ply) : "empty"];
    const parts = [["span", { class: "number", key: "number" }, String(square)]];
    if (age < MARKS_KEPT + 2)
      parts.push(markNode(ply, age < MARKS_KEPT ? `${state} arrives` : "fading gone"));
    if (open.includes(square)) parts.push(markNode(moves.length, "ghost"));
    if (state) {
      said.push(state === "latest" ? "latest move" : "about to fade");
      parts.push(["span", { class: "tag", key: "tag" }, state]);
    }
    if (chances?.has(square)) {
      const chance = chances.get(square);
      const shown = chance < 0.005 ? "0%" : sharePercent(chance);
      said.push(`model ${shown}`);
      parts.push(["span", { class: "level", key: "level", style: `scale:1 ${chance.toFixed(3)}` }]);
      parts.push([
        "span",
        { class: chance < 0.05 ? "chance slight" : "chance", key: "chance" },
        shown,
      ]);
    }
    if (verdict?.moves[square]) {
      const { result, plies } = verdict.moves[square];
      const [sign, verb] = RESULT_WORDS[result];
      const quality = verdict.best.includes(square)
        ? "best"
        : verdict.safe.includes(square)
          ? ""
          : "wrong";
      said.push(plies ? `${verb} in ${plies}` : verb);
      parts.push(["span", { class: `tag ${quality}`, key: "tag" }, `${sign} ${said.at(-1)}`]);
    }
    const click = open.includes(square)
      ? { "data-action": `play ${square}` }
      : { "aria-disabled": true };
    const button = {
      class: `square ${state}`,
      "aria-label": said.join(", "),
      "data-digit": square,
    };
    return ["button", { ...button, ...click }, ...parts];
  });
  const board = { class: "board", role: "group", "aria-label": "Board", key: "board" };
  return ["div", board, ...squares, ...(line ? [strikeNode(line)] : [])];
}

/** Keyed by its ply, so that it stays one element from ghost to gone. */
function markNode(ply, css) {
  const drawing = { class: `mark ${css}`, viewBox: "0 0 100 100", "aria-hidden": true, key: ply };
  return ["svg", drawing, ["path", { d: MARK_SHAPES[sideOf(ply)] }]];
}

function strikeNode(line) {
  const [from, , to] = line.map((square) => [
    (square % 3) * 100 + 50,
    Math.floor(square / 3) * 100 + 50,
  ]);
  const stroke = ["path", { class: "winning-line", d: `M${from}L${to}` }];
  return ["svg", { class: "strike", viewBox: "0 0 300 300", "aria-hidden": true }, stroke];
}
