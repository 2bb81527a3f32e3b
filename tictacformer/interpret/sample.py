"""A data set of positions labelled by the solver, and a model's activations over it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tictacformer.data.games import Games
from tictacformer.data.histories import games_reaching
from tictacformer.data.labels import held_out
from tictacformer.data.tokenizer import Tokens, encode_batch
from tictacformer.errors import MAX_SEED, InputError, check_flag, check_number, check_whole, quote
from tictacformer.evaluation.predictions import TOKENS_AT_ONCE, Floats
from tictacformer.games import FadingGame, as_game
from tictacformer.games.base import SQUARES, Side
from tictacformer.games.notation import Moves
from tictacformer.interpret.tracing import NamedTensors, as_transformer, is_query_by_key, tensors_of
from tictacformer.model.config import CONTEXT_LENGTH, PAD
from tictacformer.model.modules import check_hook
from tictacformer.model.transformer import Hook, Transformer, no_hook
from tictacformer.solvers.positions import Flags, Ints, all_positions
from tictacformer.solvers.retrograde import DRAW, LOSS, WIN, solution
from tictacformer.storage.checkpoint import ModelName
from tictacformer.torch_helpers import evaluating

SAMPLE_SIZE = 12_000


@dataclass(frozen=True)
class Sample:
    """Unfinished positions, each with a game that ends in it. Every array has a row for each."""

    positions: Ints  # their numbers
    games: Games  # games[row] is a FadingGame
    windows: Tokens  # [n, 16] each game's context, padded on the right

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Ints | Flags | slice) -> "Sample":
        """Some of the rows: by a slice, a list of their numbers, or a flag for each."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        sizes = self.games.lengths[rows] + 1
        shifts = self.games.starts[rows] - (sizes.cumsum() - sizes)
        tokens = self.games.tokens[np.arange(sizes.sum()) + np.repeat(shifts, sizes)]
        return Sample(self.positions[rows], Games(tokens), self.windows[rows])

    def __repr__(self) -> str:
        return (
            f"Sample of {len(self):,} positions, with games, windows, boards, ages, o_to_move, "
            "values, plies, legal, safe, best and symmetry_class"
        )

    def split(self, test_share: float = 0.5, seed: int = 0) -> tuple["Sample", "Sample"]:
        """Rows to fit on and rows to test on. Symmetric positions always stay together."""
        share = check_number("test share", test_share, 0, 1)
        test = held_out(share, check_whole("seed", seed, 0, MAX_SEED))[self.positions]
        return self[~test], self[test]

    @property
    def boards(self) -> Ints:
        """[n, 9] 1 for an X, −1 for an O, and 0 for an empty square."""
        ages = self.ages
        return np.where(ages < 0, 0, np.where((ages % 2 == 0) == self.o_to_move[:, None], 1, -1))

    @property
    def o_to_move(self) -> Flags:
        return all_positions().o_to_move[self.positions]

    @property
    def values(self) -> Ints:
        """1 if the side to move wins with perfect play, 0 for a draw, and −1 if it loses."""
        return solution().value[self.positions]

    @property
    def plies(self) -> Ints:
        """The moves that are left with perfect play; 0 in a draw."""
        return solution().plies[self.positions]

    @property
    def legal(self) -> Flags:
        """[n, 9] by square, as are `safe` and `best`."""
        return all_positions().legal[self.positions]

    @property
    def safe(self) -> Flags:
        return solution().safe[self.positions]

    @property
    def best(self) -> Flags:
        return solution().best[self.positions]

    @property
    def symmetry_class(self) -> Ints:
        """A number that a position shares with its rotations and reflections."""
        return all_positions().symmetry_class[self.positions]

    @property
    def ages(self) -> Ints:
        """[n, 9] the age in moves of each square's mark (0 to 5), or -1 if it is empty."""
        on_square = all_positions().marks[self.positions, ::-1, None] == np.array(SQUARES)
        return np.where(on_square.any(1), on_square.argmax(1), -1)

    def rows_by_side(self) -> dict[Side, Flags]:
        """For each side, the rows in which it is to move."""
        return {"X": ~self.o_to_move, "O": self.o_to_move}

    def facts(self) -> dict[str, Flags]:
        """Things that are true or false of each position, by name."""
        solved, at, ages = solution(), self.positions, self.ages
        children, legal = solved.positions.children[at], solved.positions.legal[at]
        win_at_hand = solved.plies[at] == 1
        loses_at_once = legal & (solved.plies[children] == 1)
        blocks = legal & ~loses_at_once & (loses_at_once.any(1) & ~win_at_hand)[:, None]
        by_square = {
            "a win on square {}": solved.best[at] & win_at_hand[:, None],
            "a threat to block on square {}": blocks,
            "square {} is about to fade": ages >= 4,
            "square {} is empty": ages < 0,
            "square {} is mine": (ages >= 0) & (ages % 2 == 1),
            "square {} is theirs": (ages >= 0) & (ages % 2 == 0),
            "the last move was on square {}": ages == 0,
            "square {} is a best move": solved.best[at],
        }
        return {
            "a win at hand": win_at_hand,
            "a threat to block": blocks.any(1),
            "the position is won": solved.value[at] == WIN,
            "the position is drawn": solved.value[at] == DRAW,
            "the position is lost": solved.value[at] == LOSS,
            "O is to move": solved.positions.o_to_move[at],
            **{name.format(s): flags[:, s] for name, flags in by_square.items() for s in SQUARES},
        }


