// What our Streamlit components share: their styles, the theme, the tooltip and the export menu.

import { openExportMenu } from "../export.js";
import { patchChildren } from "../patch.js";
import { Tooltip } from "../tooltip.js";

const SHARED_STYLES = ["base.css", "figures.css", "board.css", "app/app.css"];

/**
 * The default export of a component, which Streamlit calls again on every update.
 *
 * `start(scene)` is called once for each mounting, and returns the function that is given each new
 * `data`. `scene` has the `root` element, `draw(...trees)`, Streamlit's two setters, and a `signal`
 * for listeners that must end with the component. `styles` are further files in web/.
 */
export async function component(start, styles = []) {
  const sheets = await Promise.all([...SHARED_STYLES, ...styles].map(loadSheet));
  const mounted = new WeakMap();
  return ({ data, parentElement, setStateValue, setTriggerValue }) => {
    if (!mounted.has(parentElement)) {
      parentElement.adoptedStyleSheets = sheets;
      mounted.set(parentElement, new Scene(parentElement, start));
    }
    const scene = Object.assign(mounted.get(parentElement), { setStateValue, setTriggerValue });
    scene.root.classList.toggle("dark", isDark(scene.root));
    scene.update(data);
    return () => {
      mounted.delete(parentElement);
      scene.remove();
    };
  };
}

class Scene {
  #ending = new AbortController();
  signal = this.#ending.signal;

  constructor(parent, start) {
    this.root = parent.appendChild(document.createElement("div"));
    this.root.className = "scene";
    this.content = this.root.appendChild(document.createElement("div"));
    this.tooltip = new Tooltip(this.root);
    this.root.addEventListener("click", ({ target }) => {
      this.root.querySelector(".menu")?.remove();
      if (target.dataset.export) openExportMenu(target);
    });
    this.update = start(this);
  }

  draw(...trees) {
    patchChildren(this.content, trees);
  }

  remove() {
    this.#ending.abort();
    this.root.remove();
  }
}

async function loadSheet(file) {
  const response = await fetch(new URL(`../${file}`, import.meta.url));
  return new CSSStyleSheet().replace(await response.text());
}

/** Streamlit sets this on the whole app, and it is inherited. */
export const isDark = (element) => getComputedStyle(element).colorScheme === "dark";
