"""One game, with every move checked: what matches, the app and scripts play with."""

import sys
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from tictacformer.errors import InputError, check_whole, plain, quote
from tictacformer.games.base import LINES, Side, side_of
from tictacformer.ultimate import rules
from tictacformer.ultimate.rules import DRAWN, MINE, MOVE_COUNT, THEIRS, States

BoardResult = Side | Literal["draw"] | None


@dataclass(frozen=True, init=False)
class UltimateGame:
    """A game so far. It never changes: `play` returns a new one. A move is 9 * board + cell."""

    moves: tuple[int, ...]
    winner: Side | None
    is_over: bool
    state: States = field(compare=False, repr=False)
    previous: Self | None = field(compare=False, repr=False)

    def __init__(self, moves: Iterable[int] | str = ()) -> None:
        """The game after `moves`: numbers, or their text between spaces or commas."""
        start = rules.empty_states(1)
        game = self._of(moves=(), winner=None, is_over=False, state=start, previous=None)
        for move in _listed(moves):
            game = game.play(move)
        vars(self).update(vars(game))

    @classmethod
    def from_moves(cls, moves: Iterable[int]) -> Self:
        return cls(moves)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(text)

    @classmethod
    def _of(cls, **fields: object) -> Self:
        """A game whose fields are known to fit together, without replaying it."""
        game = object.__new__(cls)
        vars(game).update(fields)
        return game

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
        """The game after `move`."""
        move = self._checked(move)
        step = rules.play(self.state, np.array([move], dtype=np.int64))
        return self._of(
            moves=(*self.moves, move),
            winner=self.to_move if step.won[0] else None,
            is_over=bool(step.over[0]),
            state=step.states,
            previous=self,
        )

    def after(self, plies: int) -> Self:
        """The game as it stood after its first `plies` moves."""
        plies = check_whole("plies", plies, -sys.maxsize, sys.maxsize)
        game, kept = self, len(self.moves[:plies])
        while len(game.moves) > kept and game.previous is not None:
            game = game.previous
        return game

    def __str__(self) -> str:
        # [board row, board column, cell row, cell column], read out a row of the page at a time
        grid = np.array([mark or "." for mark in self.cells]).reshape(3, 3, 3, 3).swapaxes(1, 2)
        return "\n\n".join(
            "\n".join("   ".join(" ".join(cells) for cells in row) for row in band) for band in grid
        )

    def _checked(self, move: object) -> int:
        move = plain(move)
        if not isinstance(move, int) or isinstance(move, bool) or move not in range(MOVE_COUNT):
            raise _not_a_move(move)
        if self.is_over:
            raise InputError(f"The game ended after {len(self.moves)} moves. Leave out the rest.")
        if move in self.legal_moves:
            return move
        board, cell = divmod(move, 9)
        if self.board_results[board] is not None:
            reason = f"board {board} is closed"
        elif board not in self.allowed_boards:
            reason = f"{self.to_move} was sent to board {self.allowed_boards[0]}, not board {board}"
        else:
            reason = f"cell {cell} of board {board} is taken"
        choices = " ".join(map(str, self.legal_moves))
        raise InputError(f"Move {move} is illegal: {reason}. Choose one of {choices}.")


GameLike = UltimateGame | Iterable[int] | str


def as_ultimate(game: GameLike) -> UltimateGame:
    return game if isinstance(game, UltimateGame) else UltimateGame(game)


def states_of(games: Sequence[UltimateGame]) -> States:
    return np.concatenate([game.state for game in games])


def _listed(moves: Iterable[int] | str) -> Iterable[int]:
    if isinstance(moves, str):
        words = moves.replace(",", " ").split()
        for word in words:
            if not (word.isascii() and word.isdigit() and len(word) <= 2):
                raise _not_a_move(word)
        return map(int, words)
    # Bytes would pass for numbers, and a set has lost the order of play.
    if not isinstance(plain(moves), Iterable) or isinstance(moves, bytes | Set):
        raise InputError(
            f"{quote(moves)} is not a game of Ultimate. Give its moves in order, such as [40, 36]."
        )
    return moves


def _not_a_move(value: object) -> InputError:
    return InputError(
        f"{quote(value)} is not a move. Give 9 × board + cell, a whole number from 0 to 80."
    )
