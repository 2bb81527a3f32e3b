import { box, element, group, prose, span } from "../page/nodes.js";
import { percent } from "../picture/numbers.js";
import { rowOf, unpackTensors } from "../tensor.js";
import { chooser, tabs } from "./controls.js";
import { barRows, clamp, counted } from "./figures.js";

export default {
  name: "Language",
  title: "The same thing, with words",
  state: { prompt: 0, row: null },
  onChoice({ state }, change) {
    if ("prompt" in change) state.row = null;
  },

  tell({ story: { gpt2 }, state }) {
    const prompt = gpt2.prompts[state.prompt];
    const { picture, likeliest } = prompt;
    const { words, block, head, config } = picture;
    const row = state.row ?? words.length - 1;
    const pattern = unpackTensors(picture.tensors)[`blocks.${block}.pattern`];
    const weights = rowOf(pattern, 0, row);
    const chips = words.map((word, pos) => {
      const weight = weights[pos];
      const label = pos > row ? word : `${word}, attention weight ${percent(weight)}`;
      return chooser([word], { row: pos }, pos === row, {
        class: `token${pos > row ? " later" : weight > 0.6 ? " deep" : ""}`,
        style: `--shade:${clamp(weight).toFixed(2)}`,
        "aria-label": label,
        "data-point": "",
      });
    });
    const next = likeliest[row].map(({ word, probability }) => ({
      label: span("name", word),
      fraction: probability,
      text: percent(probability),
    }));
    const { depth, heads, vocab_size: vocabulary } = config;
    return {
      text: [
        "GPT-2, a forerunner of ChatGPT, runs in the same Python code as this model. Mainly the " +
          `size differs: its ${counted(vocabulary)} tokens are pieces of words, and it stacks ` +
          `${depth} *blocks* of attention and MLP, with ${heads} heads each. It learned by ` +
          "predicting the next token of web pages.",
        "Some heads do what the game hardly needs: they find a token by what it says, not by " +
          "where it stands.",
      ],
      task: "Pick a word, to see what one head fetches for it.",
      figure: [
        tabs(
          "Sentence",
          "prompt",
          gpt2.prompts.map(({ title }) => title),
          state.prompt,
        ),
        span(
          "caption",
          `The attention weights of head ${head} in block ${block}. A dot is a space.`,
        ),
        group("Tokens of the sentence", "token-row words", ...chips),
        span("caption", `What GPT-2 predicts after “${words[row]}”`),
        barRows(next),
        span(
          "caption",
          `This is a recording of the real GPT-2, with ${counted(Math.round(gpt2.parameters / 1e6))} million ` +
            "weights. For a sentence of your own, open Language model in the tictacformer app.",
        ),
      ],
      finding: finding(prompt, rowOf(pattern, 0, words.length - 1)),
      after: [box("stack onwards", element("h3", "", "And ChatGPT?"), prose(gpt2.chatgpt))],
      formula: muting(prompt),
      formulaName: "Does GPT-2 need this head?",
      hidesBoard: true,
      hint: `Inside GPT-2: block ${block}, from a recording`,
      picture: { ...picture, parts: undefined, lane: row },
    };
  },
};

function finding({ does, picture: { words }, source }, weights) {
  return (
    `${does} For the last token, this one gives ${percent(weights[source])} of its attention to ` +
    `\`${words[source]}\`, which GPT-2 then predicts.`
  );
}

function muting({ answer, muting: { heads, intact, muted, verdict } }) {
  return (
    `With ${heads} such heads muted, the probability of “${answer}” goes from ${percent(intact)} to ` +
    `${percent(muted)}. As a control, we muted as many other heads, chosen at random. ${verdict}`
  );
}
