"""The six variants on the visitor's own position."""

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of
from tictacformer.evaluation.predictions import Prediction
from tictacformer.interpret.tracing import trace
from tictacformer.model.config import VARIANTS
from tictacformer.solvers.perfect import solve
from tictacformer.storage.checkpoint import read_info
from tictacformer.storage.shipped import SHIPPED
from tictacformer.training.config import RECIPES, shipped_name
from tictacformer.ui.components.boards import attention_board, small_board, verdict_board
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
    section,
    span,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.terms import Glossary
from tictacformer.ui.controls import beside_board
from tictacformer.ui.visit import Visit

RECIPE_NAMES = {"solver": "Taught by the solver", "imitation": "Taught by imitation"}


def show_position(visit: Visit, glossary: Glossary) -> None:
    names, switch = choose_recipe(visit)
    with beside_board(visit):
        cards = (_card(visit, name) for name in dict.fromkeys([*names, visit.model_name]))
        scene("variants", _introduction(visit, names, switch, glossary), row(*cards, css="cards"))


def choose_recipe(visit: Visit) -> tuple[list[str], Node]:
    """The six shipped variants of the chosen recipe, and the buttons that choose it."""
    recipe = visit.choice("recipe", RECIPES)
    switch = choices("Recipe", RECIPES, recipe, visit.setter("recipe"), RECIPE_NAMES.__getitem__)
    return [shipped_name(recipe, name) for name in VARIANTS if name in SHIPPED], switch


def shipped_steps(names: list[str]) -> str:
    """Such as "8,000", or "8,000 to 10,400"."""
    steps = [read_info(name).steps or 0 for name in names]
    return " to ".join(f"{n:,}" for n in dict.fromkeys((min(steps), max(steps))))


def judgement(prediction: Prediction) -> Node:
    """The model's top token, and what perfect play makes of it."""
    game, token = prediction.game, prediction.top_token
    if game.is_over:
        return span("note", "The game is over.")
    if token not in prediction.legal_tokens:
        return span("wrong", f"✗ {TOKEN_NAMES[token]} is not legal")
    verdict = solve(game)
    said = f"{TOKEN_NAMES[token]} {verdict.moves[square_of(token)]}"
    if verdict.outcome.result == "loss":
        return span("", f"{said}; all moves lose")
    if square_of(token) in verdict.safe:
        return span("compare-right", f"✓ {said}")
    return span("wrong", f"✗ {said}")


def _introduction(visit: Visit, names: list[str], switch: Node, glossary: Glossary) -> Node:
    text = glossary.prose(
        "Play on the board, and see what six models make of it. Each card shows a model's "
        f"probability for each square, at temperature {visit.temperature:g}, and how much "
        "attention it pays to each mark (the mean of its first block's heads; brackets are faded "
        f"moves). These are the shipped models, after {shipped_steps(names)} steps, taught by the "
        "solver or by imitation."
    )
    left = box("stack", element("h2", "", "One board, six models"), text, switch)
    verdict = figure("Perfect play", verdict_board(visit.game, solve(visit.game)))
    return element("section", "card", box("aside", left, verdict))


def _card(visit: Visit, name: str) -> Node:
    game, entry = visit.game, visit.catalogue.models[name]
    if entry.warning:  # Its figures would be those of other code than it was trained with.
        return section(name, notice(entry.warning, problem=True), aria_label=name)
    seen = trace(entry.load(), game)
    prediction = seen.prediction(visit.temperature)
    probabilities = small_board(game, prediction.move_probabilities)
    return element(
        "section",
        "card compare-card",
        box("toolbar", element("h2", "", name), span("gap"), judgement(prediction)),
        note(entry.description),
        row(
            figure("Move", probabilities),
            figure("Attention", attention_board(seen)),
            css="pair",
        ),
        aria_label=name,
        data_about=about(name, block=0, temperature=visit.temperature),
    )
