// What stands beside Ultimate's board: a search's priors and visits, or who is thought to be ahead.

import { markNode } from "../board.js";
import { figureNode } from "../export.js";
import { component } from "./component.js";

const MOVE_COUNT = 81;
const [LEFT, WIDTH, HEIGHT] = [46, 330, 130]; // of the chart of leads

export default await component(
  (scene) => (data) => scene.draw(data.leads ? leadsNode(data.leads) : sharesNode(data)),
  ["app/ultimate.css"],
);

function sharesNode({ moves, shares, ringed, about }) {
  const figures = Object.entries(shares).map(([title, byMove]) => {
    const largest = Math.max(...Object.values(byMove)) || 1;
    const cells = Array.from({ length: MOVE_COUNT }, (_, move) => {
      const [board, cell] = [Math.floor(move / 9), move % 9];
      const x = (board % 3) * 320 + (cell % 3) * 100;
      const y = Math.floor(board / 3) * 320 + Math.floor(cell / 3) * 100;
      const area = { x: x + 4, y: y + 4, width: 92, height: 92, rx: 14 };
      const shade = { class: "fill-belief", "fill-opacity": (byMove[move] ?? 0) / largest };
      const parts = [["rect", { class: "fill-well", ...area }], ["rect", { ...shade, ...area }]];
      if (move === ringed) parts.push(["rect", { class: "outline ring", ...area }]);
      if (moves.includes(move)) {
        const [, , [, { d }]] = markNode(moves.indexOf(move), "");
        parts.push(["path", { class: "mark", d, transform: `translate(${x} ${y})` }]);
      }
      const tip = move in byMove && `move ${move}: ${(100 * byMove[move]).toFixed(1)}%`;
      return ["g", tip ? { "data-tip": tip } : {}, ...parts];
    });
    const drawing = { class: "drawing mini", viewBox: "0 0 940 940", role: "img" };
    return figureNode({ title, about }, ["svg", { ...drawing, "aria-label": title }, ...cells]);
  });
  return ["div", { class: "figures", style: "--column:120px" }, ...figures];
}

function leadsNode(leads) {
  const point = (lead, ply) => [LEFT + ((WIDTH - LEFT) * ply) / MOVE_COUNT, 58 - 50 * lead];
  const rules = Object.entries({ "X wins": 1, even: 0, "O wins": -1 }).flatMap(([label, lead]) => {
    const [, y] = point(lead, 0);
    const rule = ["line", { class: "rule", x1: LEFT, x2: WIDTH, y1: y, y2: y }];
    return [rule, ["text", { class: "tick end", x: LEFT - 6, y }, label]];
  });
  const ticks = [20, 40, 60].map((ply) => {
    return ["text", { class: "tick middle", x: point(0, ply)[0], y: HEIGHT - 8 }, `move ${ply}`];
  });
  const lines = leads.map(([name, line], index) => {
    const points = line.map(point);
    const end = ["circle", { cx: points.at(-1)[0], cy: points.at(-1)[1], r: 3.5 }];
    const group = { class: index ? "lead second" : "lead", "data-tip": name };
    return ["g", group, ["polyline", { points: points.join(" ") }], end];
  });
  const caption = leads
    .map(([name, line], index) => `${name}${index ? " (dashed)" : ""}: ${line.at(-1).toFixed(2)}`)
    .join(", ");
  const drawing = { class: "drawing leads", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" };
  const svg = ["svg", { ...drawing, "aria-label": caption }, ...rules, ...ticks, ...lines];
  return figureNode({ title: "The result that it expects", caption }, svg);
}
