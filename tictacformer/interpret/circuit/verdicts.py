"""Whether a claim about the circuit holds for a model, in words, from its rows of skills.

A surrogate is told every mark's age, so it can play better than a model that cannot see ages.
A high score alone therefore proves nothing: it must match the model's own, and beat its controls.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tictacformer.formatting import percent
from tictacformer.interpret.circuit.surrogates import BEST, OWN
from tictacformer.interpret.skills import Skills

HAS_SKILL = 0.5
SAME = 0.02  # two rates this close count as equal
CLEARLY = 0.08  # a gap between two rates that the breaking of ties cannot explain
MOSTLY, PARTLY = 0.75, 0.25  # of the way from the controls to the model


@dataclass(frozen=True)
class ClaimVerdict:
    holds: bool  # at least in part
    sentence: str


def judge(
    rows: Mapping[str, Skills], skill: str, claim: str, controls: Iterable[str]
) -> ClaimVerdict:
    """Set the row `claim` of a table from `check_circuit` beside the model and the best control."""
    own, explained = rows[OWN][skill], rows[claim][skill]
    control = max(rows[name][skill] for name in controls)
    model, surrogate, baseline = (percent(rate, 1) for rate in (own, explained, control))
    if own < HAS_SKILL:
        return ClaimVerdict(
            False, f"No. The model itself scores only {model}, so there is no skill to explain."
        )
    if explained > own + CLEARLY:
        return ClaimVerdict(
            False,
            f"No. The explanation scores {surrogate}, where the model itself scores {model}. It "
            "uses something that the model does not, so it is not what the model computes.",
        )
    if own < control + CLEARLY or explained - control < PARTLY * (own - control):
        return ClaimVerdict(
            False,
            f"No. The model scores {model}, and the explanation {surrogate}, but {baseline} is "
            "reached without it. So it accounts for little or nothing here.",
        )
    answer = "Mostly" if explained - control >= MOSTLY * (own - control) else "In part"
    return ClaimVerdict(
        True,
        f"{'Yes' if explained >= own - SAME else answer}. The explanation scores {surrogate}, "
        f"against {model} for the model itself, and at most {baseline} without it.",
    )


def remainder(rows: Mapping[str, Skills]) -> str:
    """What the topic "neurons" leaves unexplained."""
    own, pairs = rows[OWN][BEST], rows["+ other pairs"][BEST]
    rates = (
        f"Pairs of marks give {percent(pairs, 1)} of best moves, and the model {percent(own, 1)}"
    )
    if pairs < own - SAME:
        return f"{rates}. The gap is what we cannot explain."
    if pairs > own + SAME:
        return f"{rates}. They outplay it, so they are not what it computes."
    return f"{rates}, so next to nothing is left to explain."


def what_is_read(rows: Mapping[str, Skills]) -> str:
    """From the topic "reading": which errors in its input cost each of q, k and v its skill."""
    inputs = {"squares": "square", "sides": "side", "places": "position"}
    sentences = []
    for part, verb in (("query", "needs"), ("keys", "need"), ("values", "need")):
        needed = [
            word
            for key, word in inputs.items()
            if rows[f"{part}, wrong {key}"][BEST] < rows[OWN][BEST] - CLEARLY
        ]
        what = f"a move's {' and '.join(needed)}" if needed else "none of the three"
        sentences.append(f"The {part} {verb} {what}.")
    return " ".join(sentences)
