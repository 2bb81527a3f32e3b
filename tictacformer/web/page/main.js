// The page: which step is on show, the reader's game, and what each action does to them.

import { patchChildren } from "../patch.js";
import "../picture/element.js";
import { sideOf } from "../rules.js";
import { Learner } from "../story/learner.js";
import { STORY } from "../story/steps.js";
import { unpackTensors } from "../tensor.js";
import { Tooltip } from "../tooltip.js";
import { parseSetting, readAddress, writeAddress } from "./address.js";
import { consoleFunctions } from "./console.js";
import { explain } from "./explanation.js";
import explore from "./explore.js";
import { EXAMPLE, Game } from "./game.js";
import { listen } from "./input.js";
import { navigationNodes, stepNode } from "./layout.js";
import { Pass } from "./pass.js";

const unpacked = (model) => ({ ...model, weights: unpackTensors(model.weights) });

export class StoryPage {
  game = new Game(); // the reader's, in Play and in Explore

  constructor(root, contents) {
    Object.assign(this, { root, contents, tooltip: new Tooltip(root) });
    this.included = contents.models.map(unpacked);
    this.byHand = unpacked(contents.byHand);
    this.learner = new Learner(contents.learner, contents.outcomes, () => this.draw());
    this.narrator = this.find(contents.first);
    const holds = (step) => step.holds?.(this.narrator.config, contents.story) ?? true;
    this.steps = [...STORY, explore].filter(holds).map((step, index) => {
      // A step that is left out still adds its part to the picture, which shows that it is missing.
      const met = STORY.slice(0, STORY.indexOf(step) + 1).flatMap((each) => each.meets ?? []);
      return { ...step, number: index + 1, met, firstState: step.state, state: { ...step.state } };
    });
    this.api = consoleFunctions(this);
    this.open();
    listen(this);
  }

  get models() {
    return this.learner.hasTrained ? [...this.included, this.learner.model] : this.included;
  }

  /** A model by its name, or by the path that it was read from. */
  find(name) {
    const wanted = String(name)
      .toLowerCase()
      .replace(/\.safetensors$/, "");
    const model =
      this.models.find((each) => each.name.toLowerCase() === wanted) ??
      this.models.find((each) => !each.shipped && wanted.endsWith(`/${each.name.toLowerCase()}`));
    if (model) return model;
    const names = this.models.map((each) => each.name).join(", ");
    throw new RangeError(`There is no such model here. Choose from ${names}.`);
  }

  /** The board of this step, as { game, model, temperature }, if it has one to play on. */
  get match() {
    return this.step.match?.(this);
  }

  /** Shows what the address says. */
  open() {
    this.problem = readAddress(this);
    this.draw();
  }

  go(step) {
    if (!step || step === this.step) return;
    this.enter(step);
    writeAddress(this, true);
    this.draw();
  }

  enter(step) {
    const { game } = this;
    Object.assign(this, { step, problem: null });
    if (game.isExample) game.set([]);
    if (step.isFree && !game.moves.length && game.seat === "X") {
      game.set(EXAMPLE); // An empty board would leave little to explore.
      game.isExample = true;
    }
    if (step.number === 1 && game.seat === "Both") game.seat = sideOf(game.moves.length);
  }

  /** Sets a setting from its text. If that is invalid, gives the reason and changes nothing. */
  set(name, text) {
    try {
      const value = parseSetting(this, name, text);
      if (name === "step") this.step = this.steps[value - 1];
      else if (name === "moves") this.game.set(value);
      else if (name === "seat") this.game.seat = value;
      else this.settings[name] = value;
      if (name === "model") Object.assign(this.settings, { block: 0, head: 0 });
      return null;
    } catch (error) {
      if (error instanceof RangeError) return error.message;
      throw error;
    }
  }

  /** What a `data-action` does. */
  act(command, name, text) {
    const { step, match: { game, model, temperature } = {} } = this;
    const before = String(this.game.moves);
    const commands = {
      set: () => (this.problem = this.set(name, text)),
      new: () => Object.assign(game, step.isFree ? {} : { seat: "X" }).set([]),
      undo: () => game.undo(),
      play: () => game.play(Number(name)),
      step: () => step.actions[name](this),
    };
    this.problem = null;
    commands[command]?.();
    if (["new", "undo", "play", "reply"].includes(command) || name === "seat") {
      step.state.section = step.sections.length - 1; // the one with the board
      if (game.modelsTurn && !game.reply(model, temperature)) {
        this.problem = "It cannot move: its numbers have overflowed.";
      }
    }
    writeAddress(this, String(this.game.moves) !== before);
    this.tooltip.hide();
    this.draw();
  }

  choose(change) {
    Object.assign(this.step.state, change);
    this.step.onChoice?.(this, change);
    this.draw();
  }

  /** What a step's sections are given. `seen` is the forward pass that the step is about. */
  scene() {
    const { step, game, settings, match } = this;
    const own = step.followsGame && settings.follow === "game" && game.latestTurn;
    const moves = own || EXAMPLE;
    // What was chosen in one game, such as a token, may not exist in another.
    if (step.followsGame && step.followed !== String(moves)) {
      Object.assign(step, { state: { ...step.firstState }, followed: String(moves) });
    }
    const decision = match?.game.decisionOf(match.model);
    const seen = match
      ? (!step.isFree && decision?.seen) || new Pass(match.model, match.game.moves)
      : new Pass(this.narrator, moves);
    const { story } = this.contents;
    return { page: this, story, state: step.state, seen, decision, isOwn: Boolean(own) };
  }

  draw() {
    const { root, step, shown } = this;
    const scene = this.scene();
    patchChildren(root.querySelector("main"), [stepNode(step, scene)]);
    patchChildren(root.querySelector("nav"), navigationNodes(this));
    for (const field of root.querySelectorAll("[value]:is(input, select)")) {
      field.value = field.getAttribute("value");
    }
    if (step !== shown) {
      this.shown = step;
      const current = root.querySelector("nav [aria-current]");
      current.parentNode.scrollLeft = current.offsetLeft - innerWidth / 2;
      scrollTo(0, 0);
      if (shown) root.querySelector("h1").focus({ preventScroll: true });
      // The app shows this page in a frame, and keeps the step in its own address.
      parent.postMessage({ tictacformer: { step: step.number, ready: !shown } }, "*");
    }
    if (step.showsWhy) this.findReason(scene.decision);
  }

  /** The reason takes hundreds of forward passes, so it follows the move onto the screen. */
  async findReason(decision) {
    if (!decision || decision.isAsked) return;
    decision.isAsked = true;
    decision.explanation = await explain(decision.seen.model, decision.seen.moves, decision.square);
    this.draw();
  }
}
