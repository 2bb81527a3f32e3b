"""A model's sizes, beside those of GPT-2 small."""

from dataclasses import dataclass

from tictacformer.model.config import CONTEXT_LENGTH, VOCAB_SIZE
from tictacformer.model.transformer import Transformer


@dataclass(frozen=True)
class Scale:
    vocabulary: int
    context_length: int
    width: int
    depth: int
    heads: int
    neurons: int  # in each block's MLP
    parameters: int

    @classmethod
    def of(cls, model: Transformer) -> "Scale":
        config = model.config
        shape = (config.width, config.depth, config.heads, config.mlp_width * config.mlp)
        return cls(VOCAB_SIZE, CONTEXT_LENGTH, *shape, model.parameter_count)


# Radford et al., "Language Models are Unsupervised Multitask Learners" (2019). The count is that of
# the released weights, whose one table serves for both embedding and unembedding.
GPT2_SMALL = Scale(50_257, 1_024, 768, 12, 12, 3_072, 124_439_808)
