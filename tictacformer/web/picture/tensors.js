// The numbers in the picture: vectors as strips of coloured cells, and attention as ribbons.

import { gradientStrength, px } from "./lanes.js";
import { largestOf, lengthOf, rowOf } from "./numbers.js";

const STRIP_SHADES = 12; // on each side of zero
const THINNEST_RIBBON = 0.01; // px

/** The rectangle that a lane's vector fills. A long one is folded into several rows. */
function stripBox(slot, lane, count) {
  const inset = slot.fixed / 2;
  const share = { strip: lane.old ? 0.55 : 0.36, "side strip": 0.26, neurons: 0.36 }[slot.kind];
  const [width, height] = [slot.right - slot.left - 2 * inset, Math.min(lane.pitch * share, 19)];
  let rows = 1;
  while ((width * rows) / count < 1.2 && height / rows > 2.4) rows *= 2;
  if (slot.kind === "neurons" && !lane.old) rows = Math.max(rows, 4);
  const top = (slot.kind === "strip" ? lane.y : lane.sideY) - height / 2;
  return { left: slot.left + inset, top, width, height, rows, columns: Math.ceil(count / rows) };
}

function stripSlots({ tensors, gradients }, layout) {
  const kinds = ["strip", "side strip", "neurons"];
  return layout.slots.filter(
    ({ kind, flow }) => kinds.includes(kind) && (gradients ?? tensors)[flow],
  );
}

/** Three layers: backs, cells and rims. Cells of one shade share a path, which keeps them quick. */
export function drawStrips(spec, layout) {
  const strips = stripSlots(spec, layout).map((slot) => {
    const tensor = (spec.gradients ?? spec.tensors)[slot.flow];
    const limit = spec.gradients ? spec.largestGradient : largestOf(tensor.values);
    const strength = (size) =>
      spec.gradients ? gradientStrength(size, limit) : Math.sqrt(size / limit);
    const [shapes, frames] = [new Map(), []];
    for (const lane of layout.lanes) {
      const box = stripBox(slot, lane, tensor.shape.at(-1));
      const [width, height] = [box.width / box.columns, box.height / box.rows];
      const cell = `h${px(width)}v${px(height)}h${-px(width)}z`;
      rowOf(tensor, lane.place).forEach((value, index) => {
        const shade = Math.sign(value) * Math.round(strength(Math.abs(value)) * STRIP_SHADES);
        if (!shade || !Number.isFinite(shade)) return;
        const [column, row] = [index % box.columns, Math.floor(index / box.columns)];
        const corner = `M${px(box.left + column * width)} ${px(box.top + row * height)}`;
        shapes.set(shade, (shapes.get(shade) ?? "") + corner + cell);
      });
      const frame = {
        x: px(box.left),
        y: px(box.top),
        width: px(box.width),
        height: px(box.height),
      };
      frames.push({ lane, frame, rows: box.rows });
    }
    const cells = [...shapes].map(([shade, d]) => {
      const css = `cells ${shade > 0 ? "fill-up" : "fill-down"}`;
      return [
        "path",
        { key: shade, class: css, d, "fill-opacity": px(Math.abs(shade) / STRIP_SHADES) },
      ];
    });
    const backs = frames.map(({ frame, rows }) => [
      "rect",
      { class: "back", ...frame, "data-rows": rows },
    ]);
    const rims = frames.map(({ lane, frame }) => {
      const css = `rim${lane.faded && !spec.gradients ? " faded" : ""}${lane.masked ? " masked" : ""}`;
      return ["rect", { class: css, ...frame, rx: 1.5, "data-lane": lane.place }];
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
export function cellAt(spec, layout, lane, x, y) {
  const slot = stripSlots(spec, layout).find(({ left, right }) => left <= x && x < right);
  if (!slot) return null;
  const vector = rowOf((spec.gradients ?? spec.tensors)[slot.flow], lane.place);
  const { left, top, width, height, rows, columns } = stripBox(slot, lane, vector.length);
  const [across, down] = [(x - left) / width, (y - top) / height];
  const index = Math.floor(down * rows) * columns + Math.floor(across * columns);
  const inside = Math.min(across, down) >= 0 && Math.max(across, down) < 1 && index < vector.length;
  return inside ? { tensor: slot.flow, index, value: vector[index] } : null;
}

export function headColour(head) {
  return `head-${head % 4}`;
}

/** A lane's weights add up to 1, so the ribbons that reach it fill each head's inlet exactly. */
export function drawRibbons({ config, tensors, gradients, longestGradient }, layout) {
  const bundles = [];
  for (const slot of layout.slots) {
    const pattern = slot.kind === "ribbons" && tensors[slot.flow];
    if (!pattern) continue;
    const heads = pattern.shape[0];
    const inlet =
      Math.min(layout.pitch * (heads > 1 ? 0.6 : 0.46), (slot.right - slot.left) * 0.4) / heads;
    const inletTop = (lane, head) => lane.sideY + (head - heads / 2) * inlet;
    const [left, middle, right] = [slot.left, (slot.left + slot.right) / 2, slot.right].map(px);
    const mixed = gradients?.[`blocks.${slot.block}.z`];
    for (const query of layout.lanes) {
      const [ribbons, inlets] = [[], []];
      const curve = (from, to) =>
        `M${left} ${from}C${middle} ${from} ${middle} ${to} ${right} ${to}`;
      for (let head = 0; head < heads; head++) {
        let filled = inletTop(query, head);
        // A ribbon takes back its share of the gradient of the mix that it went into.
        const arriving = mixed && lengthOf(rowOf(mixed, head, query.place));
        rowOf(pattern, head, query.place).forEach((weight, key) => {
          const thickness = Math.min(Math.abs(weight), 1) * inlet;
          if (!(thickness > THINNEST_RIBBON)) return;
          const from = px(layout.lanes[key].sideY + (head + 0.5 - heads / 2) * thickness);
          const to = px(filled + thickness / 2);
          filled += thickness;
          const colour = mixed ? "carries" : key > query.place ? "future" : headColour(head);
          const ribbon = {
            key: `${head} ${key}`,
            class: `ribbon ${colour}`,
            d: curve(from, to),
            "stroke-width": Number(thickness.toFixed(3)),
            "data-block": slot.block,
            "data-head": head,
            "data-query": query.place,
            "data-key": key,
            "data-weight": Number(weight.toPrecision(6)),
          };
          if (mixed) {
            ribbon["data-gradient"] = Math.abs(weight) * arriving;
            ribbon["stroke-opacity"] = px(
              Math.max(gradientStrength(arriving, longestGradient), 0.03),
            );
          }
          ribbons.push(["path", ribbon]);
        });
        const d = `M${right} ${px(inletTop(query, head))}v${px(inlet)}`;
        if (!mixed) inlets.push(["path", { class: `inlet ${headColour(head)}`, d }]);
      }
      // With no mask the way from the future is open, even if the model makes little use of it.
      const later = config.causal || query.old ? [] : layout.lanes.slice(query.place + 1);
      const open = later.map((key) => curve(px(key.sideY), px(query.sideY))).join("");
      inlets.push(["path", { class: "unused future", d: open }]);
      const css = `bundle${query.old ? " old" : ""}`;
      bundles.push([
        "g",
        { class: css, "data-lane": query.place },
        ["g", {}, ...inlets],
        ...ribbons,
      ]);
    }
  }
  return ["g", {}, ...bundles];
}
