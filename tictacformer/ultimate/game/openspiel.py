"""OpenSpiel as the tests' oracle for the rules, and its MCTS as an opponent.

Needs `pip install open_spiel`. Nothing else in the package imports this module.
"""

from collections.abc import Sequence
from typing import Any

import pyspiel

from tictacformer.ultimate.game.checked import UltimateGame

_GAME = pyspiel.load_game("ultimate_tic_tac_toe")


def actions_of(game: UltimateGame, move: int) -> list[int]:
    """OpenSpiel plays a free move as two actions, board then cell, and any other as its cell."""
    board, cell = divmod(move, 9)
    return [board, cell] if _is_free(game) else [cell]


class MctsPlayer:
    """OpenSpiel's MCTS: c = 2, one random rollout a leaf, solver on, `simulations` an action."""

    def __init__(self, simulations: int, seed: int = 0) -> None:
        self._bot = pyspiel.MCTSBot(
            _GAME,
            pyspiel.RandomRolloutEvaluator(1, seed),
            uct_c=2.0,
            max_simulations=simulations,
            max_memory_mb=1000,
            solve=True,
            seed=seed,
            verbose=False,
        )

    def choose_moves(self, games: Sequence[UltimateGame]) -> list[int]:
        return [self._choose(game) for game in games]

    def _choose(self, game: UltimateGame) -> int:
        state = state_of(game)
        if not _is_free(game):
            return 9 * game.allowed_boards[0] + int(self._bot.step(state))
        board = int(self._bot.step(state))
        return 9 * board + int(self._bot.step(state.child(board)))


def state_of(game: UltimateGame) -> Any:
    """The same game in OpenSpiel."""
    state, so_far = _GAME.new_initial_state(), UltimateGame()
    for move in game.moves:
        for action in actions_of(so_far, move):
            state.apply_action(action)
        so_far = so_far.play(move)
    return state


def _is_free(game: UltimateGame) -> bool:
    return not game.moves or game.board_results[game.moves[-1] % 9] is not None
