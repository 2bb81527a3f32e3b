// The close-up of each part of the picture: a few words, and its tensors as heatmaps.

import { largestOf, lengthOf, TOKEN_NAMES } from "../picture/numbers.js";
import { explainPart } from "../picture/words.js";
import { dot, positionTable } from "../model/forward.js";

export const CLOSE_UPS = {
  tokens: "Tokens",
  embedding: "Embedding",
  position: "Position",
  attention: "Attention",
  mlp: "MLP",
  residual: "Residual stream",
  norm: "LayerNorm",
  scores: "Prediction",
};

/** Nested arrays as the picture takes them. */
export function flatTensor(nested) {
  const shape = [];
  for (let inner = nested; Array.isArray(inner); inner = inner[0]) shape.push(inner.length);
  return { shape, values: Float32Array.from(nested.flat(shape.length)) };
}

export function figureNode(title, drawing, about, caption) {
  const save = [
    "button",
    { class: "export", "data-export": title, "aria-label": `Export ${title}` },
  ];
  return [
    "figure",
    { key: title, ...(about && { "data-about": about }) },
    ["figcaption", {}, ["span", { class: "title" }, title], save],
    ...(about ? [["div", { class: "about" }, about]] : []),
    drawing,
    ...(caption ? [["p", { class: "note" }, caption]] : []),
  ];
}

function heatmapNode(title, matrix, rows, { columns, caption, ...options } = {}) {
  const { values } = flatTensor(matrix);
  const bytes = Array.from(new Uint8Array(values.buffer), (byte) => String.fromCharCode(byte));
  const spec = {
    description: `${title}, ${rows.length} rows by ${matrix[0].length} columns`,
    values: btoa(bytes.join("")),
    rows,
    columns: columns ?? matrix[0].map((_, column) => String(column)),
    numbered: !columns,
    square: columns === rows,
    signed: true,
    limit: largestOf(values),
    height: columns === rows ? 220 : rows.length * (rows.length > 8 ? 13 : 17),
    slots: 0,
    marked: [],
    ...options,
  };
  return figureNode(title, ["heat-map", spec], null, caption);
}

/** A part's paragraphs and its figures. */
export function closeUp({ part, block, head, temperature }, { config, weights }, tokens, seen) {
  const labels = tokens.map((token) => TOKEN_NAMES[token]);
  const own = (name) => seen[`blocks.${block}.${name}`];
  const byLane = (title, matrix, options) => heatmapNode(title, matrix, labels, options);
  const pairs = (title, name, options) =>
    byLane(title, own(name)[head], { columns: labels, ...options });
  const tableAndLikeness = (title, table, rows, marked) => {
    const cosines = table.map((a) =>
      table.map((b) => dot(a, b) / (lengthOf(a) * lengthOf(b) || 1)),
    );
    const caption = "1 where two rows point the same way, 0 where they are unrelated.";
    return [
      heatmapNode(title, table, rows, { marked, caption: "Rows in use are outlined." }),
      heatmapNode("Similarity of its rows", cosines, rows, { columns: rows, limit: 1, caption }),
    ];
  };
  const said = explainPart({ part }, { config, temperature }, false);

  const parts = {
    tokens() {
      const chip = (token) => [
        "span",
        { class: "chip" },
        TOKEN_NAMES[token],
        ["small", {}, String(token)],
      ];
      const words = "X5 is X on square 5, and under it stands its id. The model reads the last 16.";
      return [[said, words], [["div", { class: "chips" }, ...tokens.map(chip)]]];
    },
    embedding() {
      const words =
        "They are a row of this table, which began as random numbers and was changed by training.";
      return [
        [said, words],
        tableAndLikeness("Embedding table", weights["embed.weight"], TOKEN_NAMES, tokens),
      ];
    },
    position() {
      const table = positionTable(config, weights);
      const places = table?.map((_, place) => String(place));
      const maps = table
        ? tableAndLikeness("Position table", table, places, [...tokens.keys()])
        : [];
      return [[said], [...maps, byLane("Into the stream", seen["blocks.0.resid_pre"])]];
    },
    attention() {
      const words =
        "Each lane makes a query (Q) for what it looks for, a key (K) to be found by, and a value (V) " +
        "to hand over. A score is a query times a key. A softmax turns each row of scores into shares " +
        "that add up to 1, and the lane takes those shares of the values. A head is one such reader.";
      const maps = [
        ...[..."qkv"].map((name) => byLane(name.toUpperCase(), own(name)[head])),
        pairs("Scores, Q Kᵀ", "scores", { caption: "A row looks at the columns." }),
        pairs("Masked and scaled", "masked_scores", {
          caption: "Strokes (−∞) are hidden by the mask.",
        }),
        pairs("Softmax weights", "pattern", {
          signed: false,
          limit: 1,
          caption: "These are the ribbons.",
        }),
      ];
      return [[said, words], maps];
    },
    mlp() {
      if (!config.mlp) return [[said], []];
      return [[said], [byLane("Neurons", own("mlp_post")), byLane("MLP output", own("mlp_out"))]];
    },
    residual() {
      const stages = { "Into the block": "resid_pre", "After attention": "resid_mid" };
      if (config.mlp) stages["After the MLP"] = "resid_post";
      return [[said], Object.entries(stages).map(([title, name]) => byLane(title, own(name)))];
    },
    norm() {
      const maps = [byLane("The stream", own("resid_pre"))];
      if (config.norm === "before") maps.push(byLane("The copy that attention reads", own("ln1")));
      if (config.norm === "after")
        maps.push(byLane("After attention and LayerNorm", own("resid_mid")));
      return [[said], maps];
    },
    scores: () => [[said], [byLane("Scores (logits)", seen.logits, { columns: TOKEN_NAMES })]],
  };
  return parts[part]();
}
