// A grid of heatmaps and small boards.

import { smallBoardNode } from "../board.js";
import { figureNode } from "../export.js";
import "../heatmap.js";
import { component } from "./component.js";

export default await component((scene) => ({ figures, about, minWidth }) => {
  const nodes = figures.map(({ heatmap, board, ...words }) =>
    figureNode({ ...words, about }, heatmap ? ["heat-map", heatmap] : smallBoardNode(board)),
  );
  scene.draw(["div", { class: "figures", style: `--column:${minWidth}px` }, ...nodes]);
});
