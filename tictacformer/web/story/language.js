// GPT-2, from the recording that offline/record_gpt2.py makes.

import { box, chooser, group, span, tabs } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { rowOf, unpackTensors } from "../tensor.js";
import { barRows, counted } from "./figures.js";
import { comparisonNode } from "./program.js";

export default {
  name: "Language",
  title: "The same code, with words",
  ownsExample: true,
  state: { added: 0, prompt: 0, token: null, part: 0 },
  sections: [addATokenAndReadItBack, lookUpByContent],
  after: comparisonNode,
};

function predictions({ picture, likeliest }, pos) {
  return [
    span("caption", `What GPT-2 predicts after “${picture.words[pos]}”. A dot is a space.`),
    barRows(likeliest[pos].map(({ word, probability }) => [word, probability])),
  ];
}

function addATokenAndReadItBack({ story: { gpt2 }, state: { added } }) {
  const { picture, given, likeliest } = gpt2.generation;
  const words = picture.words.slice(0, given + added);
  const isOver = words.length === picture.words.length;
  const { depth, vocab_size: vocabulary } = picture.config;
  const label = isOver
    ? "Start again"
    : `Add “${likeliest[words.length - 1][0].word}”, and run again`;
  return {
    text: [
      `GPT-2, a forerunner of ChatGPT, has the same parts. Its ${counted(vocabulary)} tokens are ` +
        `pieces of words. It stacks ${depth} *blocks* of attention and MLP, with ` +
        `${Math.round(gpt2.parameters / 1e6)} million weights that it learned from web pages.`,
      "It too predicts just one token. To write, it adds that token to its input, and runs again.",
    ],
    task: "Let it write, token by token. This is a recording of the real model.",
    figure: [
      chooser([label], { added: isOver ? 0 : added + 1 }, undefined, { class: "button primary" }),
      box(
        "token-row text",
        ...words.map((word, pos) => span(pos < given ? "token" : "token marked", word)),
      ),
      ...predictions(gpt2.generation, words.length - 1),
    ],
    finding:
      added > 0 &&
      "Its own output is now part of its input. ChatGPT writes in this same loop. It is far larger, " +
        "and was trained further, on conversations and on answers that people rated higher.",
    picture: { ...picture, words, parts: undefined },
    hint: `One head of block ${picture.block}. Each new token gets a row.`,
  };
}

function lookUpByContent({ story: { gpt2 }, state }) {
  const prompt = gpt2.prompts[state.prompt];
  const { picture, answer, muting } = prompt;
  const { words, block, head } = picture;
  const row = state.token ?? words.length - 1;
  const weights = rowOf(unpackTensors(picture.tensors)[`blocks.${block}.pattern`], 0, row);
  const chip = (word, pos) =>
    chooser([word], { token: pos }, pos === row, {
      class: `token shaded${pos > row ? " later" : weights[pos] > 0.6 ? " deep" : ""}`,
      style: `--shade:${weights[pos].toFixed(2)}`,
      "aria-label": pos > row ? word : `${word}, attention weight ${percent(weights[pos])}`,
    });
  return {
    heading: "Looking up by content",
    text: [
      "How did it know that name? In the game, a query mostly asks for a position. In language, a " +
        `query can ask for what a token says. ${prompt.does}`,
    ],
    task: "Pick a token. The shading shows what its query fetches.",
    figure: [
      tabs(
        "Text",
        "prompt",
        gpt2.prompts.map(({ title }) => title),
        state.prompt,
        { token: null },
      ),
      group("Tokens of the text", "token-row text", ...words.map(chip)),
      ...predictions(prompt, row),
    ],
    finding:
      `Mute ${muting.heads} such heads, and the last prediction, \`${answer}\`, goes from ` +
      `${percent(muting.intact)} to ${percent(muting.muted)}. Mute as many others at random, and it ` +
      `averages ${percent(muting.control)}.`,
    picture: { ...picture, parts: undefined, lane: row },
    hint: `Head ${head} of block ${block}.`,
  };
}
