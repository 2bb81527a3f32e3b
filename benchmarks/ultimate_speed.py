"""Random moves a second in the vectorised environment: `python benchmarks/ultimate_speed.py`."""

import time

import numpy as np

from tictacformer.ultimate import rules
from tictacformer.ultimate.learners.arena import Arena
from tictacformer.ultimate.observations import observe

GAMES = 2048
PLIES = 500


def moves_per_second(*, observing: bool) -> float:
    """Each move is drawn from a legal mask and played, and a finished game is replaced."""
    rng = np.random.default_rng(0)
    arena = Arena(GAMES, rules.empty_states(1), rng)
    started = time.process_time()
    for _ in range(PLIES):
        if observing:
            observe(arena.states)
        arena.step(rules.random_moves(rules.legal_masks(arena.states), rng), rng)
    return GAMES * PLIES / (time.process_time() - started)


if __name__ == "__main__":
    print(f"{GAMES:,} games at once, on one core. Moves a CPU second:")
    print(f"masks and moves:    {moves_per_second(observing=False):12,.0f}")
    print(f"with observations:  {moves_per_second(observing=True):12,.0f}")
