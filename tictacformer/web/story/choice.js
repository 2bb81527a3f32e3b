import { sample } from "../page/game.js";
import { box, button, chooser, slider, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { MARKS_KEPT, SQUARES, TOKEN_NAMES } from "../rules.js";
import { argmax, range, rowOf, softmax } from "../tensor.js";
import { barRows, signed, topToken } from "./figures.js";
import { downloadsNode } from "./program.js";

const TEMPERATURES = range(41).map((index) => index / 20);
const [TOKENS_SHOWN, DRAWS] = [5, 10];
const freshDraws = () => Array.from({ length: DRAWS }, Math.random);

export default {
  name: "Choice",
  title: "From the stream to a move",
  followsGame: true,
  state: { warmth: TEMPERATURES.indexOf(1), draws: freshDraws(), tried: [] },
  actions: { draw: ({ step }) => (step.state.draws = freshDraws()) },
  sections: [turnTheTemperature, takeACauseAway],
  program: {
    functions: ["logits", "main"],
    note:
      "`logits` runs the parts in order, and adds each to the stream. Only the last token's stream " +
      "is needed for the next move. That is the whole model.",
  },
  after: downloadsNode,
};

function turnTheTemperature({ seen: { logits }, state: { warmth, draws } }) {
  const temperature = TEMPERATURES[warmth];
  const probabilities = softmax(logits, temperature);
  const ranked = range(logits.length).sort((a, b) => logits[b] - logits[a]);
  const rows = ranked
    .slice(0, TOKENS_SHOWN)
    .map((token) => [
      `${TOKEN_NAMES[token]}, logit ${signed(logits[token])}`,
      probabilities[token],
    ]);
  const rest = ranked.slice(TOKENS_SHOWN).reduce((sum, token) => sum + probabilities[token], 0);
  const drawn = draws
    .map((draw) => sample(probabilities.entries(), draw))
    .map((token) => span(token === ranked[0] ? "top" : "", TOKEN_NAMES[token]));
  return {
    text: [
      `One last table of weights turns the last token's stream into ${logits.length} scores, the ` +
        "*logits*. They are divided by the *temperature*, and softmax makes them probabilities. The " +
        "move is *sampled*: drawn at random by those.",
      "At 0 the top logit always wins, as in step 1. Chatbots run above 0, so their answers vary.",
    ],
    task: "Guess what a high temperature does. Then turn it up, and down.",
    figure: [
      slider("Temperature", "warmth", TEMPERATURES, warmth),
      barRows([...rows, ["all the others", rest]]),
      box("spread", box("draws", ...drawn), button("Sample again", "step draw")),
    ],
    finding:
      `At any temperature the logits stay the same, and ${topToken(logits)}. In a game, the page ` +
      "samples only among the legal moves.",
    picture: { temperature },
    hint: `Its probabilities are at temperature ${temperature}.`,
  };
}

/** What could have caused the move, each with the edits that take it away. */
function suspects({ model: { config, weights }, moves, tokens, names, end }) {
  const cutAttention = (pos) => {
    const cut = (scores) =>
      range(config.heads).forEach((h) => (rowOf(scores, h, end)[pos] = -Infinity));
    return Object.fromEntries(
      range(config.depth).map((block) => [`blocks.${block}.masked_scores`, cut]),
    );
  };
  // The mean embedding of that side's moves takes the place of its own, so only the square is lost.
  const forgetSquare = (stream) => {
    const embedding = (token) => rowOf(weights["embed.weight"], token);
    const others = SQUARES.map((square) => embedding(tokens[end] - moves.at(-1) + square));
    rowOf(stream, end).forEach((_, i, row) => {
      row[i] +=
        others.reduce((sum, other) => sum + other[i], 0) / others.length -
        embedding(tokens[end])[i];
    });
  };
  const onBoard = range(tokens.length).slice(1).slice(-MARKS_KEPT);
  const found = onBoard.map((pos) => [`attention to ${names[pos]}`, cutAttention(pos)]);
  if (!config.residual || config.norm === "after") return found;
  const ownStream = { "blocks.0.resid_mid": forgetSquare };
  found.push([`${names[end]} in its own stream`, ownStream]);
  found.push([`both routes of ${names[end]}`, { ...cutAttention(end), ...ownStream }]);
  if (config.mlp) found.push(["the MLP", { "blocks.0.mlp_out": ({ values }) => values.fill(0) }]);
  return found;
}

function takeACauseAway({ seen: intact, state: { tried } }) {
  const [causes, top] = [suspects(intact), argmax(intact.logits)];
  const chance = ({ logits }) => softmax(logits)[top];
  const passes = causes.map(
    ([, edits], at) => tried.includes(at) && new Pass(intact.model, intact.moves, edits),
  );
  const rows = causes.map(([name], at) => [
    chooser([name], { tried: [...tried, at] }, at === tried.at(-1)),
    ...(passes[at] ? [chance(passes[at])] : [0, "?"]),
  ]);
  const [seen, move] = [passes[tried.at(-1)], TOKEN_NAMES[top]];
  return {
    heading: `So, why ${move}?`,
    text: [
      "A large attention weight is only a clue. To know that something is a cause, take it away, " +
        "and see whether the effect goes.",
      causes.some(([name]) => name.startsWith("both")) &&
        `A cause can have two routes. Attention can fetch \`${intact.names.at(-1)}\`, but as the last ` +
          "token, it is in its own stream from the start.",
    ],
    task: "Guess which matters most. Then take each one away.",
    figure: [
      span("caption", `The probability of ${move} at temperature 1, if you take away…`),
      barRows([["nothing", chance(intact)], ...rows]),
    ],
    finding:
      seen &&
      `Without ${causes[tried.at(-1)][0]}, \`${move}\` goes from ${percent(chance(intact))} to ` +
        `${percent(chance(seen))}, and ${topToken(seen.logits)}.`,
    seen: seen ?? intact,
    picture: { lane: intact.end },
    hint: "Its probabilities are at temperature 1.",
  };
}
