"""Where a run's games come from, and which boards it may be trained on."""

import hashlib
import sys

import numpy as np

from tictacformer.data.games import Examples, Games
from tictacformer.data.generator import generate_games
from tictacformer.data.labels import held_out
from tictacformer.errors import InputError
from tictacformer.game_files.reader import read_games
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.training.config import TrainConfig

VALIDATION_EVERY = 20  # Imitation keeps one in this many of a file's games for validation.
_MOVES_PER_GAME = 10  # roughly, from the generator


class GameSource:
    """An endless stream of generated games, or the games of one file."""

    def __init__(self, config: TrainConfig, *, progress: bool = False) -> None:
        # [boards] A board outside this gets no label, from the games or from replay.
        kept_out = held_out(config.holdout, config.seed, swap_sides=config.edition > 1)
        self.allowed = all_positions().legal.any(1) & ~kept_out
        self.description: str | None = None
        self._file: Games | None = None
        if config.data is not None:
            self._read(config, progress)

    def examples(self, count: int, rng: np.random.Generator) -> Examples:
        if self._file is not None:
            return self._file.examples(rng.choice(self._training_turns, count))
        games = generate_games(max(count // _MOVES_PER_GAME, 100), rng)
        return games.examples(rng.choice(self._allowed(games, games.turns), count))

    def validation_examples(self, count: int, rng: np.random.Generator) -> Examples | None:
        """From games that are not trained on. None if a file has too few games to spare one."""
        if self._file is None:
            return self.examples(count, rng)
        turns = rng.permutation(self._validation_turns)[:count]
        return self._file.examples(turns) if len(turns) else None

    def _read(self, config: TrainConfig, progress: bool) -> None:
        assert config.data is not None
        games = self._file = read_games(
            config.data, progress=progress, columns=config.columns, skip_bad=config.skip_bad
        )
        if progress:
            print(games, file=sys.stderr)
        digest = hashlib.sha256(games.tokens.tobytes()).hexdigest()
        self.description = f"{len(games):,} games, sha256 {digest[:12]}"

        numbers = np.searchsorted(games.starts, games.turns, "right")  # of each turn's game, from 1
        validates = config.recipe == "imitation" and config.edition > 2
        spared = (numbers % VALIDATION_EVERY == 0) & validates
        self._validation_turns = games.turns[spared]
        self._training_turns = self._allowed(games, games.turns[~spared])
        if not len(self._training_turns):
            raise InputError(f"Every position of {config.data} is held out. Lower --holdout.")
        self.allowed &= np.bincount(games.positions[games.turns], None, len(self.allowed)) > 0

    def _allowed(self, games: Games, turns: Ints) -> Ints:
        return turns[self.allowed[games.positions[turns]]]
