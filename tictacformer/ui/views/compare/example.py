"""A question's example: one position, as the models with and without the part see it."""

from tictacformer.data.tokenizer import token_of
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import predict
from tictacformer.games import FadingGame, format_game, parse_game
from tictacformer.solvers.perfect import solve
from tictacformer.storage.checkpoint import read_info
from tictacformer.study.comparisons import Comparison, Trial
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.nodes import (
    Node,
    about,
    box,
    choices,
    element,
    figure,
    note,
    notice,
    row,
    span,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.links import failure_link
from tictacformer.ui.views.compare.parts import PARTS, Part
from tictacformer.ui.views.compare.position import judgement
from tictacformer.ui.visit import Visit

TEMPERATURE = 1.0  # which leaves the model's probabilities as they are


def example(visit: Visit, comparison: Comparison, glossary: Glossary) -> Node:
    part, trials = PARTS[comparison.key], {t.lacking.name: t for t in comparison.trials}
    trial = trials[visit.choice("pair", trials, scope=comparison.key)]
    games = [parse_game(moves) for moves in trial.games]
    order = visit.index("order", len(games), scope=comparison.key)
    if len(games) > 1:
        lead = "Two games with the same moves in another order, so that another mark fades next."
        labels = ("Draw the first game", "Draw the second game")
        switch = choices("Order", range(2), order, visit.setter("order"), labels.__getitem__)
    else:
        lead = f"{_how_it_was_chosen(trial)} {games[0].to_move} is to move."
        choose = visit.setter("pair")
        switch = choices("Pair", trials, trial.lacking.name, choose, lambda n: trials[n].label)
    whole, lacking = trial.shipped
    return box(
        "stack compare-part",
        box(
            "toolbar",
            element("h3", "", "See it happen"),
            span("gap"),
            switch if len(games) > 1 or len(trials) > 1 else None,
        ),
        glossary.prose(
            f"{lead} Each board shows the model's probability for each square, with its move "
            "ringed. The drawing has a row for each move so far, and the ribbons between rows are "
            f"attention. {part.look_for}"
        ),
        row(
            _model(visit, whole, "with", part, games, order),
            _model(visit, lacking, "without", part, games, order),
            css="compare-pair",
        ),
        glossary.prose(
            "X4 is X on square 4, counting from 0 at the top left. A dotted mark is about to fade, "
            "and “wins in 3” counts both sides' moves. The boards are at temperature "
            f"{TEMPERATURE:g}. {_which_weights(trial)}",
            "note",
        ),
    )


def _how_it_was_chosen(trial: Trial) -> str:
    said = "This board was picked to show a difference as plainly as possible."
    if trial.contrast.effect != "helps":
        said += " It is not typical: over all boards, the part makes this pair no better."
    return said


def _which_weights(trial: Trial) -> str:
    if all(read_info(name).steps == trial.whole.steps for name in trial.shipped):
        return "They show the first of each model's runs that the bars count."
    return "They show the shipped copies of the two models, which trained for longer."


def _model(
    visit: Visit, name: str, side: str, part: Part, games: list[FadingGame], drawn: int
) -> Node:
    entry, heading = visit.catalogue.models[name], element("h4", "", f"{side.title()} {part.name}")
    title = box(
        "toolbar", heading, span("chip", name), span("note", f"{read_info(name).steps:,} steps")
    )
    if entry.warning:  # Its figures would be those of other code than it was trained with.
        return box(f"stack compare-model {side}", title, notice(entry.warning, problem=True))
    return box(
        f"stack compare-model {side}",
        title,
        row(*(_choice(visit, name, game) for game in games), css="compare-choices"),
        picture(name, entry.load(), games[drawn], TEMPERATURE, part=part.outlined),
        key=side,
    )


def _choice(visit: Visit, name: str, game: FadingGame) -> Node:
    """The move that the model plays. Only a mistake gets a link to play it out."""
    prediction = predict(visit.catalogue.models[name].load(), game, TEMPERATURE)
    move, verdict = prediction.top_move, solve(game)
    assert move is not None
    played = describe_choice(game, token_of(game.to_move, move))
    if prediction.top_token not in prediction.legal_tokens:
        said = f"In a game it must pick among the legal moves. {played}"
    elif move in verdict.best:
        said = "That is perfect play."
    else:
        said = f"With perfect play, {game.to_move}{verdict.best[0]} {verdict.outcome}."
    board = small_board(game, prediction.move_probabilities, ringed=move)
    play = failure_link(visit, "Play from here", name, game, say=played)
    return box(
        "compare-choice",
        figure(format_game(game), board, about=about(name, temperature=TEMPERATURE)),
        box("stack", judgement(prediction), note(said), None if move in verdict.safe else play),
    )
