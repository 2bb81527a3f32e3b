"""One game, with every move checked: what matches, the app and scripts play with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from tictacformer.errors import InputError, quote
from tictacformer.games.base import LINES, Side, side_of
from tictacformer.ultimate import rules
from tictacformer.ultimate.rules import DRAWN, MINE, MOVE_COUNT, THEIRS, States

BoardResult = Side | Literal["draw"] | None


@dataclass(frozen=True)
class UltimateGame:
    """Start from `UltimateGame()` or `UltimateGame.from_moves`. A move is 9 * board + cell."""

    moves: tuple[int, ...] = ()
    winner: Side | None = None
    is_over: bool = False
    state: States = field(default_factory=lambda: rules.empty_states(1), compare=False, repr=False)
    previous: Self | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_moves(cls, moves: Iterable[int]) -> Self:
        game = cls()
        for move in moves:
            game = game.play(move)
        return game

    @classmethod
    def parse(cls, text: str) -> Self:
        """The game written as numbers between spaces or commas, such as "40 36"."""
        words = text.replace(",", " ").split()
        for word in words:
            if not (word.isascii() and word.isdigit() and len(word) <= 2):
                raise _not_a_move(word)
        return cls.from_moves(int(word) for word in words)

    @property
    def to_move(self) -> Side:
        return side_of(len(self.moves))

    @cached_property
    def legal_moves(self) -> tuple[int, ...]:
        if self.is_over:
            return ()
        return tuple(rules.legal_masks(self.state)[0].nonzero()[0].tolist())

    @property
    def allowed_boards(self) -> tuple[int, ...]:
        return tuple(sorted({move // 9 for move in self.legal_moves}))

    @property
    def cells(self) -> tuple[Side | None, ...]:
        """Who holds each of the 81 cells."""
        marks = {move: side_of(ply) for ply, move in enumerate(self.moves)}
        return tuple(marks.get(move) for move in range(MOVE_COUNT))

    @property
    def board_results(self) -> tuple[BoardResult, ...]:
        """For each small board: its winner, "draw", or None while it is open."""
        other = side_of(len(self.moves) + 1)
        names: dict[int, BoardResult] = {MINE: self.to_move, THEIRS: other, DRAWN: "draw"}
        return tuple(names.get(status) for status in rules.STATUS[self.state[0, :9]].tolist())

    @property
    def winning_boards(self) -> tuple[int, ...]:
        """The boards in the winner's line, or lines."""
        won = {board for board, result in enumerate(self.board_results) if result == self.winner}
        lines = [line for line in LINES if self.winner and won.issuperset(line)]
        return tuple(sorted({board for line in lines for board in line}))

    def play(self, move: int) -> Self:
        self._check(move)
        step = rules.play(self.state, np.array([move], dtype=np.int64))
        winner = self.to_move if step.won[0] else None
        return type(self)((*self.moves, int(move)), winner, bool(step.over[0]), step.states, self)

    def after(self, plies: int) -> Self:
        """The game as it stood after its first `plies` moves."""
        game = self
        while len(game.moves) > plies and game.previous is not None:
            game = game.previous
        return game

    def __str__(self) -> str:
        # [board row, board column, cell row, cell column], read out a row of the page at a time
        grid = np.array([mark or "." for mark in self.cells]).reshape(3, 3, 3, 3).swapaxes(1, 2)
        return "\n\n".join(
            "\n".join("   ".join(" ".join(cells) for cells in row) for row in band) for band in grid
        )

    def _check(self, move: int) -> None:
        is_whole = isinstance(move, int | np.integer) and not isinstance(move, bool)
        if not is_whole or move not in range(MOVE_COUNT):
            raise _not_a_move(move)
        if self.is_over:
            raise InputError(f"The game ended after {len(self.moves)} moves. Leave out the rest.")
        if move in self.legal_moves:
            return
        board, cell = divmod(int(move), 9)
        if self.board_results[board] is not None:
            reason = f"board {board} is closed"
        elif board not in self.allowed_boards:
            reason = f"{self.to_move} was sent to board {self.allowed_boards[0]}, not board {board}"
        else:
            reason = f"cell {cell} of board {board} is taken"
        choices = " ".join(map(str, self.legal_moves))
        raise InputError(f"Move {move} is illegal: {reason}. Choose one of {choices}.")


def states_of(games: Sequence[UltimateGame]) -> States:
    return np.concatenate([game.state for game in games])


def _not_a_move(value: object) -> InputError:
    return InputError(
        f"{quote(value)} is not a move. Give 9 × board + cell, a whole number from 0 to 80."
    )
