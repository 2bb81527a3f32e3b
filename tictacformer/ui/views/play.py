"""Play, the front door: the board, and beside it the model at work."""

from dataclasses import dataclass
from functools import partial

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of, token_of
from tictacformer.evaluation.certificate import Certificate, Counterexample, certify
from tictacformer.evaluation.defeats import Defeat, find_defeat
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import Prediction, predict
from tictacformer.formatting import small_percent
from tictacformer.games import FadingGame, format_game, parse_game
from tictacformer.games.base import side_of
from tictacformer.games.notation import move_name
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.perfect import solve
from tictacformer.study.questions import missing_parts
from tictacformer.ui import controls
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.figures import token_bars
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    about,
    box,
    button,
    element,
    figure,
    note,
    prose,
    row,
    section,
    span,
    table,
)
from tictacformer.ui.components.picture import picture
from tictacformer.ui.components.scene import scene
from tictacformer.ui.links import PATH, link
from tictacformer.ui.remembered import when_ready
from tictacformer.ui.visit import Visit, current_visit

FAVOURITES = 3


def show() -> None:
    visit = current_visit()
    board = box("stack", *controls.fading_panel(visit), data_anchor="board")
    model = box("stack", controls.players(visit), _lacks(visit), _picture(visit))
    scene(
        "play",
        _welcome(visit),
        box("split play", board, model),
        _choosing(visit),
        row(_rules(), _certificate(visit), css="wide level"),
    )


def _welcome(visit: Visit) -> Node:
    stops = [
        element("li", "", link(visit, page.invitation, name) if name != "play" else page.invitation)
        for name, page in PATH.items()
    ]
    return element(
        "header",
        "welcome",
        element("h1", "", "Play a tiny GPT, and watch it think"),
        element("ol", "path", *stops, aria_label="The way through"),
        prose(
            "This is a transformer, the design behind today's language models, shrunk until you "
            "can see all of it."
        ),
        prose(
            "It learned a tic-tac-toe in which only the last six moves stay on the board: it reads "
            "the moves like words, and predicts the next."
        ),
    )


def _lacks(visit: Visit) -> Node | None:
    lines = [
        prose(f"{part.lack} ", link(visit, f"{part.title} →", "compare", question=part.key))
        for part in missing_parts(visit.model.config)
    ]
    return box("lacks", *lines, role="note", key="lacks") if lines else None


def _picture(visit: Visit) -> Node:
    def open_part(part: str, block: int) -> None:
        visit.jump("inside", part=part, block=block)

    drawn = picture(visit.model_name, visit.model, visit.game, visit.temperature, on_open=open_part)
    return box("card", drawn, key="picture")


def _choosing(visit: Visit) -> Node:
    prediction = predict(visit.model, visit.game, visit.temperature)
    illegal = small_percent(prediction.illegal_probability)
    caption = (
        "The game is over, so no token is legal."
        if visit.game.is_over
        else f"Illegal tokens (red) get {illegal}. The board shares the rest among free squares."
    )
    explanation = box(
        "stack",
        prose(
            "A token is one word of the model's language. It has 20: nine moves for each side, "
            "START, and PAD for filling. The model gives every one a score."
        ),
        prose(
            "A step called softmax turns the scores into chances that add up to 100%, and its move "
            "is drawn by those chances. Temperature is how much it gambles: at 0 it always plays "
            "its favourite, and at 2 the chances lie closer together."
        ),
        _favourites(prediction),
    )
    return section(
        "How it chooses a move",
        box(
            "choosing",
            explanation,
            token_bars("Chances for the next token", prediction, caption),
            _last_decision(visit),
        ),
        about=about(visit.model_name, temperature=visit.temperature),
    )


def _favourites(prediction: Prediction) -> Node:
    scores, chances = prediction.logits.tolist(), prediction.token_probabilities.tolist()
    ranked = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:FAVOURITES]
    rows = ([TOKEN_NAMES[t], f"{scores[t]:.2f}", small_percent(chances[t], 1)] for t in ranked)
    return table(["its favourites now", "score", "chance"], rows)


