import { box, button, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { MARKS_KEPT } from "../rules.js";
import { rowOf } from "../tensor.js";
import { rangeInput } from "./controls.js";
import { amountsBoard, bar, captioned, predictionBoard, signed, strip } from "./figures.js";
import { captionOf, linear } from "./readers.js";

const HEAD = 0;
const REACH = 4; // how far a score can be dragged beyond the row's lowest and highest

export default {
  name: "Attention",
  title: "Attention fetches earlier moves",
  meets: ["attention"],
  state: {}, // the dragged scores, by position
  resetsWithGame: true,

  tell({ model, moves, tokens, names, seen: intact, state, story }) {
    const last = tokens.length - 1;
    const drag = (scores) => Object.assign(rowOf(scores, HEAD, last), state);
    const seen = new Pass(model, tokens, { "blocks.0.masked_scores": drag });
    const scores = seen.last("blocks.0.masked_scores", HEAD);
    const weights = seen.last("blocks.0.pattern", HEAD);
    const head = story.fitted.heads[HEAD];
    const drawn = (name, reader, vector) =>
      reader ? amountsBoard(name, linear(reader, vector)) : strip(name, vector);

    // In a long game, all that has faded shares one row.
    const first = tokens.length > MARKS_KEPT + 1 ? tokens.length - MARKS_KEPT : 0;
    const usual = intact.last("blocks.0.masked_scores", HEAD).slice(first);
    const limits = {
      min: Math.floor(Math.min(...usual) - REACH),
      max: Math.ceil(Math.max(...usual) + REACH),
      step: 0.1,
    };
    const weightCell = (weight) => span("weight", bar(weight), span("amount", percent(weight)));
    const rows = names.slice(first).map((name, index) => {
      const pos = first + index;
      return box(
        "lookup",
        span("who", span("name", name), span("caption", when(name, last - pos))),
        span(
          "score",
          rangeInput(`Score of ${name}`, pos, scores[pos], limits, signed(scores[pos])),
          span("amount", signed(scores[pos])),
        ),
        weightCell(weights[pos]),
        drawn(`The value of ${name}`, head.value, seen.row("blocks.0.v", HEAD, pos)),
      );
    });
    const earlier = weights.slice(0, first).reduce((sum, weight) => sum + weight, 0);

    return {
      text: [
        "To choose a move, the last token must know about the others. So it makes a *query*: a " +
          "vector that says what it is looking for. Every token offers a *key* to match against " +
          "that, and a *value* to hand over.",
        "A good match gets a high *score*. *Softmax* makes the scores positive, favouring " +
          "high ones, and divides by their total. The values are mixed by these *attention " +
          "weights*, which are not stored, but worked out anew for each game.",
        meaning(head, captionOf(head, moves)),
      ],
      task: "Drag a score, and watch everything after it change.",
      figure: [
        box(
          "lookups",
          box(
            "lookup",
            ...["Token", "Score: query · key", "Attention weight", "Value"].map((text) =>
              span("caption", text),
            ),
          ),
          first > 0 &&
            box("lookup", span("caption", "faded"), span(""), weightCell(earlier), span("")),
          ...rows,
        ),
        box(
          "side-by-side",
          captioned(
            "The mix of the values",
            drawn("The mix", head.output, seen.last("blocks.0.z", HEAD)),
          ),
          captioned("The model's prediction", predictionBoard(moves, seen.last("logits"))),
        ),
        Object.keys(state).length > 0 && button("Put the scores back", "reset"),
      ],
      picture: { tensors: seen.tensors, head: HEAD, litRow: last },
      hint: "A thicker ribbon is a larger attention weight. Rows meet only here.",
      formula:
        "score = query · key / √(how many numbers each has)\n    where a · b multiplies the matching numbers, and adds them up\n" +
        "weight = exp(score) / the sum of exp(score) over the tokens\n    which is the softmax\n" +
        "mix = the sum of weight × value\n\n" +
        "A token makes its query, key and value from its own vector, with three tables of weights.",
      code: "Attention",
    };
  },
};

function when(name, age) {
  if (name === "START") return "no move";
  return age ? `${age} back` : "latest";
}

function meaning(head, { wanted }) {
  const query = wanted
    ? `Here the query mostly asks, “What was played ${wanted}?”, and each key tells when its move was played.`
    : "This query follows no simple rule about when a move was played.";
  const value = head.value
    ? "Each value says which square, so we can draw it as a board."
    : "These values cannot be read as squares, so they are drawn as plain vectors.";
  return `${query} ${value}`;
}
