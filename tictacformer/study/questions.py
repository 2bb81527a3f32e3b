"""The six questions, and the pairs of models that answer them."""

from dataclasses import dataclass

from tictacformer.model.config import ModelConfig


@dataclass(frozen=True)
class Pair:
    """Two shipped models that were trained alike, and differ in one part."""

    label: str
    whole: str
    lacking: str
    # Other shipped weights to find an example on, if those of the same names never go wrong.
    example: "Pair | None" = None

    @property
    def names(self) -> tuple[str, str]:
        return self.whole, self.lacking


@dataclass(frozen=True)
class Question:
    key: str
    title: str
    lack: str  # of a model without the part
    pairs: tuple[Pair, ...]  # the first answers the question, and any other qualifies the answer


STUDY_HEADS = Pair("The study's first seed", "study/2-head", "study/1-head")
QUESTIONS = {
    question.key: question
    for question in (
        Question(
            "positions",
            "Why positions?",
            "It has no positions: nothing tells it where in the game each move stands.",
            (Pair("One block", "1-head", "no-pos"),),
        ),
        Question(
            "mlp",
            "Why the MLP?",
            "It has no MLP, the layer of neurons that works on what attention has gathered.",
            (
                Pair("The same size", "1-head", "no-MLP-wide"),
                Pair("The same width", "1-head", "no-MLP"),
            ),
        ),
        Question(
            "mask",
            "Why the causal mask?",
            "It has no causal mask, so in training each move could look at the moves after it.",
            (
                Pair("Taught by imitation", "imitation/1-head", "imitation/no-causal"),
                Pair("Taught by the solver", "1-head", "no-causal"),
            ),
        ),
        Question(
            "residual",
            "Why the residual stream?",
            "It has no residual stream: each part replaces the vector that came before it.",
            (
                Pair("Four blocks", "4-block", "4-block-no-res"),
                Pair("One block", "1-head", "no-res"),
            ),
        ),
        Question(
            "heads",
            "Why several heads?",
            "It has one head, so each move has only one set of attention weights.",
            (Pair("One block", "2-head", "1-head", STUDY_HEADS),),
        ),
        Question(
            "layernorm",
            "Why LayerNorm?",
            "It has no LayerNorm, so nothing keeps its numbers at a steady size.",
            (
                Pair("Four blocks", "4-block", "4-block-no-norm"),
                Pair("One block", "1-head", "no-norm"),
            ),
        ),
    )
}
PAIRS = tuple(pair for question in QUESTIONS.values() for pair in question.pairs)


def missing_parts(config: ModelConfig) -> list[Question]:
    """The question about each part that such a model lacks. One head is no lack."""
    lacks = {
        "positions": config.position_kind == "none",
        "mlp": not config.mlp,
        "mask": not config.causal,
        "residual": not config.residual,
        "layernorm": config.norm == "none",
    }
    return [QUESTIONS[key] for key, lacking in lacks.items() if lacking]
