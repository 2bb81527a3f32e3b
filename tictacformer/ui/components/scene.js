// The component's entry point. The .js files of this folder are joined into one module.

const scenes = new WeakMap();
const LOST_ANSWER_MS = 8000;

export default function ({ data, parentElement, setTriggerValue }) {
  if (data.ahead) {
    window.tictacformerAhead = data; // Each element may get its own copy of this module.
    return;
  }
  if (!scenes.has(parentElement)) scenes.set(parentElement, new Scene(parentElement));
  const scene = scenes.get(parentElement);
  scene.update(data, setTriggerValue);
  return () => scene.stop();
}

class Scene {
  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    this.content = this.root.appendChild(document.createElement("div"));
    this.root.className = "scene";
    this.tooltip = new Tooltip(this.root);
    this.root.onclick = (event) => this.click(event.target);
    this.onKey = (event) => this.key(event);
  }

  update(data, trigger) {
    this.trigger = trigger;
    this.data = data;
    document.addEventListener("keydown", this.onKey);
    const background = getComputedStyle(this.root).getPropertyValue("--st-background-color");
    this.root.classList.toggle("dark", toRgb(background)[1] < 128);
    // While a click is on its way, the drawing is ahead of the server's. Leave it be.
    if (!this.waitingFor || this.waitingFor === data.answered) this.draw();
  }

  draw() {
    if (this.waitingFor) this.tooltip.hide(); // What it spoke of may be gone.
    this.waitingFor = null;
    clearTimeout(this.timer);
    this.root.setAttribute("aria-busy", "false");
    patchChildren(this.content, [JSON.parse(this.data.tree)], this);
    const automatic = this.root.querySelector("[data-after-ms]");
    if (automatic) {
      const { action, afterMs } = automatic.dataset;
      this.timer = setTimeout(() => this.send(action), Number(afterMs));
    }
    const queued = this.queued;
    this.queued = null;
    if (queued?.isConnected) this.click(queued);
  }

  stop() {
    clearTimeout(this.timer);
    document.removeEventListener("keydown", this.onKey);
  }

  send(name, values = []) {
    if (this.waitingFor) return false;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.draw(), LOST_ANSWER_MS);
    this.waitingFor = `${Date.now()} ${Math.random()}`;
    this.root.setAttribute("aria-busy", "true");
    const click = { id: this.waitingFor, name, values };
    // After the next frame, so that Streamlit's work does not hold up what the click has drawn.
    requestAnimationFrame(() => setTimeout(() => this.trigger("click", click)));
    return true;
  }

  click(clicked) {
    if (clicked.closest(".menu")) return;
    this.root.querySelector(".menu")?.remove();
    const target = clicked.closest("[data-action], [data-export], [data-scroll-to]");
    if (!target) return;
    const { action, scrollTo } = target.dataset;
    if (scrollTo) this.root.querySelector(`[data-anchor="${scrollTo}"]`)?.scrollIntoView();
    if (target.dataset.export) openExportMenu(target);
    if (!action) return;
    if (this.send(action)) {
      if (target.matches(".square")) this.showMoveAtOnce(target, action);
    } else if (target.matches(".button")) {
      this.queued = target; // Pause and Step should not be lost. A second move should.
    }
  }

  /** Do not wait for the server. Its answer will put right anything that is wrong here. */
  showMoveAtOnce(square, action) {
    const { version, ahead } = window.tictacformerAhead ?? {};
    const prepared = version === this.data.version && ahead?.[action];
    if (prepared) patchChildren(this.content, [JSON.parse(prepared)], this);
    else placeOwnMark(square);
    for (const other of this.root.querySelectorAll(".square")) other.ariaDisabled = "true";
  }

  key(event) {
    const focused = event.composedPath()[0];
    const typing = focused.closest?.("input:not([type=range]), textarea, [role=listbox]");
    if (event.key === "Escape") this.root.querySelector(".menu")?.remove();
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (/^\d$/.test(event.key)) this.root.querySelector(`[data-digit="${event.key}"]`)?.click();
  }
}

function placeOwnMark(square) {
  const board = square.closest(".board");
  for (const latest of board.querySelectorAll(".latest")) latest.classList.remove("latest");
  board.querySelector(".mark.leaves-next")?.classList.add("gone");
  square.classList.add("latest", "placed");
  square.querySelector(".mark.ghost")?.classList.replace("ghost", "latest");
}
