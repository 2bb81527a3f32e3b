// A game tree. Max's nodes have corners, and Min's are round.

import { smallBoardNode } from "../board.js";
import { figureNode } from "../export.js";
import { component } from "./component.js";

const MARGIN = 44; // for the Max and Min labels
const USUAL_WIDTH = 620;
const EDGE_HEIGHT = 34;
const [LETTER_WIDTH, SMALL_LETTER_WIDTH, LINE_HEIGHT] = [8.5, 6.8, 16]; // of the fonts in tree.css

export default await component(
  (scene) => (data) => {
    scene.draw(figureNode({ title: "Game tree" }, treeNode(data, scene.root.clientWidth)));
    const [box, current] = [".scrolls", ".current"].map((css) => scene.root.querySelector(css));
    const [frame, node] = [box, current].map((element) => element.getBoundingClientRect());
    if (node.left < frame.left + 30 || node.right > frame.right - 30) {
      box.scrollLeft += node.x + node.width / 2 - frame.x - frame.width / 2;
    }
  },
  ["app/tree.css"],
);

const leavesOf = (node) => (node.children.length ? node.children.flatMap(leavesOf) : [node]);
const levelsOf = (node) => Math.max(0, ...node.children.map((child) => 1 + levelsOf(child)));

function treeNode({ root, maximising, hasBounds, label }, room) {
  // Each node has a cell that fits the longest value, with room for labels underneath. Edges run
  // only from one row of cells to the next, so that none crosses a label.
  const [leaves, levels] = [leavesOf(root), levelsOf(root)];
  const letters = Math.max(2, ...leaves.map((leaf) => leaf.value.length));
  const height = root.board ? 44 : 34;
  const width = root.board ? height : Math.max(height, 12 + LETTER_WIDTH * letters);
  const labelsHeight = LINE_HEIGHT * (Boolean(root.board) + 2 * hasBounds);
  const widest = Math.max(width, SMALL_LETTER_WIDTH * (letters + 2) * hasBounds);
  const stepX = Math.max(widest + 8, Math.min(USUAL_WIDTH, room - MARGIN) / leaves.length);
  const isMax = (level) => (level % 2 === 0) === maximising;
  const topOf = (level) => 4 + level * (height + labelsHeight + EDGE_HEIGHT);
  const middleOf = (node) =>
    node.children.length
      ? (middleOf(node.children[0]) + middleOf(node.children.at(-1))) / 2
      : MARGIN + stepX * (leaves.indexOf(node) + 0.5);

  function branch(node, level) {
    const [x, top] = [middleOf(node), topOf(level)];
    const labels = [...(node.board && node.value ? [node.value] : []), ...node.bounds];
    const [stem, fork] = [LINE_HEIGHT * labels.length, labelsHeight].map((y) => top + height + y);
    const below = node.children.map((child) => {
      const d = `M${x} ${stem}V${fork}L${middleOf(child)} ${topOf(level + 1)}`;
      const edge = ["path", { class: child.isChosen ? "edge chosen" : "edge", d }];
      return ["g", { class: child.isCut ? "cut" : "" }, edge, branch(child, level + 1)];
    });
    const isRound = !node.board && node.children.length && !isMax(level);
    const rx = isRound ? height / 2 : node.board || node.children.length ? 6 : 12;
    const area = { x: x - width / 2, y: top, width, height, rx };
    const shape = ["rect", { class: `shape ${node.state}`, ...area }];
    const inside = node.board
      ? boardNode(node.board, x - 19, top + 3)
      : ["text", { class: "value middle", x, y: top + height / 2 }, node.value];
    const under = labels.map((text, line) => {
      const css = `${text === node.value ? "value" : "bounds"} middle`;
      return ["text", { class: css, x, y: top + height + LINE_HEIGHT * (line + 0.6) }, text];
    });
    return ["g", {}, ...below, shape, inside, ...under];
  }

  const players = Array.from({ length: levels }, (_, level) => {
    const name = isMax(level) ? "Max" : "Min";
    return ["text", { class: "label", x: 0, y: topOf(level) + height / 2 }, name];
  });
  const size = [MARGIN + stepX * leaves.length, topOf(levels) + height + LINE_HEIGHT + 4];
  const drawing = { class: "drawing tree", viewBox: `0 0 ${size.join(" ")}`, role: "img" };
  // Any smaller, and the labels could not be read. A wider tree scrolls.
  const style = `min-width:${0.92 * size[0]}px;max-width:${1.3 * size[0]}px`;
  const svg = ["svg", { ...drawing, "aria-label": label }, ...players, branch(root, 0)];
  return ["div", { class: "scrolls", tabindex: 0 }, ["div", { style }, svg]];
}

function boardNode(board, x, y) {
  const [, { viewBox }, cells] = smallBoardNode(board);
  return ["svg", { class: "mini", viewBox, x, y, width: 38, height: 38 }, cells];
}
