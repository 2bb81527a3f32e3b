// The steps of the story, in order. A step has a `name`, a `title` and `sections`.
//
// A section teaches one idea. It is a function from the scene (`StoryPage.scene`) to what it shows:
// `heading`, `text`, `task`, `figure`, `finding` and `more`, and for the picture its forward pass
// (`seen`), a `hint` and changes to the `picture`. A step may also have:
//
//   holds(config, story)    false if the step is not true of this page's model; it is then left out
//   meets                   the parts that it adds to the picture
//   state                   what the reader has chosen in it
//   followsGame             whether the reader may put their own game in place of the example. Then
//                           it must be true of any unfinished game with a move in it
//   ownsExample             whether it shows another game than the example
//   match(page)             a board to play on, as { game, model, temperature }; `showsWhy` explains
//   actions                 what its buttons with the action "step NAME" do
//   onChoice(page, change)  what follows when a control has changed its state
//   program                 the `functions` that it adds to the program, and a `note` on them
//   after(scene)            what stands below all that

import attention from "./attention.js";
import choice from "./choice.js";
import heads from "./heads.js";
import { embedding, play, position, tokens } from "./opening.js";
import language from "./language.js";
import learning from "./learning.js";
import mlp from "./mlp.js";
import parts from "./parts.js";
import stream from "./stream.js";

export const STORY = [
  ...[play, tokens, embedding, position, attention, heads, stream, mlp, choice],
  ...[learning, parts, language],
];
