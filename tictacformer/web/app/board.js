// The board to play on.

import { boardNode, lightSquare } from "../board.js";
import { component } from "./component.js";
import { Presses } from "./presses.js";

export default await component((scene) => {
  const light = ({ detail }) => lightSquare(scene.root, detail.square);
  document.addEventListener("row", light, { signal: scene.signal });
  return new Presses(scene, withPress).update;
});

function withPress(data, press) {
  const own = press?.square ?? press?.digit;
  const actions = Object.fromEntries(data.playable.map((square) => [square, String(square)]));
  const ahead = own in actions && { moves: [...data.moves, own], kept: data.kept, animate: false };
  return boardNode(ahead || { ...data, actions });
}
