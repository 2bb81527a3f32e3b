// Attention weights, drawn as ribbons from each key's row to each query's.

import { lengthOf, rowOf } from "../tensor.js";
import { gradientStrength, px } from "./rows.js";

const THINNEST_RIBBON = 0.01; // px

export function headColour(head) {
  return `head-${head % 4}`;
}

/** A row's weights add up to 1, so the ribbons that reach it fill each head's inlet exactly. */
export function drawRibbons({ config, tensors, gradients, longestGradient }, layout) {
  const groups = [];
  for (const slot of layout.slots) {
    const pattern = slot.kind === "ribbons" && tensors[slot.flow];
    if (!pattern) continue;
    const heads = pattern.shape[0];
    const inlet =
      Math.min(layout.pitch * (heads > 1 ? 0.6 : 0.46), (slot.right - slot.left) * 0.4) / heads;
    const inletTop = (row, head) => row.sideY + (head - heads / 2) * inlet;
    const [left, middle, right] = [slot.left, (slot.left + slot.right) / 2, slot.right].map(px);
    const mixed = gradients?.[`blocks.${slot.block}.z`];
    for (const query of layout.rows) {
      const [ribbons, inlets] = [[], []];
      const curve = (from, to) =>
        `M${left} ${from}C${middle} ${from} ${middle} ${to} ${right} ${to}`;
      for (let head = 0; head < heads; head++) {
        let filled = inletTop(query, head);
        // A ribbon carries back the gradient of the head's output z, times its weight.
        const arriving = mixed && lengthOf(rowOf(mixed, head, query.pos));
        rowOf(pattern, head, query.pos).forEach((weight, key) => {
          const thickness = Math.min(Math.abs(weight), 1) * inlet;
          if (!(thickness > THINNEST_RIBBON)) return;
          const from = px(layout.rows[key].sideY + (head + 0.5 - heads / 2) * thickness);
          const to = px(filled + thickness / 2);
          filled += thickness;
          const colour = mixed ? "carries" : key > query.pos ? "future" : headColour(head);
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
        const d = `M${right} ${px(inletTop(query, head))}v${px(inlet)}`;
        if (!mixed) inlets.push(["path", { class: `inlet ${headColour(head)}`, d }]);
      }
      // With no mask the way from the future is open, even if the model makes little use of it.
      const later = config.causal || query.old ? [] : layout.rows.slice(query.pos + 1);
      const open = later.map((key) => curve(px(key.sideY), px(query.sideY))).join("");
      inlets.push(["path", { class: "unused future", d: open }]);
      const css = `ribbons${query.old ? " old" : ""}`;
      groups.push([
        "g",
        { class: css, "data-pos": query.pos },
        ["g", {}, ...inlets],
        ...ribbons,
      ]);
    }
  }
  return ["g", {}, ...groups];
}
