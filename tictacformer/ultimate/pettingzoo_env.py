"""The game as a PettingZoo environment. Needs `pip install "tictacformer[pettingzoo]"`."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from tictacformer.errors import check_choice
from tictacformer.games.base import SIDES
from tictacformer.ultimate.game import UltimateGame
from tictacformer.ultimate.observations import FEATURE_COUNT, observe
from tictacformer.ultimate.rules import MOVE_COUNT, SWAPPED

PLAYERS = ("player_0", "player_1")  # X and O


class UltimateEnv(AECEnv):  # type: ignore[misc]
    """A win pays +1 and a loss -1. An illegal move raises `InputError` and changes nothing."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "ultimate_tictactoe_v0",
        "render_modes": ["ansi", "human"],
        "is_parallelizable": False,
    }

    def __init__(self, render_mode: str | None = "ansi") -> None:
        """With "ansi", `render` returns the board as text. "human" prints it after every move."""
        super().__init__()
        if render_mode is not None:
            render_mode = check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.possible_agents = list(PLAYERS)
        self.action_spaces = {player: spaces.Discrete(MOVE_COUNT) for player in PLAYERS}
        self.observation_spaces = {
            player: spaces.Dict(
                observation=spaces.Box(0, 1, (9, FEATURE_COUNT), np.int8),
                action_mask=spaces.Box(0, 1, (MOVE_COUNT,), np.int8),
            )
            for player in PLAYERS
        }
        self.reset()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.game = UltimateGame()
        self.agents = list(PLAYERS)
        self.agent_selection = PLAYERS[0]
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}

    def observe(self, agent: str) -> dict[str, NDArray[np.int8]]:
        """The boards from `agent`'s side. Only the player to move has legal moves."""
        state, mask = self.game.state.copy(), np.zeros(MOVE_COUNT, dtype=np.int8)
        if SIDES[PLAYERS.index(check_choice("agent", agent, PLAYERS))] == self.game.to_move:
            mask[list(self.game.legal_moves)] = 1
        else:
            state[:, :9] = SWAPPED[state[:, :9]]
        return {"observation": observe(state)[0], "action_mask": mask}

    def step(self, action: Any) -> None:
        if self.game.is_over:
            self._was_dead_step(action)
            return
        mover = self.agent_selection
        self.game = self.game.play(action)
        self.agent_selection = PLAYERS[SIDES.index(self.game.to_move)]
        if self.game.winner:
            self.rewards = {mover: 1.0, self.agent_selection: -1.0}
        self.terminations = dict.fromkeys(PLAYERS, self.game.is_over)
        self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        if self.render_mode == "human":
            print(self.game, end="\n\n\n")
        return str(self.game) if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""
