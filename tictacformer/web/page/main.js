// The page: its state, which the address holds, and what each click does to it.

import { openExportMenu } from "../export.js";
import { forward, PAD_TOKEN, WINDOW } from "../model/forward.js";
import { patchChildren } from "../patch.js";
import "../picture/element.js";
import { softmax, unpackTensors } from "../picture/numbers.js";
import {
  encodeGame,
  legalMoves,
  MAX_MOVES,
  parseGame,
  sideOf,
  spellGame,
  tokenOf,
  verdictOf,
} from "../rules.js";
import { Tooltip } from "../tooltip.js";
import { CLOSE_UPS } from "./close_ups.js";
import { pageNodes, SEATS } from "./view.js";

export class OfflinePage {
  constructor(root, contents) {
    Object.assign(this, { root, contents, models: contents.models.map(unpackModel) });
    this.content = root.appendChild(document.createElement("div"));
    this.tooltip = new Tooltip(root);
    this.usual = {
      model: contents.first,
      temperature: contents.temperature.usual,
      seat: "X",
      probabilities: true,
      verdicts: false,
      part: "attention",
      block: 0,
      head: 0,
    };
    root.onclick = (event) => this.click(event.target);
    root.oninput = ({ target }) =>
      target.dataset.sets && this.act("set", target.dataset.sets, target.value);
    document.onkeydown = (event) => this.key(event);
    window.onpopstate = () => this.readAddress();
    const dark = matchMedia("(prefers-color-scheme: dark)");
    dark.onchange = () => {
      root.classList.toggle("dark", dark.matches);
      this.readAddress();
    };
    dark.onchange();
  }

  /** For the console, and for tests. */
  get api() {
    const tensors = (name, given) => {
      const tokens = Array.from(given);
      const isToken = (token) => Number.isInteger(token) && token >= 0 && token <= PAD_TOKEN;
      if (!tokens.length || tokens.length > WINDOW || !tokens.every(isToken)) {
        throw new RangeError(
          `Give 1 to ${WINDOW} tokens from 0 to ${PAD_TOKEN}, such as [18, 5, 15].`,
        );
      }
      return structuredClone(forward(this.find(name), tokens));
    };
    return {
      models: this.models.map((model) => model.name),
      tensors,
      logits: (name, tokens) => tensors(name, tokens).logits.at(-1),
      solve: (moves) => verdictOf(this.contents.outcomes, parseGame(String(moves))),
    };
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
    throw new RangeError(`There is no such model here. Choose from ${this.api.models.join(", ")}.`);
  }

  /** A setting from its text, in an address or a control. */
  parse(name, text) {
    const among = (options) => {
      const option = options.find((each) => String(each).toLowerCase() === text.toLowerCase());
      if (option === undefined) throw new RangeError(`Choose from ${options.join(", ")}.`);
      return option;
    };
    if (name === "moves") return parseGame(text);
    if (name === "model") return this.find(text).name;
    if (name === "seat") return among(SEATS);
    if (name === "part") return among(Object.keys(CLOSE_UPS));
    if (name === "block" || name === "head") {
      const { depth, heads } = this.find(this.view.model).config;
      return among([...Array(name === "block" ? depth : heads).keys()]);
    }
    if (name !== "temperature") return among(["on", "off"]) === "on";
    const [temperature, { most }] = [
      Number(text.replace(",", ".") || NaN),
      this.contents.temperature,
    ];
    if (temperature >= 0 && temperature <= most) return temperature;
    throw new RangeError(`Give a number from 0 to ${most}.`);
  }

  /** Gives the reason if the text will not do, and then changes nothing. */
  set(name, text) {
    try {
      this.view[name] = this.parse(name, text);
      return null;
    } catch (error) {
      if (error instanceof RangeError) return error.message;
      throw error;
    }
  }

  readAddress() {
    const query = new URLSearchParams(location.search);
    this.view = { moves: [], ...this.usual };
    const problems = Object.keys(this.view).map((name) => {
      const reason = query.has(name) && this.set(name, query.get(name));
      return reason ? `The link's ${name} could not be used. ${reason} ` : "";
    });
    this.problem = problems.join("");
    this.draw();
  }

