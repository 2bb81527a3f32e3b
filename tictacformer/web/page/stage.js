// The stage: the board and the picture, which stay in view beside the step that is being read.

import { boardNode } from "../board.js";
import { legalMoves, MARKS_KEPT, MAX_MOVES, sideOf, winningLine } from "../rules.js";
import { figureNode } from "./close_ups.js";
import { box, button, span } from "./nodes.js";

export const PHONE = matchMedia("(max-width: 799px)");

/** `told` is what the step gave for this scene. */
export function stageNodes(step, scene, told) {
  const { problem } = scene.page;
  return [
    problem && ["div", { class: "notice problem", role: "alert", key: "problem" }, problem],
    !told.hidesBoard && tableNode(step, scene, told),
    pictureNode(step, scene, told),
  ].filter(Boolean);
}

/** The reason for the model's latest move, once it has been found. */
function whyNode({ decision }) {
  if (!decision?.explanation) return ["p", {}];
  const { square, passedOver, explanation } = decision;
  const said =
    passedOver === null ? "" : `It sampled ${square}, though its favourite was ${passedOver}. `;
  const named = { role: "note", "aria-label": `Why it played ${square}` };
  return ["p", named, said + explanation.sentence];
}

function tableNode(step, { page, game }, told) {
  const open = game.canMove ? legalMoves(game.moves) : [];
  const board = boardNode({
    moves: game.moves,
    actions: Object.fromEntries(open.map((square) => [square, `play ${square}`])),
    reason: game.decision?.explanation?.marks,
    ...told.board,
  });
  // Each button keeps its place, so that a second click never lands on another one.
  const buttons = box(
    "toolbar",
    button("New game", "new"),
    button("Undo", game.canUndo && "undo"),
    button("Let it move", game.modelsTurn && "reply", {
      class: `button${game.modelsTurn ? " primary" : ""}`,
    }),
    step.number > 1 && !step.isFree && button("Example", "example"),
    button(page.folded ? "Show picture" : "Hide picture", "fold", { class: "button fold" }),
  );
  const status = ["div", { class: "status", role: "status" }, statusOf(game)];
  const why = ["div", { class: "why", "aria-live": "polite" }, whyNode(game)];
  return ["div", { class: "table", key: "table" }, board, box("beside", status, buttons), why];
}

function statusOf({ moves, seat, canMove, decision }) {
  const [last, next] = [sideOf(moves.length + 1), sideOf(moves.length)];
  if (winningLine(moves)) return `${last} wins`;
  if (!canMove) return `Stopped at the limit of ${MAX_MOVES} moves`;
  if (seat !== next) return `${next} to move`;
  return decision ? `It played ${decision.square}. Your move` : `Your move, as ${next}`;
}

/** In px. On a phone each row gets the least that can be read, and a long game scrolls. */
function pictureHeight(step, rows, words) {
  if (PHONE.matches) {
    if (words) return 64 + 16 * words.length;
    return rows > MARKS_KEPT + 1 ? 210 + 12 * (rows - MARKS_KEPT) : 48 + 23 * rows;
  }
  if (words) return Math.max(innerHeight - 150, 300);
  const board = innerHeight * (step.number === 1 ? 0.44 : 0.28); // as in page.css
  return Math.max(Math.round(innerHeight - board - 165), step.isFree ? 330 : 46 + 15 * rows);
}

function pictureNode(step, { model, game, tokens, seen }, told) {
  const spec = {
    name: model.name,
    config: model.config,
    tokens,
    tensors: seen.tensors,
    temperature: 1,
    parts: [...step.met, told.alsoMet],
    bare: !step.isFree || PHONE.matches,
    height: pictureHeight(step, tokens.length, told.picture?.words),
    ...told.picture,
  };
  const picture = ["transformer-picture", spec];
  if (step.isFree && !PHONE.matches) {
    const about = `${model.name}, temperature ${spec.temperature}`;
    return [
      "div",
      { class: "card", key: "picture" },
      figureNode("The transformer", picture, about),
    ];
  }
  const moment = game.decision ? `as it chose ${game.decision.square}` : "as it reads the game";
  const caption = told.hint
    ? span("caption hint", told.hint)
    : span("caption", `Inside the model, ${moment}`);
  return ["div", { class: "card", key: "picture" }, caption, picture];
}
