// The rows themselves: tokens, the stream and its branches, and the prediction at the end.

import { lengthOf, rowOf } from "../tensor.js";
import { LETTER_WIDTH } from "./layout.js";
import { percent } from "./numbers.js";

const LEAST_LABELLED_PITCH = 8; // px
const GRADE_SIGNS = { best: "✓", safe: "≈", legal: "✗", illegal: "✗", broken: "✗", over: "" };

export const px = (length) => Math.round(length * 100) / 100;

export function svgLabel(css, text, x, y) {
  return ["text", { class: css, x: px(x), y: px(y) }, text];
}

function rowGroup(row, ...children) {
  const states = ["faded", "old", "low", "masked", "blind"].filter((state) => row[state]);
  const css = ["token-row", ...states].join(" ");
  return ["g", { class: css, "data-pos": row.pos }, ...children];
}

/** From 0 to 1. Gradients differ by thousands of times, so their cube roots are drawn. */
export function gradientStrength(size, largest) {
  return Math.min(Math.cbrt(size / largest), 1) || 0;
}

/** A row's route in pieces, each with the name of the tensor that travels along it. */
function routeOf(row, { zones, slots }, config) {
  const [y, side] = [px(row.y), px(row.sideY)];
  const pieces = [];
  let [x, flow] = [slots[0].right - 6, "embed"];
  const bandTo = (end, kind = "band") => {
    pieces.push({ kind, flow, d: `M${px(x)} ${y}H${px(end)}` });
    x = end;
  };
  for (const zone of zones) {
    const [first, join] = [zone.slots[0], zone.slots.find((slot) => slot.kind === "join")];
    if (!join) continue;
    const sum = sumX(join);
    const rise = `H${px(join.left)}Q${px(sum)} ${side} ${px(sum)} ${y}`;
    if (zone.part === "position") {
      bandTo(sum);
      pieces.push({ kind: "branch", flow: join.flow, d: `M${px(first.right - 4)} ${side}${rise}` });
      flow = "blocks.0.resid_pre";
      continue;
    }
    const body = zone.slots.find((slot) => ["ribbons", "neurons"].includes(slot.kind));
    const [fork, turn] = [first.left + 2, px((first.left + first.right) / 2)];
    const dip = `M${px(fork)} ${y}C${turn} ${y} ${turn} ${side} ${px(first.right)} ${side}`;
    const kind = config.residual ? "branch" : "detour";
    if (zone.block && zone.part === "attention") flow = `blocks.${zone.block}.resid_pre`;
    bandTo(fork);
    pieces.push({ kind, flow: first.flow, d: `${dip}H${px(body.left)}` });
    pieces.push({ kind, flow: join.flow, d: `M${px(body.right)} ${side}${rise}` });
    flow = join.flow; // A sum hands the same gradient to both of its terms.
    bandTo(sum, config.residual ? "band" : "gap");
    flow = join.sum;
  }
  bandTo(slots.at(-2).left + 8);
  return pieces;
}

function sumX(join) {
  return join.right - (join.right - join.left) * 0.42;
}

export function drawRoutes({ config, gradients, longestGradient }, layout) {
  const routes = layout.rows.map((row) => {
    const pieces = routeOf(row, layout, config);
    const widths = { gap: 1, band: row.band, detour: row.band * 0.6, branch: row.old ? 1 : 1.6 };
    const paths = Object.entries(widths).map(([kind, width]) => {
      const d = pieces.map((piece) => (piece.kind === kind ? piece.d : "")).join("");
      return ["path", { class: kind, d, "stroke-width": px(width) }];
    });
    const flows = pieces
      .filter(({ kind, flow }) => kind !== "gap" && gradients?.[flow])
      .map(({ kind, flow, d }) => {
        const size = lengthOf(rowOf(gradients[flow], row.pos));
        const width = gradientStrength(size, longestGradient) * (kind === "band" ? 11 : 6);
        const data = { "data-tensor": flow, "data-gradient": size };
        return ["path", { class: "flow", d, "stroke-width": px(width), ...data }];
      });
    return rowGroup(row, ...paths, ...flows);
  });
  const [from, to] = [layout.slots[0].right, layout.slots.at(-2).left];
  const spare = layout.spareRows.map(({ y }) => `M${px(from)} ${px(y)}H${px(to)}`).join("");
  return ["g", {}, ["path", { class: "spare", d: spare }], ...routes];
}

