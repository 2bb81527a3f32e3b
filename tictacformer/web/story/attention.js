// One head of `by-hand` on the example, worked out number by number.

import { EXAMPLE } from "../page/game.js";
import { box, slider, span, tabs } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { dot, range, rowOf } from "../tensor.js";
import { amountsBoard, barRows, table } from "./figures.js";

const HEAD = 1; // the one that fetches the opponent's marks
const POSITIONS = range(EXAMPLE.length + 1); // the numbers of a query or key that are in use
const SQUARES_USED = EXAMPLE.toSorted(); // and those of a value
const WEAKER = [0, 1, 2, 5, 10, 20, 50]; // in place of the query's own numbers
const MILD = 10;

export default {
  name: "Attention",
  title: "Attention fetches earlier moves",
  meets: ["attention"],
  state: { answer: null, strength: WEAKER.length, asks: null, guess: null },
  sections: [scoreTheKeys, takeTheSoftmax, mixTheValues],
  program: {
    functions: ["dot", "softmax", "attention"],
    note:
      "These are the three things that you have just done: score the keys, take the softmax, and " +
      "mix the values. Subtracting the top score changes no weight, and keeps `exp` from overflowing.",
  },
};

/** The head's numbers. `change(number, position)` alters the last token's query, and no weight. */
function runHead({ byHand }, change = (number) => number) {
  const edit = (q) =>
    rowOf(q, HEAD, EXAMPLE.length).forEach((n, i, row) => (row[i] = change(n, i)));
  const seen = new Pass(byHand, EXAMPLE, { "blocks.0.q": edit });
  const [query, keys] = [
    seen.last("blocks.0.q", HEAD),
    POSITIONS.map((pos) => seen.row("blocks.0.k", HEAD, pos)),
  ];
  return {
    query,
    keys,
    scores: keys.map((key) => dot(query, key)),
    weights: seen.last("blocks.0.pattern", HEAD),
    shown: {
      seen,
      picture: { head: HEAD, lane: seen.end },
      hint: "A thicker ribbon is a larger attention weight. Only here do tokens share information.",
    },
  };
}

const whole = (number) => number.toFixed(0);
const inUse = (vector) => POSITIONS.map((pos) => whole(vector[pos]));

function scoreTheKeys({ page, state: { answer } }) {
  const { query, keys, scores, shown } = runHead(page);
  const { names } = shown.seen;
  const options = [0, 1, 2].map((times) => whole(times * scores[1]));
  const answered = answer !== null;
  const rows = [
    ["position", ...POSITIONS.map(String), "score"],
    [`query of ${names.at(-1)}`, ...inUse(query), ""],
    ...keys.map((key, pos) => [
      `key of ${names[pos]}`,
      ...inUse(key),
      answered ? whole(scores[pos]) : "?",
    ]),
  ];
  const products = POSITIONS.map((pos) => `${whole(query[pos])}×${whole(keys[1][pos])}`);
  return {
    text: [
      "To block, the last token must learn of the other moves. *Attention* fetches them. Watch it " +
        "in `by-hand`, a model whose weights were set by hand, so that each number has a name.",
      "Every token offers a *key*: here, a 1 for its position. The last token's *query* says what " +
        "it wants. A key's *score* is its *dot product* with the query: multiply the matching " +
        "numbers, and add up.",
    ],
    task: "Work out the score of X0's key.",
    figure: [
      table("Query and keys", rows, [1, 3]),
      tabs("Its score is", "answer", options, answer),
    ],
    finding:
      answered &&
      `${answer === 1 ? "Yes" : "Not quite"}: ${products.join(" + ")} = ${options[1]}. This query ` +
        "asks for positions 1 and 3, the latest move and the one two back. Only their keys score.",
    ...shown,
  };
}

