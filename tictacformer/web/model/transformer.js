// model/transformer.py in JavaScript. The page plays, draws and trains with this one forward pass.
// A model is { config, weights }, and its weights and tensors have Python's names.

import { PAD_TOKEN } from "../rules.js";
import { range, rowOf } from "../tensor.js";
import { ACTIVATIONS, rotate, sinusoidalTable } from "./alternatives.js";
import {
  add,
  elementwise,
  matmulTransposed,
  multiply,
  softmax,
  standardise,
  takeRows,
  transpose,
} from "./autograd.js";
import { seededRandom } from "./random.js";

/**
 * Contexts of equal length -> at each position, the next token's logits [batch, seq, vocab].
 * Every tensor passes through `hook(name, tensor)`, which returns the one to go on with.
 */
function forward({ config, weights }, contexts, hook) {
  const [batch, seq] = [contexts.length, contexts[0].length];
  const streamShape = [batch, seq, config.width];

  const linear = (name, x) =>
    add(matmulTransposed(x, weights[`${name}.weight`]), weights[`${name}.bias`]);
  // The config puts LayerNorm "before" each part, "after" it, or nowhere.
  const layerNorm = (name, where, x) =>
    config.norm === where
      ? add(multiply(standardise(x), weights[`${name}.weight`]), weights[`${name}.bias`])
      : x;
  const residual = (stream, output) => (config.residual ? add(stream, output) : output);

  /** softmax((Q Kᵀ + M) / √d) V, once for each head. */
  function attention(at, x, mask) {
    const { heads } = config;
    const d = config.width / heads;
    const splitHeads = (name) =>
      takeRows(linear(at + name, x), swapped(batch, seq, heads), [batch, heads, seq, d]);
    const turn = config.positions === "rotary" ? rotate : (same) => same;
    const q = hook(`${at}q`, turn(splitHeads("attention.query")));
    const k = hook(`${at}k`, turn(splitHeads("attention.key")));
    const v = hook(`${at}v`, splitHeads("attention.value"));

    const scores = hook(`${at}scores`, matmulTransposed(q, k)); // [batch, head, seq, seq]
    const contextOfHead = range(batch * heads).map((index) => Math.floor(index / heads));
    const masked = add(scores, takeRows(mask, contextOfHead, scores.shape));
    const scale = { values: new Float32Array(seq).fill(d ** -0.5) };
    const scaled = hook(`${at}masked_scores`, multiply(masked, scale));
    const pattern = hook(`${at}pattern`, softmax(scaled)); // attention weights: a row sums to 1

    const z = hook(`${at}z`, matmulTransposed(pattern, transpose(v))); // a weighted mean of values
    const joined = takeRows(z, swapped(batch, heads, seq), streamShape);
    return hook(`${at}attn_out`, linear(`${at}attention.output`, joined));
  }

  function mlp(at, x) {
    const before = hook(`${at}mlp_pre`, linear(`${at}mlp.expand`, x));
    const after = hook(`${at}mlp_post`, elementwise(before, ACTIVATIONS[config.activation]));
    return hook(`${at}mlp_out`, linear(`${at}mlp.contract`, after));
  }

  let stream = hook("embed", takeRows(weights["embed.weight"], contexts.flat(), streamShape));
  const positions = positionTable({ config, weights });
  if (positions) {
    const rows = takeRows(positions, contexts.flatMap(tokenPositions), streamShape);
    stream = add(stream, hook("pos_embed", rows));
  }
  const mask = hook("mask", attentionMask(contexts, config.causal));

  for (let block = 0; block < config.depth; block++) {
    const at = `blocks.${block}.`;
    stream = hook(`${at}resid_pre`, stream);
    const ln1 = hook(`${at}ln1`, layerNorm(`${at}ln1`, "before", stream));
    stream = residual(stream, attention(at, ln1, mask));
    stream = hook(`${at}resid_mid`, layerNorm(`${at}ln1_after`, "after", stream));
    if (config.mlp) {
      const ln2 = hook(`${at}ln2`, layerNorm(`${at}ln2`, "before", stream));
      stream = layerNorm(`${at}ln2_after`, "after", residual(stream, mlp(at, ln2)));
    }
    stream = hook(`${at}resid_post`, stream);
  }
  stream = hook("ln_final", layerNorm("ln_final", "before", stream));
  return hook("logits", matmulTransposed(stream, weights["unembed.weight"]));
}

/**
 * One context -> every tensor by name, with no batch axis.
 * `edits` maps a tensor's name to a function that changes it in place, on its way through.
 */
