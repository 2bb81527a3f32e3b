// The model's latest move, retold through the parts that the reader has met.

import { box, element, prose } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { TOKEN_NAMES, tokenOf } from "../rules.js";
import { argmax, range, softmax } from "../tensor.js";

export function whyNode(model, { decision }, tokens, names, seen) {
  const heading = element("h3", "", "So, why that move?");
  if (!decision?.explanation) {
    return box("stack onwards", heading, prose("Let it make a move, and the reason will be here."));
  }
  const { before, square, passedOver, explanation } = decision;
  const move = tokenOf(square, before.length);
  // A mark's row is as far from the last row as its move is from the last move.
  const rows = explanation.marks.map(
    (mark) => tokens.length - before.length + before.lastIndexOf(mark),
  );
  const said = [
    passedOver !== null && "It sampled this move, which was not its favourite.",
    rows.length
      ? `It ${passedOver === null ? "played" : "considered"} \`${TOKEN_NAMES[move]}\` because of ${rows.map((row) => `\`${names[row]}\``).join(" and ")}.`
      : `No one or two marks account for \`${TOKEN_NAMES[move]}\`.`,
    rows.length &&
      `Attention brought ${rows.map((row) => fetched(model, seen, row, names[row])).join(", and ")}.`,
    mlpEffect(model, tokens, seen, move),
  ];
  return box("stack onwards", heading, prose(said.filter(Boolean).join(" ")));
}

/** Which head gives this row the largest weight. */
function fetched({ config }, seen, row, name) {
  const weights = range(config.heads).map((head) => seen.last("blocks.0.pattern", head)[row]);
  const head = argmax(weights);
  return `\`${name}\` through head ${head}, with a weight of ${percent(weights[head])}`;
}

function mlpEffect(model, tokens, seen, move) {
  const without = withoutMlp(model, tokens);
  if (!without) return null;
  const [before, after] = [without, seen].map((pass) => softmax(pass.last("logits"))[move]);
  return (
    `The MLP then read the stream, and ${after > before + 0.05 ? "raised" : "took"} this move's ` +
    `probability from ${percent(before)} to ${percent(after)}.`
  );
}

/** The pass with the first MLP switched off. Without a stream to go round it, there is none. */
export function withoutMlp(model, tokens) {
  if (!model.config.mlp || !model.config.residual) return null;
  return new Pass(model, tokens, { "blocks.0.mlp_out": ({ values }) => values.fill(0) });
}
