// Where everything in the picture stands. Rows run from left to right through a series of slots,
// and each slot belongs to a part of the model. A narrow picture leaves out some strips.

import { MARKS_KEPT } from "../rules.js";
import { blocksOf, isShown } from "./numbers.js";

export const LETTER_WIDTH = 7.3; // px, of a token's name
const FOOTER_HEIGHT = 44;
const FEWEST_ROWS = 5; // A short game leaves spare rows.
const OLD_ROW_HEIGHT = 0.44; // of a faded move, as a fraction of a full row

// Widths in px, and the most `letters` of a word, in a wide, a narrow and a tight picture. Strips,
// ribbons and neurons are elastic, and share what these leave.
const SIZES = {
  token: [70, 46, 45],
  stamp: [32, 20, 17],
  fork: [20, 12, 7],
  norm: [10, 5, 3],
  join: [24, 16, 11],
  pad: [8, 4, 2],
  missing: [64, 36, 26],
  guess: [78, 66, 62],
  truth: [54, 15, 13],
  letters: [12, 8, 7],
};
const [WIDE, NARROW, TIGHT] = [0, 1, 2].map((column) =>
  Object.fromEntries(Object.entries(SIZES).map(([name, sizes]) => [name, sizes[column]])),
);

// The first of these that fits is used, and the last scrolls sideways if it must. `strips` says how
// many are drawn: the embedding (0), the final stream (1), every sum (2), the scores (3), all (4).
const FITS = [
  { sizes: { ...WIDE, stamp: 20 }, strips: 4, leastStretch: 0.75 },
  { sizes: WIDE, strips: 3, leastStretch: 0.85 },
  { sizes: WIDE, strips: 2, leastStretch: 0.75 },
  { sizes: NARROW, strips: 2, leastStretch: 0.7 },
  { sizes: NARROW, strips: 1, leastStretch: 0.55 },
  { sizes: NARROW, strips: 0, leastStretch: 0.3 },
  { sizes: TIGHT, strips: 0, leastStretch: 0.17 },
];

export function layOutPicture(spec, rows, room) {
  const { slots, width, wide } = fitSlots(spec, rows, room);
  const top = spec.config.depth > 1 && isShown(spec, "attention") ? 58 : 40;
  const fitted = fitRows(rows, top + 4, spec);
  const last = fitted.at(-1);
  return {
    slots,
    zones: zonesOf(slots),
    rows: fitted.slice(0, rows.length),
    spareRows: fitted.slice(rows.length),
    width,
    room,
    wide,
    top,
    bottom: last.top + last.pitch + 4,
    pitch: last.pitch,
  };
}

function fitSlots(spec, rows, room) {
  const tried = FITS.slice(spec.full ? 0 : 1).map((fit) => {
    const slots = slotsOf(spec, rows, fit);
    const total = (field) => slots.reduce((sum, slot) => sum + (slot[field] ?? 0), 0);
    return { ...fit, slots, stretch: (room - total("fixed")) / total("elastic") };
  });
  const { slots, sizes, stretch, leastStretch } =
    tried.find((fit) => fit.stretch >= fit.leastStretch) ?? tried.at(-1);
  let x = 0;
  for (const slot of slots) {
    slot.left = x;
    x += (slot.fixed ?? 0) + (slot.elastic ?? 0) * Math.max(stretch, leastStretch);
    slot.right = x;
  }
  return { slots, width: Math.round(x), wide: sizes.token === WIDE.token };
}