export function runWithCache(model, tokens, edits = {}) {
  const cache = {};
  forward(model, [tokens], (name, { shape, values }) => {
    cache[name] = { shape: shape.slice(1), values: values.slice() };
    edits[name]?.(cache[name]);
    return { shape, values: cache[name].values };
  });
  return cache;
}

/**
 * The logits [rows, vocab] of some `rows` only, which count the tokens of all contexts in turn.
 * After the last attention no token affects another, so the other rows are dropped there.
 */
export function logitsAt(model, contexts, rows) {
  const { depth, width } = model.config;
  const dropAt = `blocks.${depth - 1}.resid_mid`;
  return forward(model, contexts, (name, tensor) =>
    name === dropAt ? takeRows(tensor, rows, [rows.length, width]) : tensor,
  );
}

/** For each context, of any length, the logits of the token that follows it. */
export function nextLogits(model, contexts) {
  if (!contexts.length) return [];
  const seq = Math.max(...contexts.map((tokens) => tokens.length));
  const padded = contexts.map((tokens) => range(seq).map((pos) => tokens[pos] ?? PAD_TOKEN));
  const lastRows = contexts.map((tokens, index) => index * seq + tokens.length - 1);
  const logits = logitsAt(model, padded, lastRows);
  return contexts.map((_, index) => rowOf(logits, index));
}

/** [context length, width], or null if the model adds no position to the stream. */
export function positionTable({ config, weights }) {
  if (config.positions === "sinusoidal") return sinusoidalTable(config);
  return weights["pos_embed.weight"] ?? null;
}

/**
 * One block with every usual part, and random weights. They are of the size that Python draws, but
 * those of queries and keys are five times larger. The heads then attend differently from the start,
 * and specialise early. Heads that start alike often stay alike throughout a short run.
 */
export function untrained(config, seed = 0) {
  const [{ width, mlp_width, vocab_size, context_length }, weights] = [config, {}];
  const { normal } = seededRandom(seed);
  const vector = (length, value) => ({
    shape: [length],
    values: new Float32Array(length).fill(value),
  });
  const matrix = (rows, columns, deviation = 0.5 / Math.sqrt(columns)) => ({
    shape: [rows, columns],
    values: new Float32Array(rows * columns).map(() => deviation * normal()),
  });
  const layer = (name, weight) => {
    weights[`${name}.weight`] = weight;
    weights[`${name}.bias`] = vector(weight.shape[0], 0);
  };

  weights["embed.weight"] = matrix(vocab_size, width, 0.3);
  weights["pos_embed.weight"] = matrix(context_length, width, 0.3);
  layer("blocks.0.attention.query", matrix(width, width, 2.5 / Math.sqrt(width)));
  layer("blocks.0.attention.key", matrix(width, width, 2.5 / Math.sqrt(width)));
  layer("blocks.0.attention.value", matrix(width, width));
  layer("blocks.0.attention.output", matrix(width, width));
  layer("blocks.0.mlp.expand", matrix(mlp_width, width));
  layer("blocks.0.mlp.contract", matrix(width, mlp_width));
  for (const norm of ["blocks.0.ln1", "blocks.0.ln2", "ln_final"]) layer(norm, vector(width, 1));
  weights["unembed.weight"] = matrix(vocab_size, width);
  return { config, weights };
}

/** M [batch, 1, seq, seq]: -Infinity where a query may not see a key, in the future or padding. */
function attentionMask(contexts, causal) {
  const seq = contexts[0].length;
  const values = new Float32Array(contexts.length * seq * seq);
  contexts.forEach((tokens, index) => {
    for (let query = 0; query < seq; query++) {
      for (let key = 0; key < seq; key++) {
        const hidden = (causal && key > query) || (tokens[key] === PAD_TOKEN && key !== query);
        if (hidden) values[(index * seq + query) * seq + key] = -Infinity;
      }
    }
  });
  return { shape: [contexts.length, 1, seq, seq], values };
}

/** 0, 1, 2... Padding in front of a token is not counted. */
function tokenPositions(tokens) {
  let real = 0;
  return tokens.map((token, column) => (token === PAD_TOKEN ? column : real++));
}

/** The order of rows that turns [batch, a, b, d] into [batch, b, a, d]. */
function swapped(batch, a, b) {
  return range(batch * a * b).map((row) => {
    const inContext = row % (a * b);
    return row - inContext + (inContext % a) * b + Math.floor(inContext / a);
  });
}
