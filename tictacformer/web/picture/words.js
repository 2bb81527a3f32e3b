// Everything that the picture says: headings, a sentence for each part, and one for each row.

import { headsOf, isMuted, percent, weightsOf } from "./numbers.js";

// An edited model's activation may be none of these. It then goes unnamed.
const ACTIVATION_NAMES = {
  relu: "ReLU",
  gelu: "GELU",
  "gelu-tanh": "GELU",
  tanh: "tanh",
  none: "linear",
};

const spoken = (token, { isWord }) => (isWord ? `“${token}”` : token);
const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

/** A part's title and the line under it, each from its longest wording to its shortest. */
export function headingOf({ part, block, slots }, spec) {
  const { config, words, head, full } = spec;
  const heads = Number.isInteger(head)
    ? [`head ${head}${isMuted(spec, block, head) ? ", muted" : ` of ${config.heads}`}`]
    : [counted(config.heads, "head")];
  if (full) heads.unshift(`${heads[0]} · only here do tokens share information`);
  const neurons = [config.mlp_width, ACTIVATION_NAMES[config.activation], "neurons"];
  const lacking = (...titles) => ({ titles, details: ["removed"], lacks: true });
  const headings = {
    tokens: { titles: ["Tokens"], details: [words ? "the text" : "the moves"] },
    embedding: { titles: ["Embedding", "Embed", "Emb"], details: [`${config.width} numbers`] },
    position:
      config.positions === "none"
        ? lacking("No position", "No pos")
        : {
            titles: ["Position", "Pos"],
            details: [config.positions, config.positions === "learned" ? "" : "fixed"],
          },
    attention: config.causal
      ? { titles: ["Attention", "Attn"], details: heads }
      : {
          titles: ["Attention", "Attn"],
          details: ["no causal mask", "no mask", "open"],
          warns: true,
        },
    mlp: config.mlp
      ? {
          titles: ["MLP"],
          details: [neurons.filter(Boolean).join(" "), `${config.mlp_width} neurons`],
        }
      : lacking("No MLP"),
    residual:
      config.residual || slots[0].flow === "blocks.0.resid_pre"
        ? { titles: ["stream"], details: ["so far"], quiet: true }
        : { titles: ["stream"], details: ["replaced"], warns: true, quiet: true },
    skipped: skippedHeading(slots[0]),
    scores: { titles: ["Prediction"], details: [] },
  };
  return headings[part];
}

function skippedHeading({ blocks: [from, to] = [], whole }) {
  if (whole) return { titles: ["The model"], details: [] };
  if (from === undefined) return { titles: ["the rest", "…"], details: [], quiet: true };
  if (from === to) return { titles: ["block", "…"], details: [String(from)], quiet: true };
  return { titles: ["blocks", "…"], details: [`${from}–${to}`], quiet: true };
}

export function stripsNote({ tensors }) {
  return `A strip shows the first ${tensors.embed.shape.at(-1)} numbers of a vector, on its own scale.`;
}

/** A few words for each part, a line at a time, while there is room for them under the rows. */
export const PART_NOTES = {
  tokens: ["each move", "adds a row"],
  embedding: ["a move", "becomes", "a vector"],
  position: ["its position", "is added"],
  attention: ["each token reads from others:", "a thicker ribbon, a larger weight"],
  mlp: ["works on each", "token alone"],
  scores: ["its predicted next move,", "beside perfect play"],
};

