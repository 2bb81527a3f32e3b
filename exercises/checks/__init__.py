"""Checks for the exercises. Each tries your answer, and if it is wrong, the usual wrong ones too.

They have to know the right answers, so read them only afterwards.
"""

from checks.attention import check_attention, check_block, check_heads, check_mask, check_model
from checks.board import check_board, check_direction, check_probe, check_stream
from checks.neurons import check_neuron, check_player
from checks.training import check_fit, check_loss, check_step, check_twins
from checks.verdicts import Mistake

__all__ = [
    "Mistake",
    "check_attention",
    "check_block",
    "check_board",
    "check_direction",
    "check_fit",
    "check_heads",
    "check_loss",
    "check_mask",
    "check_model",
    "check_neuron",
    "check_player",
    "check_probe",
    "check_step",
    "check_stream",
    "check_twins",
]
