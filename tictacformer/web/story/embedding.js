import { box, group, span } from "../page/nodes.js";
import { SQUARES, START_TOKEN, TOKEN_NAMES } from "../rules.js";
import { argmax, cosine, nested } from "../tensor.js";
import { chooser } from "./controls.js";
import { clamp, signed, strip } from "./figures.js";

const SUBJECT = TOKEN_NAMES.indexOf("X4");

export default {
  name: "Embedding",
  title: "Each token becomes numbers",
  meets: ["embedding"],
  state: { guess: null },

  tell({ model, state: { guess }, story }) {
    const vectors = nested(model.weights["embed.weight"]).slice(0, START_TOKEN);
    const similarity = vectors.map((vector) => cosine(vector, vectors[SUBJECT]));
    const nearest = argmax(similarity.map((value, token) => (token === SUBJECT ? -1 : value)));
    const guessed = guess !== null;

    const option = (token) => {
      const shade = guessed ? clamp(similarity[token]) : 0;
      const shown = guessed && span("amount", signed(similarity[token], 2));
      return chooser(
        [span("name", TOKEN_NAMES[token]), shown || ""],
        { guess: token },
        token === guess,
        {
          class: shade > 0.6 ? "deep" : "",
          style: `--shade:${shade.toFixed(2)}`,
          ...(token === SUBJECT && { disabled: "" }),
        },
      );
    };
    const side = (name, first) =>
      group(
        `${name}'s tokens`,
        "keypad tokens",
        ...SQUARES.map((square) => option(first + square)),
      );
    const compared = [...new Set([SUBJECT, ...(guessed ? [nearest, guess] : [])])];
    const strips = compared.flatMap((token) => [
      span("name", TOKEN_NAMES[token]),
      strip(TOKEN_NAMES[token], vectors[token]),
    ]);

    return {
      text: [
        "A model can only do arithmetic. So each token is swapped for a list of " +
          `${model.config.width} numbers, a *vector*, which is called its *embedding*. ` +
          "This is a plain look-up in a table.",
        (story.trained
          ? "Nobody wrote that table: it began random, and training changed it. "
          : "") + "What counts is not any one number, but which tokens have similar vectors.",
      ],
      task: "Guess: which token's vector is most like that of X4?",
      figure: [
        box("side-by-side", side("X", 0), side("O", SQUARES.length)),
        box("strips", ...strips),
        span("caption", "A cell for each number: orange above zero, blue below"),
      ],
      finding: guessed && finding(guess, nearest, similarity[nearest]),
      hint: "Each coloured strip is a vector. A row starts as its token's embedding.",
      formula:
        "embedding = table[token]\nsimilarity(a, b) = a · b / (|a| |b|)     the cosine of their angle",
      code: "Transformer",
    };
  },
};

function finding(guess, nearest, similarity) {
  const answer =
    `${guess === nearest ? "Yes, it" : "It"} is \`${TOKEN_NAMES[nearest]}\`, with a similarity of ` +
    `${signed(similarity, 2)}, where 1 is alike and 0 is unrelated.`;
  const sameSquare = nearest === SUBJECT + SQUARES.length && similarity > 0.7;
  return sameSquare
    ? `${answer} So this vector mostly stands for the square, whoever played there.`
    : answer;
}