def _last_decision(visit: Visit) -> Node | None:
    """The chances behind the latest move, which the board has moved on from."""
    game, mover = visit.game, visit.table.last_mover
    if not game.moves:
        return None
    name = mover if mover in visit.catalogue.models else visit.model_name
    ply = len(game.moves) - 1
    before = predict(visit.catalogue.models[name].load(), game.after(ply), visit.temperature)
    return figure(
        f"Before {move_name(ply, game.moves[-1])}",
        small_board(before.game, before.move_probabilities, ringed=game.moves[-1]),
        "Its chances one move ago. The ringed square was played.",
        about=about(name, temperature=visit.temperature),
    )


def _rules() -> Node:
    opening = solve(FadingGame())
    edges = ", ".join(map(str, opening.best))
    return section(
        "The rules",
        prose(
            "X starts. You place your mark, your oldest one fades if you now have four, and only "
            "then do three in a row count. A fading mark still blocks its square. The board never "
            "fills, so play goes on until someone wins. The keys 0 to 8 play too."
        ),
        prose(
            f"X can force a win in {opening.outcome.plies} moves, counting both sides, by opening "
            f"on an edge ({edges}). The centre and the corners only draw. Switch on Perfect play "
            "to see what each square is worth, and which moves were mistakes."
        ),
    )


@dataclass(frozen=True)
class _Record:
    certificate: Certificate
    defeat: Defeat | None


def _examine(model: Transformer) -> _Record:
    certificate = certify(model)
    return _Record(certificate, find_defeat(model) if certificate.mistakes else None)


def _certificate(visit: Visit) -> Node:
    card = partial(section, f"Can {visit.model_name} be outplayed?", aria_label="Certificate")
    if not (record := when_ready(_examine, visit.entry)):
        return card(note("Trying every opponent against it…"))
    certificate, example = record.certificate, record.certificate.counterexample
    tried = "We tried every opponent against it, at temperature 0"
    if example:
        label = "Show me how to beat it" if record.defeat else "Show me its mistake"
        show_it = (
            partial(_replay_defeat, visit, record.defeat)
            if record.defeat
            else partial(_replay_mistake, visit, example)
        )
        return card(
            box(
                "toolbar",
                span("badge wrong", "Not certified"),
                button(label, Action("beat it", show_it), data_scroll_to="board"),
            ),
            prose(
                "Yes. Even at temperature 0, an opponent can steer it into a mistake"
                + (" that loses." if record.defeat else ", though we found none that loses.")
            ),
        )
    if certificate.certified:
        return card(
            box("toolbar", span("badge", "✓ Certified")),
            prose(
                f"Not at its best. {tried} ({certificate.contexts:,} situations). From the empty "
                "board it never gives away a win or a draw, and it ends every won game. X wins by "
                "force, so as O it still loses to a perfect X."
            ),
        )
    return card(
        box("toolbar", span("badge wrong", "Undecided")),
        prose(f"No mistake in {certificate.contexts:,} situations, which is as far as we look."),
    )


def _replay_defeat(visit: Visit, defeat: Defeat) -> None:
    before, square = defeat.game.after(defeat.mistake), defeat.game.moves[defeat.mistake]
    said = describe_choice(before, token_of(before.to_move, square))
    ending = "Then follow the bold verdicts to win, or press Play on."
    _replay(visit, defeat.game, defeat.mistake, f"{said} {ending}")


def _replay_mistake(visit: Visit, example: Counterexample) -> None:
    game, said = parse_game(example.moves), example.explanation
    ply = len(game.moves)
    if example.kind == "unsafe":
        game = game.play(square_of(TOKEN_NAMES.index(example.token)))
    elif example.kind == "illegal":
        said += " That forfeits a match, though here it falls back on a legal move."
    _replay(visit, game, ply, said)


def _replay(visit: Visit, game: FadingGame, ply: int, said: str) -> None:
    """Play `game` through, as far as the model's move at `ply`."""
    visit.show_failure("play", visit.model_name, game.after(ply))
    lead_up = format_game(game.after(ply)) or "no moves"
    visit.table.load(game)
    visit.table.cursor, visit.table.run_until = 0, min(ply + 1, len(game.moves))
    visit.table.say(f"Watch the model, as {side_of(ply)}, after {lead_up}. {said}")
