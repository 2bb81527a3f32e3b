// The forward pass of model/transformer.py, for one window, in plain arrays.
// A matrix is an array of rows, and most have one row for each token.

import { softmax } from "../picture/numbers.js";

export const WINDOW = 16;
export const PAD_TOKEN = 19;

/** Token ids -> every tensor, under the names that Python gives them. The last is "logits". */
export function forward({ config, weights }, tokens) {
  const seen = {};
  const keep = (name, tensor) => (seen[name] = tensor);

  const linear = (name, rows) =>
    rows.map((row) =>
      weights[`${name}.weight`].map((w, i) => dot(w, row) + (weights[`${name}.bias`]?.[i] ?? 0)),
    );
  const norm = (name, where, rows) =>
    config.norm === where
      ? layerNorm(rows, weights[`${name}.weight`], weights[`${name}.bias`])
      : rows;
  const write = (stream, answer) => (config.residual ? plus(stream, answer) : answer);

  function attention(at, rows, mask) {
    const d = config.width / config.heads;
    const split = (name) => {
      const whole = linear(`${at}attention.${name}`, rows);
      return Array.from({ length: config.heads }, (_, h) =>
        whole.map((r) => r.slice(h * d, h * d + d)),
      );
    };
    const turn = (head) => (config.positions === "rotary" ? head.map(rotate) : head);
    // Each of these has one matrix for each head.
    const q = keep(`${at}q`, split("query").map(turn));
    const k = keep(`${at}k`, split("key").map(turn));
    const v = keep(`${at}v`, split("value"));
    const scores = keep(
      `${at}scores`,
      q.map((head, h) => head.map((a) => k[h].map((b) => dot(a, b)))),
    );
    const scaled = scores.map((head) => each(plus(head, mask), (score) => score / Math.sqrt(d)));
    const pattern = keep(`${at}masked_scores`, scaled).map((head) =>
      head.map((row) => softmax(row)),
    );
    const z = keep(`${at}pattern`, pattern).map((head, h) =>
      head.map((shares) => mix(shares, v[h])),
    );
    keep(`${at}z`, z);
    const joined = rows.map((_, place) => z.flatMap((head) => head[place]));
    return keep(`${at}attn_out`, linear(`${at}attention.output`, joined));
  }

  function mlp(at, rows) {
    const before = keep(`${at}mlp_pre`, linear(`${at}mlp.expand`, rows));
    const after = keep(`${at}mlp_post`, each(before, ACTIVATIONS[config.activation]));
    return keep(`${at}mlp_out`, linear(`${at}mlp.contract`, after));
  }

  let stream = keep(
    "embed",
    tokens.map((token) => weights["embed.weight"][token]),
  );
  const table = positionTable(config, weights);
  if (table)
    stream = plus(
      stream,
      keep(
        "pos_embed",
        placesOf(tokens).map((place) => table[place]),
      ),
    );
  const [mask] = keep("mask", [attentionMask(tokens, config.causal)]);

  for (let block = 0; block < config.depth; block++) {
    const at = `blocks.${block}.`;
    keep(`${at}resid_pre`, stream);
    stream = write(
      stream,
      attention(at, keep(`${at}ln1`, norm(`${at}ln1`, "before", stream)), mask),
    );
    stream = keep(`${at}resid_mid`, norm(`${at}ln1_after`, "after", stream));
    if (config.mlp) {
      stream = write(stream, mlp(at, keep(`${at}ln2`, norm(`${at}ln2`, "before", stream))));
      stream = norm(`${at}ln2_after`, "after", stream);
    }
    keep(`${at}resid_post`, stream);
  }
  keep("logits", linear("unembed", keep("ln_final", norm("ln_final", "before", stream))));
  return seen;
}

export function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

const each = (rows, change) => rows.map((row) => row.map(change));
const plus = (a, b) => a.map((row, r) => row.map((value, c) => value + b[r][c]));
const mix = (shares, rows) =>
  rows[0].map((_, c) =>
    dot(
      shares,
      rows.map((row) => row[c]),
    ),
  );

function layerNorm(rows, scale, shift) {
  return rows.map((row) => {
    const mean = row.reduce((sum, value) => sum + value) / row.length;
    const centred = row.map((value) => value - mean);
    const spread = Math.sqrt(dot(centred, centred) / row.length + 1e-5);
    return centred.map((value, i) => (value / spread) * scale[i] + shift[i]);
  });
}

/** -Infinity where a row may not look at a column: at the future, or at another's filler. */
function attentionMask(tokens, causal) {
  const hidden = (query, key) =>
    (causal && key > query) || (tokens[key] === PAD_TOKEN && key !== query);
  return tokens.map((_, query) => tokens.map((_, key) => (hidden(query, key) ? -Infinity : 0)));
}

/** 0, 1, 2... Padding in front of a token takes up no place. */
function placesOf(tokens) {
  let real = 0;
  return tokens.map((token, column) => (token === PAD_TOKEN ? column : real++));
}

// The rest is for a config with other than the usual choices, as in model/alternatives.py.

const ACTIVATIONS = {
  relu: (x) => Math.max(x, 0),
  gelu: (x) => (x * (1 + erf(x / Math.SQRT2))) / 2,
  "gelu-tanh": (x) => (x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3)))) / 2,
  tanh: (x) => Math.tanh(x),
  none: (x) => x,
};

const angleOf = (place, index, width) => place / 10000 ** ((index - (index % 2)) / width);

/** A row for each place, or nothing if the model adds none to the stream. */
export function positionTable({ positions, width }, weights) {
  if (positions !== "sinusoidal") return weights["pos_embed.weight"];
  const wave = (place, i) => (i % 2 ? Math.cos : Math.sin)(angleOf(place, i, width));
  return Array.from({ length: WINDOW }, (_, place) =>
    Array.from({ length: width }, (_, i) => wave(place, i)),
  );
}

function rotate(row, place) {
  return row.map((value, i) => {
    const angle = angleOf(place, i, row.length);
    return value * Math.cos(angle) + (i % 2 ? row[i - 1] : -row[i + 1]) * Math.sin(angle);
  });
}

/** Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. */
function erf(x) {
  const t = 1 / (1 + 0.3275911 * Math.abs(x));
  const terms = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592];
  return Math.sign(x) * (1 - terms.reduce((sum, term) => (sum + term) * t, 0) * Math.exp(-x * x));
}
