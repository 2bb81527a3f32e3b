"""The nine-board grid, and the line that shows who an agent thinks is ahead."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tictacformer.formatting import percent, signed, whole_percent
from tictacformer.games.base import SQUARES, Side
from tictacformer.ui.components.boards import MARK_SHAPES
from tictacformer.ui.components.nodes import Action, Node, box, element, span, svg, svg_text
from tictacformer.ultimate import Opinion, UltimateGame
from tictacformer.ultimate.game.rules import MOVE_COUNT

# On a free move only the favourites carry a number, or the board would be a wall of digits.
MOST_LABELLED = 9


def ultimate_board(
    game: UltimateGame, play: Callable[[int], object] | None, opinion: Opinion | None
) -> Node:
    """81 real buttons. `play` is None while the visitor may not move."""
    cells, results, shades = game.cells, game.board_results, opinion.shades() if opinion else {}
    labelled = sorted(shades, key=shades.__getitem__, reverse=True)[:MOST_LABELLED]

    def square(move: int) -> Node:
        owner, is_latest = cells[move], game.moves[-1:] == (move,)
        said = [f"Square {move}", f"board {move // 9} cell {move % 9}", owner or "empty"]
        parts = [_mark(owner, "latest" * is_latest)] if owner else []
        if is_latest:
            said.append("latest move")
        if opinion and move in shades:
            said.append(f"{opinion.kind} {preference_text(opinion, move)}")
            parts.append(span("shade", style=f"opacity:{0.4 * shades[move]:.3f}", key="shade"))
            if move in labelled:
                css = "preference favourite" if move == opinion.move else "preference"
                parts.append(span(css, _short(opinion, move), key="preference"))
        action = None
        if play and move in game.legal_moves:
            action = Action(f"move {len(game.moves)} to {move}", partial(play, move))
            parts.append(_mark(game.to_move, "ghost"))
        return element(
            "button",
            "square latest" if is_latest else "square",
            *parts,
            aria_label=", ".join(said),
            aria_disabled=None if action else "true",
            tabindex=None if action else -1,
            data_action=action,
            # Where one board is lit, the number keys are its cells.
            data_digit=move % 9 if action and len(game.allowed_boards) == 1 else None,
        )

    def small_board(board: int) -> Node:
        result, is_allowed = results[board], board in game.allowed_boards
        state = "drawn" if result == "draw" else f"won by {result}" if result else "open"
        css = "allowed" if is_allowed else "closed" if result else ""
        verdict = None
        if result == "draw":
            verdict = span("drawn", "draw", aria_hidden="true")
        elif result:
            verdict = _mark(result, "latest" * (board in game.winning_boards))
        return box(
            f"small-board {css}",
            *(square(9 * board + cell) for cell in SQUARES),
            verdict,
            role="group",
            aria_label=f"Board {board}, {'play here' if is_allowed else state}",
        )

    boards = map(small_board, SQUARES)
    return box("board ultimate", *boards, role="group", aria_label="Board", key="board")


def preference_text(opinion: Opinion, move: int) -> str:
    number = opinion.preferences[move]
    if opinion.kind == "probability":
        return whole_percent(number)
    all_small = max(map(abs, opinion.preferences.values())) < 0.1
    return signed(number, 3 if all_small else 2)


def share_board(game: UltimateGame, shares: Mapping[int, float], ringed: int) -> Node:
    """The 81 cells in miniature, the darkest being the largest share."""
    cells, largest, parts = game.cells, max(shares.values()) or 1, []
    for move in range(MOVE_COUNT):
        board, cell = divmod(move, 9)
        x, y = board % 3 * 320 + cell % 3 * 100, board // 3 * 320 + cell // 3 * 100
        area, owner = {"x": 4, "y": 4, "width": 92, "height": 92, "rx": 14}, cells[move]
        shade = round(shares.get(move, 0) / largest, 3)
        parts.append(
            element(
                "g",
                "",
                element("rect", "fill-well", **area),
                element("rect", "fill-belief", fill_opacity=shade, **area) if shade else None,
                element("rect", "outline", style="stroke-width:12", **area)
                if move == ringed
                else None,
                element("path", "mark", d=MARK_SHAPES[owner]) if owner else None,
                transform=f"translate({x} {y})",
                data_tip=f"move {move}: {percent(shares[move], 1)}" if move in shares else None,
            )
        )
    top = sorted(shares, key=shares.__getitem__, reverse=True)[:3]
    said = ", ".join(f"move {move} {whole_percent(shares[move])}" for move in top)
    return svg(940, 940, f"The largest shares: {said}", *parts, css="mini")


def lead_lines(leads: Mapping[str, Sequence[float]]) -> Node:
    """One line for each of up to two agents, with X's wins at the top and O's at the bottom."""
    left, width, height = 46, 330, 130

    def point(ply: int, lead: float) -> tuple[float, float]:
        return round(left + (width - left) * ply / MOVE_COUNT, 1), round(58 - 50 * lead, 1)

    parts = []
    for label, lead in (("X wins", 1), ("even", 0), ("O wins", -1)):
        y = point(0, lead)[1]
        rule = element("line", "rule", x1=left, x2=width, y1=y, y2=y)
        parts += [rule, svg_text("tick end", label, left - 6, y)]
    for ply in range(20, MOVE_COUNT - 1, 20):
        parts.append(svg_text("tick middle", f"move {ply}", point(ply, 0)[0], height - 8))
    for css, (name, line) in zip(("first", "second"), leads.items(), strict=False):
        points = [point(ply, lead) for ply, lead in enumerate(line)]
        path = element("polyline", "", points=" ".join(f"{x},{y}" for x, y in points))
        end = element("circle", "", cx=points[-1][0], cy=points[-1][1], r=3.5)
        parts.append(element("g", f"lead {css}", path, end, data_tip=name))
    said = ", ".join(f"{name} now expects {signed(line[-1])} for X" for name, line in leads.items())
    return svg(width, height, f"The expected result after each move: {said}", *parts, css="leads")


def _short(opinion: Opinion, move: int) -> str:
    return preference_text(opinion, move).replace("0.", ".")


def _mark(side: Side, css: str) -> Node:
    shape = element("path", d=MARK_SHAPES[side])
    return element(
        "svg", f"mark {side} {css}", shape, viewBox="0 0 100 100", aria_hidden="true", key="mark"
    )
