"""The ablation study: what each part of the transformer is for."""

from tictacformer.study.comparisons import (
    Comparison,
    why_causal_mask,
    why_heads,
    why_layernorm,
    why_mlp,
    why_positions,
    why_residuals,
)
from tictacformer.study.file import read_study
from tictacformer.study.imitation import beside_teacher

__all__ = [
    "Comparison",
    "beside_teacher",
    "read_study",
    "why_causal_mask",
    "why_heads",
    "why_layernorm",
    "why_mlp",
    "why_positions",
    "why_residuals",
]
