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

__all__ = [
    "Comparison",
    "read_study",
    "why_causal_mask",
    "why_heads",
    "why_layernorm",
    "why_mlp",
    "why_positions",
    "why_residuals",
]
