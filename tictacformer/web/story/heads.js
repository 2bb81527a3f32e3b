import { box, element, span } from "../page/nodes.js";
import { Pass } from "../page/pass.js";
import { percent } from "../picture/numbers.js";
import { TOKEN_NAMES } from "../rules.js";
import { argmax, rowOf, softmax } from "../tensor.js";
import { chooser } from "./controls.js";
import { amountsBoard, captioned, columns, predictionBoard } from "./figures.js";
import { captionOf, linear } from "./readers.js";

export default {
  name: "Heads",
  title: "Each head has a job",
  holds: ({ config }) => config.heads > 1,
  state: { muted: null },

  tell({ model, moves, tokens, names, seen: intact, state: { muted }, story }) {
    const mute = (z) => tokens.forEach((_, pos) => rowOf(z, muted, pos).fill(0));
    const seen = muted === null ? intact : new Pass(model, tokens, { "blocks.0.z": mute });

    const cards = story.fitted.heads.map((head, index) => {
      const { gathers, byAge } = captionOf(head, moves);
      const bars = byAge.map((weight, age) => ({
        label: String(age),
        fraction: weight / Math.max(0.5, ...byAge),
        css: age % 2 ? "" : "hollow",
      }));
      const spoken = byAge.map((weight, age) => `${age} back ${percent(weight)}`).join(", ");
      const mix = head.output && linear(head.output, intact.last("blocks.0.z", index));
      const isMuted = index === muted;
      return box(
        `head-card head-${index % 4}${isMuted ? " muted" : ""}`,
        box("job", element("h3", "", `Head ${index}`), span("", ` gathers ${gathers}`)),
        captioned(
          "Its usual attention",
          columns(`Its usual attention: ${spoken}`, bars),
          "moves back",
        ),
        mix && captioned("Its mix now", amountsBoard("Its mix now", mix, Math.max(0.3, ...mix))),
        chooser(["Mute"], { muted: isMuted ? null : index }, isMuted, {
          "aria-label": `Mute head ${index}`,
        }),
      );
    });

    return {
      text: [
        `That look-up was one *head*. This model runs ${model.config.heads} side by side, each with ` +
          "queries, keys and values of its own, so that it can fetch several things at once.",
        (story.trained ? "Nobody gave them their jobs. " : "") +
          "To see what each one looks for, we averaged its attention weights over many long games. " +
          "Hollow bars are the moves of its opponent, you. Solid bars are its own.",
      ],
      task: "Guess which head this move needs most, and mute it.",
      figure: [
        ...cards,
        box(
          "side-by-side",
          captioned("With every head", predictionBoard(moves, intact.last("logits"))),
          muted !== null &&
            captioned(`Without head ${muted}`, predictionBoard(moves, seen.last("logits"))),
        ),
      ],
      finding:
        muted === null
          ? resting(story, names, intact)
          : finding(muted, intact.last("logits"), seen.last("logits")),
      picture: {
        tensors: seen.tensors,
        lane: tokens.length - 1,
        muted: muted === null ? [] : [[0, muted]],
      },
      hint: "A colour for each head. A thicker ribbon is a larger attention weight.",
      formula:
        "output = W · [mix of head 0, mix of head 1, …] + b\nA muted head's mix is set to zero.",
      code: "Attention",
    };
  },
};

/** Early in a game a head has few moves to fetch, which can look like a break with its habit. */
function resting(story, names, seen) {
  const onStart = story.fitted.heads.map((_, head) => seen.last("blocks.0.pattern", head)[0]);
  const head = argmax(onStart);
  if (names[0] !== "START" || onStart[head] < 0.5) return null;
  return (
    `Just now, head ${head} rests ${percent(onStart[head])} of its attention on \`START\`, which is ` +
    "no move. The weights must add up to 100%, even when a short game offers little to fetch."
  );
}

function finding(head, intact, muted) {
  const [was, now] = [argmax(intact), argmax(muted)];
  const [before, after] = [intact, muted].map((logits) => percent(softmax(logits)[was]));
  const favourite =
    was === now ? "It is still the favourite." : `It now prefers \`${TOKEN_NAMES[now]}\`.`;
  return `Without head ${head}, the probability of \`${TOKEN_NAMES[was]}\` goes from ${before} to ${after}. ${favourite}`;
}
