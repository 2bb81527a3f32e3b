// The page: its steps, their games, and what each action does to them.

import { patchChildren } from "../patch.js";
import "../picture/element.js";
import { encodeGame, TOKEN_NAMES } from "../rules.js";
import { EXAMPLE } from "../story/example.js";
import { Learner } from "../story/learner.js";
import { linkTo, stepNodes, STORY } from "../story/steps.js";
import { unpackTensors } from "../tensor.js";
import { Tooltip } from "../tooltip.js";
import { parseSetting, readAddress, writeAddress } from "./address.js";
import { consoleFunctions } from "./console.js";
import { explain } from "./explanation.js";
import explore from "./explore.js";
import { Game } from "./game.js";
import { listen } from "./input.js";
import { Pass } from "./pass.js";
import { Sections } from "./sections.js";
import { stageNodes } from "./stage.js";

export class OfflinePage {
  storyGame = new Game(); // the reader's, which most steps follow
  stale = new Set(); // steps that are off the screen, and have yet to be drawn anew
  wantsFolded = null; // whether the reader has put a phone's picture away, or asked for it

  constructor(root, contents) {
    Object.assign(this, { root, contents, tooltip: new Tooltip(root) });
    this.included = contents.models.map((each) => ({
      ...each,
      weights: unpackTensors(each.weights),
    }));
    this.learner = new Learner(contents.learner, contents.outcomes, () => this.drawLearner());
    this.narrator = this.find(contents.first);
    this.steps = this.stepsThatHold();
    this.sections = new Sections(root.querySelector(".steps"), this.steps, {
      onNear: (step) => this.stale.has(step) && this.drawStep(step),
      onRead: (step) => this.enter(step),
    });
    this.api = consoleFunctions(this);
    listen(this);
    this.open();
  }

  stepsThatHold() {
    const { story } = this.contents;
    const told = [...STORY, explore].filter((step) => step.holds?.(this.narrator, story) ?? true);
    return told.map((definition, index) => {
      // A step that is left out still adds its part to the picture, which shows that it is missing.
      const before = STORY.slice(0, STORY.indexOf(definition) + 1);
      const met = before.flatMap((step) => step.meets ?? []);
      const step = { ...definition, number: index + 1, met, firstState: definition.state };
      step.game = step.ownGame ? new Game() : this.storyGame;
      this.reset(step);
      return step;
    });
  }

  get models() {
    return this.learner.hasTrained ? [...this.included, this.learner.model] : this.included;
  }

  /** Whether a phone hides the picture. Unless asked, it does so only on the first step. */
  get folded() {
    return this.wantsFolded ?? this.step.number === 1;
  }

