// The component's entry point. The .js files of this folder are joined into one module.

const scenes = new WeakMap();
const LOST_ANSWER_MS = 8000;

export default function ({ data, parentElement, setTriggerValue }) {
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
    this.trigger("click", { id: this.waitingFor, name, values });
    return true;
  }

  click(clicked) {
    if (clicked.closest(".menu")) return;
    this.root.querySelector(".menu")?.remove();
    const target = clicked.closest("[data-action], [data-export], [data-scroll-to]");
    if (!target) return;
    const { action, scrollTo } = target.dataset;
    if (scrollTo) {
      this.root.querySelector(`[data-anchor="${scrollTo}"]`)?.scrollIntoView({ behavior: "smooth" });
    } else if (!action) {
      openExportMenu(target);
    } else if (this.send(action)) {
      if (target.matches(".square")) placeMarkAtOnce(target);
    } else if (target.matches(".button")) {
      this.queued = target; // Pause and Step should not be lost. A second move should.
    }
  }

  key(event) {
    const focused = event.composedPath()[0];
    const typing = focused.closest?.("input:not([type=range]), textarea, [role=listbox]");
    if (event.key === "Escape") this.root.querySelector(".menu")?.remove();
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (/^\d$/.test(event.key)) this.root.querySelector(`[data-digit="${event.key}"]`)?.click();
  }
}

/** Show the player's own mark without waiting for the server. Its answer puts everything right. */
function placeMarkAtOnce(square) {
  const board = square.closest(".board");
  for (const other of board.querySelectorAll(".square")) {
    other.classList.remove("latest");
    other.setAttribute("aria-disabled", "true");
  }
  board.querySelector(".mark.latest")?.classList.remove("latest");
  board.querySelector(".mark.leaves-next")?.classList.add("gone");
  square.classList.add("latest", "placed");
  square.querySelector(".mark.ghost")?.classList.replace("ghost", "latest");
}
