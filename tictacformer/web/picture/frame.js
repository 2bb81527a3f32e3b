// A panel and a heading for each part of the picture, and its legend.

import { showNumber } from "../heatmap.js";
import { lengthOf } from "../tensor.js";
import { blocksOf, headsOf, isInBlock, isShown } from "./numbers.js";
import { headColour } from "./ribbons.js";
import { px, svgLabel } from "./rows.js";
import { headingOf, PART_NOTES, stripsNote } from "./words.js";

const [TITLE, DETAIL] = ["650 12.5px", "11px"]; // the fonts of picture.css
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, size, { fontFamily }) {
  ruler.font = `${size} ${fontFamily}`;
  return ruler.measureText(text).width;
}

export function drawPanels({ part, block }, layout) {
  const top = layout.top - 38;
  const panels = layout.zones.map((zone) => {
    const missing = zone.slots[0].kind === "missing";
    // The stream is no step of its own, so it gets no frame: its whole band is tinted instead.
    const chosen =
      zone.part === part && part !== "residual" && (!isInBlock(part) || zone.block === block);
    const css = `panel ${zone.part}${missing ? " missing" : ""}${chosen ? " chosen" : ""}`;
    const area = { x: px(zone.left + 1), y: top, width: px(zone.right - zone.left - 2) };
    return ["rect", { class: css, ...area, height: px(layout.bottom - top), rx: 9 }];
  });
  const lights = layout.rows.map((row) => {
    const area = { x: 0, y: px(row.top - 1), width: layout.width, height: px(row.pitch + 1) };
    return ["rect", { class: "row-light", ...area, rx: 8, "data-pos": row.pos }];
  });
  return ["g", {}, ["g", {}, ...panels], ["g", {}, ...lights]];
}

export function drawHeadings(spec, layout) {
  const { config, labels, words } = spec;
  const [titleY, detailY] = [layout.top - 25, layout.top - 10];
  const fitting = (wordings, room, size) => wordings.find((t) => widthOf(t, size, layout) <= room);
  const headings = layout.zones.flatMap((zone) => {
    const { titles, details, lacks, warns, quiet } = headingOf(zone, spec);
    const [x, room] = [(zone.left + zone.right) / 2, zone.right - zone.left];
    const title = fitting(titles, room - 2, quiet ? DETAIL : TITLE);
    const detail = fitting(details, room - 3, DETAIL) ?? "";
    const css = `${quiet ? "detail" : "part-name"} middle${lacks ? " wrong" : ""}${title ? "" : " tight"}`;
    const stacked = lacks && !title && titles[0].split(" ");
    if (stacked)
      return [titleY, detailY].map((y, line) => svgLabel(css, stacked[line].slice(0, 3), x, y));
    return [
      svgLabel(
        css,
        title ?? titles.at(-1),
        x,
        zone.part === "embedding" && room < 22 ? detailY : titleY,
      ),
      svgLabel(`detail middle${lacks || warns ? " wrong" : ""}`, detail, x, detailY),
    ];
  });
  const truth = labels ? "label" : layout.wide ? "solver" : "";
  const columns = { strip: "20 logits", guess: words ? "next token" : "next move", truth };
  for (const { kind, left, right } of layout.zones.at(-1).slots) {
    if (left === right) continue;
    const x = (left + right) / 2 - (kind === "truth" ? 5 : 0);
    headings.push(svgLabel("detail middle", columns[kind] ?? "", x, detailY));
  }
  for (const block of config.depth > 1 && isShown(spec, "attention") ? blocksOf(spec) : []) {
    const own = layout.zones.filter((z) => z.block === block && isInBlock(z.part));
    const [left, right] = [own[0].left + 3, own.at(-1).right - 3];
    headings.push(["path", { class: "bracket", d: `M${px(left)} 18v-3H${px(right)}v3` }]);
    headings.push(svgLabel("detail middle", `Block ${block}`, (left + right) / 2, 7));
  }
  return ["g", {}, ...headings, ...(spec.full ? partNotes(layout) : [])];
}

function partNotes(layout) {
  const { zones, spareRows } = layout;
  const [spare] = spareRows;
  return zones.flatMap(({ part, block, left, right, slots }) => {
    const lines = PART_NOTES[part] ?? [];
    const fit = lines.every((line) => widthOf(line, DETAIL, layout) < right - left);
    if (spareRows.length < 2 || block || !fit || slots[0].kind === "missing") return [];
    const top = spare.y + spare.pitch / 2 - 6.5 * (lines.length - 1);
    const middle = (left + right) / 2;
    return lines.map((line, index) => svgLabel("detail middle", line, middle, top + 13 * index));
  });
}

