"""Two models' error rates over several seeds, and what may fairly be said of the difference."""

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
        rates = f"{rate(fmean(self.lacking))} of the time instead of {rate(fmean(self.whole))}"
        if self.effect == "helps":
            often = f": {times(self.ratio)} as often" if self.ratio else ""
            return f"{without}, the model goes wrong {rates}{often}."
        if self.effect == "hurts":
            return f"{without}, the model does better: it goes wrong {rates}."
        return f"{without}, there is no clear change: the model goes wrong {rates}, {self._doubt}."

    def beside(self, main: "Contrast", where: str, wrong: str = "the model goes wrong") -> str:
        """A sentence on whether the part matters `where` as it does in the `main` contrast."""
        rates = (
            f"{wrong} {rate(fmean(self.lacking))} of the time without the part, and "
            f"{rate(fmean(self.whole))} with it"
        )
        if self.effect == "unclear":
            return f"{where}, the part makes no clear difference: {rates}, {self._doubt}."
        if self.effect == "hurts":
            return f"{where}, the part is no help: {rates}."
        often = f" ({times(self.ratio)} as often)" if self.ratio else ""
        if main.effect != "helps":
            return f"{where}, the part does help: {rates}{often}."
        verdict = "the gap is smaller" if self.gap < main.gap / 2 else "the part matters too"
        return f"{where}, {verdict}: {rates}{often}."

    @property
    def _doubt(self) -> str:
        if len(self.whole) == 1:
            return "and one seed cannot tell that from chance"
        return "and another seed can make up the difference" if self.gap else "which is the same"


def rate(share: float) -> str:
    """Two significant figures, since error rates run from most positions to a handful."""
    if share == 0:
        return "0%"
    return percent(share, next((d for d in range(4) if share >= 0.0995 / 10**d), 4))


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 1.2 else 2}f} times"
