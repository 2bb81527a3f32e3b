import { box, group, span } from "../page/nodes.js";
import { TOKEN_NAMES } from "../rules.js";
import { argmax } from "../tensor.js";
import { chooser } from "./controls.js";
import { columns, signed } from "./figures.js";

export default {
  name: "Tokens",
  title: "It never sees the board",
  state: { row: null },
  resetsWithGame: true,

  tell({ names, seen, state }) {
    const row = state.row ?? names.length - 1;
    const logits = seen.row("logits", row);
    const [top, lowest] = [argmax(logits), Math.min(...logits)];
    const chips = names.map((name, pos) =>
      chooser([name], { row: pos }, pos === row, {
        class: pos > row ? "token later" : "token",
        "data-point": "",
      }),
    );
    const bars = logits.map((logit, token) => ({
      label: TOKEN_NAMES[token],
      fraction: (logit - lowest) / (logits[top] - lowest),
      text: token === top && signed(logit, 0),
      css: token === top ? "chosen" : "",
    }));
    return {
      text: [
        "The model is given the game as a list, with one *token* for each move. `X4` means that " +
          "X took square 4, and `START` opens every game.",
        `Its only job is to predict the next token. It gives each of the ${logits.length} tokens ` +
          "that it knows a number, called a *logit*, and the highest is its favourite. ChatGPT " +
          "does the same, with pieces of words as its tokens.",
      ],
      task: "Pick a token, to see what the model expected after it.",
      figure: [
        span("caption", "In go the tokens so far"),
        group("Tokens", "token-row", ...chips),
        span("caption", "Out comes a logit for every possible next token"),
        box(
          "logits",
          columns(`Logits after ${names[row]}. The highest is ${TOKEN_NAMES[top]}.`, bars),
        ),
      ],
      finding:
        `After \`${names[row]}\`, its favourite is \`${TOKEN_NAMES[top]}\`. In the picture, each ` +
        "token has a row. It runs from left to right, and ends in the favourite and its probability.",
      picture: { lane: row },
      formula: "logits = model(tokens)\n\nPAD is no move. It fills up short games in training.",
      code: "Transformer",
    };
  },
};