  /** The game that the address holds. */
  get linkedGame() {
    return this.step.isFree ? this.step.game : this.storyGame;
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

  /** The part of a step's scene that needs no forward pass. */
  settingOf({ state, game }) {
    return { page: this, story: this.contents.story, state, game, played: this.storyGame.context };
  }

  /** What a step's `tell` is given: its model, its game, and the forward pass (`seen`). */
  sceneOf(step) {
    const { game, isFree } = step;
    const model = step.opponent?.(this.settingOf(step)) ?? this.narrator;
    const awaitsExample = step !== this.step && game === this.storyGame && !game.moves.length;
    const moves = isFree ? game.moves : awaitsExample ? EXAMPLE : game.context;
    const tokens = encodeGame(moves);
    const names = tokens.map((token) => TOKEN_NAMES[token]);
    return { ...this.settingOf(step), model, moves, tokens, names, seen: new Pass(model, tokens) };
  }

  reset(step) {
    step.state = structuredClone(step.firstState);
    if (step.ownGame) step.game.setUp(step.ownGame(this.settingOf(step)));
  }

  /** Shows what the address says. */
  open() {
    const shown = this.step;
    this.problem = readAddress(this);
    if (!this.step.isFree) this.storyGame.recall(this.narrator);
    this.gameChanged(this.linkedGame);
    this.lendExample();
    this.draw({ others: this.steps });
    if (this.step !== shown) this.sections.scrollTo(this.step);
  }

  /** The reader has come to `step`. */
  enter(step) {
    if (step === this.step) return;
    Object.assign(this, { step, problem: null });
    this.lendExample();
    writeAddress(this);
    this.draw();
  }

  /** Past the first step, a reader who has not played is given the example to follow. */
  lendExample() {
    const { step, storyGame: game } = this;
    if (step.number === 1 && game.isExample) game.setUp([]);
    if (step.number === 1 || step.game !== game || game.moves.length) return;
    game.setUp(EXAMPLE);
    game.reply(this.narrator, 0);
    game.isExample = true;
  }

  /** Sets a setting from its text. If that is invalid, gives the reason and changes nothing. */
  set(name, text) {
    try {
      const value = parseSetting(this, name, text);
      if (name === "step") this.step = this.steps[value - 1];
      else if (name === "moves") this.linkedGame.set(value);
      else if (name === "seat") this.linkedGame.seat = value;
      else this.settings[name] = value;
      return null;
    } catch (error) {
      if (error instanceof RangeError) return error.message;
      throw error;
    }
  }

  /** What a `data-action` does, in the step that is being read. */
  act(command, name, text) {
    const { step, settings } = this;
    const { game } = step;
    const before = String(game.moves);
    const commands = {
      set: () => (this.problem = this.set(name, text)),
      open: () => Object.assign(settings, { part: name, block: Number(text) }),
      new: () => (step.isFree ? game.set([]) : game.setUp([])),
      undo: () => game.undo(),
      play: () => game.play(Number(name)),
      example: () => game.setUp((step.example ?? step.ownGame)?.(this.settingOf(step)) ?? EXAMPLE),
      fold: () => (this.wantsFolded = !this.folded),
      reset: () => this.reset(step),
      step: () => step.actions[name](this.sceneOf(step)),
    };
    this.problem = null;
    commands[command]?.();
    if (name === "model") Object.assign(settings, { block: 0, head: 0 });
    const asksForReply = ["new", "undo", "play", "reply"].includes(command) || name === "seat";
    if (asksForReply || (command === "example" && !step.ownGame)) this.reply();
    if (command === "undo" && game === this.storyGame) game.recall(this.narrator);

    const hasChanged = String(game.moves) !== before;
    if (hasChanged) this.gameChanged(game);
    writeAddress(this, hasChanged && game === this.linkedGame);
    this.tooltip.hide();
    this.draw();
  }

  reply() {
    const { game, isFree, state, temperature, opponent } = this.step;
    if (!game.modelsTurn) return;
    const model = opponent?.(this.settingOf(this.step)) ?? this.narrator;
    if (!game.reply(model, isFree ? this.settings.temperature : (temperature?.(state) ?? 0))) {
      this.problem = "It cannot move: its numbers have overflowed.";
    }
  }

  gameChanged(game) {
    if (game !== this.storyGame) return;
    for (const step of this.steps) if (step.resetsWithGame) this.reset(step);
  }

  choose(step, change) {
    this.enter(step);
    Object.assign(step.state, change);
    step.onChoice?.(this.settingOf(step), change);
    this.draw({ others: [] });
  }

  complain(problem) {
    this.problem = problem;
    this.draw();
  }

  go(step) {
    const isNext = step.number === this.step.number + 1;
    this.draw({ others: this.steps }); // so that nothing changes its height on the way
    this.sections.scrollTo(step, isNext);
    this.sections.elements.get(step).focus({ preventScroll: true });
  }

  /** Draws the stage, the step that is being read, and `others`. The rest wait until they are near. */
  draw({ others = this.sections.near } = {}) {
    const { step, root } = this;
    this.stale = new Set(this.steps);
    const { scene, told } = this.drawStep(step);
    for (const other of others) {
      if (other !== step) this.drawStep(other);
    }
    const stage = root.querySelector(".stage");
    stage.classList.toggle("opening", step.number === 1);
    stage.classList.toggle("labelled", Boolean(told.board?.verdict));
    stage.classList.toggle("folded", this.folded && !told.hidesBoard);
    stage.classList.toggle("explains", Boolean(step.showsWhy));
    patchChildren(stage, stageNodes(step, scene, told), this);
    const link = (to) => linkTo(to, to.name, to === step ? { "aria-current": "step" } : {});
    patchChildren(root.querySelector(".masthead nav"), this.steps.map(link));
    this.explainDecision(step.game.decision);
  }

  /** This happens several times a second in training, so it draws as little as it can. */
  drawLearner() {
    const learning = this.steps.find((step) => step.trains);
    if (this.step === learning || this.step.isFree) this.draw({ others: [] });
    if (this.step !== learning) this.drawStep(learning);
  }

  drawStep(step) {
    const scene = this.sceneOf(step);
    const told = step.tell(scene);
    const section = this.sections.elements.get(step);
    patchChildren(section, stepNodes(step, scene, told), this);
    for (const field of section.querySelectorAll("[value]:is(input, select)")) {
      field.value = field.getAttribute("value");
    }
    this.stale.delete(step);
    return { scene, told };
  }

  /** The reason takes hundreds of forward passes, so it follows the move onto the screen. */
  async explainDecision(decision) {
    if (!decision || decision.isAsked) return;
    decision.isAsked = true;
    decision.explanation = await explain(decision.model, decision.before, decision.square);
    this.draw();
  }
}
