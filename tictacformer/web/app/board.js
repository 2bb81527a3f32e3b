// The board to play on. The visitor's own mark is drawn at once, before the server answers.

import { boardNode } from "../board.js";
import { component } from "./component.js";
import { Presses } from "./presses.js";

export default await component((scene) => {
  let data;
  const presses = new Presses(scene, draw);

  function draw() {
    const [press] = presses.waiting;
    const own = press?.square ?? press?.digit;
    const actions = Object.fromEntries(data.playable.map((square) => [square, String(square)]));
    const ahead = own in actions && { moves: [...data.moves, own], kept: data.kept, animate: false };
    scene.draw(boardNode(ahead || { ...data, actions }));
    scene.root.ariaBusy = Boolean(press);
  }

  // Pointing at a row of the picture lights its mark.
  const light = ({ detail }) => {
    for (const square of scene.root.querySelectorAll(".square")) {
      square.toggleAttribute("data-lit", square.dataset.digit === String(detail.square));
    }
  };
  document.addEventListener("row", light, { signal: scene.signal });

  return (given) => {
    data = given;
    presses.settle(data.answered);
    draw();
  };
});
