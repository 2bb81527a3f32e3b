"""Two models' error rates over several seeds, and sentences that compare them."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from tictacformer.formatting import percent

Effect = Literal["helps", "hurts", "unclear"]


@dataclass(frozen=True)
class Contrast:
    """Error rates from 0 to 1, one for each seed: with a part, and without it."""

    whole: tuple[float, ...]
    lacking: tuple[float, ...]

    @property
    def effect(self) -> Effect:
        """A part has a clear effect only if every seed of one model beats all of the other's."""
        if len(self.whole) > 1 and min(self.lacking) > max(self.whole):
            return "helps"
        if len(self.whole) > 1 and max(self.lacking) < min(self.whole):
            return "hurts"
        return "unclear"

    @property
    def gap(self) -> float:
        return fmean(self.lacking) - fmean(self.whole)

    @property
    def ratio(self) -> float | None:
        """How many times the errors there are without the part. None if there are none with it."""
        return fmean(self.lacking) / fmean(self.whole) if any(self.whole) else None

    def cost(self, without: str) -> str:
        """A sentence that begins with `without`, such as "Without positions"."""
        lacking, whole = self._counts("mistake")
        made = f"makes {lacking}, instead of {whole}"
        if self.effect == "helps":
            return f"{without}, the model {made}."
        if self.effect == "hurts":
            return f"{without}, the model does better: it {made}."
        return f"{without}, there is no clear change: the model {made}, {self._caveat}."

    def beside(self, main: "Contrast", where: str, error: str = "mistake") -> str:
        """A sentence on whether the part matters `where` as it does in the `main` contrast."""
        lacking, whole = self._counts(error)
        counts = f"{lacking} without the part, and {whole} with it"
        if self.effect == "unclear":
            return f"{where}, the part makes no clear difference: {counts}, {self._caveat}."
        if self.effect == "hurts":
            return f"{where}, the part is no help: {counts}."
        if main.effect != "helps":
            return f"{where}, the part does help: {counts}."
        verdict = "the gap is smaller" if self.gap < main.gap / 2 else "the part matters too"
        return f"{where}, {verdict}: {counts}."

    def _counts(self, error: str) -> tuple[str, str]:
        """Such as "341 mistakes in 1,000 moves" and "9", the first without the part.

        They are out of more moves than 1,000 if that is what it takes to tell them apart.
        """
        lacking, whole = fmean(self.lacking), fmean(self.whole)
        telling = (n for n in (1_000, 10_000, 100_000) if round(lacking * n) != round(whole * n))
        total = next(telling, 1_000)
        number = out_of(lacking, total)
        errors = error if number in ("1", "under 1") else f"{error}s"
        return f"{number} {errors} in {total:,} moves", out_of(whole, total)

    @property
    def _caveat(self) -> str:
        if len(self.whole) == 1:
            return "and one seed cannot tell that from chance"
        return "which may be chance" if self.gap else "which is the same"


def out_of(fraction: float, total: int = 1_000) -> str:
    """An error rate as a whole number of errors. A rare error is not rounded down to none."""
    number = round(fraction * total)
    return "under 1" if fraction and not number else f"{number:,}"


def rate(fraction: float) -> str:
    """A percentage with two significant figures."""
    if fraction == 0:
        return "0%"
    return percent(fraction, next((d for d in range(4) if fraction >= 0.0995 / 10**d), 4))


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 1.2 else 2}f} times"
