// Small builders of [tag, attributes, ...children] trees. A child that is false or null is left out.

export const element = (tag, css, ...children) => [
  tag,
  css ? { class: css } : {},
  ...children.filter(Boolean),
];
export const box = (css, ...children) => element("div", css, ...children);
export const span = (css, ...children) => element("span", css, ...children);

/** `action` is a command and its arguments, as `OfflinePage.act` takes them. None disables it. */
export function button(label, action, attributes = {}) {
  const click = action ? { "data-action": action } : { "aria-disabled": true };
  return ["button", { class: "button", ...click, ...attributes }, ...[label].flat()];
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
