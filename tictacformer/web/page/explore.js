// The last step: free play against any model on the page, with every part's numbers on show.

import { encodeGame, tokenOf, verdictOf } from "../rules.js";
import { range } from "../tensor.js";
import { SEATS } from "./address.js";
import { CLOSE_UPS, closeUp } from "./close_ups.js";
import { box, button, element, group, prose } from "./nodes.js";
import { moveProbabilities } from "./pass.js";

export default {
  name: "Explore",
  title: "Explore on your own",
  isFree: true,
  showsWhy: true,
  ownGame: () => [],
  opponent: ({ page }) => page.find(page.settings.model),

  tell(scene) {
    const { page, model, game } = scene;
    const { settings } = page;
    const { temperature, part, block } = settings;
    const probabilities = moveProbabilities(model, game.moves, temperature);
    return {
      text: ["Play any model, from either side, and look at every number inside it."],
      figure: [fields(page, model, game)],
      after: [closeUps(scene), whereNext()],
      board: {
        probabilities: settings.probabilities ? Object.fromEntries(probabilities) : null,
        verdict: settings.verdicts ? verdictOf(page.contents.outcomes, game.moves) : null,
      },
      picture: {
        temperature,
        part,
        block,
        parts: undefined,
        truths: truthsOf(page.contents.outcomes, game.moves),
        actions: openers(model.config),
      },
    };
  },
};

const field = (name, control) =>
  box("field", ["span", { class: "name", "aria-hidden": true }, name], control);

function choices(label, name, options, chosen, title = String) {
  const one = (option) =>
    button(title(option), `set ${name} ${option}`, { "aria-pressed": option === chosen });
  return group(label, "toolbar", ...options.map(one));
}

function fields({ settings, models, contents }, model, game) {
  const options = models.map(({ name }) => ["option", { value: name }, name]);
  const list = [
    "select",
    { "aria-label": "Model", "data-sets": "model", value: model.name },
    ...options,
  ];
  const limits = { type: "range", min: 0, max: contents.temperature.most, step: 0.01 };
  const { temperature } = settings;
  const handle = [
    "input",
    { ...limits, "aria-label": "Temperature", "data-sets": "temperature", value: temperature },
  ];
  const toggle = (label, name) =>
    button(label, `set ${name} ${settings[name] ? "off" : "on"}`, {
      "aria-pressed": settings[name],
    });
  return box(
    "fields",
    field("Model", box("select", ["span", { "aria-hidden": true }, model.name], list)),
    field("Temperature", box("slider", handle, ["span", { class: "amount" }, String(temperature)])),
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

/** The picture's `actions`: a click on any part opens its close-up. */
function openers({ depth }) {
  const keys = Object.keys(CLOSE_UPS).flatMap((part) =>
    range(depth).map((block) => `${part} ${block}`),
  );
  return Object.fromEntries(keys.map((key) => [key, `open ${key}`]));
}

function closeUps({ page: { settings }, model, tokens, seen }) {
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
  const [words, figures] = closeUp(settings, model, tokens, seen.tensors);
  const card = box(
    "exhibit",
    box("heading", element("h3", "", CLOSE_UPS[settings.part]), element("span", "about", about)),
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
  return ["div", { class: "stack", "data-anchor": "close-up", "data-about": about }, tabs, card];
}

function whereNext() {
  return box(
    "stack onwards",
    element("h3", "", "Where to go next"),
    prose(
      "This page comes from tictacformer, a Python package. With it installed, `tictacformer app` " +
        "lets you change any number inside a model, train larger ones, and give GPT-2 a sentence of your own.",
    ),
    prose(
      "Then read its two main files. `model/transformer.py` is this picture, and `train.py` is " +
        "what happened when you pressed Train.",
    ),
  );
}
