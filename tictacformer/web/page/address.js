// The page's address holds the step, the reader's game, and the settings of free exploration.

import { parseGame, spellGame } from "../rules.js";
import { range } from "../tensor.js";
import { CLOSE_UPS } from "./close_ups.js";
import { Game } from "./game.js";

export const SEATS = ["X", "O", "Both"];

function defaultSettings({ first, temperature }) {
  return {
    follow: "example",
    model: first,
    temperature: temperature.usual,
    probabilities: true,
    verdicts: false,
    part: "attention",
    block: 0,
    head: 0,
  };
}

/** A value from its text, in a link or a control. A RangeError says why the text will not do. */
export function parseSetting(page, name, text) {
  const among = (options) => {
    const option = options.find((each) => String(each).toLowerCase() === text.toLowerCase());
    if (option === undefined) throw new RangeError(`Choose from ${options.join(", ")}.`);
    return option;
  };
  if (name === "step") return among(page.steps.map((step) => step.number));
  if (name === "moves") return parseGame(text);
  if (name === "model") return page.find(text).name;
  if (name === "seat") return among(SEATS);
  if (name === "follow") return among(["example", "game"]);
  if (name === "part") return among(Object.keys(CLOSE_UPS));
  if (name === "block" || name === "head") {
    const { depth, heads } = page.find(page.settings.model).config;
    return among(range(name === "block" ? depth : heads));
  }
  if (name !== "temperature") return among(["on", "off"]) === "on";
  const temperature = Number(text.replace(",", ".") || NaN);
  const { most } = page.contents.temperature;
  if (temperature >= 0 && temperature <= most) return temperature;
  throw new RangeError(`Give a number from 0 to ${most}.`);
}

/** Sets the page from its address, and gives what was wrong with that, in words. */
export function readAddress(page) {
  const query = new URLSearchParams(location.search);
  const read = (name) => {
    const reason = query.has(name) && page.set(name, query.get(name));
    return reason ? `The link's ${name} could not be used. ${reason} ` : "";
  };
  page.settings = defaultSettings(page.contents);
  page.game = new Game();
  const names = ["moves", "seat", ...Object.keys(page.settings)];
  // A link that sets a view but names no step is for free exploration.
  const isView = names.some((name) => query.has(name)) && !query.has("step");
  page.step = page.steps.at(isView ? -1 : 0);
  const problem = read("step");
  if (!isView && !query.has("moves")) page.enter(page.step);
  if (query.has("moves") && page.step.followsGame) page.settings.follow = "game";
  return problem + names.map(read).join("");
}

/** A new step or game is an entry in the browser's history, and any other change is not. */
export function writeAddress({ step, game, settings, contents }, isEntry) {
  const query = new URLSearchParams({ step: step.number });
  if (!game.isExample && (game.moves.length || step.isFree)) {
    query.set("moves", spellGame(game.moves));
    if (step.followsGame) query.set("follow", settings.follow);
  }
  if (game.seat !== "X") query.set("seat", game.seat);
  for (const [name, usual] of Object.entries(defaultSettings(contents))) {
    const value = settings[name];
    if (value === usual) continue;
    query.set(name, typeof value === "boolean" ? (value ? "on" : "off") : value);
  }
  const address = Object.assign(new URL(location.href), { search: query });
  try {
    history[isEntry ? "pushState" : "replaceState"](null, "", address);
  } catch (error) {
    // A sandboxed frame has no address to keep, and Safari limits how often one may change.
    if (error.name !== "SecurityError") throw error;
  }
}
