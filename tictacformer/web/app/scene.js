// The entry point.

import { withBoards } from "../board.js";
import { openExportMenu } from "../export.js";
import { toRgb } from "../heatmap.js";
import { patchChildren } from "../patch.js";
import "../picture/element.js";
import { Tooltip } from "../tooltip.js";
import { Address } from "./address.js";
import { Inputs } from "./inputs.js";

export const scenes = new Map(); // by the element that each one draws in
const styleSheet = new CSSStyleSheet();

export default function ({ data }) {
  const loaded = (window.tictacformer ??= Promise.withResolvers());
  if (loaded.started) return;
  loaded.started = true;
  styleSheet.replaceSync(data.styles);
  const [inputs, address] = [new Inputs(), new Address()];
  inputs.onDeliberate = () => address.allowNewEntry();
  address.onNewPage = () => inputs.leaveOldPage();
  address.onOpen = () => inputs.clear();
  document.addEventListener("keydown", (event) => pressKey(event, inputs));
  document.addEventListener("click", closeMenuAfterChoice);

  loaded.resolve(({ data, parentElement, setStateValue, setTriggerValue }) => {
    if (!data.tree) return address.update(data, setStateValue);
    if (!scenes.has(parentElement)) scenes.set(parentElement, new Scene(parentElement, inputs));
    const scene = scenes.get(parentElement);
    scene.update(data, setTriggerValue);
    return () => {
      scenes.delete(parentElement);
      scene.remove();
    };
  });
}

function findInScenes(selector) {
  return [...scenes.values()].map((scene) => scene.root.querySelector(selector)).find(Boolean);
}

export function sceneOf(element) {
  return scenes.get(element.getRootNode());
}

/** In a narrow window the menu covers the page, and Streamlit closes it only on a real phone. */
function closeMenuAfterChoice(event) {
  if (!event.target.closest('[data-testid="stSidebarNavLink"]')) return;
  const button = '[data-collapsed="false"] [data-testid="stSidebarCollapseButton"] button';
  setTimeout(() => document.querySelector(button)?.click());
}

/** A digit plays that square, unless it is being typed into something. */
function pressKey(event, inputs) {
  if (event.key === "Escape") findInScenes(".menu")?.remove();
  const typing = event.composedPath()[0].closest?.("input:not([type=range]), textarea");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (!/^\d$/.test(event.key) || !findInScenes(".board")) return;
  event.preventDefault(); // or a list with the focus would jump to "1-head"
  inputs.add({ find: () => findInScenes(`[data-digit="${event.key}"]`) });
}

class Scene {
  constructor(parent, inputs) {
    this.inputs = inputs;
    parent.adoptedStyleSheets = [styleSheet];
    this.root = parent.appendChild(document.createElement("div"));
    this.content = this.root.appendChild(document.createElement("div"));
    this.root.className = "scene";
    this.tooltip = new Tooltip(this.root);
    this.root.onclick = (event) => this.click(event);
    this.root.oninput = this.root.onchange = this.root.onkeydown = (event) => this.edit(event);
  }

  update(data, trigger) {
    Object.assign(this, { data, trigger });
    const background = getComputedStyle(this.root).getPropertyValue("--st-background-color");
    this.root.classList.toggle("dark", toRgb(background)[1] < 128);
    const { sent } = this.inputs;
    // While a click is on its way, the drawing is ahead of the server's. Leave it be.
    if (sent?.scene !== this) this.draw();
    else if (sent.id === data.answered) this.inputs.finish();
  }

  draw() {
    patchChildren(this.content, [withBoards(JSON.parse(this.data.tree))], this);
    for (const field of this.root.querySelectorAll("[data-value]")) {
      const settled = !field.beingTyped && !this.inputs.holds(field);
      if (settled && field.value !== field.dataset.value) field.value = field.dataset.value;
    }
    for (const box of this.root.querySelectorAll(".scrolls:has(.current)")) keepCurrentInView(box);
    clearTimeout(this.timer);
    const automatic = this.root.querySelector("[data-after-ms]");
    if (automatic) {
      const find = () => automatic.hasAttribute("data-after-ms") && automatic;
      const playOn = () => this.inputs.add({ element: automatic, find, quiet: true });
      this.timer = setTimeout(playOn, Number(automatic.dataset.afterMs));
    }
  }

  remove() {
    clearTimeout(this.timer);
    patchChildren(this.content, [], this);
    this.root.remove();
    if (this.inputs.sent?.scene === this) this.inputs.finish();
  }

  /** For a heatmap, which names its action itself. */
  send(name, values = []) {
    this.inputs.add({ find: () => this.root, name, values });
  }

  click(event) {
    if (event.target.closest(".menu, input, select")) return;
    this.root.querySelector(".menu")?.remove();
    // A greyed button or a taken square may be free by the time that its turn comes.
    const target = event.target.closest(
      "[data-action], [data-export], [data-scroll-to], .square, .button[aria-disabled]",
    );
    if (!target) return;
    if (target.href && (event.ctrlKey || event.metaKey || event.shiftKey)) return; // a new tab
    if (target.href && target.dataset.action) event.preventDefault();
    if (target.dataset.export) return openExportMenu(target);
    const { scrollTo, once } = target.dataset;
    if (scrollTo) findInScenes(`[data-anchor="${scrollTo}"]`)?.scrollIntoView();
    if (target.matches(".square")) return this.inputs.add({ find: () => target });

    // A click was meant for what the button said then. Stop must not turn into Resume.
    const said = () => target.getAttribute("aria-label") ?? target.textContent;
    const meant = event.detail > 1 ? this.lastMeant : said();
    this.lastMeant = meant;
    if (once !== undefined && (event.detail > 1 || this.inputs.holds(target))) return;
    this.inputs.add({ element: target, find: () => said() === meant && target });
  }

  edit({ type, key, target: field }) {
    if (!field.matches("[data-value]")) return;
    if (field.type === "text") {
      if (type === "input") field.beingTyped = true;
      const needsEnter = field.hasAttribute("data-needs-enter");
      if (key !== "Enter" && (type !== "change" || needsEnter || !field.beingTyped)) return;
      field.beingTyped = false;
      if (needsEnter) field.blur(); // The next digit is a move.
    } else if (type !== "input") return;
    const quiet = field.type === "range";
    this.inputs.add({ element: field, find: () => field, values: [field.value], quiet });
  }
}

function keepCurrentInView(box) {
  const [frame, current] = [box, box.querySelector(".current")].map((e) => e.getBoundingClientRect());
  if (current.left < frame.left + 30 || current.right > frame.right - 30) {
    box.scrollLeft += current.x + current.width / 2 - frame.x - frame.width / 2;
  }
}
