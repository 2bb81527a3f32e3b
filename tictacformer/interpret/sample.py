"""The positions that the lab's statistics are taken over, and what the solver knows of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from tictacformer.data.games import Games
from tictacformer.data.histories import games_reaching
from tictacformer.data.tokenizer import Tokens, last_places
from tictacformer.evaluation.predictions import Floats
from tictacformer.games.base import SQUARES
from tictacformer.model.config import WINDOW
from tictacformer.model.transformer import Transformer
from tictacformer.solvers.positions import Flags, Ints, all_positions
from tictacformer.solvers.retrograde import DRAW, LOSS, WIN, solution

SAMPLE_SIZE = 12_000


@dataclass(frozen=True)
class Sample:
    """Different unfinished positions: half by a short history, half by a long one."""

    positions: Ints
    games: Games
    windows: Tokens

    @property
    def ages(self) -> Ints:
        """[n, 9] the age in moves of each square's mark (0 to 5), or -1 if it is empty."""
        on_square = all_positions().marks[self.positions, ::-1, None] == np.array(SQUARES)
        return np.where(on_square.any(1), on_square.argmax(1), -1)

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


@cache
def lab_sample() -> Sample:
    rng = np.random.default_rng(0)
    positions = rng.choice(all_positions().unfinished, SAMPLE_SIZE, replace=False)
    games = games_reaching(positions, np.arange(SAMPLE_SIZE) % 2 * WINDOW, rng)
    return Sample(positions, games, games.last_windows())


@torch.no_grad()
def last_activations(model: Transformer, names: Iterable[str]) -> dict[str, Floats]:
    """The named tensors at the last token of each game of the sample, [n, ...] each."""
    windows, parts = lab_sample().windows, {name: list[torch.Tensor]() for name in names}
    for start in range(0, len(windows), 500):
        batch = windows[start : start + 500]
        cache = model.run_with_cache(torch.from_numpy(batch).to(model.device).long())
        for name, collected in parts.items():
            by_place = cache[name].movedim(-2, 1).cpu()
            collected.append(by_place[torch.arange(len(batch)), last_places(batch)])
    return {name: torch.cat(collected).numpy() for name, collected in parts.items()}