  /** A change of the game is a step in the browser's history, and any other change is not. */
  writeAddress(isStep) {
    const query = new URLSearchParams(
      this.view.moves.length ? { moves: spellGame(this.view.moves) } : {},
    );
    for (const [name, usual] of Object.entries(this.usual)) {
      const value = this.view[name];
      if (value !== usual)
        query.set(name, typeof value === "boolean" ? (value ? "on" : "off") : value);
    }
    const address = Object.assign(new URL(location.href), { search: query });
    try {
      history[isStep ? "pushState" : "replaceState"](null, "", address);
    } catch (error) {
      if (error.name !== "SecurityError") throw error; // A sandboxed frame has no address to keep.
    }
  }

  get canMove() {
    return legalMoves(this.view.moves).length > 0 && this.view.moves.length < MAX_MOVES;
  }

  get modelsTurn() {
    return this.canMove && ![sideOf(this.view.moves.length), "Both"].includes(this.view.seat);
  }

  /** The chance of each legal square, from the last place's logits. */
  chances(logits) {
    const { moves, temperature } = this.view;
    const legal = legalMoves(moves);
    if (!legal.length) return new Map();
    const shares = softmax(
      legal.map((square) => logits[tokenOf(square, moves.length)]),
      temperature,
    );
    return new Map(legal.map((square, index) => [square, shares[index]]));
  }

  reply() {
    if (!this.modelsTurn) return;
    const { logits } = forward(this.find(this.view.model), encodeGame(this.view.moves));
    const chances = [...this.chances(logits.at(-1))].filter(([, chance]) => chance > 0);
    let left = Math.random();
    const [square] = chances.find(([, chance]) => (left -= chance) < 0) ?? chances.at(-1);
    this.view.moves = [...this.view.moves, square];
  }

  act(command, name, text) {
    const { view } = this;
    const [before, toMove] = [view.moves, sideOf(view.moves.length)];
    this.problem = command === "set" ? this.set(name, text) : null;
    if (command === "open") Object.assign(view, { part: name, block: Number(text) });
    if (name === "model") Object.assign(view, { block: 0, head: 0 });
    if (command === "new") view.moves = [];
    if (command === "undo") view.moves = before.slice(0, view.seat === toMove ? -2 : -1);
    if (command === "play") {
      if (view.seat !== "Both") view.seat = toMove; // Moving on the model's turn takes over its side.
      view.moves = [...before, Number(name)];
    }
    if (["new", "undo", "play", "reply"].includes(command) || name === "seat") this.reply();
    this.writeAddress(String(before) !== String(view.moves));
    this.tooltip.hide();
    this.draw();
  }

  click(clicked) {
    if (clicked.closest(".menu")) return;
    this.root.querySelector(".menu")?.remove();
    const target = clicked.closest("[data-action], [data-export]");
    if (target?.dataset.export) return openExportMenu(target);
    if (target) this.act(...target.dataset.action.split(" "));
    this.root.querySelector(`[data-anchor="${target?.dataset.scrollTo}"]`)?.scrollIntoView();
  }

  key(event) {
    const { key, target } = event;
    if (key === "Escape") this.root.querySelector(".menu")?.remove();
    if (target.type === "text") {
      if (key !== "Enter" || !target.value.trim()) return;
      this.act("set", "moves", target.value);
      if (!this.problem) Object.assign(target, { value: "" }).blur();
    } else if (
      /^\d$/.test(key) &&
      !(event.ctrlKey || event.metaKey || event.altKey || event.repeat)
    ) {
      event.preventDefault(); // or a list with the focus would jump to "1-head"
      this.root.querySelector(`[data-digit="${key}"]`)?.click();
    }
  }

  draw() {
    patchChildren(this.content, pageNodes(this), this);
    for (const field of this.root.querySelectorAll("[data-sets]"))
      field.value = this.view[field.dataset.sets];
  }
}

/** Its weights as plain arrays: a vector, or a matrix of rows. */
function unpackModel(model) {
  const weights = {};
  for (const [name, { shape, values }] of Object.entries(unpackTensors(model.weights))) {
    const row = (_, index) => Array.from(values.subarray(index * shape[1], (index + 1) * shape[1]));
    weights[name] = shape.length === 2 ? Array.from({ length: shape[0] }, row) : Array.from(values);
  }
  return { ...model, weights };
}
