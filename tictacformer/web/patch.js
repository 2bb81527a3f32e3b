// Bring the page's elements into line with a tree of [tag, attributes, ...children].

export const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export function patchChildren(parent, nodes) {
  const drawn = [...parent.childNodes].filter((child) => !child.matches?.(".menu")); // It stays open.
  const old = new Map(drawn.map((child) => [child.identity, child]));
  const children = nodes.map((node, index) => {
    const isText = typeof node === "string";
    const identity = isText ? `text ${index}` : `${node[0]} ${node[1].key ?? index}`;
    const child = old.get(identity) ?? create(isText ? null : node[0], parent);
    old.delete(identity);
    child.identity = identity;
    if (!isText) patchElement(child, node);
    else if (child.data !== node) child.data = node;
    return child;
  });
  for (const unused of old.values()) unused.remove();
  children.forEach((child, index) => {
    if (parent.childNodes[index] !== child) parent.insertBefore(child, parent.childNodes[index]);
  });
}

function create(tag, parent) {
  if (!tag) return document.createTextNode("");
  const inDrawing = tag === "svg" || parent.namespaceURI === SVG_NAMESPACE;
  return inDrawing ? document.createElementNS(SVG_NAMESPACE, tag) : document.createElement(tag);
}

export function patchElement(element, [tag, { ...attributes }, ...children]) {
  delete attributes.key;
  if (tag.includes("-")) return element.update(attributes); // a custom element draws itself
  for (const name of element.getAttributeNames()) {
    // Whether a <details> is open is the reader's business.
    if (!(name in attributes) && name !== "open") element.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  patchChildren(element, children);
}
