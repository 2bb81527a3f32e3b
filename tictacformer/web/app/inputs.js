// The page's one queue of keys, clicks and edits. Each goes to the server once the one before it
// has been answered and drawn, so none is lost, and each meets the page that it was meant for.

import { sceneOf, scenes } from "./scene.js";

const LOST_ANSWER_MS = 8000;

export class Inputs {
  waiting = [];
  sent = null;

  /**
   * `find()` gives, when its turn comes, the element whose action it runs. A `quiet` input, such
   * as a step of a dragged slider, replaces the last one of its `element` and makes no history.
   */
  add(input) {
    if (input.quiet && this.waiting.at(-1)?.element === input.element) this.waiting.pop();
    this.waiting.push(input);
    // A move that waits only for a quiet input is sure to be played.
    const target = this.sent?.quiet && this.waiting.length === 1 && input.find();
    if (target && target.matches(".square[data-action]")) placeOwnMark(target);
    this.sendNext();
  }

  holds(element) {
    return [this.sent, ...this.waiting].some((input) => input?.element === element);
  }

  clear() {
    this.waiting = [];
  }

  /** What was sent as the page changed may never be answered. */
  leaveOldPage() {
    if (this.sent && this.sent.path !== location.pathname) this.finish();
  }

  sendNext() {
    while (!this.sent && this.waiting.length) {
      const input = this.waiting.shift();
      const target = input.find();
      const name = target?.isConnected && (input.name ?? target.dataset.action);
      if (name) this.send(input, target, name);
    }
    for (const scene of scenes.values()) {
      scene.root.setAttribute("aria-busy", this.sent?.scene === scene || this.waiting.length > 0);
    }
  }

  send({ element, values = [], quiet }, target, name) {
    const [scene, id] = [sceneOf(target), `${Date.now()} ${Math.random()}`];
    this.sent = { scene, id, element, quiet, path: location.pathname };
    clearTimeout(scene.timer); // Its next drawing sets that again.
    this.timer = setTimeout(() => this.finish(), LOST_ANSWER_MS);
    if (!quiet) {
      this.onDeliberate();
      scene.tooltip.hide(); // What it spoke of may be gone.
    }
    if (target.matches(".square")) placeOwnMark(target);
    // After the next frame, so that Streamlit's work does not hold up what the click has drawn.
    requestAnimationFrame(() => setTimeout(() => scene.trigger("click", { id, name, values })));
  }

  finish() {
    const { scene } = this.sent;
    clearTimeout(this.timer);
    this.sent = null;
    if (scene.root.isConnected) scene.draw();
    this.sendNext();
  }
}

/** Do not wait for the server. Its answer will put right anything that is wrong here. */
function placeOwnMark(square) {
  if (square.matches(".placed")) return;
  const board = square.closest(".board");
  for (const latest of board.querySelectorAll(".latest")) latest.classList.remove("latest");
  board.querySelector(".mark.leaves-next")?.classList.add("gone");
  square.classList.add("latest", "placed");
  square.querySelector(".mark.ghost")?.classList.replace("ghost", "latest");
}
