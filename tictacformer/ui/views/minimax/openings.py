"""The opening tables of the Minimax page, and how the fading game is solved."""

from tictacformer.games import ClassicGame, FadingGame, format_game
from tictacformer.games.board import BoardGame
from tictacformer.solvers.explain import find_cycle, opening_table, solved_by_round
from tictacformer.ui.components.boards import small_board
from tictacformer.ui.components.figures import bars
from tictacformer.ui.components.nodes import Node, box, figure, note, prose, row, section
from tictacformer.ui.components.scene import scene


def show_openings() -> None:
    tables = row(_openings("Classic", ClassicGame), _openings("Fading", FadingGame), css="wide")
    lead = prose(
        "An edge lies on the fewest lines, so it looks like the weakest start. In the fading game "
        "it is the only one that wins. A tick marks each reply with which O does not lose."
    )
    scene("openings", section("The first move", lead, tables), _cycles())


def _openings(name: str, rules: type[BoardGame]) -> Node:
    boards = (
        figure(
            f"{name} {opening.name}",
            small_board(
                rules().play(opening.square), texts=dict.fromkeys(opening.holding_replies, "✓")
            ),
            f"On {opening.lines} lines. X {opening.outcome}. "
            f"Safe replies: {', '.join(map(str, opening.holding_replies)) or 'none'}.",
        )
        for opening in opening_table(rules)
    )
    return row(*boards, css="triple")


def _cycles() -> Node:
    game, length = find_cycle()
    earlier = game.after(len(game.moves) - length)
    return section(
        "Why recursion cannot solve the fading game",
        row(
            box(
                "stack",
                prose(
                    "Minimax asks each position for its children's values. Here a position can be "
                    "its own descendant, so the question comes round again and is never answered."
                ),
                row(
                    *(
                        figure(f"After move {len(g.moves)}", small_board(g))
                        for g in (earlier, game)
                    ),
                    css="pair",
                ),
                note(format_game(game)),
                prose(
                    "So our solver starts from the finished positions. Any position one move from "
                    "them is won in 1. Any whose every move leads to those is lost in 2. It goes "
                    "on until a round finds nothing, and what is left is drawn. This is called "
                    "retrograde analysis."
                ),
            ),
            bars("Positions settled in each round", solved_by_round(), kind="counts"),
            css="wide",
        ),
    )
