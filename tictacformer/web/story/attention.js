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
    const isDragged = Object.keys(state).length > 0;
    const earlier = weights.slice(0, first).reduce((sum, weight) => sum + weight, 0);

    return {
      text: [
        `The last token needs to know about the others. ${meaning(head, captionOf(head, moves))}`,
        "The better a key matches the query, the higher its *score*. *Softmax* turns the scores " +
          "into *attention weights*, which add up to 100% and mix the values.",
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
        isDragged && button("Put the scores back", "reset"),
      ],
      finding:
        isDragged &&
        "When one weight rises, the others fall: softmax makes each score a positive number, and " +
          "divides by their total. Unlike the model's own weights, attention weights are not " +
          "stored, but worked out anew for each game.",
      picture: { tensors: seen.tensors, head: HEAD, lane: last },
      hint: "A thicker ribbon is a larger attention weight. Only here do tokens share information.",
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

/** Defines query, key and value, by what they were measured to hold in this head. */
function meaning(head, { wanted }) {
  const query = wanted
    ? `here mostly asks, “What was played ${wanted}?”`
    : "says what it is looking for. This one follows no simple rule.";
  const key = wanted ? ", saying when it was played," : " to match against that,";
  const value = head.value ? ", saying which square" : " to hand over";
  return (
    `So it makes a *query*, a vector that ${query} ` +
    `Every token offers a *key*${key} and a *value*${value}.`
  );
}
