// Attention weights, drawn as ribbons from each key's row to each query's.

import { lengthOf, rowOf } from "../tensor.js";
import { headsOf, isMuted, weightsOf } from "./numbers.js";
import { gradientStrength, px } from "./rows.js";

const THINNEST_RIBBON = 0.01; // px
const INLET_PER_TOKEN = 7; // px, so that a lone token's ribbon is no solid block

export function headColour({ words }, head) {
  return `head-${words ? 0 : head % 4}`;
}

/** 1 after a softmax. An edited model's weights, such as a sigmoid's, may add up to more. */
function largestRowSum(spec, layout, block) {
  const sum = (weights) => weights.reduce((total, weight) => total + (Math.abs(weight) || 0), 0);
  const sums = headsOf(spec).flatMap((head) =>
    layout.rows.map(({ pos }) => sum(weightsOf(spec, block, head, pos))),
  );
  return Math.max(1, ...sums);
}

/** The ribbons that reach a row fill each head's inlet, and never overflow it. */
export function drawRibbons(spec, layout) {
  const { config, tensors, gradients, longestGradient } = spec;
  const [groups, drawn] = [[], headsOf(spec)];
  const heads = drawn.length;
  for (const slot of layout.slots) {
    if (slot.kind !== "ribbons" || !tensors[slot.flow]) continue;
    const allInlets = Math.min(
      layout.pitch * (heads > 1 ? 0.6 : 0.46),
      (slot.right - slot.left) * 0.4,
      INLET_PER_TOKEN * (layout.rows.length + 0.5),
    );
    const inlet = allInlets / heads;
    const widthOfOne = inlet / largestRowSum(spec, layout, slot.block);
    const inletTop = (row, index) => row.sideY + (index - heads / 2) * inlet;
    const [left, middle, right] = [slot.left, (slot.left + slot.right) / 2, slot.right].map(px);
    const mixed = gradients?.[`blocks.${slot.block}.z`];
    for (const query of layout.rows) {
      const [ribbons, inlets] = [[], []];
      const curve = (from, to) =>
        `M${left} ${from}C${middle} ${from} ${middle} ${to} ${right} ${to}`;
      for (const [index, head] of drawn.entries()) {
        const ink = isMuted(spec, slot.block, head) ? "muted" : headColour(spec, head);
        let filled = inletTop(query, index);
        // A ribbon carries back the gradient of the head's output z, times its weight.
        const arriving = mixed && lengthOf(rowOf(mixed, head, query.pos));
        weightsOf(spec, slot.block, head, query.pos).forEach((weight, key) => {
          const thickness = Math.abs(weight) * widthOfOne;
          if (!(thickness > THINNEST_RIBBON)) return;
          const from = px(layout.rows[key].sideY + (index + 0.5 - heads / 2) * thickness);
          const to = px(filled + thickness / 2);
          filled += thickness;
          const colour = mixed ? "carries" : key > query.pos ? "future" : ink;
          const ribbon = {
            key: `${head} ${key}`,
            class: `ribbon ${colour}`,
            d: curve(from, to),
            "stroke-width": Number(thickness.toFixed(3)),
            "data-block": slot.block,
            "data-head": head,
            "data-query": query.pos,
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
        const d = `M${right} ${px(inletTop(query, index))}v${px(inlet)}`;
        if (!mixed) inlets.push(["path", { class: `inlet ${ink}`, d }]);
      }
      // With no mask the way from the future is open, even if the model makes little use of it.
      const later = config.causal || query.old ? [] : layout.rows.slice(query.pos + 1);
      const open = later.map((key) => curve(px(key.sideY), px(query.sideY))).join("");
      inlets.push(["path", { class: "unused future", d: open }]);
      const css = `ribbons${query.old ? " old" : ""}`;
      groups.push(["g", { class: css, "data-pos": query.pos }, ["g", {}, ...inlets], ...ribbons]);
    }
  }
  return ["g", {}, ...groups];
}
