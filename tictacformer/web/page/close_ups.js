// The close-up of each part of the picture: a sentence, and its tensors as heatmaps.

import { figureNode } from "../export.js";
import "../heatmap.js";
import { positionTable } from "../model/transformer.js";
import { explainPart } from "../picture/words.js";
import { TOKEN_NAMES } from "../rules.js";
import { cosine, largestOf, nested } from "../tensor.js";
import { box, span } from "./nodes.js";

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

function heatmapNode(title, matrix, rows, { columns, caption, ...options } = {}) {
  const values = Float32Array.from(matrix.flat());
  const spec = {
    description: `${title}, ${rows.length} rows by ${matrix[0].length} columns`,
    values,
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
  return figureNode({ title, caption }, ["heat-map", spec]);
}

/** A part's sentence and its figures. */
export function closeUp(
  { part, block, head, temperature },
  { model, tokens, names: labels, tensors },
) {
  const { config, weights } = model;
  const own = (name) => nested(tensors[`blocks.${block}.${name}`]);
  const byToken = (title, matrix, options) => heatmapNode(title, matrix, labels, options);
  const pairs = (title, name, options) =>
    byToken(title, own(name)[head], { columns: labels, ...options });
  const tableAndSimilarity = (title, table, rows, marked) => {
    const cosines = table.map((a) => table.map((b) => cosine(a, b)));
    const caption = "1 where two rows point the same way, 0 where they are unrelated.";
    return [
      heatmapNode(title, table, rows, { marked, caption: "Rows in use are outlined." }),
      heatmapNode("Similarity of its rows", cosines, rows, { columns: rows, limit: 1, caption }),
    ];
  };

  const figures = {
    tokens() {
      const chip = (token) => span("token", TOKEN_NAMES[token], span("under", String(token)));
      return [box("token-row", ...tokens.map(chip))];
    },
    embedding: () =>
      tableAndSimilarity("Embedding table", nested(weights["embed.weight"]), TOKEN_NAMES, tokens),
    position() {
      const stream = byToken("Into the stream", nested(tensors["blocks.0.resid_pre"]));
      if (!positionTable(model)) return [stream];
      const table = nested(positionTable(model));
      const positions = table.map((_, pos) => String(pos));
      return [
        ...tableAndSimilarity("Position table", table, positions, [...tokens.keys()]),
        stream,
      ];
    },
    attention: () => [
      ...[..."qkv"].map((name) => byToken(name.toUpperCase(), own(name)[head])),
      pairs("Scores, Q Kᵀ", "scores", { caption: "A row is a query, and a column is a key." }),
      pairs("Masked and scaled", "masked_scores", {
        caption: "Crossed-out cells (−∞) are future moves.",
      }),
      pairs("Softmax weights", "pattern", {
        signed: false,
        limit: 1,
        caption: "These are the ribbons.",
      }),
    ],
    mlp: () =>
      config.mlp
        ? [byToken("Neurons", own("mlp_post")), byToken("MLP output", own("mlp_out"))]
        : [],
    residual() {
      const stages = { "Into the block": "resid_pre", "After attention": "resid_mid" };
      if (config.mlp) stages["After the MLP"] = "resid_post";
      return Object.entries(stages).map(([title, name]) => byToken(title, own(name)));
    },
    norm() {
      const maps = [byToken("The stream", own("resid_pre"))];
      if (config.norm === "before") maps.push(byToken("The copy that attention reads", own("ln1")));
      if (config.norm === "after")
        maps.push(byToken("After attention and LayerNorm", own("resid_mid")));
      return maps;
    },
    scores: () => [byToken("Logits", nested(tensors.logits), { columns: TOKEN_NAMES })],
  };
  return [explainPart({ part }, { config, temperature }, false), figures[part]()];
}
