"""A round robin from varied openings, rated in Elo with random play at 0."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from tictacformer.errors import MAX_SEED, InputError, check_choice, check_whole, quote
from tictacformer.evaluation.elo import Rating, elo_ratings
from tictacformer.evaluation.matches import (
    Player,
    RandomPlayer,
    Score,
    random_openings,
    round_robin,
)
from tictacformer.storage.files import Format, read_json
from tictacformer.storage.shapes import COUNT, RATING, SCORE
from tictacformer.ultimate.agents import RANDOM, load_agent
from tictacformer.ultimate.game import UltimateGame

OPENING_PLIES = 4
MAX_OPENINGS = 10_000

TOURNAMENT_FORMAT = Format(
    "ultimate-tournament",
    1,
    {
        "openings": COUNT,
        "seed": COUNT,
        "ratings": {str: RATING},
        "matches": [{"player": str, "opponent": str, "score": SCORE}],
    },
    remedy="Write it again with `tictacformer ultimate tournament --save`.",
)


Entrant = Player[UltimateGame] | str | PathLike[str]


@dataclass(frozen=True)
class Tournament:
    openings: int
    seed: int
    scores: dict[tuple[str, str], Score]  # of the first name, one entry for each pair
    ratings: dict[str, Rating]  # the strongest first

    def score(self, player: str, opponent: str) -> Score:
        check_choice("player", player, self.ratings)
        check_choice("opponent", opponent, [name for name in self.ratings if name != player])
        if (player, opponent) in self.scores:
            return self.scores[player, opponent]
        return self.scores[opponent, player].reversed()

    def total(self, player: str) -> Score:
        """The player's results against everyone else, random play included."""
        others = (name for name in self.ratings if name != player)
        return sum((self.score(player, other) for other in others), Score())


def hold_tournament(
    players: Mapping[str, Entrant] | Sequence[str], openings: int = 250, seed: int = 0
) -> Tournament:
    """Every pair plays each opening from both sides. A random player joins as the anchor.

    `players` maps names to players, or to what `load_agent` takes. A list of those will do too.
    """
    openings = check_whole("openings", openings, 1, MAX_OPENINGS)
    seed = check_whole("seed", seed, 0, MAX_SEED)
    players = _named(players)
    if not players or RANDOM in players:
        raise InputError(f"Give at least one player, and none called {RANDOM}: it always joins.")
    starts = random_openings(UltimateGame(), openings, OPENING_PLIES, seed)
    scores = round_robin({**players, RANDOM: RandomPlayer(seed + 1)}, starts)
    ratings = elo_ratings(scores, RANDOM, seed)
    ranked = dict(sorted(ratings.items(), key=lambda item: -item[1].elo))
    return Tournament(len(starts), seed, scores, ranked)


def _named(players: object) -> dict[str, Player[UltimateGame]]:
    if isinstance(players, list | tuple) and all(isinstance(p, str | PathLike) for p in players):
        players = {str(source): source for source in players}
    if not isinstance(players, Mapping) or not all(isinstance(name, str) for name in players):
        raise InputError(
            f'Give the players by name, as in {{"mine": agent}}, not as {quote(players)}.'
        )
    return {
        name: player if hasattr(player, "choose_moves") else load_agent(player)
        for name, player in players.items()
    }


def tournament_fields(tournament: Tournament) -> dict[str, Any]:
    return {
        "openings": tournament.openings,
        "seed": tournament.seed,
        "ratings": {name: asdict(rating) for name, rating in tournament.ratings.items()},
        "matches": [
            {"player": player, "opponent": opponent, "score": asdict(score)}
            for (player, opponent), score in tournament.scores.items()
        ],
    }


def read_tournament(path: Path) -> Tournament:
    fields = read_json(path, TOURNAMENT_FORMAT)
    scores = {(m["player"], m["opponent"]): Score(**m["score"]) for m in fields["matches"]}
    ratings = {name: Rating(**rating) for name, rating in fields["ratings"].items()}
    return Tournament(fields["openings"], fields["seed"], scores, ratings)
