import { box, chooser, element, group, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { sideOf, TOKEN_NAMES } from "../rules.js";
import { argmax, dot, rowOf, softmax } from "../tensor.js";
import {
  amountsBoard,
  columns,
  linear,
  predictionBoard,
  signed,
  table,
  topToken,
} from "./figures.js";

const HEAD = 0;
const NUMBERS_SHOWN = 5;
const FAVOURS = 0.35; // A head with this mean attention weight on one age is said to ask for it.

export default {
  name: "Heads",
  title: "The same, with unnamed numbers",
  followsGame: true,
  state: { key: null, muted: null },
  sections: [followOneKey, muteOneHead],
  program: {
    functions: ["linear", "multi_head_attention"],
    note:
      "`linear` makes a new vector from `x`: a dot product with each row of a table, plus a " +
      "constant, the *bias*. That is how queries, keys and values are made. `xs` has a vector for " +
      "each token. The heads' outputs are joined end to end.",
  },
};

function followOneKey({ seen, state, story }) {
  const { value, output, byAge } = story.fitted.heads[HEAD];
  const weights = seen.last("blocks.0.pattern", HEAD);
  const pos = state.key ?? argmax(weights);
  const name = seen.names[pos];
  const [query, key] = [seen.last("blocks.0.q", HEAD), seen.row("blocks.0.k", HEAD, pos)];
  const row = (label, vector) => [
    label,
    ...vector.slice(0, NUMBERS_SHOWN).map((n) => signed(n, 2)),
    "…",
  ];
  const rows = [
    ["", ...query.slice(0, NUMBERS_SHOWN).map((_, i) => `#${i}`), ""],
    row("query", query),
    row(`key of ${name}`, key),
    row(
      "product",
      query.map((number, i) => number * key[i]),
    ),
  ];
  const score = dot(query, key);
  const chip = (each, at) =>
    chooser([each, span("under", percent(weights[at]))], { key: at }, at === pos, {
      class: "token",
    });
  return {
    text: [
      `That look-up was one *head*. Back in your opponent, \`${seen.model.name}\`, a head does the ` +
        "same arithmetic. Three tables of weights turn each token's vector into a query, a key and " +
        `a value, of ${query.length} numbers each. Nobody has named them.`,
      value &&
        "To read a value as a board, we fitted one more table, which turns its numbers into an " +
          "amount of each square.",
    ],
    task: "Pick a token, and follow its key to its attention weight.",
    figure: [
      group("Tokens, with their attention weights", "token-row", ...seen.names.map(chip)),
      table("Query and key", rows, [3]),
      element(
        "p",
        "sum",
        `All ${query.length} products add up to ${signed(score, 2)}. Divided by √${query.length}, that ` +
          `is ${signed(score / Math.sqrt(query.length), 2)}. Softmax gives it ${percent(weights[pos])}.`,
      ),
      box(
        "side-by-side small",
        value &&
          amountsBoard(`The value of ${name}`, linear(value, seen.row("blocks.0.v", HEAD, pos))),
        output && amountsBoard("The head's output", linear(output, seen.last("blocks.0.z", HEAD))),
      ),
    ],
    finding: state.key !== null && habit(byAge[sideOf(seen.moves.length)], value),
    picture: { head: HEAD, lane: seen.end },
    hint: "A thicker ribbon is a larger attention weight.",
  };
}

function habit(byAge, carriesSquares) {
  const age = argmax(byAge);
  const move = age ? `the move ${age} back` : "the latest move";
  if (byAge[age] < FAVOURS)
    return "Over many long games, no one move on the board gets most of its attention.";
  return (
    `Over many long games, it gives ${percent(byAge[age])} of its attention to ${move}. So its query ` +
    `asks for a time, and the keys say when${carriesSquares ? ". The values say which square" : ""}.`
  );
}

function muteOneHead({ seen: intact, state: { muted }, story }) {
  const { model, moves, tokens } = intact;
  if (model.config.heads === 1) return null;
  const mute = (z) => tokens.forEach((_, pos) => rowOf(z, muted, pos).fill(0));
  const seen = muted === null ? intact : new Pass(model, moves, { "blocks.0.z": mute });
  const [mover, other] = [sideOf(moves.length), sideOf(moves.length + 1)];

  const cards = story.fitted.heads.map((head, index) => {
    const byAge = head.byAge[mover];
    const share = (parity) =>
      percent(byAge.reduce((sum, w, age) => sum + w * (age % 2 === parity), 0));
    const bars = byAge.map((weight, age) => ({
      label: String(age),
      fraction: weight / Math.max(0.5, ...byAge),
      css: age % 2 ? "" : "hollow",
    }));
    const spoken = byAge.map((weight, age) => `${age} back ${percent(weight)}`).join(", ");
    const isMuted = index === muted;
    return [
      "div",
      { class: "head-card", style: `--head:var(--head-${index % 4})` },
      element(
        "p",
        "",
        element("b", "", `Head ${index}`),
        ` gives ${share(0)} to ${other}'s marks, and ${share(1)} to ${mover}'s`,
      ),
      columns(`Its usual attention: ${spoken}`, bars),
      chooser(["Mute"], { muted: isMuted ? null : index }, isMuted, {
        "aria-label": `Mute head ${index}`,
      }),
    ];
  });
  const top = argmax(intact.logits);
  const [before, after] = [intact, seen].map(({ logits }) => percent(softmax(logits)[top]));
  return {
    heading: "Each head has a job",
    text: [
      `This model runs ${model.config.heads} heads side by side, so that it can fetch several things ` +
        `at once.${story.trained ? " Nobody gave them their jobs." : ""}`,
      `The bars show each head's mean attention in long games, by moves back, when the model plays ` +
        `${mover}. Hollow bars are its opponent's marks, and solid bars its own.`,
    ],
    task: "Guess which head this move needs most, and mute it.",
    figure: [
      ...cards,
      box(
        "side-by-side small",
        predictionBoard("With every head", intact),
        muted !== null && predictionBoard(`Without head ${muted}`, seen),
      ),
    ],
    finding:
      muted !== null &&
      `Without head ${muted}, \`${TOKEN_NAMES[top]}\` goes from ${before} to ${after}, and ${topToken(seen.logits)}.`,
    seen,
    picture: { lane: seen.end, muted: muted === null ? [] : [[0, muted]] },
    hint: "A colour for each head. Attention that fetches nothing useful often rests on START.",
  };
}