/** The line under the rows, and the legend. Gives its node and its bottom. */
export function drawFooter(spec, layout) {
  if (spec.bare) return { node: ["g", {}], bottom: Math.ceil(layout.bottom + 1) };
  const under = spec.gradients ? gradientSizes(spec, layout) : notesUnder(spec, layout);
  let [x, y] = [4, layout.bottom + (under.length ? 30 : 14)];
  const entries = legendOf(spec).map(({ label, sign, wrong }) => {
    const width = 24 + widthOf(label, DETAIL, layout) + 14;
    if (x + width > Math.min(layout.width, layout.room) + 10) [x, y] = [4, y + 18];
    const text = svgLabel(wrong ? "detail wrong" : "detail", label, 23, 0);
    const entry = ["g", { transform: `translate(${px(x)} ${px(y)})` }, ...sign, text];
    x += width;
    return entry;
  });
  return { node: ["g", {}, ["g", {}, ...under], ...entries], bottom: Math.ceil(y + 10) };
}

function notesUnder(spec, { wide, width, bottom }) {
  const { temperature, full, words } = spec;
  if (words) return wide ? [svgLabel("detail", stripsNote(spec), 4, bottom + 11)] : [];
  const how = temperature ? `logits ÷ ${temperature} → softmax → the board` : "the top logit wins";
  const note = wide ? `Only the last row plays: ${how}` : "Only the last row plays";
  return full ? [svgLabel("detail end plays-note", note, width - 4, bottom + 11)] : [];
}

/** The length of the whole gradient, over all rows, at each depth of the stream. */
function gradientSizes({ gradients }, layout) {
  const stops = [{ name: "embed", x: (layout.zones[1].left + layout.zones[1].right) / 2 }];
  for (const { sum, right } of layout.slots) if (sum) stops.push({ name: sum, x: right });
  stops.push({ name: "logits", x: layout.slots.at(-2).left + 24 });
  let taken = 0;
  const sizes = stops.flatMap(({ name, x }) => {
    if (!gradients[name] || x - taken < 44) return [];
    taken = x;
    const size = lengthOf(gradients[name].values);
    const text = size && size < 0.001 ? size.toExponential(0) : showNumber(size, 2);
    return [svgLabel("size middle", text, x, layout.bottom + 11)];
  });
  return [svgLabel("size", "size", 4, layout.bottom + 11), ...sizes];
}

/** The compact form names only the stream, the heads, and what is unusual about the model. */
function legendOf(spec) {
  const { config, gradients } = spec;
  const full = spec.full || Boolean(gradients);
  const line = (css, width) => [["path", { class: css, d: "M1 0H18", "stroke-width": width }]];
  const round = (d) => [["g", { class: "sum" }, ["circle", { cx: 11, r: 6 }], ["path", { d }]]];
  const swatch = (css, x) => ["rect", { class: css, x, y: -5, width: 8, height: 10 }];
  const drawn = headsOf(spec);
  const heads = drawn.slice(0, 4).map((head, index) => ({
    label:
      config.heads > 1 ? `head ${head}${drawn[index + 4] ? `, ${head + 4}…` : ""}` : "attention",
    sign: line(`ribbon ${headColour(spec, head)}`, 4),
  }));
  const norm = { label: "LayerNorm", sign: [["path", { class: "norm", d: "M14 -5v10" }]] };
  const flows = [{ label: "gradient (cube-root scale)", sign: line("flow", 5) }];
  return [
    config.residual
      ? { label: "residual stream", sign: line("band", 7) }
      : { label: "no residual stream", sign: line("gap", 1), wrong: true },
    full && config.residual && { label: "add", sign: round("M7.5 0h7M11 -3.5v7") },
    config.norm === "none"
      ? { label: "no LayerNorm", sign: line("gap", 1), wrong: true }
      : full && norm,
    config.positions === "rotary" && { label: "rotary position", sign: round("M11 0l3 -4") },
    ...(gradients ? flows : heads),
    !config.causal && !gradients && { label: "from the future", sign: line("ribbon future", 4) },
    full && { label: "below, above 0", sign: [swatch("fill-down", 2), swatch("fill-up", 10)] },
  ].filter(Boolean);
}
