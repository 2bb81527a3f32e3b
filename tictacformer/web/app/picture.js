// The picture of the transformer.

import { figureNode } from "../export.js";
import "../picture/element.js";
import { component } from "./component.js";

export default await component(
  (scene) => ({ spec, ...words }) => {
    const about = ["div", { class: "about" }, words.about];
    scene.draw(figureNode(words, about, ["transformer-picture", spec]));
  },
  ["picture/picture.css"],
);
