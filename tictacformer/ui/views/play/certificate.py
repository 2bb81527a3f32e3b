"""Whether the opponent can be outplayed, and a replay of how."""

from dataclasses import dataclass
from functools import partial

from tictacformer.data.tokenizer import TOKEN_NAMES, square_of, token_of
from tictacformer.evaluation.certificate import Certificate, Counterexample, certify
from tictacformer.evaluation.defeats import Defeat, find_defeat
from tictacformer.evaluation.mistakes import describe_choice
from tictacformer.evaluation.predictions import predict
from tictacformer.games import FadingGame, format_game, parse_game
from tictacformer.games.base import side_of
from tictacformer.model.transformer import Transformer
from tictacformer.runs.catalogue import Entry
from tictacformer.ui.components.nodes import Action, Node, box, button, note, prose, section, span
from tictacformer.ui.decision import Decision
from tictacformer.ui.remembered import when_ready
from tictacformer.ui.visit import Visit


@dataclass(frozen=True)
class _Record:
    certificate: Certificate
    defeat: Defeat | None


def _examine(model: Transformer) -> _Record:
    certificate = certify(model)
    return _Record(certificate, find_defeat(model) if certificate.mistakes else None)


def certificate_card(visit: Visit) -> Node:
    entry = visit.rival
    title = f"Can {entry.name if entry else 'the solver'} be outplayed?"
    card = partial(section, title, aria_label="Certificate")
    if not entry:
        return card(prose("No: every move is a best move. As O it still loses to a perfect X."))
    if not (record := when_ready(_examine, entry)):
        return card(note("Trying every opponent against it…"))
    certificate, example = record.certificate, record.certificate.counterexample
    if example:
        label = "Show me how to beat it" if record.defeat else "Show me its mistake"
        show_it = (
            partial(_replay_defeat, visit, entry, record.defeat)
            if record.defeat
            else partial(_replay_mistake, visit, entry, example)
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
                "Not at temperature 0. We tried every opponent against it "
                f"({certificate.contexts:,} contexts). From the empty board it never gives away a "
                "win or a draw, and it ends every won game. X wins by force, so as O it still "
                "loses to a perfect X."
            ),
        )
    return card(
        box("toolbar", span("badge wrong", "Undecided")),
        prose(f"No mistake in {certificate.contexts:,} contexts, which is as far as we look."),
    )


def _replay_defeat(visit: Visit, entry: Entry, defeat: Defeat) -> None:
    game, before = defeat.game, defeat.game.after(defeat.mistake)
    choice = describe_choice(before, token_of(before.to_move, game.moves[defeat.mistake]))
    recipe = (
        f"To beat {entry.name}, play {game.winner} at temperature 0: {format_game(game)}. "
        f"It goes wrong on move {defeat.mistake + 1}. {choice}"
    )
    _replay(visit, entry, game, defeat.mistake, recipe)
    visit.table.say("After its mistake, follow the bold verdicts to win, or press Play on.")


def _replay_mistake(visit: Visit, entry: Entry, example: Counterexample) -> None:
    game, said = parse_game(example.moves), example.explanation
    ply = len(game.moves)
    lead_up = f"Play {side_of(ply + 1)} at temperature 0: {example.moves or 'no moves'}."
    if example.kind == "unsafe":
        game = game.play(square_of(TOKEN_NAMES.index(example.token)))
    elif example.kind == "illegal":
        said += " That forfeits a match, though here it falls back on a legal move."
    _replay(visit, entry, game, ply, f"{lead_up} {said}")


def _replay(visit: Visit, entry: Entry, game: FadingGame, mistake: int, recipe: str) -> None:
    """Play `game` through, as far as the model's move at the ply `mistake`."""
    visit.show_failure("play", entry.name, game.after(mistake), recipe)
    model, decisions = entry.load(), {}
    for ply in range(mistake % 2, len(game.moves), 2):
        prediction = predict(model, game.after(ply), temperature=0)
        if prediction.top_move == game.moves[ply]:  # The certificate follows near ties too.
            decisions[ply] = Decision(entry.name, model, prediction, game.moves[ply])
    visit.table.load(game, decisions)
    visit.table.cursor, visit.table.run_until = 0, min(mistake + 1, len(game.moves))
