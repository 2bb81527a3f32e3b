// What the page shows for its state, as a tree of [tag, attributes, ...children].

import { boardNode } from "../board.js";
import { forward } from "../model/forward.js";
import { encodeGame, MAX_MOVES, sideOf, tokenOf, verdictOf, winningLine } from "../rules.js";
import { CLOSE_UPS, closeUp, figureNode, flatTensor } from "./close_ups.js";

export const SEATS = ["X", "O", "Both"];

const box = (css, ...children) => ["div", { class: css }, ...children.filter(Boolean)];
const field = (name, control) =>
  box("field", ["span", { class: "name", "aria-hidden": true }, name], control);

function button(label, action, attributes = {}) {
  const click = action ? { "data-action": action } : { "aria-disabled": true };
  return ["button", { class: "button", ...click, ...attributes }, label];
}

function choices(label, name, options, view, title = String) {
  const one = (option) =>
    button(title(option), `set ${name} ${option}`, { "aria-pressed": option === view[name] });
  return ["div", { class: "toolbar", role: "group", "aria-label": label }, ...options.map(one)];
}

export function pageNodes(page) {
  const model = page.find(page.view.model);
  const tokens = encodeGame(page.view.moves);
  const seen = forward(model, tokens);
  const left = box("stack", ...gamePanel(page, seen.logits.at(-1)), settings(page, model));
  const right = box(
    "stack",
    pictureCard(page, model, tokens, seen),
    closeUps(page, model, tokens, seen),
  );
  return [box("split narrow", left, right)];
}

function gamePanel(page, logits) {
  const { view, problem } = page;
  const verdict = verdictOf(page.contents.outcomes, view.moves);
  const toggle = (label, name) =>
    button(label, `set ${name} ${view[name] ? "off" : "on"}`, { "aria-pressed": view[name] });
  const canUndo = view.moves.length > (view.seat === "O" ? 1 : 0);
  return [
    ["div", { class: "status", role: "status" }, statusOf(page)],
    boardNode({
      moves: view.moves,
      actions: page.canMove ? Object.fromEntries(verdict.legal.map((s) => [s, `play ${s}`])) : {},
      probabilities: view.probabilities ? Object.fromEntries(page.chances(logits)) : null,
      verdict: view.verdicts ? verdict : null,
    }),
    box(
      "toolbar",
      button("New game", "new"),
      page.modelsTurn
        ? button("Let it move", "reply", { class: "button primary" })
        : button("Undo", canUndo && "undo"),
    ),
    box("toolbar", toggle("Probabilities", "probabilities"), toggle("Perfect play", "verdicts")),
    problem && ["div", { class: "notice problem", role: "alert", key: "problem" }, problem],
  ];
}

function statusOf({ view: { moves, seat, model }, canMove, modelsTurn }) {
  const [last, next] = [sideOf(moves.length + 1), sideOf(moves.length)];
  if (winningLine(moves)) return `${last} wins`;
  if (!canMove) return `Stopped at the limit of ${MAX_MOVES} moves`;
  return seat === next
    ? `Your move, as ${next}`
    : `${next} to move${modelsTurn ? ` (${model})` : ""}`;
}

function settings({ view, models, contents }, model) {
  const options = models.map(({ name }) => ["option", { value: name }, name]);
  const list = ["select", { "aria-label": "Model", "data-sets": "model" }, ...options];
  const range = { type: "range", min: 0, max: contents.temperature.most, step: 0.01 };
  const handle = ["input", { ...range, "aria-label": "Temperature", "data-sets": "temperature" }];
  const placeholder = "X5 O6 X4";
  return [
    "div",
    { class: "fields", key: "settings" },
    field("Model", box("select", ["span", { "aria-hidden": true }, model.name], list)),
    field(
      "Temperature",
      box("slider", handle, ["span", { class: "amount" }, String(view.temperature)]),
    ),
    field("You play", choices("You play", "seat", SEATS, view)),
    field("Type or paste a game", [
      "input",
      { type: "text", "aria-label": "Type or paste a game", placeholder },
    ]),
  ];
}

function pictureCard({ view, contents }, { name, description, config }, tokens, seen) {
  const truths = tokens.map((_, place) => {
    const ply = view.moves.length - tokens.length + 1 + place;
    const verdict = verdictOf(contents.outcomes, view.moves.slice(0, ply));
    const kinds = ["legal", "safe", "best"];
    return Object.fromEntries(
      kinds.map((kind) => [kind, verdict[kind].map((square) => tokenOf(square, ply))]),
    );
  });
  const actions = {};
  for (const part of Object.keys(CLOSE_UPS)) {
    for (let block = 0; block < config.depth; block++)
      actions[`${part} ${block}`] = `open ${part} ${block}`;
  }
  const tensors = Object.fromEntries(
    Object.entries(seen).map(([key, nested]) => [key, flatTensor(nested)]),
  );
  const { temperature, part, block } = view;
  const spec = {
    name,
    config,
    tokens,
    temperature,
    tensors,
    truths,
    part,
    block,
    actions,
    full: true,
  };
  const caption = `${name} (${description}). Point at a lane to follow it, and click a part for its close-up.`;
  const about = `${name}, temperature ${temperature}`;
  return box("card", figureNode("The transformer", ["transformer-picture", spec], about, caption));
}

function closeUps({ view }, model, tokens, seen) {
  const [words, figures] = closeUp(view, model, tokens, seen);
  const counts = {
    block: ["attention", "mlp", "residual", "norm"].includes(view.part) && model.config.depth,
    head: view.part === "attention" && model.config.heads,
  };
  const asked = Object.entries(counts).filter(([, count]) => count);
  const about = [model.name, ...asked.map(([name]) => `${name} ${view[name]}`)].join(", ");
  const pickers = asked.map(([name, count]) => {
    const label = name === "block" ? "Block" : "Head";
    return (
      count > 1 &&
      choices(label, name, [...Array(count).keys()], view, (index) => `${label} ${index}`)
    );
  });
  const card = box(
    "card",
    box("heading", ["h2", {}, CLOSE_UPS[view.part]], ["span", { class: "about" }, about]),
    ...words.map((text) => ["p", {}, text]),
    ...pickers,
    box("row cards", ...figures),
  );
  const tabs = choices("Close-up", "part", Object.keys(CLOSE_UPS), view, (part) => CLOSE_UPS[part]);
  return ["div", { class: "stack", "data-anchor": "close-up", "data-about": about }, tabs, card];
}
