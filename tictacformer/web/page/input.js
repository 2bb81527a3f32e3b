// Turns the reader's clicks, keys and changes of window into calls on the page.

import { openExportMenu } from "../export.js";
import { scrollToTop } from "./sections.js";

export function listen(page) {
  const { root, sections } = page;
  root.onclick = (event) => click(page, event);
  document.onkeydown = (event) => key(page, event);
  root.oninput = ({ target }) => {
    const { sets, slides } = target.dataset;
    if (sets) page.act("set", sets, target.value);
    if (slides) page.choose(sections.stepOf(target), { [slides]: Number(target.value) });
  };

  // Pointing at a token chooses it, in the step's figure or in the picture.
  root.onpointerover = ({ target, pointerType }) => {
    const isInStep = sections.stepOf(target) === page.step;
    if (pointerType === "mouse" && isInStep) target.closest("[data-point]")?.click();
  };
  root.addEventListener("row", ({ detail: { pos } }) => {
    if (pos !== null && "row" in (page.step.state ?? {})) page.choose(page.step, { row: pos });
  });

  history.scrollRestoration = "manual"; // The address says which step to show.
  window.onpopstate = () => page.open();
  window.onresize = () => page.draw();
  const dark = matchMedia("(prefers-color-scheme: dark)");
  root.classList.toggle("dark", dark.matches);
  dark.onchange = () => {
    root.classList.toggle("dark", dark.matches);
    page.draw();
  };
}

function click(page, event) {
  const { root, sections } = page;
  if (event.target.closest(".menu")) return;
  root.querySelector(".menu")?.remove();
  const target = event.target.closest("[data-action], [data-choose], [data-export], [data-go]");
  if (!target) return;
  const { action, choose, go, scrollTo } = target.dataset;
  if (target.dataset.export) return openExportMenu(target);
  if (choose) return page.choose(sections.stepOf(target), JSON.parse(choose));
  if (go) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // It opens in a new tab.
    event.preventDefault();
    return page.go(page.steps[go - 1]);
  }
  page.enter(sections.stepOf(target) ?? page.step);
  page.act(...action.split(" "));
  if (scrollTo) scrollToTop(root.querySelector(`[data-anchor="${scrollTo}"]`));
}

function key(page, event) {
  const { key, target } = event;
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (key === "Escape") page.root.querySelector(".menu")?.remove();
  if (target.type === "text") {
    if (key !== "Enter" || !target.value.trim()) return;
    page.act("set", "moves", target.value);
    if (!page.problem) Object.assign(target, { value: "" }).blur();
  } else if (/^\d$/.test(key) && isPlain) {
    event.preventDefault(); // or a list with the focus would jump to "1-head"
    page.root.querySelector(`[data-digit="${key}"]`)?.click();
  }
}
