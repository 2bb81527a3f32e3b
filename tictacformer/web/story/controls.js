// The controls of a step. Each changes a field of that step's state, and the step is drawn again.

import { box, group, span } from "../page/nodes.js";

/** A button that merges `change` into the step's state. */
export function chooser(content, change, pressed, attributes = {}) {
  const state = pressed === undefined ? {} : { "aria-pressed": pressed };
  const all = { class: "button", "data-choose": JSON.stringify(change), ...state, ...attributes };
  return ["button", all, ...content];
}

/** One button for each of `labels`. The state's `field` holds the index of the chosen one. */
export function tabs(name, field, labels, chosen) {
  const buttons = labels.map((label, index) =>
    chooser([label], { [field]: index }, index === chosen),
  );
  return group(name, "segments", ...buttons);
}

export function rangeInput(name, field, value, limits, spoken = String(value)) {
  const attributes = { type: "range", ...limits, value, "data-slides": field };
  return ["input", { ...attributes, "aria-label": name, "aria-valuetext": spoken }];
}

/** A slider with its name before it, and its value after. */
export function slider(name, field, value, limits, shown = String(value)) {
  return box(
    "dial",
    span("", name),
    rangeInput(name, field, value, limits, shown),
    span("amount", shown),
  );
}
