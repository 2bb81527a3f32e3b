"""Players, and matches between them, for any game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol, TypeVar

import numpy as np

from tictacformer.games.base import Game, Side

AnyGame = TypeVar("AnyGame", bound=Game)
PlayedGame = TypeVar("PlayedGame", bound=Game, contravariant=True)

# The fading game can go on for ever. A match calls it a draw after this many moves.
MOVE_CAP = 100


class Player(Protocol[PlayedGame]):
    """Anything that picks moves: a solver, a network or a random player."""

    def choose_moves(self, games: Sequence[PlayedGame]) -> list[int]:
        """One legal move for each unfinished game. Many at once, since networks like batches."""


class RandomPlayer:
    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)

    def choose_moves(self, games: Sequence[Game]) -> list[int]:
        options = [game.legal_moves for game in games]
        picks = self._rng.integers([len(moves) for moves in options])
        return [moves[pick] for moves, pick in zip(options, picks, strict=True)]


@dataclass(frozen=True)
class Score:
    """The results of some games, from one player's point of view."""

    wins: int = 0
    draws: int = 0
    losses: int = 0

    @classmethod
    def of(cls, side: Side, games: Sequence[Game]) -> "Score":
        wins = sum(game.winner == side for game in games)
        draws = sum(game.winner is None for game in games)
        return cls(wins, draws, len(games) - wins - draws)

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def share(self) -> float:
        """The share of the points, with a draw counting half."""
        return (self.wins + self.draws / 2) / self.games

    def reversed(self) -> "Score":
        return Score(self.losses, self.draws, self.wins)

    def __str__(self) -> str:
        return f"{self.wins}/{self.draws}/{self.losses}"

    def __add__(self, other: "Score") -> "Score":
        return Score(self.wins + other.wins, self.draws + other.draws, self.losses + other.losses)


def play_games(
    x: Player[AnyGame], o: Player[AnyGame], starts: Sequence[AnyGame], cap: int = MOVE_CAP
) -> list[AnyGame]:
    """Play every game on from its start, side by side, to its end or to `cap` moves."""
    games = list(starts)
    running = list(range(len(games)))
    while running := [i for i in running if not games[i].is_over and len(games[i].moves) < cap]:
        turns = [[i for i in running if games[i].to_move == side] for side in "XO"]
        for player, turn in zip((x, o), turns, strict=True):
            moves = player.choose_moves([games[i] for i in turn]) if turn else []
            for i, move in zip(turn, moves, strict=True):
                games[i] = games[i].play(move)
    return games


def random_openings(start: AnyGame, count: int, plies: int, seed: int) -> list[AnyGame]:
    """Up to `count` different unfinished games, each `plies` random moves after `start`.

    Two greedy players would replay one game for ever, so a match between them starts from these.
    """
    player = RandomPlayer(seed)
    games = play_games(player, player, [start] * (4 * count), cap=len(start.moves) + plies)
    return list({game.moves: game for game in games if not game.is_over}.values())[:count]


def play_match(
    player: Player[AnyGame], opponent: Player[AnyGame], openings: Sequence[AnyGame]
) -> Score:
    """The score of `player` when every opening is played from both sides."""
    as_x = Score.of("X", play_games(player, opponent, openings))
    return as_x + Score.of("O", play_games(opponent, player, openings))


def round_robin(
    players: Mapping[str, Player[AnyGame]], openings: Sequence[AnyGame]
) -> dict[tuple[str, str], Score]:
    """One match for each pair of players. The score is that of the first name in the key."""
    return {
        (first, second): play_match(players[first], players[second], openings)
        for first, second in combinations(players, 2)
    }