/** The model from left to right. `flow` names the tensor that travels through a slot. */
function slotsOf(spec, rows, { sizes, strips }) {
  const { config, tensors, gradients } = spec;
  const slots = [];
  const add = (part, block, kind, size) => slots.push({ part, block, kind, ...size });
  const strip = (part, block, kind, flow, rank) => {
    if (rank > strips || !isShown(spec, part) || !(gradients ?? tensors)[flow]) return;
    const elastic = part === "embedding" ? 72 : kind === "strip" ? 50 : 36;
    add(part, block, kind, { flow, elastic, fixed: sizes.pad });
  };
  const norm = (part, block, kind, flow) => {
    if (isShown(spec, "norm")) add(part, block, kind, { flow, fixed: sizes.norm });
  };
  const skip = (block, size) => add("skipped", block, "box", { fixed: sizes.stamp, ...size });
  const ends = endWidths(spec, rows, sizes);

  add("tokens", 0, "token", { fixed: ends.token });
  strip("embedding", 0, "strip", "embed", spec.words ? 1 : 0);
  const positions = isShown(spec, "position") && config.positions;
  if (positions === "none") {
    add("position", 0, "missing", { flow: "embed", fixed: sizes.missing });
  } else if (positions && positions !== "rotary") {
    add("position", 0, "stamp", { flow: "embed", fixed: sizes.stamp });
    strip("position", 0, "side strip", "pos_embed", 4);
    add("position", 0, "join", { flow: "pos_embed", fixed: sizes.join });
    strip("residual", 0, "strip", "blocks.0.resid_pre", 4);
  }

  const blocks = isShown(spec, "attention") ? blocksOf(spec) : [];
  if (blocks[0] > 0) skip(0, { elastic: 26, blocks: [0, blocks[0] - 1] });
  for (const block of blocks) {
    const named = (name) => `blocks.${block}.${name}`;
    const sublayer = (part, input, body, output, sum, rank) => {
      add(part, block, "fork", { flow: named(input), fixed: sizes.fork });
      if (config.norm === "before") norm(part, block, "side norm", named(input));
      add(part, block, ...body);
      strip(part, block, "side strip", named(output), 4);
      add(part, block, "join", { flow: named(output), fixed: sizes.join, sum: named(sum) });
      if (config.norm === "after") norm(part, block, "norm", named(sum));
      strip("residual", block, "strip", named(sum), rank);
    };
    const lastRank = block === blocks.at(-1) ? 1 : 2;
    const ribbons = ["ribbons", { flow: named("pattern"), elastic: spec.words ? 240 : 140 }];
    const neurons = ["neurons", { flow: named("mlp_post"), elastic: 48, fixed: sizes.pad }];
    sublayer("attention", "ln1", ribbons, "attn_out", "resid_mid", config.mlp ? 2 : lastRank);
    if (!isShown(spec, "mlp")) continue;
    if (config.mlp) sublayer("mlp", "ln2", neurons, "mlp_out", "resid_post", lastRank);
    else add("mlp", block, "missing", { flow: named("resid_post"), fixed: sizes.missing });
  }

  // One plain box stands for the parts that are not shown yet, or for the later blocks.
  const next = blocks.at(-1) + 1;
  if (!blocks.length) skip(1, { elastic: 110, whole: slots.length === 1 });
  else if (!isShown(spec, "mlp") && config.mlp) skip(1, { elastic: 26 });
  else if (next < config.depth) skip(next, { elastic: 26, blocks: [next, config.depth - 1] });

  const final = `blocks.${config.depth - 1}.resid_post`;
  if (config.norm === "before") norm("scores", 0, "norm", final);
  strip("scores", 0, "strip", "logits", 3);
  add("scores", 0, "guess", { fixed: ends.guess });
  add("scores", 0, "truth", { fixed: ends.truth });
  return slots;
}

/** The columns at both ends: of tokens, of predictions, and of the solver's answers or labels. */
function endWidths({ words, truths, labels, bare }, rows, sizes) {
  if (!words) {
    const truth = Math.max(truths && !bare ? sizes.truth : 0, labels ? 24 : 0);
    return { token: sizes.token, guess: sizes.guess, truth };
  }
  const widest = (field) =>
    LETTER_WIDTH * Math.min(Math.max(...rows.map((row) => row[field].length), 4), sizes.letters);
  return { token: widest("name") + 16, guess: widest("guess") + 48, truth: 0 };
}

/** Neighbouring slots of one part, taken together. */
function zonesOf(slots) {
  const zones = [];
  for (const slot of slots) {
    const { part, block, left, right } = slot;
    const zone = zones.at(-1);
    if (zone?.part !== part || zone.block !== block) zones.push({ part, block, left, slots: [] });
    zones.at(-1).right = right;
    zones.at(-1).slots.push(slot);
  }
  return zones;
}

/** The compact form keeps one height, so that a growing game does not move the page. */
function fitRows(rows, top, { full, height, bare, words }) {
  const count = height || words ? rows.length : Math.max(rows.length, FEWEST_ROWS);
  const old = rows.some((row) => row.faded) ? count - MARKS_KEPT : 0;
  const fullRows = count - old + old * OLD_ROW_HEIGHT;
  const room = height ? height - top - 6 - (bare ? 0 : FOOTER_HEIGHT) : full ? 340 : 320;
  const least = full ? 46 : words ? 22 : 0;
  const roomy = Math.min(Math.max(room / fullRows, height ? 0 : least), 68);
  return Array.from({ length: count }, (_, pos) => {
    const pitch = pos < old ? roomy * OLD_ROW_HEIGHT : roomy;
    const row = {
      ...rows[pos],
      top,
      pitch,
      old: pos < old,
      low: pitch < 15,
      y: top + pitch * (pos < old ? 0.4 : 0.29), // of the stream
      sideY: top + pitch * (pos < old ? 0.84 : 0.73), // of the branches off it
      band: Math.min(pitch * 0.24, 10),
    };
    top += pitch;
    return row;
  });
}
