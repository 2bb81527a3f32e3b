"""Play: the board, and what the model makes of it."""

from functools import partial

from tictacformer.evaluation.certificate import Counterexample, certify
from tictacformer.evaluation.predictions import Prediction, predict
from tictacformer.formatting import percent
from tictacformer.games import FadingGame, parse_game
from tictacformer.games.base import side_of
from tictacformer.games.notation import move_name
from tictacformer.interpret.tracing import Trace, trace
from tictacformer.solvers.perfect import solve
from tictacformer.ui import controls
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.figures import heatmap, token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    disclosure,
    element,
    figure,
    note,
    prose,
    row,
    section,
    span,
)
from tictacformer.ui.remembered import remembered
from tictacformer.ui.views.inside.page import EXAMPLE, EXAMPLE_NOTE
from tictacformer.ui.visit import SOLVER, THIS_MODEL, Visit, current_visit

HEADS_SHOWN = 2
SLIGHT_EFFECT = 0.02
MAP_HEIGHT = 165


def show() -> None:
    visit = current_visit()
    controls.game_page(visit, "play", _page)


def _page(visit: Visit) -> Node:
    left = box("stack", *controls.fading_panel(visit), _rules(), data_anchor="board")
    return box("split", left, box("stack", _thinking(visit), _certificate(visit)))


def _thinking(visit: Visit) -> Node:
    seen = trace(visit.model, visit.game)
    prediction = seen.prediction(visit.temperature)
    caption = (
        "The game is over, so no token is legal."
        if visit.game.is_over
        else f"{_illegal(prediction)} on illegal tokens (red). The board shares the rest among "
        "the free squares."
    )
    if not visit.game.is_over and prediction.temperature_effect < SLIGHT_EFFECT:
        caption += " It is too sure here for temperature to matter much: try an imitation model."
    next_token = token_bars(
        f"Next token, at temperature {visit.temperature:g}", prediction, caption
    )
    return section(
        f"What {visit.model_name} is thinking",
        box("aside", next_token, _last_decision(visit)),
        row(*_tensors(seen if visit.game.moves else trace(visit.model, EXAMPLE)), css="tensors"),
        None if visit.game.moves else note(EXAMPLE_NOTE),
    )


def _last_decision(visit: Visit) -> Node:
    """The probabilities behind the latest move, which the board has moved on from."""
    game = visit.game
    if not game.moves:
        return note(
            "Each square shows how likely the model is to play it. Click one, or press 0 to 8."
        )
    ply = len(game.moves) - 1
    player = visit.computer_for(side_of(ply))
    is_model = player != SOLVER and visit.table.seat not in (side_of(ply), "Both")
    model = visit.catalogue.models[player].load() if is_model else visit.model
    before = predict(model, game.after(ply), visit.temperature)
    return figure(
        f"Before {move_name(ply, game.moves[-1])}",
        small_board(before.game, before.move_probabilities, ringed=game.moves[-1]),
        f"{_illegal(before)} was illegal.",
    )


def _illegal(prediction: Prediction) -> str:
    share = prediction.illegal_probability
    return "Under 0.01%" if 0 < share < 1e-4 else percent(share)


def _tensors(seen: Trace) -> list[Node]:
    labels, config = seen.labels, seen.model.config
    draw = partial(heatmap, rows=labels, slots=8, height=MAP_HEIGHT)
    maps = [
        draw(
            f"Attention, head {head}",
            seen["blocks.0.pattern"][head],
            columns=labels,
            signed=False,
            limit=1,
            height=MAP_HEIGHT - 24,
        )
        for head in range(min(config.heads, HEADS_SHOWN))
    ]
    positions = (
        draw("Position", seen["pos_embed"])
        if config.positions
        else note("This variant has no positional encoding: it cannot tell which mark is oldest.")
    )
    return [draw("Embedding", seen["embed"]), positions, *maps]


def _certificate(visit: Visit) -> Node:
    certificate = remembered(certify, visit.entry)
    if example := certificate.counterexample:
        action = Action("beat it", partial(_replay, visit, example))
        heading = [
            span("badge wrong", str(certificate)),
            button("Show me how to beat it", action, data_scroll_to="board"),
        ]
        meaning = "We tried every opponent against it at temperature 0, and it can be outplayed."
    elif certificate.certified:
        heading = [span("badge", "✓ Certified")]
        meaning = (
            f"We tried every opponent against it ({certificate.contexts:,} contexts). At "
            "temperature 0, from the empty board, it never gives away a win or a draw, and it ends "
            "every won game. X wins by force, so as O it still loses to a perfect X."
        )
    else:
        heading = [span("badge wrong", "Undecided")]
        meaning = f"No mistake in {certificate.contexts:,} contexts, which is as far as we look."
    return element(
        "section", "card", box("toolbar", *heading), note(meaning), aria_label="Certificate"
    )


def _replay(visit: Visit, example: Counterexample) -> None:
    game, table = parse_game(example.moves), visit.table
    story = f"Watch the model, as {example.side}, after {example.moves or 'no moves'}. "
    ending = ""
    if example.kind == "unsafe":
        game = game.play(int(example.token[1]))
        ending = " Then it is your move: follow the bold verdicts."
    elif example.kind == "illegal":
        ending = " That forfeits a match, though here it falls back on a legal move."
    visit.temperature, visit.opponent = 0.0, THIS_MODEL
    visit.setter("verdicts")(True)
    table.seat = "O" if example.side == "X" else "X"
    table.load(game)
    table.cursor, table.run_until = 0, len(game.moves)
    table.say(story + example.explanation + ending)


def _rules() -> Node:
    opening = solve(FadingGame())
    edges = ", ".join(map(str, opening.best))
    return box(
        "stack",
        note("Three in a row wins, but only the last six moves stay on the board."),
        disclosure(
            "How to play",
            prose(
                "X starts. You place your mark, your oldest one fades if you now have four, and "
                "only then do three in a row count. A fading mark still blocks its square. The "
                "board never fills, so play goes on until someone wins."
            ),
            prose(
                f"X can force a win in {opening.outcome.plies} moves, counting both sides, by "
                f"opening on an edge ({edges}). The centre and the corners only draw. Switch on "
                "Perfect play to see what each square is worth, and which moves were mistakes."
            ),
            prose(
                "The model is a tiny GPT. It never sees the board, only the list of moves. "
                "Temperature 0 makes it play its favourite, and a higher one makes it gamble."
            ),
        ),
        key="rules",
    )
