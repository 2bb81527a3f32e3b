// The last step: free play against any model on the page, with every part's numbers on show.

import { encodeGame, tokenOf, verdictOf } from "../rules.js";
import { range } from "../tensor.js";
import { SEATS } from "./address.js";
import { CLOSE_UPS, closeUp } from "./close_ups.js";
import { box, button, element, group } from "./nodes.js";

export default {
  name: "Explore",
  title: "Explore on your own",
  isFree: true,
  showsWhy: true,
  match: (page) => ({
    game: page.game,
    model: page.find(page.settings.model),
    temperature: page.settings.temperature,
  }),
  sections: [freePlay],
  after: closeUps,
};

function freePlay({ page, seen }) {
  const { settings, contents } = page;
  const { temperature, part, block } = settings;
  const probabilities = Object.fromEntries(seen.moveProbabilities(temperature));
  return {
    text: ["Play any model, from either side, and look at every number inside it."],
    figure: [fields(page, seen.model)],
    board: {
      probabilities: settings.probabilities ? probabilities : null,
      verdict: settings.verdicts ? verdictOf(contents.outcomes, seen.moves) : null,
    },
    picture: {
      temperature,
      part,
      block,
      parts: undefined,
      truths: truthsOf(contents.outcomes, seen.moves),
    },
  };
}

const field = (name, ...controls) =>
  box("field", ["span", { class: "caption", "aria-hidden": true }, name], ...controls);

function choices(label, name, options, chosen, title = String) {
  const one = (option) =>
    button(title(option), `set ${name} ${option}`, { "aria-pressed": option === chosen });
  return group(label, "toolbar", ...options.map(one));
}

function fields({ settings, models, contents, game }, model) {
  const options = models.map(({ name }) => ["option", { value: name }, name]);
  const { temperature } = settings;
  const sets = (label, value) => ({ "aria-label": label, "data-sets": label.toLowerCase(), value });
  const limits = { type: "range", min: 0, max: contents.temperature.most, step: 0.01 };
  const toggle = (label, name) =>
    button(label, `set ${name} ${settings[name] ? "off" : "on"}`, {
      "aria-pressed": settings[name],
    });
  return box(
    "fields",
    field("Model", ["select", sets("Model", model.name), ...options]),
    field(`Temperature ${temperature}`, [
      "input",
      { ...limits, ...sets("Temperature", temperature) },
    ]),
    element("p", "caption whole", `${model.name}: ${model.description}`),
    field("You play", choices("You play", "seat", SEATS, game.seat)),
    field(
      "On the board",
      box("toolbar", toggle("Probabilities", "probabilities"), toggle("Perfect play", "verdicts")),
    ),
    field("Type or paste a game", [
      "input",
      { type: "text", "aria-label": "Type or paste a game", placeholder: "X5 O6 X4" },
    ]),
  );
}

/** For each token, the next tokens that the solver calls legal, safe and best. */
function truthsOf(outcomes, moves) {
  const { length } = encodeGame(moves);
  return range(length).map((pos) => {
    const ply = moves.length - length + 1 + pos;
    const verdict = verdictOf(outcomes, moves.slice(0, ply));
    const tokens = (kind) => [kind, verdict[kind].map((square) => tokenOf(square, ply))];
    return Object.fromEntries(["legal", "safe", "best"].map(tokens));
  });
}

function closeUps({ page: { settings }, seen }) {
  const { model } = seen;
  const counts = {
    block: ["attention", "mlp", "residual", "norm"].includes(settings.part) && model.config.depth,
    head: settings.part === "attention" && model.config.heads,
  };
  const asked = Object.entries(counts).filter(([, count]) => count);
  const about = [model.name, ...asked.map(([name]) => `${name} ${settings[name]}`)].join(", ");
  const pickers = asked.map(([name, count]) => {
    const label = name === "block" ? "Block" : "Head";
    return (
      count > 1 &&
      choices(label, name, range(count), settings[name], (index) => `${label} ${index}`)
    );
  });
  const [words, figures] = closeUp(settings, seen);
  const card = box(
    "exhibit",
    element("h2", "", CLOSE_UPS[settings.part], " ", element("span", "caption", about)),
    element("p", "", words),
    ...pickers,
    box("row", ...figures),
  );
  const tabs = choices(
    "Close-up",
    "part",
    Object.keys(CLOSE_UPS),
    settings.part,
    (part) => CLOSE_UPS[part],
  );
  return ["div", { class: "close-up", "data-about": about }, tabs, card];
}
