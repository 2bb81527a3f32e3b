// Save a figure as SVG or PNG, or a tensor as CSV. It all happens in the browser.

import { patchElement, SVG_NAMESPACE } from "./patch.js";

const COPIED_STYLES = [
  "fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap",
  "stroke-opacity", "opacity", "vector-effect", "font-family", "font-size", "font-weight",
  "text-anchor", "dominant-baseline", "paint-order",
];
const PNG_SCALE = 3;

/** A titled drawing, with a button that saves it. `about` goes into the saved file's title. */
export function figureNode({ title, shape = "", caption, about }, ...drawing) {
  const save = { class: "export", "data-export": title, "aria-label": `Save ${title}` };
  const heading = [["span", { class: "title" }, title], ["span", { class: "shape" }, shape]];
  const note = caption ? [["p", { class: "note" }, caption]] : [];
  const figcaption = ["figcaption", {}, ...heading, ["button", save]];
  return ["figure", about ? { "data-about": about } : {}, figcaption, ...drawing, ...note];
}

export function openExportMenu(button) {
  const figure = button.closest("figure");
  const about = figure.closest("[data-about]")?.dataset.about;
  const title = button.dataset.export + (about ? ` (${about})` : "");
  const heatmap = figure.querySelector("heat-map");
  const formats = {
    SVG: () => new Blob([standaloneSvg(figure, title)], { type: "image/svg+xml" }),
    PNG: () => toPng(standaloneSvg(figure, title)),
    ...(heatmap && { CSV: () => new Blob([heatmap.toCsv()], { type: "text/csv" }) }),
  };
  const menu = button.parentElement.appendChild(document.createElement("div"));
  menu.className = "menu toolbar";
  for (const [format, make] of Object.entries(formats)) {
    const item = menu.appendChild(document.createElement("button"));
    Object.assign(item, { className: "button", textContent: format });
    item.onclick = async () => {
      const link = document.createElement("a");
      link.href = URL.createObjectURL(await make());
      link.download = `${title.replace(/[^\w-]+/g, "-").replace(/-$/, "")}.${format.toLowerCase()}`;
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 10000);
      menu.remove();
      button.focus();
    };
  }
  menu.onkeydown = ({ key }) => key === "Escape" && menu.remove();
  menu.firstChild.focus();
}

/** The figure's drawing under its title, with the page's styles written into it. */
function standaloneSvg(figure, title) {
  const drawing = figure.querySelector("svg.drawing");
  const copy = drawing.cloneNode(true);
  const originals = drawing.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(originals[index]);
    for (const name of COPIED_STYLES) element.setAttribute(name, style.getPropertyValue(name));
    element.removeAttribute("style");
  });
  const { width, height } = drawing.getBoundingClientRect();
  for (const [name, value] of Object.entries({ x: 12, y: 34, width, height })) {
    copy.setAttribute(name, value);
  }
  const style = getComputedStyle(figure);
  const size = { width: Math.max(width, 8 * title.length) + 24, height: height + 46 };
  const page = document.createElementNS(SVG_NAMESPACE, "svg");
  const paper = ["rect", { ...size, fill: style.getPropertyValue("--st-background-color") }];
  const font = { "font-family": "sans-serif", "font-size": 14, "font-weight": 600 };
  patchElement(page, ["svg", size, paper, ["text", { x: 12, y: 22, fill: style.color, ...font }, title]]);
  page.append(copy);
  return new XMLSerializer().serializeToString(page);
}

async function toPng(svgText) {
  const image = new Image();
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svgText)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