/** The small things along a row: sums, LayerNorms and the stamp of position. */
export function drawFittings({ config }, layout) {
  const fitting = (row, slot) => {
    const middle = (slot.left + slot.right) / 2;
    if (slot.kind === "join" && (config.residual || slot.part === "position")) {
      const [x, y] = [px(sumX(slot)), px(row.y)];
      const r = px(Math.min(row.band / 2 + 2.2, (slot.right - slot.left) * 0.42, 7));
      const arm = px(r * 0.55);
      const cross = `M${px(x - arm)} ${y}h${2 * arm}M${x} ${px(y - arm)}v${2 * arm}`;
      return [["g", { class: "sum" }, ["circle", { cx: x, cy: y, r }], ["path", { d: cross }]]];
    }
    if (slot.kind.endsWith("norm")) {
      const [y, half] = slot.kind === "norm" ? [row.y, row.band * 0.8] : [row.sideY, row.band / 2];
      return [["path", { class: "norm", d: `M${px(middle - 1)} ${px(y - half)}v${px(2 * half)}` }]];
    }
    if (slot.kind === "stamp" && !row.old && row.pitch > 18) {
      const [x, y] = [slot.right - 10, row.sideY];
      const frame = { class: "stamp", x: px(x - 8), y: px(y - 6.5), width: 16, height: 13, rx: 4 };
      return [["rect", frame], svgLabel("tick middle", String(row.pos), x, y)];
    }
    if (slot.kind === "stamp") {
      return [["circle", { class: "stamp", cx: px(slot.right - 6), cy: px(row.sideY), r: 2 }]];
    }
    if (slot.kind === "ribbons" && config.positions === "rotary" && !row.old) {
      // The first pair of numbers in a query or a key is turned by one radian for each position.
      const [cx, cy] = [px(slot.left), px(row.sideY)];
      const hand = `M${cx} ${cy}l${px(5 * Math.sin(row.pos))} ${px(-5 * Math.cos(row.pos))}`;
      return [["g", { class: "sum" }, ["circle", { cx, cy, r: 5.5 }], ["path", { d: hand }]]];
    }
    return [];
  };
  const along = (row) => rowGroup(row, ...layout.slots.flatMap((slot) => fitting(row, slot)));
  return ["g", {}, ...layout.rows.map(along)];
}

/** Each row's token on the left, and on the right its prediction beside the solver's. */
export function drawEnds({ labels }, layout) {
  const [token, guess, truth] = [layout.slots[0], ...layout.slots.slice(-2)];
  const pill = (css, row, left, width) => {
    const height = Math.min(row.pitch - 1.5, 24);
    const y = px(row.y - height / 2);
    return ["rect", { class: css, x: px(left), y, width: px(width), height: px(height), rx: 6 }];
  };
  const inset = layout.wide ? 5 : 2;
  const tokenPill = (css, row) => pill(css, row, inset, token.right - 2 * inset - 1);
  const answer = (row) =>
    labels
      ? svgLabel("name answer", row.label ?? "", truth.left + 3, row.y)
      : svgLabel(`grade ${row.grade}`, truthLabel(row, layout.wide), truth.left + 3, row.y);
  const ends = layout.rows.map((row) => {
    const last = row === layout.rows.at(-1);
    const [left, width] = [guess.left + 4, guess.right - guess.left - 6];
    const mapped = layout.wide && row.square !== null;
    const name = shortened(row.name, token.right - 8);
    const labelled = [
      ...(mapped ? squareGlyph(row, 20) : []),
      svgLabel("name middle", name, token.right / 2 + (mapped ? 10 : -0.5), row.y),
      ...guessLabels(row, left, width),
      ...(truth.right > truth.left && !row.hidden ? [answer(row)] : []),
    ];
    const group = rowGroup(
      row,
      tokenPill(last && row.square !== null ? "token latest" : "token", row),
      pill(last ? "guess plays" : "guess", row, left, width),
      pill("probability", row, left, width * (row.probability || 0)),
      ...(row.pitch > LEAST_LABELLED_PITCH ? labelled : []),
    );
    Object.assign(group[1], { "data-guess": row.guess ?? "", "data-grade": row.grade ?? "" });
    return group;
  });
  const spare = layout.spareRows.map((row) => tokenPill("spare", row));
  return ["g", {}, ...spare, ...ends];
}

/** As much of a token's text as fits in `room` px. */
function shortened(text, room) {
  const [letters, most] = [[...text], Math.floor(room / LETTER_WIDTH)];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

function guessLabels({ guess, tied, probability, hidden, y }, left, width) {
  if (guess === undefined)
    return [svgLabel("name middle", hidden ? "?" : "NaN", left + width / 2, y)];
  if (tied?.length) return [svgLabel("name middle", `${tied.length} tie`, left + width / 2, y)];
  return [
    svgLabel("name", shortened(guess, width - 38), left + 5, y),
    svgLabel("percent end", percent(probability), left + width - 4, y),
  ];
}

/** A box over all rows, in place of parts of the model that are not drawn. */
export function drawBoxes({ slots, top, bottom }) {
  const boxes = slots
    .filter((slot) => slot.kind === "box")
    .flatMap(({ left, right, blocks }) => {
      const area = { x: px(left + 3), width: px(right - left - 6), height: px(bottom - top) };
      return [
        ["rect", { class: "skipped-box", ...area, y: top, rx: 7 }],
        svgLabel("skipped-sign middle", blocks ? "…" : "?", (left + right) / 2, (top + bottom) / 2),
      ];
    });
  return ["g", {}, ...boxes];
}

function truthLabel({ grade, best, blind }, wide) {
  if (grade === "tie") return "";
  const sign = blind && grade !== "best" ? "?" : GRADE_SIGNS[grade];
  if (!wide || grade === "broken") return sign;
  return grade === "over" ? "over" : `${sign} ${grade === "best" ? "best" : `→ ${best[0]}`}`;
}

/** A board the size of a letter, with the token's square filled in. */
function squareGlyph(row, x) {
  const step = row.old ? 3.2 : 4.6;
  const cell = (square) => {
    const [left, top] = [
      x + ((square % 3) - 1.5) * step,
      row.y + (Math.floor(square / 3) - 1.5) * step,
    ];
    return `M${px(left)} ${px(top + 0.4)}h${px(step - 1)}v${px(step - 1)}h${px(1 - step)}z`;
  };
  const all = Array.from({ length: 9 }, (_, square) => cell(square)).join("");
  return [
    ["path", { class: "glyph", d: all }],
    ["path", { class: "glyph own", d: cell(row.square) }],
  ];
}