def labelled_positions(size: int | None = SAMPLE_SIZE, seed: int = 0) -> Sample:
    """Different positions, or all with None, reached by games of every length.

    The stream depends on the token's position, so a probe misreads a length that it never saw.
    """
    unfinished = all_positions().unfinished
    size = len(unfinished) if size is None else check_whole("size", size, 1, len(unfinished))
    rng = np.random.default_rng(check_whole("seed", seed, 0, MAX_SEED))
    positions = rng.choice(unfinished, size, replace=False)
    moves = rng.integers(FadingGame.MARKS_KEPT, 20, size).clip(max=CONTEXT_LENGTH)
    games = games_reaching(positions, moves, rng)
    return Sample(positions, games, games.last_contexts())


@cache
def lab_sample() -> Sample:
    """The fixed sample that probes, neurons, heads and skills are measured on."""
    return labelled_positions()


def activations(
    model: Transformer | ModelName,
    games: Sample | Iterable[Moves],
    names: str | Iterable[str],
    hook: Hook = no_hook,
    *,
    every_place: bool = False,
) -> NamedTensors:
    """The named tensors at the last token of each game, [n, ...] each.

    With `every_place` they keep their axis of token positions. Such an axis always has 16 entries,
    with zeros after a short game's last token.
    """
    model, contexts = as_transformer(model), _contexts_of(games)
    check_hook(hook)
    every_place, known = check_flag("every_place", every_place), tensors_of(model)
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    found = NamedTensors()
    for name in map(str, listed):
        *heads, _, width = known[name].shape
        shape = (
            *heads,
            *[CONTEXT_LENGTH] * every_place,
            CONTEXT_LENGTH if is_query_by_key(name) else width,
        )
        found[name] = np.zeros((len(contexts), *shape), np.float32)
    seen: dict[str, Floats] = {}

    def record(name: str, tensor: Tensor) -> Tensor:
        tensor = hook(name, tensor)
        if name in found:
            kept = tensor if every_place else tensor[..., -1, :]
            seen[name] = kept.to("cpu", torch.float32, copy=True).numpy()
        return tensor

    # Games of one length go together, so that the model sees no padding, just as in play.
    lengths = np.count_nonzero(contexts != PAD, axis=1)
    with evaluating(model):
        for length in np.unique(lengths).tolist():
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, len(alike) * length // TOKENS_AT_ONCE + 1):
                model(torch.from_numpy(contexts[rows, :length]).long().to(model.device), record)
                for name, values in seen.items():
                    index: tuple[Any, ...] = (rows, *map(slice, values.shape[1:]))
                    found[name][index] = values
    return found


def last_activations(model: Transformer, names: Iterable[str]) -> dict[str, Floats]:
    """The named tensors at the last token of each game of the lab's sample."""
    return activations(model, lab_sample(), names)


def _contexts_of(games: Sample | Iterable[Moves]) -> Tokens:
    if isinstance(games, Sample):
        return games.windows
    if isinstance(games, str) or not isinstance(games, Iterable):
        raise InputError(
            f"Give a list of games, or what `labelled_positions` returns, not {quote(games)}."
        )
    return encode_batch([as_game(game) for game in games])
