// Vectors, drawn as strips of coloured cells.

import { largestOf, rowOf } from "../tensor.js";
import { gradientStrength, px } from "./rows.js";

const STRIP_SHADES = 12; // on each side of zero

/** The rectangle that a row's vector fills. A long one is folded into several lines. */
function stripBox(slot, row, count) {
  const inset = slot.fixed / 2;
  const fraction = { strip: row.old ? 0.55 : 0.36, "side strip": 0.26, neurons: 0.36 }[slot.kind];
  const [width, height] = [slot.right - slot.left - 2 * inset, Math.min(row.pitch * fraction, 19)];
  let lines = 1;
  while ((width * lines) / count < 1.2 && height / lines > 2.4) lines *= 2;
  if (slot.kind === "neurons" && !row.old) lines = Math.max(lines, 4);
  const top = (slot.kind === "strip" ? row.y : row.sideY) - height / 2;
  return { left: slot.left + inset, top, width, height, lines, columns: Math.ceil(count / lines) };
}

function stripSlots({ tensors, gradients }, layout) {
  const kinds = ["strip", "side strip", "neurons"];
  return layout.slots.filter(
    ({ kind, flow }) => kinds.includes(kind) && (gradients ?? tensors)[flow],
  );
}

function vectorOf({ tensors, gradients }, { flow }, { pos, hidden }) {
  return hidden && flow === "logits" ? [] : rowOf((gradients ?? tensors)[flow], pos);
}

/** Three layers: backs, cells and rims. Cells of one shade share a path, which keeps them quick. */
export function drawStrips(spec, layout) {
  const strips = stripSlots(spec, layout).map((slot) => {
    const tensor = (spec.gradients ?? spec.tensors)[slot.flow];
    const limit = spec.gradients ? spec.largestGradient : largestOf(tensor.values);
    const [shapes, frames] = [new Map(), []];
    for (const row of layout.rows) {
      const vector = vectorOf(spec, slot, row);
      // A language model's first token can have numbers hundreds of times the size of the others'.
      const largest = spec.words ? largestOf(vector) : limit;
      const strength = (size) =>
        spec.gradients ? gradientStrength(size, largest) : Math.sqrt(size / largest);
      const box = stripBox(slot, row, tensor.shape.at(-1));
      const [width, height] = [box.width / box.columns, box.height / box.lines];
      const cell = `h${px(width)}v${px(height)}h${-px(width)}z`;
      vector.forEach((value, index) => {
        const shade = Math.sign(value) * Math.round(strength(Math.abs(value)) * STRIP_SHADES);
        if (!shade || !Number.isFinite(shade)) return;
        const [column, line] = [index % box.columns, Math.floor(index / box.columns)];
        const corner = `M${px(box.left + column * width)} ${px(box.top + line * height)}`;
        shapes.set(shade, (shapes.get(shade) ?? "") + corner + cell);
      });
      const frame = {
        x: px(box.left),
        y: px(box.top),
        width: px(box.width),
        height: px(box.height),
      };
      frames.push({ row, frame, lines: box.lines });
    }
    const cells = [...shapes].map(([shade, d]) => {
      const css = `cells ${shade > 0 ? "fill-up" : "fill-down"}`;
      return [
        "path",
        { key: shade, class: css, d, "fill-opacity": px(Math.abs(shade) / STRIP_SHADES) },
      ];
    });
    const backs = frames.map(({ frame, lines }) => [
      "rect",
      { class: "back", ...frame, "data-lines": lines },
    ]);
    const rims = frames.map(({ row, frame }) => {
      const css = `rim${row.faded && !spec.gradients ? " faded" : ""}${row.masked ? " masked" : ""}`;
      return ["rect", { class: css, ...frame, rx: 1.5, "data-pos": row.pos }];
    });
    return [
      ["g", { "data-behind": slot.flow }, ...backs],
      ["g", { "data-strip": slot.flow, "data-limit": limit }, ...cells],
      ["g", {}, ...rims],
    ];
  });
  return [0, 1, 2].map((layer) => ["g", {}, ...strips.map((strip) => strip[layer])]);
}

/** The number that is drawn at a point, if there is one. */
export function cellAt(spec, layout, row, x, y) {
  const slot = stripSlots(spec, layout).find(({ left, right }) => left <= x && x < right);
  if (!slot) return null;
  const vector = vectorOf(spec, slot, row);
  const { left, top, width, height, lines, columns } = stripBox(slot, row, vector.length);
  const [across, down] = [(x - left) / width, (y - top) / height];
  const index = Math.floor(down * lines) * columns + Math.floor(across * columns);
  const inside = Math.min(across, down) >= 0 && Math.max(across, down) < 1 && index < vector.length;
  return inside ? { tensor: slot.flow, index, value: vector[index] } : null;
}
