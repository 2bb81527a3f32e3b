// <heat-map>: a matrix as coloured cells, with labels and a scale. Cells of one colour share a path,
// which keeps a page of thirty tensors quick, and every one of them a vector drawing.

import { patchChildren } from "./patch.js";
import { unpackFloats } from "./tensor.js";

const SHADES = 24; // on each side of zero
const SCALE_HEIGHT = 22;
const CHARACTER_WIDTH = 6.1;

export function showNumber(value, digits = 4) {
  if (value === -Infinity) return "−∞";
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

class Heatmap extends HTMLElement {
  connectedCallback() {
    this.tabIndex = 0;
    this.setAttribute("role", "img");
    this.onkeydown = (event) => this.key(event);
    this.onpointermove = this.onpointerdown = (event) => this.point(event);
    this.observer = new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width === this.width) return;
      this.width = contentRect.width;
      this.draw();
    });
    this.observer.observe(this);
  }

  disconnectedCallback() {
    this.observer.disconnect();
  }

  /** `heatmap` in ui/components/figures.py makes the `spec`. `unpackFloats` reads its `values`. */
  update(spec) {
    const signature = JSON.stringify(spec);
    if (signature === this.signature) return;
    Object.assign(this, { spec, signature, values: unpackFloats(spec.values), cursor: null });
    const longest = (labels) => Math.max(5, ...labels.map((label) => label.length));
    this.top = spec.numbered ? 14 : 8 + longest(spec.columns) * CHARACTER_WIDTH;
    this.left = 8 + longest(spec.rows) * CHARACTER_WIDTH;
    this.height = this.top + spec.height + SCALE_HEIGHT;
    this.style.height = `${this.height}px`;
    this.setAttribute("aria-label", `${spec.description}. Arrow keys read the values.`);
    this.draw();
  }

  /** The attributes of a shade, which is laid over the colour of zero. */
  tint(shade) {
    const colour = shade < 0 ? "down" : this.spec.signed ? "up" : "belief";
    return { class: `fill-${colour}`, "fill-opacity": Math.abs(shade) / SHADES };
  }

  draw() {
    if (!this.width) return;
    const { rows, columns, slots, square, height } = this.spec;
    this.cellHeight = height / Math.max(rows.length, slots);
    this.cellWidth = (this.width - this.left - 1) / Math.max(columns.length, square ? slots : 0);
    const svg = { class: "drawing", viewBox: `0 0 ${this.width} ${this.height}` };
    patchChildren(this, [["svg", svg, this.cells(), this.labels(), this.outlines(), this.scale()]]);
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
        : ["path", { d, ...this.tint(shade), "shape-rendering": "crispEdges" }],
    );
    const width = Math.max(columns.length, square ? slots : 0);
    const zero = ["rect", { class: "fill-well", width: columns.length, height: rows.length }];
    const frame = ["rect", { class: "frame", width, height: Math.max(rows.length, slots) }];
    const transform = `translate(${this.left} ${this.top}) scale(${this.cellWidth} ${this.cellHeight})`;
    return ["g", { transform }, zero, frame, ...shapes];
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
    if (percents && this.cellWidth >= 18) {
      this.values.forEach((value, index) => {
        if (!(Math.abs(value) >= 0.005)) return;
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
    const { marked, columns } = this.spec;
    const boxes = marked.map((row) => outline("outline thin", row, 0, columns.length));
    if (this.cursor) boxes.push(outline("outline", ...this.cursor, 1));
    return ["g", {}, ...boxes];
  }

  scale() {
    const { signed, limit } = this.spec;
    const [y, right, steps] = [this.height - 12, this.width - 36, 13];
    if (!limit) return ["g", {}, ["text", { class: "tick end", x: this.width, y: y + 4 }, "blank is 0"]];
    const swatches = Array.from({ length: steps }, (_, step) => {
      const share = step / (steps - 1);
      const tint = this.tint(SHADES * (signed ? 2 * share - 1 : share));
      return ["rect", { x: right - 5 * (steps - step), y, width: 5, height: 7, ...tint }];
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

  /** What is in a cell, or "" if there is no such cell. */
  describe(row, column) {
    const { rows, columns } = this.spec;
    if (!(row in rows && column in columns)) return "";
    const value = showNumber(this.values[row * columns.length + column]);
    return `${rows[row]}, ${columns[column]}: ${value}`;
  }

  point({ clientX, clientY }) {
    const { left, top } = this.getBoundingClientRect();
    this.dataset.tip = this.describe(
      Math.floor((clientY - top - this.top) / this.cellHeight),
      Math.floor((clientX - left - this.left) / this.cellWidth),
    );
  }

  key(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    if (!step[event.key]) return;
    event.preventDefault();
    const cell = this.cursor?.map((at, axis) => at + step[event.key][axis]) ?? [0, 0];
    const text = this.describe(...cell);
    if (!text) return;
    this.cursor = cell;
    this.draw();
    const { left, top } = this.getBoundingClientRect();
    const [x, y] = [this.left + cell[1] * this.cellWidth, this.top + cell[0] * this.cellHeight];
    const detail = { text, x: left + x, y: top + y };
    this.dispatchEvent(new CustomEvent("tip", { bubbles: true, detail }));
  }

  /** A label may be a visitor's text, which a spreadsheet must not take for a formula. */
  toCsv() {
    const { rows, columns } = this.spec;
    const quoted = (label) => `"${label.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
    const lines = rows.map((label, row) => {
      const values = this.values.subarray(row * columns.length, (row + 1) * columns.length);
      return [quoted(label), ...Array.from(values, (value) => Number(value.toPrecision(9)))];
    });
    const text = [["", ...columns.map(quoted)], ...lines].map((line) => `${line}\n`).join("");
    return `\uFEFF${text}`; // Without this mark, Excel does not read it as UTF-8.
  }
}

// Each of the app's components loads its own copy of this module.
if (!customElements.get("heat-map")) customElements.define("heat-map", Heatmap);
