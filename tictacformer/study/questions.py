"""The six questions, and the pairs of models that answer them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pair:
    """Two models that the study trains alike, and that differ in one part."""

    label: str
    whole: str
    lacking: str
    folder: str = ""  # of the shipped weights on which the two can be tried

    @property
    def shipped(self) -> tuple[str, str]:
        return self.folder + self.whole, self.folder + self.lacking


# The first pair of each answers the question, and a second qualifies the answer.
QUESTIONS = {
    "positions": ("Why positions?", [Pair("One block", "1-head", "no-pos")]),
    "mlp": (
        "Why the MLP?",
        [
            Pair("The same size", "1-head", "no-MLP-wide"),
            Pair("The same width", "1-head", "no-MLP"),
        ],
    ),
    "mask": (
        "Why the causal mask?",
        [
            Pair("Taught by imitation", "imitation/1-head", "imitation/no-causal"),
            Pair("Taught by the solver", "1-head", "no-causal"),
        ],
    ),
    "residual": (
        "Why the residual stream?",
        [Pair("Four blocks", "4-block", "4-block-no-res"), Pair("One block", "1-head", "no-res")],
    ),
    # The shipped `1-head` and `2-head` make no mistakes, so the study's first seed ships too.
    "heads": ("Why several heads?", [Pair("One block", "2-head", "1-head", folder="study/")]),
    "layernorm": (
        "Why LayerNorm?",
        [Pair("Four blocks", "4-block", "4-block-no-norm"), Pair("One block", "1-head", "no-norm")],
    ),
}
PAIRS = [pair for _, pairs in QUESTIONS.values() for pair in pairs]
MODELS = list(dict.fromkeys(name for pair in PAIRS for name in (pair.whole, pair.lacking)))