/** What happens in a part, on the way forwards or, with `backwards`, to the gradient. */
export function explainPart({ part }, { config, temperature, words }, backwards) {
  const writes = config.residual ? "is added to the stream" : "replaces the stream";
  const passes = config.residual
    ? "At ⊕ the gradient goes both ways, so the stream hands it on whole."
    : "With no stream to go round by, all of the gradient must pass through here.";
  if (backwards) {
    return {
      scores:
        "The gradient starts at the logits: it says how a change in each would change the loss.",
      mlp: config.mlp
        ? `It goes back through the MLP, each token by itself. ${passes}`
        : "There is no MLP.",
      attention: `It goes back along the ribbons, to the tokens that were attended to. ${passes}`,
      position:
        config.positions === "none"
          ? "There is no position to learn."
          : "It reaches the positions.",
      embedding: "It ends in the embeddings. Every weight on the way now knows which way to move.",
    }[part];
  }
  return {
    tokens: words
      ? "The text is cut into tokens: words, or pieces of words. Each token gets a row."
      : "Each move is a token, and each token gets a row. The model never sees the board.",
    embedding: `Each token looks up its ${config.width} learned numbers. This vector is its embedding.`,
    position:
      {
        none: "Nothing marks a token's position, so the model is not told which token came first.",
        rotary:
          "Attention turns each query and key by its position, so that the order of the tokens counts.",
      }[config.positions] ??
      "A vector for the token's position is added, so that the order of the tokens counts.",
    attention: config.causal
      ? `Each token attends to itself and earlier tokens: a thicker ribbon, a larger attention weight. What it reads ${writes}.`
      : `With no causal mask, a token also attends to later ones (red). What it reads ${writes}.`,
    mlp: config.mlp
      ? `For each token by itself, neurons respond to patterns in the stream. Their output ${writes}.`
      : "There is no MLP, so what attention gathered goes on as it is.",
    residual: config.residual
      ? "The residual stream is a token's running total. Each part reads it, and adds its output at a ⊕."
      : "There are no residual connections, so each part's output replaces all that came before.",
    norm:
      "LayerNorm brings a token's numbers to a standard size. " +
      {
        before: "Each part reads such a copy of the stream.",
        after: "Here it does so to the stream itself, after each part.",
        none: "This model has none.",
      }[config.norm],
    scores:
      `Each row gives all ${config.vocab_size.toLocaleString("en")} tokens a logit: a score for coming next. ` +
      (temperature
        ? `Divided by the temperature, ${temperature}, the logits become probabilities (a softmax).`
        : "At temperature 0 the top logit takes all."),
  }[part];
}

export function describeModel({ name, config, gradients }, rows) {
  const parts = [
    counted(config.depth, "block"),
    counted(config.heads, "head"),
    config.positions === "none" ? "no positions" : `${config.positions} positions`,
    config.causal ? "a causal mask" : "no causal mask",
    config.mlp ? "an MLP" : "no MLP",
    config.residual ? "a residual stream" : "no residual stream",
    { before: "LayerNorm before each part", after: "LayerNorm after each part" }[config.norm] ??
      "no LayerNorm",
  ];
  const flow = gradients ? ", with gradients flowing back" : "";
  return `Transformer diagram of ${name}${flow}: ${counted(rows.length, "token")}, ${parts.join(", ")}.`;
}

/** Which tokens a row attends to most in one block, head by head. */
export function describeAttention(row, rows, spec, block) {
  if (!spec.tensors[`blocks.${block}.pattern`]) return "";
  const heads = headsOf(spec).map((head) => {
    const most = Array.from(weightsOf(spec, block, head, row.pos), (weight, key) => ({
      weight,
      key,
    }))
      .filter(({ weight }) => weight >= 0.05)
      .sort((a, b) => b.weight - a.weight)
      .slice(0, 3)
      .map(({ weight, key }) => `${spoken(rows[key].name, row)} ${percent(weight)}`);
    const muted = isMuted(spec, block, head) ? ", muted" : "";
    return `${most.join(", ") || "nothing"}${spec.config.heads > 1 ? ` (head ${head}${muted})` : ""}`;
  });
  return `${spoken(row.name, row)} attends to ${heads.join("; ")}.`;
}

export function describeRow(row) {
  const { name, faded, guess, probability, grade, best, blind, slid, label } = row;
  const after = `After ${spoken(name, row)}${faded ? ", since faded," : ""}`;
  if (row.hidden) return `${after} it is your move.`;
  if (grade === "over") return `${after} the game is over.`;
  if (grade === "broken") return `${after} there is no prediction: the numbers have blown up.`;
  if (row.tied?.length) return `${after} ${row.tied.join(", ")} tie for the top.`;
  const verb = row.played ? "played" : "predicts";
  const prediction = `${after} it ${verb} ${spoken(guess, row)} (${percent(probability)})`;
  if (!grade) return `${prediction}.`;
  const better = `The solver plays ${best.join(" or ")}.`;
  const verdict = {
    best: "a best move.",
    safe: `which keeps the result. ${better}`,
    legal: `a mistake. ${better}`,
    illegal: `which is not legal. ${better}`,
  }[grade];
  const answer = label ? ` The label is ${label}.` : "";
  const reason = blind
    ? " Marks that this row needs have slid out of the context."
    : " The context has slid since then, so this is not quite what the model saw at the time.";
  const excuse = slid && grade !== "best" ? reason : "";
  return `${prediction}, ${verdict}${excuse}${answer}`;
}
