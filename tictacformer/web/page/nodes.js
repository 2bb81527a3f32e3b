// Small builders of [tag, attributes, ...children] trees. A child that is false or null is left out.

export const element = (tag, css, ...children) => [
  tag,
  css ? { class: css } : {},
  ...children.filter(Boolean),
];
export const box = (css, ...children) => element("div", css, ...children);
export const span = (css, ...children) => element("span", css, ...children);

/** `action` is a command and its arguments, as `StoryPage.act` takes them. None disables it. */
export function button(label, action, attributes = {}) {
  const click = action ? { "data-action": action } : { "aria-disabled": true };
  return ["button", { class: "button", ...click, ...attributes }, label];
}

export function group(label, css, ...children) {
  return ["div", { class: css, role: "group", "aria-label": label }, ...children.filter(Boolean)];
}

/** A paragraph in which *a new term* and `a name` are marked up. */
export function prose(text, css) {
  const pieces = text.split(/(\*[^*]+\*|`[^`]+`)/).map((piece, index) => {
    if (index % 2 === 0) return piece;
    return element(piece.startsWith("*") ? "dfn" : "code", "", piece.slice(1, -1));
  });
  return element("p", css, ...pieces);
}

/** A button that merges `change` into the step's state. */
export function chooser(content, change, pressed, attributes = {}) {
  const state = pressed === undefined ? {} : { "aria-pressed": pressed };
  const all = { class: "button", "data-choose": JSON.stringify(change), ...state, ...attributes };
  return ["button", all, ...content.filter(Boolean)];
}

/** A named row of buttons. The state's `field` holds the index of the chosen one. */
export function tabs(name, field, labels, chosen, alsoChange = {}) {
  const one = (label, index) =>
    chooser([label], { [field]: index, ...alsoChange }, index === chosen);
  return group(name, "segments", span("caption", name), ...labels.map(one));
}

/** A slider over `values`. The state's `field` holds the index of the chosen one. */
export function slider(name, field, values, chosen) {
  const shown = String(values[chosen]);
  const input = { type: "range", max: values.length - 1, value: chosen, "data-slides": field };
  const spoken = { "aria-label": name, "aria-valuetext": shown };
  return box("dial", span("", name), ["input", { ...input, ...spoken }], span("amount", shown));
}
