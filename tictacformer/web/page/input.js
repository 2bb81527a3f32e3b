// Turns clicks, keys, the browser's history and the app's messages into calls on the page.

import { openExportMenu } from "../export.js";

export function listen(page) {
  const { root } = page;
  root.onclick = (event) => click(page, event);
  document.onkeydown = (event) => key(page, event);
  root.oninput = ({ target }) => {
    const { sets, slides } = target.dataset;
    if (sets) page.act("set", sets, target.value);
    if (slides) page.choose({ [slides]: Number(target.value), ...sectionOf(target) });
  };
  root.onchange = ({ target }) => reveal(target); // once a slider is let go
  root.addEventListener("row", ({ detail: { pos } }) => {
    if (pos !== null && "row" in page.step.state) page.choose({ row: pos });
  });
  window.onpopstate = () => page.open();
  window.onresize = () => page.draw();

  const system = matchMedia("(prefers-color-scheme: dark)");
  let appsTheme; // "light" or "dark", once the app that frames this page has said so
  const applyTheme = () =>
    root.classList.toggle("dark", appsTheme ? appsTheme === "dark" : system.matches);
  system.onchange = applyTheme;
  applyTheme();
  window.onmessage = ({ source, data }) => {
    if (source !== parent || parent === window || !data?.tictacformer) return;
    page.go(page.steps[data.tictacformer.step - 1]);
    appsTheme = data.tictacformer.theme ?? appsTheme;
    applyTheme();
  };
}

/** The picture follows the section in which the reader last acted. */
function sectionOf(target) {
  const section = target.closest("[data-section]")?.dataset.section;
  return section ? { section: Number(section) } : {};
}

function click(page, event) {
  const { root } = page;
  if (event.target.closest(".menu")) return;
  root.querySelector(".menu")?.remove();
  const target = event.target.closest("[data-action], [data-choose], [data-export], [data-go]");
  if (!target) return;
  const { action, choose, go } = target.dataset;
  if (target.dataset.export) return openExportMenu(target);
  if (go) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // It opens in a new tab.
    event.preventDefault();
    return page.go(page.steps[go - 1]);
  }
  Object.assign(page.step.state, sectionOf(target));
  if (action) page.act(...action.split(" "));
  else page.choose(JSON.parse(choose));
  reveal(target);
}

/** Scrolls a figure's result into view, but never the control that gave it out of view. */
function reveal(control) {
  const figure = control.closest("[data-section] > .exhibit");
  if (!figure || control.closest(".fields")) return;
  const hidden = figure.nextSibling.getBoundingClientRect().bottom + 12 - innerHeight;
  const top = Math.min(hidden, control.getBoundingClientRect().top - 60);
  if (top > 0) scrollBy({ top });
}

function key(page, event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") page.root.querySelector(".menu")?.remove();
  if (target.matches("nav a")) {
    ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();
  }
  if (target.type === "text") {
    if (key !== "Enter" || !target.value.trim()) return;
    page.act("set", "moves", target.value);
    if (!page.problem) Object.assign(target, { value: "" }).blur();
  } else if (/^\d$/.test(key) && !event.repeat) {
    event.preventDefault(); // or a list with the focus would jump to "1-head"
    page.root.querySelector(`[data-digit="${key}"]`)?.click();
  }
}
