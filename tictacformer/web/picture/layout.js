// Where everything in the picture stands. Rows run from left to right through a series of slots,
// and each slot belongs to a part of the model. A narrow picture leaves out some strips.

import { MARKS_KEPT } from "../rules.js";

const FEWEST_ROWS = 5; // A short game leaves spare rows.
const OLD_ROW_HEIGHT = 0.44; // of a faded move, as a fraction of a full row

// Widths in px. Strips, ribbons and neurons are elastic, and share what these leave.
const WIDE = {
  token: 70,
  stamp: 32,
  fork: 20,
  norm: 10,
  join: 24,
  pad: 8,
  missing: 64,
  guess: 78,
  truth: 54,
};
const NARROW = {
  token: 46,
  stamp: 20,
  fork: 12,
  norm: 5,
  join: 16,
  pad: 4,
  missing: 36,
  guess: 66,
  truth: 15,
};
const TIGHT = {
  token: 45,
  stamp: 17,
  fork: 7,
  norm: 3,
  join: 11,
  pad: 2,
  missing: 26,
  guess: 62,
  truth: 13,
};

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
  const { slots, width, wide } = fitSlots(spec, room);
  const top = spec.config.depth > 1 ? 58 : 40;
  const fitted = fitRows(rows, top + 4, spec.full);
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

function fitSlots(spec, room) {
  const tried = FITS.slice(spec.full ? 0 : 1).map((fit) => {
    const slots = slotsOf(spec, fit);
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
function slotsOf({ config, tensors, gradients, labels }, { sizes, strips }) {
  const slots = [];
  const add = (part, block, kind, size) => slots.push({ part, block, kind, ...size });
  const strip = (part, block, kind, flow, rank) => {
    if (rank > strips || !(gradients ?? tensors)[flow]) return;
    const elastic = part === "embedding" ? 72 : kind === "strip" ? 50 : 36;
    add(part, block, kind, { flow, elastic, fixed: sizes.pad });
  };
  const norm = (part, block, kind, flow) => add(part, block, kind, { flow, fixed: sizes.norm });

  add("tokens", 0, "token", { fixed: sizes.token });
  strip("embedding", 0, "strip", "embed", 0);
  if (config.positions === "none") {
    add("position", 0, "missing", { flow: "embed", fixed: sizes.missing });
  } else if (config.positions !== "rotary") {
    add("position", 0, "stamp", { flow: "embed", fixed: sizes.stamp });
    strip("position", 0, "side strip", "pos_embed", 4);
    add("position", 0, "join", { flow: "pos_embed", fixed: sizes.join });
    strip("residual", 0, "strip", "blocks.0.resid_pre", 4);
  }

  for (let block = 0; block < config.depth; block++) {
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
    const lastRank = block === config.depth - 1 ? 1 : 2;
    const ribbons = ["ribbons", { flow: named("pattern"), elastic: 140 }];
    const neurons = ["neurons", { flow: named("mlp_post"), elastic: 48, fixed: sizes.pad }];
    sublayer("attention", "ln1", ribbons, "attn_out", "resid_mid", config.mlp ? 2 : lastRank);
    if (config.mlp) sublayer("mlp", "ln2", neurons, "mlp_out", "resid_post", lastRank);
    else add("mlp", block, "missing", { flow: named("resid_post"), fixed: sizes.missing });
  }

  const final = `blocks.${config.depth - 1}.resid_post`;
  if (config.norm === "before") norm("scores", 0, "norm", final);
  strip("scores", 0, "strip", "logits", 3);
  add("scores", 0, "guess", { fixed: sizes.guess });
  add("scores", 0, "truth", { fixed: Math.max(sizes.truth, labels ? 24 : 0) });
  return slots;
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
function fitRows(rows, top, full) {
  const count = Math.max(rows.length, FEWEST_ROWS);
  const old = rows.some((row) => row.faded) ? count - MARKS_KEPT : 0;
  const fullRows = count - old + old * OLD_ROW_HEIGHT;
  const roomy = full ? Math.max(340 / fullRows, 46) : 320 / fullRows;
  return Array.from({ length: count }, (_, pos) => {
    const pitch = pos < old ? roomy * OLD_ROW_HEIGHT : roomy;
    const row = {
      ...rows[pos],
      top,
      pitch,
      old: pos < old,
      y: top + pitch * (pos < old ? 0.4 : 0.29), // of the stream
      sideY: top + pitch * (pos < old ? 0.84 : 0.73), // of the branches off it
      band: Math.min(pitch * 0.24, 10),
    };
    top += pitch;
    return row;
  });
}
