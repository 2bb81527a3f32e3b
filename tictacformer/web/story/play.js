import { counted } from "./figures.js";

export default {
  name: "Play",
  title: "Try to beat it",
  showsWhy: true,
  meets: ["scores"],

  tell({ game, story }) {
    return {
      text: [
        "You are X, and three in a row wins. There is one twist: only the last six marks stay on " +
          "the board. A dotted mark is about to fade, but it still blocks its square until it has gone.",
        `Your opponent is a transformer. No rule of the game is in its code. All that it knows ` +
          `lies in ${counted(story.parameters)} numbers, called its *weights*.`,
      ],
      task: "Put two marks in a line, and see what it does. Click a square, or press its number.",
      finding: !game.isExample && game.decision?.explanation && outcome(game.decision.explanation),
    };
  },
};

function outcome({ kind, marks }) {
  if (!marks.length) return null;
  const reason =
    "The violet marks are its reason: we find them by scattering the other marks to random " +
    "squares, and asking the model again.";
  if (kind === "other") return reason;
  const [did, seen] = kind === "block" ? ["blocked you", "threat"] : ["won", "line"];
  return `It ${did}. ${reason} But how did it see the ${seen}? The next steps follow that move.`;
}
