// The first four steps: the game, and how it becomes the model's input.

import { box, chooser, group, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { CONTEXT_LENGTH, parseGame, SQUARES, START_TOKEN, TOKEN_NAMES } from "../rules.js";
import { argmax, cosine, nested, softmax, topIndices } from "../tensor.js";
import { clamp, columns, counted, predictionBoard, signed, strip, topToken } from "./figures.js";

const SUBJECT = TOKEN_NAMES.indexOf("X4");
// X threatens 1-4-7 in the first. With two of its moves swapped, it threatens 0-4-8.
const TWO_ORDERS = ["X0 O5 X3 O6 X1 O2 X4", "X1 O5 X3 O6 X0 O2 X4"].map(parseGame);

export const play = {
  name: "Play",
  title: "How a transformer plays tic‑tac‑toe",
  meets: ["scores"],
  showsWhy: true,
  match: ({ game, narrator }) => ({ game, model: narrator, temperature: 0 }),
  sections: [tryToBeatIt],
};

function tryToBeatIt({ page, story, decision }) {
  return {
    text: [
      "ChatGPT is a transformer. So is your opponent here, but it is small enough to see whole: " +
        `all that it knows lies in ${counted(story.parameters)} numbers, its *weights*. In twenty ` +
        "minutes you will know how they make a move.",
      "Three in a row wins, but only the last six marks stay. A dotted mark is about to fade.",
    ],
    task: page.game.canMove
      ? "Put two marks in a line, and see what it does. Click a square, or press its number."
      : "Play again, or go on to see how it works.",
    finding:
      decision?.explanation?.marks.length &&
      "Violet marks its reason. We find that by scattering the other marks to random squares, " +
        "and asking the model again.",
    hint: "The next steps open the box.",
  };
}

export const tokens = {
  name: "Tokens",
  title: "It never sees the board",
  followsGame: true,
  state: { row: null },
  sections: [predictNextToken],
  program: {
    functions: ["tokenize"],
    note:
      "As you go, you will build this whole model in plain Python. It starts here: each token " +
      "becomes its number in `NAMES`, and only the last 16 are kept.",
  },
};

function predictNextToken({ seen, state }) {
  const { names, moves } = seen;
  const row = state.row ?? seen.end;
  const logits = seen.row("logits", row);
  const chip = (name, pos) =>
    chooser([name], { row: pos }, pos === row, { class: pos > row ? "token later" : "token" });
  const [probabilities, top] = [softmax(logits), topIndices(logits)];
  const bars = probabilities.map((probability, token) => ({
    label: TOKEN_NAMES[token],
    fraction: probability,
    text: token === top[0] && percent(probability),
    css: top.includes(token) ? "chosen" : "",
  }));
  const isCut = moves.length >= CONTEXT_LENGTH;
  return {
    text: [
      "The model is given a list of *tokens*, one for each move. `X4` means that X took square 4, " +
        `and \`START\` opens a game. It reads only the last ${CONTEXT_LENGTH}, its *context*.`,
      `Its one job is to predict the next token, by giving each of its ${logits.length} tokens a ` +
        "probability. ChatGPT does the same, with pieces of words.",
    ],
    task: "Pick a token, to see what the model expects after it.",
    figure: [
      span(
        "caption",
        `In go the tokens${isCut ? ". In this long game, START has left the context" : ""}`,
      ),
      group("Tokens", "token-row", ...names.map(chip)),
      span("caption", "Out comes a probability for each next token. PAD only fills up short games"),
      box("vocabulary", columns(`Probabilities after ${names[row]}`, bars)),
    ],
    finding: `After \`${names[row]}\`, ${topToken(logits)}.`,
    picture: { lane: row },
    hint: "Each token has a row, which runs from left to right and ends in a prediction.",
  };
}

export const embedding = {
  name: "Embedding",
  title: "Each token becomes numbers",
  meets: ["embedding"],
  state: { guess: null },
  sections: [guessNearestToken],
  program: {
    functions: ["look_up"],
    note:
      "`WEIGHTS` holds all the model's tables, by name, each as a list of rows. The embedding of " +
      '`X4` is `look_up("embed", 4)`.',
  },
};

function guessNearestToken({ seen: { model }, state: { guess }, story }) {
  const vectors = nested(model.weights["embed.weight"]).slice(0, START_TOKEN);
  const similarity = vectors.map((vector) => cosine(vector, vectors[SUBJECT]));
  const nearest = argmax(similarity.with(SUBJECT, -1));
  const guessed = guess !== null;
  const option = (token) => {
    const shade = guessed ? clamp(similarity[token]) : 0;
    const amount = guessed && span("under", signed(similarity[token], 2));
    return chooser([TOKEN_NAMES[token], amount], { guess: token }, token === guess, {
      class: shade > 0.6 ? "token shaded deep" : "token shaded",
      style: `--shade:${shade.toFixed(2)}`,
      ...(token === SUBJECT && { disabled: "" }),
    });
  };
  const side = (name, first) =>
    group(`${name}'s tokens`, "keypad", ...SQUARES.map((square) => option(first + square)));
  const strips = [...new Set([SUBJECT, ...(guessed ? [nearest, guess] : [])])].flatMap((token) => [
    span("", TOKEN_NAMES[token]),
    strip(TOKEN_NAMES[token], vectors[token]),
  ]);
  const isSameSquare = nearest === SUBJECT + SQUARES.length && similarity[nearest] > 0.7;
  return {
    text: [
      `A model can only do arithmetic. So each token is swapped for a list of ${model.config.width} ` +
        "numbers, a *vector*, which is called its *embedding*. This is a plain look-up in a table.",
      (story.trained ? "Nobody wrote that table: it began random, and training changed it. " : "") +
        "What counts is which tokens have similar vectors.",
    ],
    task: "Guess: which token's vector is most like that of X4?",
    figure: [
      box("side-by-side", side("X", 0), side("O", SQUARES.length)),
      box("strips", ...strips),
      span("caption", "A cell for each number: orange above zero, blue below"),
    ],
    finding:
      guessed &&
      `None is closer than \`${TOKEN_NAMES[nearest]}\`, with a similarity of ` +
        `${signed(similarity[nearest], 2)}, where 1 is alike and 0 is unrelated.` +
        (isSameSquare ? " So this vector mostly stands for the square, whoever played there." : ""),
    hint: "Each coloured strip is a vector. A row starts as its token's embedding.",
  };
}

export const position = {
  name: "Position",
  title: "Order has to be added",
  meets: ["position"],
  // With more blocks, the causal mask gives some of the order away even without positions.
  holds: ({ positions, depth }) => ["learned", "sinusoidal"].includes(positions) && depth === 1,
  ownsExample: true,
  state: { swaps: 0 },
  sections: [swapTwoMoves],
  program: {
    functions: ["add", "embed"],
    note: "Two vectors are added number by number. The sum says both what was played, and when.",
  },
};

function swapTwoMoves({ page: { narrator }, state: { swaps } }) {
  const seen = new Pass(narrator, TWO_ORDERS[swaps % 2]);
  const without = new Pass(narrator, seen.moves, { pos_embed: ({ values }) => values.fill(0) });
  const chip = (name, pos) =>
    span(/X[01]/.test(name) ? "token marked" : "token", name, span("under", String(pos)));
  return {
    text: [
      "An embedding says what a move was, but not when. Yet the order decides which marks have " +
        "faded, as the order of words decides who bit whom.",
      "So a second vector is added to each token's embedding: one for position 0, another for " +
        "position 1, and so on. This is the *position embedding*.",
    ],
    task: "Swap two moves of this longer game. Which prediction will notice?",
    figure: [
      box("token-row", ...seen.names.map(chip)),
      chooser(["Swap X0 and X1"], { swaps: swaps + 1 }, undefined, { class: "button primary" }),
      box(
        "side-by-side",
        predictionBoard("With positions", seen),
        predictionBoard("With positions switched off", without),
      ),
    ],
    finding:
      swaps > 0 &&
      "The board has changed, yet without positions every probability stays the same. The earlier " +
        "moves are then just a heap, and both games make the same heap.",
    seen,
    hint: "At each ⊕, the vector of that position is added.",
  };
}
