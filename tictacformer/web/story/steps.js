// The steps of the story, in order, and the markup that they share.
//
// A step is an object with a `name`, a `title` and `tell(scene)`, which gives what to show:
// `text`, `task`, `figure`, `finding`, `after`, `formula` and `code` in its section, and on the stage
// a `hint` and changes to the `picture`. `OfflinePage.sceneOf` makes the scene. A step may also have:
//
//   holds(model, story)     false if the step is not true of this page, which then leaves it out
//   meets                   the parts that it adds to the picture
//   state                   what the reader has chosen in it; `resetsWithGame` if a move clears that
//   actions                 what its buttons with the action "step NAME" do
//   onChoice(scene, change) what follows when a control has changed its state
//   trains                  whether it shows the training as that goes on
//   showsWhy                whether a phone has room for the reason for the move
//   example()               what the Example button sets up
//   ownGame(scene)          the moves of a game of its own, in place of the reader's
//   opponent(scene)         a model of its own, in place of the one that the story is about
//   temperature(state)      at which the model replies, in place of 0

import { box, element, prose, span } from "../page/nodes.js";
import attention from "./attention.js";
import choice from "./choice.js";
import embedding from "./embedding.js";
import heads from "./heads.js";
import language from "./language.js";
import learning from "./learning.js";
import mlp from "./mlp.js";
import parts from "./parts.js";
import play from "./play.js";
import position from "./position.js";
import stream from "./stream.js";
import tokens from "./tokens.js";

export const STORY = [
  play,
  tokens,
  embedding,
  position,
  attention,
  heads,
  stream,
  mlp,
  choice,
  learning,
  parts,
  language,
];

export function linkTo({ number }, label, attributes = {}) {
  return ["a", { href: `?step=${number}`, "data-go": number, ...attributes }, label];
}

function codeNodes(className, source) {
  const name = `${className}.forward, in model/transformer.py`;
  return [
    element("p", "caption", name),
    ["pre", { tabindex: 0, role: "group", "aria-label": name }, source],
  ];
}

/** What a step's section holds. */
export function stepNodes(step, { page, story: { sources } }, told) {
  const next = page.steps[step.number];
  const { text, task, figure, finding, formula, formulaName, code, after = [] } = told;
  const folded = formula && [
    "details",
    { key: "folded" },
    element("summary", "", formulaName ?? "The formula, and the code"),
    element("pre", "formula", formula),
    ...(code ? codeNodes(code, sources[code]) : []),
  ];
  return [
    ["h2", { id: `title-${step.number}` }, span("count", String(step.number)), " ", step.title],
    ...text.map((paragraph) => prose(paragraph)),
    task && element("p", "task", task),
    figure && box("exhibit", ...figure),
    [
      "div",
      { class: "finding", "aria-live": step === page.step ? "polite" : "off", key: "finding" },
      ...(finding ? [prose(finding)] : []),
    ],
    ...after,
    folded,
    next && linkTo(next, `Next: ${next.title} ↓`, { class: "next", key: "next" }),
  ].filter(Boolean);
}
