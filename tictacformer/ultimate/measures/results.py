"""Tournaments and exploits as JSON: what `--json` prints, `--save` keeps and the app shows."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tictacformer.errors import InputError
from tictacformer.evaluation.elo import Rating
from tictacformer.evaluation.matches import Score
from tictacformer.storage.files import Format, read_json
from tictacformer.storage.shapes import COUNT, RATING, SCORE
from tictacformer.ultimate.measures.exploits import Exploit, Sampled
from tictacformer.ultimate.measures.tournament import Tournament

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

_LEARNED = {
    "target": str,
    "start": str,
    "steps": COUNT,
    "seed": COUNT,
    "before": SCORE,
    "after": SCORE,
}
_SAMPLED = {"look_ahead": SCORE, "itself": SCORE, "before": (SCORE, None), "after": (SCORE, None)}
EXPLOITS_FORMAT = Format(
    "ultimate-exploits",
    2,
    {
        "exploits": [
            (
                _LEARNED | {"look_ahead": SCORE, "sampled": _SAMPLED},
                _LEARNED | {"look_ahead": None, "sampled": None},  # carried over from version 1
            )
        ]
    },
    older={1: {"exploits": [_LEARNED]}},
    remedy="Write it again with `tictacformer ultimate exploit --save`.",
)


def check_can_save(path: Path, file_format: Format) -> None:
    """Results may replace earlier results of their kind, and no other file."""
    if path.exists():
        try:
            read_json(path, Format(file_format.name, file_format.version))  # its stamp alone
        except InputError as error:
            raise InputError(
                f"{path} exists, and does not hold results of this kind. Choose another file."
            ) from error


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


def exploit_fields(exploits: Sequence[Exploit]) -> dict[str, Any]:
    return {"exploits": [asdict(exploit) for exploit in exploits]}


def read_exploits(path: Path) -> list[Exploit]:
    return [_exploit(row) for row in read_json(path, EXPLOITS_FORMAT)["exploits"]]


def _exploit(row: dict[str, Any]) -> Exploit:
    parts: dict[str, Any] = {name: Score(**row[name]) for name in ("before", "after")}
    if row.get("sampled") is not None:
        parts["look_ahead"] = Score(**row["look_ahead"])
        parts["sampled"] = Sampled(**{name: Score(**s) for name, s in row["sampled"].items() if s})
    return Exploit(**(row | parts))
