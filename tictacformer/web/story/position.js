import { box, button, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { legalMoves, MARKS_KEPT, parseGame } from "../rules.js";
import { captioned, predictionBoard, sidesOf } from "./figures.js";

// X threatens 1-4-7 here. With its first and third moves swapped, it threatens 0-4-8.
const EXAMPLE = parseGame("X0 O5 X3 O6 X1 O2 X4");

export default {
  name: "Position",
  title: "Order has to be added",
  meets: ["position"],
  // With more blocks, the causal mask gives some of the order away even without positions.
  holds: ({ config }) => ["learned", "sinusoidal"].includes(config.positions) && config.depth === 1,
  state: { swappedTo: null }, // the game that the latest swap made
  resetsWithGame: true,
  example: () => EXAMPLE,
  ownGame: ({ played }) => (findSwap(played) ? played : EXAMPLE),

  actions: {
    swap({ game, moves, state }) {
      game.setUp(swapped(moves, findSwap(moves)));
      state.swappedTo = String(game.moves);
    },
  },

  tell({ model, moves, tokens, names, seen, state }) {
    const pair = findSwap(moves);
    const first = moves.length - tokens.length; // the ply of the first token; START is -1
    const chips = names.map((name, pos) =>
      span(
        pair?.includes(first + pos) ? "token marked" : "token",
        name,
        span("under", String(pos)),
      ),
    );
    const without = new Pass(model, tokens, { pos_embed: ({ values }) => values.fill(0) });
    const [a, b] = pair?.map((ply) => names[ply - first]) ?? [];
    return {
      text: [
        "An embedding says what a move was, but not when. Yet the order decides which marks have " +
          "faded, as the order of words decides who bit whom.",
        "So a second vector is added to each token's embedding: one for position 0, another for " +
          "position 1, and so on. This is the *position embedding*.",
      ],
      task: pair
        ? "Swap two moves of this game. Which of the two predictions will notice?"
        : "Play on until a mark has faded, or press Example. Then two moves can be swapped.",
      figure: [
        box("token-row", ...chips),
        button(pair ? `Swap ${a} and ${b}` : "Swap", pair && "step swap", {
          class: "button primary",
        }),
        box(
          "side-by-side",
          captioned("With positions", predictionBoard(moves, seen.last("logits"))),
          captioned("With positions switched off", predictionBoard(moves, without.last("logits"))),
        ),
        span("caption", "The model's probability for each square, as its next move"),
      ],
      finding:
        state.swappedTo === String(moves) &&
        "The board has changed, yet without positions every number stays the same. The earlier " +
          "moves are then just a heap, and both games make the same heap.",
      hint: "At each ⊕, the vector of that position is added.",
      formula: "stream = table[token] + position_table[position]",
      code: "Transformer",
    };
  },
};

const swapped = (moves, [a, b]) => moves.map((move, ply) => moves[{ [a]: b, [b]: a }[ply] ?? ply]);

/** A faded move and a live one of the same side, not the last, whose swap gives another board. */
function findSwap(moves) {
  const faded = moves.length - MARKS_KEPT - 1;
  const pairs = [4, 2].map((later) => [faded, faded + later]);
  const givesAnotherBoard = (other) =>
    other.every((square, ply) => legalMoves(other.slice(0, ply)).includes(square)) &&
    legalMoves(other).length > 0 &&
    String(sidesOf(other)) !== String(sidesOf(moves));
  return faded < 0 ? undefined : pairs.find((pair) => givesAnotherBoard(swapped(moves, pair)));
}
