"""The shapes of the study's files. storage/shapes.py explains the notation."""

from tictacformer.storage.files import Format
from tictacformer.storage.shapes import COUNT, RATING, SCORE, Shape

_RATES = {"safe": float, "best": float, "legal": float}
_SIDES = {"X": SCORE, "O": SCORE}
_BLOCKS = {"gradient": [float], "size": [float], "signal": [float]}
_COUNTEREXAMPLE = dict.fromkeys(("side", "kind", "moves", "token", "explanation"), str)
_TEMPERATURE = dict.fromkeys(
    ("safe_at_default", "safe_at_1", "safe_at_2", "moved", "illegal_at_1"), float
)

_MEASURED_1 = {
    "parameters": COUNT,
    "short": _RATES,
    "long": _RATES,
    "holdout": (_RATES, None),
    "certificate": {
        "contexts": COUNT,
        "complete": bool,
        "mistakes": COUNT,
        "counterexample": (_COUNTEREXAMPLE, None),
        "certified": bool,
    },
    "matches": {"random": _SIDES, "perfect": _SIDES},
    "openings": dict.fromkeys("1357", float),
    "future": {"with": float, "without": float},
}
_MEASURED = _MEASURED_1 | {
    "temperature": _TEMPERATURE,
    "unfinished": (str, None),
    "safe_early": float,
    "blocks": {"untrained": _BLOCKS, "trained": _BLOCKS},
}
_HISTORY = {
    "loss": float,
    "cpu_seconds": float,
    "curves": {"step": [float], "loss": [float], "safe": [float]},
}
_SETTINGS = {"steps": COUNT, str: (float, str, bool, list, dict, None)}
_EXAMPLE = {
    "games": [str],
    "steps": (COUNT, None),
    "repair_steps?": COUNT,
    "positions": COUNT,
    "errors": {"whole": COUNT, "lacking": COUNT},
}
_OF_SHIPPED_MODELS = {
    "examples": {str: _EXAMPLE},
    "teacher?": {"generator": float, "greedy": float, "sampled": float},
}


def _study(run: Shape) -> dict[str, Shape]:
    return {
        "seeds": COUNT,
        "steps": COUNT,
        "models": {str: [run]},
        "holdout": {"variant": str, "share": float, "runs": [run | {"holdout": _RATES}]},
        "tournament": {"scores": {str: {str: SCORE | {"share": float}}}, "elo": {str: RATING}},
        "failures": {str: ({"games": [str], "what": str, "why": str}, None)},
    }


STUDY_FORMAT = Format(
    "study",
    2,
    _study(_MEASURED | _HISTORY | {"settings": _SETTINGS}) | _OF_SHIPPED_MODELS,
    older={1: _study(_MEASURED_1 | _HISTORY)},
    remedy="Run `tictacformer study` again: it keeps what it has trained and measured.",
)
# One run's figures, or one seed's round robin.
MEASURED_FORMAT = Format(
    "measurements", 1, {"subject": str, "figures": (_MEASURED, {str: {str: SCORE}})}
)
