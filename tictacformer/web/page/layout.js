// A step on the screen: its sections on the left, and beside them the board and the picture.
// A phone has one column, with the board inside the section that uses it.

import { boardNode, smallBoardNode } from "../board.js";
import { figureNode } from "../export.js";
import { CONTEXT_LENGTH, legalMoves, MAX_MOVES, sideOf, winningLine } from "../rules.js";
import { programNode } from "../story/program.js";
import { EXAMPLE } from "./game.js";
import { box, button, element, group, prose, span } from "./nodes.js";

const PHONE = matchMedia("(max-width: 799px)");

function linkTo({ number }, label, attributes) {
  return ["a", { href: `?step=${number}`, "data-go": number, ...attributes }, label];
}

/** The list of steps is one Tab stop, and the arrow keys move within it. */
export function navigationNodes({ steps, step }) {
  const marks = (to) => (to === step ? { "aria-current": "step" } : { tabindex: -1 });
  return steps.map((to) => linkTo(to, to.name, marks(to)));
}

export function stepNode(step, scene) {
  const { steps, problem, match } = scene.page;
  const sections = step.sections.map((tell) => tell(scene)).filter(Boolean);
  const active = sections[step.state.section] ?? sections[0]; // where the reader last acted
  const seen = active.seen ?? scene.seen;
  const table = match
    ? tableNode(step, scene, match.game, sections.at(-1).board)
    : !active.picture?.words && subjectNode(step, scene, seen);
  const picture = pictureNode(step, seen, active);

  const isPhone = PHONE.matches;
  const hasBoard = (index) => isPhone && match && index === sections.length - 1;
  const words = box(
    "words",
    ["h1", { tabindex: -1 }, span("count", `${step.number} `), step.title],
    problem && ["p", { class: "problem", role: "alert", key: "problem" }, problem],
    isPhone && !match && !step.ownsExample && subjectNode(step, scene, scene.seen),
    ...sections.map((section, index) => sectionNode(section, index, hasBoard(index) && table)),
  );
  // The stage is sticky, and its column stops it from sliding over the wide sections below.
  const stage = box("stage-column", box("stage", !isPhone && table, picture));
  const [previous, next] = [steps[step.number - 2], steps[step.number]];
  return [
    "article",
    { key: step.number, class: `step-${step.name}` },
    words,
    stage,
    ...[programNode(step, scene), step.after?.(scene)].filter(Boolean),
    box(
      "turn",
      next && linkTo(next, `Next: ${next.title} →`, { class: "button primary" }),
      previous && linkTo(previous, `← ${previous.name}`, { class: "button" }),
    ),
  ];
}

function sectionNode({ heading, text, task, figure, finding, more }, index, table) {
  const found = finding ? [prose(finding)] : [];
  const children = [
    heading && element("h2", "", heading),
    ...text.filter(Boolean).map((paragraph) => prose(paragraph)),
    task && element("p", "task", task),
    table,
    figure && box("exhibit", ...figure),
    ["div", { class: "finding", "aria-live": "polite", key: "finding" }, ...found],
    more && element("details", "", element("summary", "", more[0]), prose(more[1])),
  ];
  return ["section", { "data-section": index, key: index }, ...children.filter(Boolean)];
}

/** The position that a step is about. It cannot be played on. */
function subjectNode({ followsGame }, { page, isOwn }, { moves, names }) {
  const toMove = sideOf(moves.length);
  const isExample = String(moves) === String(EXAMPLE);
  const title = isOwn ? "Your game" : isExample ? "The example" : "Another game";
  const turn = isExample ? "O is to move, and must block at 2." : `${toMove} is to move.`;
  const isCut = moves.length >= CONTEXT_LENGTH;
  const game = (isCut ? ["…", ...names] : names.slice(1)).join(" ");
  const follow = (label, value, pressed) =>
    button(label, `set follow ${value}`, { "aria-pressed": pressed });
  const texts = Object.fromEntries(legalMoves(moves).map((square) => [square, String(square)]));
  const choices = [follow("The example", "example", !isOwn), follow("Your game", "game", isOwn)];
  return box(
    "subject",
    smallBoardNode({ label: `${title}: ${game}`, moves, texts }),
    box(
      "beside",
      element("p", "", element("b", "", `${title}: `), `${game}. ${turn}`),
      followsGame && page.game.latestTurn && group("Follow", "toolbar", ...choices),
    ),
  );
}

function tableNode({ showsWhy }, { decision }, game, shown) {
  const open = game.canMove ? legalMoves(game.moves) : [];
  const explanation = showsWhy && decision?.explanation;
  const board = boardNode({
    moves: game.moves,
    actions: Object.fromEntries(open.map((square) => [square, `play ${square}`])),
    reason: explanation ? explanation.marks : [],
    ...shown,
  });
  // Each button keeps its place, so that a second click never lands on another one.
  const buttons = box(
    "toolbar",
    button("New game", "new"),
    button("Undo", game.canUndo && "undo"),
    button("Let it move", game.modelsTurn && "reply", {
      class: `button${game.modelsTurn ? " primary" : ""}`,
    }),
  );
  const status = ["div", { class: "status", role: "status" }, statusOf(game, decision)];
  const reason = explanation && [
    "p",
    { role: "note", "aria-label": `Why it played ${decision.square}` },
    decision.isTop ? "" : `It sampled ${decision.square}, which was not its top move. `,
    explanation.sentence,
  ];
  const why = ["div", { class: "why", "aria-live": "polite" }, reason || ""];
  return ["div", { class: "table", key: "table" }, board, box("beside", status, buttons), why];
}

function statusOf({ moves, seat, canMove }, decision) {
  const [last, next] = [sideOf(moves.length + 1), sideOf(moves.length)];
  if (winningLine(moves)) return `${last} wins`;
  if (!canMove) return `Stopped at the limit of ${MAX_MOVES} moves`;
  if (seat !== next) return `${next} to move`;
  return `${decision ? `It played ${decision.square}. ` : ""}Your move, as ${next}`;
}

function pictureNode(step, { model, tokens, tensors }, { picture = {}, hint }) {
  const rows = (picture.words ?? tokens).length;
  const board = picture.words ? 0 : step.number === 1 ? 0.42 * innerHeight : 200; // as in page.css
  const room = PHONE.matches ? 60 + 30 * rows : innerHeight - 150 - board;
  const spec = {
    name: model.name,
    config: model.config,
    tokens,
    tensors,
    temperature: 1,
    parts: step.met,
    bare: !step.isFree || PHONE.matches,
    height: Math.max(Math.min(room, 640), 60 + 15 * rows, step.isFree ? 330 : 0), // px
    ...picture,
  };
  const drawn = ["transformer-picture", spec];
  const about = `${model.name}, temperature ${spec.temperature}`;
  const caption = span("caption", `Inside ${spec.name}. ${hint ?? ""}`);
  const titled = figureNode({ title: "The transformer", about }, box("about", about), drawn);
  const children = step.isFree ? [titled] : [caption, drawn];
  return ["div", { class: "card", key: "picture" }, ...children];
}
