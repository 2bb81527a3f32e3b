// A matrix as coloured cells, with labels and a colour scale. Cells of one colour share one path,
// which keeps a page of thirty tensors quick, and every one of them a vector drawing.

import { create, patchChildren } from "./patch.js";

const SHADES = 24; // on each side of zero
const SCALE_HEIGHT = 22;
const CHARACTER_WIDTH = 6.1;
const PALETTES = {
  light: { zero: [244, 243, 240], up: [194, 82, 0], down: [16, 100, 184], share: [84, 48, 200] },
  dark: { zero: [34, 35, 44], up: [255, 166, 77], down: [98, 178, 255], share: [190, 170, 255] },
};

const colourReader = document.createElement("canvas").getContext("2d");

export function toRgb(colour) {
  colourReader.fillStyle = "#ffffff";
  colourReader.fillStyle = colour.trim();
  return [1, 3, 5].map((at) => parseInt(colourReader.fillStyle.slice(at, at + 2), 16));
}

export function showNumber(value, digits = 4) {
  if (value === -Infinity) return "−∞";
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

export class Heatmap {
  constructor(host, scene) {
    Object.assign(this, { host, scene });
    this.svg = host.appendChild(create("svg", host));
    this.svg.setAttribute("class", "drawing");
    host.tabIndex = 0;
    host.setAttribute("role", "img");
    host.onclick = () => this.pick();
    host.onkeydown = (event) => this.key(event);
    this.observer = new ResizeObserver(([entry]) => {
      if (entry.contentRect.width === this.width) return;
      this.width = entry.contentRect.width;
      this.draw();
    });
    this.observer.observe(host);
    // A heatmap far off the screen waits to be redrawn until it comes near.
    this.nearness = new IntersectionObserver(
      (entries) => {
        this.far = !entries.at(-1).isIntersecting;
        if (this.stale && !this.far) this.draw();
      },
      { rootMargin: "100px", scrollMargin: "100px" },
    );
    this.nearness.observe(host);
  }

  stop() {
    this.observer.disconnect();
    this.nearness.disconnect();
  }

  update(spec) {
    const theme = this.scene.root.classList.contains("dark") ? "dark" : "light";
    const signature = theme + JSON.stringify(spec);
    if (signature === this.signature) return;
    Object.assign(this, { spec, signature, palette: PALETTES[theme], cursor: null });
    this.decoded = null;
    const longest = Math.max(...spec.columns.map((label) => label.length));
    this.top = spec.numbered ? 14 : 8 + longest * CHARACTER_WIDTH;
    this.left = 8 + Math.max(5, ...spec.rows.map((label) => label.length)) * CHARACTER_WIDTH;
    this.height = this.top + spec.height + SCALE_HEIGHT;
    this.host.style.height = `${this.height}px`;
    this.host.style.cursor = spec.action ? "pointer" : "crosshair";
    this.host.setAttribute("aria-label", `${spec.description}. Arrow keys read the values.`);
    this.stale = true;
    if (!this.far) this.draw();
  }

  get values() {
    if (!this.decoded) {
      const text = atob(this.spec.values);
      const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
      this.decoded = new Float32Array(bytes.buffer);
    }
    return this.decoded;
  }

  colour(shade) {
    const { zero, up, down, share } = this.palette;
    const end = shade < 0 ? down : this.spec.signed ? up : share;
    const mix = Math.abs(shade) / SHADES;
    return `rgb(${zero.map((start, i) => Math.round(start + (end[i] - start) * mix))})`;
  }

  draw() {
    if (!this.width) return;
    this.stale = false;
    const { rows, columns, slots, square, height } = this.spec;
    this.cellHeight = height / Math.max(rows.length, slots);
    this.cellWidth = (this.width - this.left - 1) / Math.max(columns.length, square ? slots : 0);
    this.svg.setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
    const nodes = [this.cells(), this.labels(), this.outlines(), this.scale()];
    patchChildren(this.svg, nodes, this.scene);
  }

  cells() {
    const { rows, columns, limit, slots, square } = this.spec;
    const paths = new Map();
    this.values.forEach((value, index) => {
      const clipped = Math.max(-1, Math.min(1, value / (limit || 1)));
      const shade = Number.isFinite(value) ? Math.round(clipped * SHADES) : "hidden";
      const [x, y] = [index % columns.length, Math.floor(index / columns.length)];
      const shape = shade === "hidden" ? `M${x + 0.3} ${y + 0.7}l.4 -.4` : `M${x} ${y}h1v1h-1z`;
      paths.set(shade, (paths.get(shade) ?? "") + shape);
    });
    const shapes = [...paths].map(([shade, d]) =>
      shade === "hidden"
        ? ["path", { d, class: "hidden-cells" }]
        : ["path", { d, fill: this.colour(shade), "shape-rendering": "crispEdges" }],
    );
    const width = Math.max(columns.length, square ? slots : 0);
    const frame = ["rect", { class: "frame", width, height: Math.max(rows.length, slots) }];
    const transform = `translate(${this.left} ${this.top}) scale(${this.cellWidth} ${this.cellHeight})`;
    return ["g", { transform }, frame, ...shapes];
  }

  labels() {
    const { rows, columns, numbered, marked, percents, limit } = this.spec;
    const x = (column) => this.left + (column + 0.5) * this.cellWidth;
    const y = (row) => this.top + (row + 0.5) * this.cellHeight;
    const texts = rows.map((label, row) => {
      const css = `tick end ${marked.includes(row) ? "in-use" : ""}`;
      return ["text", { class: css, x: this.left - 5, y: y(row) }, label];
    });
    const every = 2 ** Math.max(0, Math.ceil(Math.log2((numbered ? 34 : 8) / this.cellWidth)));
    columns.forEach((label, column) => {
      if (column % every) return;
      const turned = `translate(${x(column)} ${this.top - 4}) rotate(-90)`;
      const place = numbered ? { x: x(column), y: 6 } : { transform: turned };
      texts.push(["text", { class: numbered ? "tick middle" : "tick", ...place }, label]);
    });
    if (percents) {
      this.values.forEach((value, index) => {
        if (!Number.isFinite(value)) return;
        const css = `tick middle ${value / limit > 0.55 ? "inverse" : "strong"}`;
        const place = { x: x(index % columns.length), y: y(Math.floor(index / columns.length)) };
        texts.push(["text", { class: css, ...place }, String(Math.round(100 * value))]);
      });
    }
    return ["g", {}, ...texts];
  }

  outlines() {
    const outline = (css, row, column, count) => {
      const [x, y] = [this.left + column * this.cellWidth, this.top + row * this.cellHeight];
      return ["rect", { class: css, x, y, width: count * this.cellWidth, height: this.cellHeight }];
    };
    const { marked, picked, columns } = this.spec;
    const boxes = marked.map((row) => outline("outline thin", row, 0, columns.length));
    for (const cell of [picked, this.cursor]) if (cell) boxes.push(outline("outline", ...cell, 1));
    return ["g", {}, ...boxes];
  }

  scale() {
    const { signed, limit } = this.spec;
    const [y, right, steps] = [this.height - 12, this.width - 36, 13];
    if (!limit) return ["g", {}, ["text", { class: "tick end", x: this.width, y: y + 4 }, "blank is 0"]];
    const swatches = Array.from({ length: steps }, (_, step) => {
      const share = step / (steps - 1);
      const fill = this.colour(SHADES * (signed ? 2 * share - 1 : share));
      return ["rect", { x: right - 5 * (steps - step), y, width: 5.4, height: 7, fill }];
    });
    const ends = [signed ? showNumber(-limit, 2) : "0", showNumber(limit, 2)];
    return [
      "g",
      {},
      ["text", { class: "tick end", x: right - 5 * steps - 4, y: y + 4 }, ends[0]],
      ["text", { class: "tick", x: right + 4, y: y + 4 }, ends[1]],
      ...swatches,
    ];
  }

  /** Move the cursor to a cell, and say what is in it. */
  moveTo(row, column) {
    const { rows, columns } = this.spec;
    const inside = row >= 0 && row < rows.length && column >= 0 && column < columns.length;
    if (!inside) return "";
    this.cursor = [row, column];
    const value = showNumber(this.values[row * columns.length + column]);
    return `${rows[row]}, ${columns[column]}: ${value}`;
  }

  pointAt(event) {
    const { left, top } = this.host.getBoundingClientRect();
    this.cursor = null;
    return this.moveTo(
      Math.floor((event.clientY - top - this.top) / this.cellHeight),
      Math.floor((event.clientX - left - this.left) / this.cellWidth),
    );
  }

  key(event) {
    if (event.key === "Enter") return this.pick();
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    if (!step[event.key]) return;
    event.preventDefault();
    const cell = this.cursor?.map((at, axis) => at + step[event.key][axis]) ?? [0, 0];
    const text = this.moveTo(...cell);
    if (!text) return;
    this.draw();
    const { left, top } = this.host.getBoundingClientRect();
    const [x, y] = [this.left + cell[1] * this.cellWidth, this.top + cell[0] * this.cellHeight];
    this.scene.tooltip.show(text, left + x, top + y);
  }

  pick() {
    if (this.spec.action && this.cursor) this.scene.send(this.spec.action, this.cursor);
  }

  toCsv() {
    const { rows, columns } = this.spec;
    const quoted = (label) => `"${label.replaceAll('"', '""')}"`;
    const lines = rows.map((label, row) => {
      const values = this.values.subarray(row * columns.length, (row + 1) * columns.length);
      return [quoted(label), ...Array.from(values, (value) => Number(value.toPrecision(9)))];
    });
    return [["", ...columns.map(quoted)], ...lines].map((line) => `${line}\n`).join("");
  }
}
