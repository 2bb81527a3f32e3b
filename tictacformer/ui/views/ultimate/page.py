"""Ultimate: play or watch the self-taught agents, and see their policies, values and searches."""

from functools import partial
from itertools import islice

from tictacformer.formatting import signed, whole_percent
from tictacformer.games.base import side_of
from tictacformer.ui import controls
from tictacformer.ui.components.fields import field, select
from tictacformer.ui.components.nodes import (
    Action,
    Node,
    box,
    button,
    choices,
    disclosure,
    figure,
    note,
    notice,
    prose,
    row,
    section,
    table,
    toggle,
)
from tictacformer.ui.components.scene import scene
from tictacformer.ui.components.ultimate import (
    lead_lines,
    preference_text,
    share_board,
    ultimate_board,
)
from tictacformer.ui.ultimate_visit import SIMULATIONS, UltimateVisit
from tictacformer.ui.views.ultimate.results import show_results
from tictacformer.ui.visit import Visit, current_visit
from tictacformer.ultimate import Opinion, UltimateGame

MOVES_RANKED = 4
RESULTS = {1: "a win", 0: "a draw", -1: "a loss"}
KINDS = {
    "probability": "The numbers are its policy: its probability for each move.",
    "Q-value": "The numbers are Q-values: what it expects from each move, from -1 for a sure loss "
    "to +1 for a sure win.",
}


def show() -> None:
    visit = current_visit()
    ultimate = visit.ultimate
    ultimate.refresh_roster()
    game = ultimate.table.game
    mover = ultimate.agent_for(game.to_move)
    opinion = None if game.is_over else ultimate.roster[mover].agent.opinion(game)
    right = box(
        "stack", _players(ultimate), _search(ultimate), _without_search(ultimate, opinion), _rules()
    )
    scene("ultimate", box("split ultimate", _game_panel(visit, opinion), right))
    show_results(visit)


def _players(ultimate: UltimateVisit) -> Node:
    def agent_picker(role: str, label: str) -> Node:
        choose = partial(setattr, ultimate, role)
        return select(label, list(ultimate.roster), getattr(ultimate, role), choose)

    watching, choose = ultimate.table.seat == "Watch", partial(setattr, ultimate, "simulations")
    return box(
        "fields",
        agent_picker("agent", "Agent, as X" if watching else "Agent"),
        agent_picker("rival", "Against, as O") if watching else None,
        field(
            "Difficulty: simulations a move",
            choices(
                "Simulations", SIMULATIONS, ultimate.simulations, choose, SIMULATIONS.__getitem__
            ),
        ),
        controls.seat_picker(ultimate.table),
        controls.game_box(ultimate.table, parse=UltimateGame.parse, placeholder="40 36 4"),
        key="players",
    )


def _game_panel(visit: Visit, opinion: Opinion | None) -> Node:
    ultimate, shown = visit.ultimate, visit.flag("preferences", True)
    seated = ultimate.table
    play = seated.play if seated.can_move and not seated.running else None
    status = controls.game_status(seated)
    return box(
        "stack",
        box("status", status, role="status", key="status"),
        ultimate_board(seated.game, play, opinion if shown else None),
        notice(seated.message, problem=seated.message_is_problem),
        controls.game_toolbar(seated),
        box(
            "toolbar",
            toggle("Preferences", shown, visit.setter("preferences")),
            button("Random opening", Action("random opening", ultimate.deal_opening)),
            key="toggles",
        ),
        controls.move_list(seated, _describe),
        controls.autoplay(seated),
    )


def _describe(ply: int, move: int) -> tuple[str, str, bool]:
    return str(move), f"{side_of(ply)} in board {move // 9}, cell {move % 9}", False


def _without_search(ultimate: UltimateVisit, opinion: Opinion | None) -> Node:
    game = ultimate.table.game
    names = list(dict.fromkeys(map(ultimate.agent_for, "XO")))
    leads = {name: ultimate.roster[name].agent.x_leads(game) for name in names}
    styles = ("", "") if len(names) == 1 else (" (solid)", " (dashed)")
    estimates = " ".join(
        f"{name}{style} expects {signed(line[-1])}." if opinion else f"As {name}{style} saw it."
        for (name, line), style in zip(leads.items(), styles, strict=False)
    )
    scale = "A sure win for X is +1, and for O -1."
    ahead = figure(
        "Who is ahead", lead_lines(leads), f"{estimates} {scale}", about=", ".join(names)
    )
    if opinion is None:
        return section("How the game went", ahead)
    rows = [
        [str(move), str(move // 9), _sends_to(game, move), preference_text(opinion, move)]
        for move in islice(opinion.preferences, MOVES_RANKED)
    ]
    return section(
        f"What {ultimate.agent_for(game.to_move)} would play as {game.to_move}, without a search",
        ahead,
        table(["move", "in board", "sends to", opinion.kind], rows),
        note(f"{KINDS[opinion.kind]} It plays the top one."),
    )


def _search(ultimate: UltimateVisit) -> Node | None:
    """The search for the latest move if that side is the agent's, or else for the next move.

    A search always finds the same, so the address alone decides this, and a reload keeps it.
    """
    game, played = ultimate.table.game, None
    if game.moves and ultimate.table.seat not in ("Both", side_of(len(game.moves) - 1)):
        game, played = game.after(len(game.moves) - 1), game.moves[-1]
    if game.is_over or not ultimate.simulations:
        return None
    found = ultimate.search(game)
    total = sum(found.visits.values())
    visits = {move: number / max(total, 1) for move, number in found.visits.items()}
    rows = [
        [
            str(move),
            whole_percent(found.priors[move]),
            whole_percent(visits[move]),
            "unvisited" if (value := found.values[move]) is None else signed(value),
        ]
        for move in islice(found.visits, MOVES_RANKED)
    ]
    proved = "" if found.result is None else f" It stopped on proving {RESULTS[int(found.result)]}."
    instead = "" if played in (None, found.move) else f" In this game, {played} was played instead."
    return section(
        f"The search for move {len(game.moves) + 1}, by {game.to_move}",
        row(
            figure("Prior", share_board(game, found.priors, found.move)),
            figure("Visits", share_board(game, visits, found.move)),
            table(["move", "prior", "visits", "value"], rows),
            css="search",
        ),
        note(
            "This is Monte Carlo tree search. Each simulation follows one promising line, and asks "
            "the network for its value: who is ahead at its end. The prior is the network's "
            "probabilities before the search, flattened so that unlikely moves get a try. "
            f"The ringed move is its choice.{instead}{proved}"
        ),
        about=ultimate.computer_for(game.to_move),
        key="search",
    )


def _sends_to(game: UltimateGame, move: int) -> str:
    after = game.play(move)
    if after.is_over:
        return "wins the game" if after.winner else "draws the game"
    return f"board {move % 9}" if move % 9 in after.allowed_boards else "any open board"


def _rules() -> Node:
    return box(
        "stack",
        note("Play in a lit board. The cell you pick sends the other side to the matching board."),
        disclosure(
            "How to play",
            prose(
                "Three in a row wins a small board, and three won boards in a row win the game. A "
                "won or full board is closed, and whoever is sent there may play in any open one. "
                "A drawn board counts for nobody."
            ),
            prose(
                "Boards and cells are numbered 0 to 8, row by row, and a move is 9 × board + cell. "
                "When one board is lit, the keys 0 to 8 play its cells."
            ),
            prose(
                "There is no solver here to learn from. Each agent began by playing at random "
                "against itself, and was told only who won. That is reinforcement learning by "
                "self-play."
            ),
        ),
    )