function takeTheSoftmax({ page, state: { strength } }) {
  const own = Math.max(...runHead(page).query);
  const { query, scores, weights, shown } = runHead(page, (n) => n && (WEAKER[strength] ?? n));
  const scaled = scores.map((score) => score / Math.sqrt(query.length));
  const power = (score) =>
    score > 12 ? `10^${whole(score / Math.LN10)}` : Math.exp(score).toFixed(1);
  const { names } = shown.seen;
  const rows = [
    ["", "score", `÷ √${query.length}`, "exp", "÷ total"],
    ...names.map((name, pos) => [
      name,
      whole(scores[pos]),
      scaled[pos].toFixed(2),
      power(scaled[pos]),
      percent(Math.round(1e6 * weights[pos]) / 1e6),
    ]),
  ];
  return {
    heading: "Softmax turns scores into shares",
    text: [
      `A key has ${query.length} numbers, of which we hid the unused ones. Long vectors give large ` +
        `scores, so each score is divided by √${query.length}.`,
      "Then comes *softmax*. Take *exp* of each score, which is 2.718 to that power, and divide by " +
        "their total. The results are the *attention weights*: positive, and adding up to 100%.",
    ],
    task: "So large a query takes all or nothing. Guess the weights at 0, and turn it down.",
    figure: [
      slider("Query", "strength", [...WEAKER, whole(own)], strength),
      table("Softmax", rows),
      barRows(names.map((name, pos) => [name, weights[pos], rows[pos + 1].at(-1)])),
    ],
    finding:
      strength < WEAKER.length &&
      "The closer the scores, the more evenly the attention is shared. You changed none of the " +
        "model's own weights: attention weights are not stored, but worked out anew for each game.",
    ...shown,
  };
}

function mixTheValues({ page, state: { asks, guess } }) {
  const isHidden = asks !== null && guess === null;
  const changed = (_, pos) => MILD * (pos === asks);
  const { weights, shown } = runHead(page, guess === null ? (n) => n && MILD : changed);
  const query = asks === null ? runHead(page, (n) => n && MILD).query : POSITIONS.map(changed);
  const { seen } = shown;
  const output = seen.last("blocks.0.z", HEAD);
  const amount = (number) => (isHidden ? "?" : number.toFixed(2));
  const rows = [
    ["value of", ...SQUARES_USED.map((square) => `sq. ${square}`), "weight"],
    ...seen.names.map((name, pos) => [
      name,
      ...SQUARES_USED.map((square) => whole(seen.row("blocks.0.v", HEAD, pos)[square])),
      `× ${amount(weights[pos])}`,
    ]),
    ["output", ...SQUARES_USED.map((square) => amount(output[square])), ""],
  ];
  const squares = ["none", ...SQUARES_USED.map(String)];
  const fetched = asks ? String(EXAMPLE[asks - 1]) : "none";
  return {
    heading: "The weights mix the values",
    text: [
      "Every token also offers a *value*: what it hands over. Here that is nine numbers, with a 1 " +
        "for its square, so we can draw it as a board.",
      "Multiply each value by its attention weight, and add them up. This *weighted mean* is the " +
        `output. With its own query, turned down to ${MILD}, it holds X's two marks.`,
    ],
    task: "Change the query. Then predict which square it will mostly fetch.",
    figure: [
      span("caption", `The query is now ${inUse(query).join(", ")}`),
      box(
        "spread",
        table("Values", rows, [rows.length - 1]),
        isHidden ? span("captioned unknown", "?") : amountsBoard("The output", output.slice(0, 9)),
      ),
      tabs("Ask for position", "asks", POSITIONS.map(String), asks, { guess: null }),
      asks !== null && tabs("It fetches square", "guess", squares, guess),
    ],
    finding:
      guess !== null &&
      `${squares[guess] === fetched ? "Yes" : "Not quite"}. Position ${asks} is the key of ` +
        `\`${seen.names[asks]}\`, whose value is ${asks ? `square ${fetched}` : "no square"}. The ` +
        "query and the keys decide where to look, and the values what comes back.",
    ...shown,
  };
}
