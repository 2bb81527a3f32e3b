"""The lab's tools: find out what a model learned, and change its mind."""

from tictacformer.evaluation.mistakes import find_mistakes
from tictacformer.interpret.attribution import attribute, logit_lens
from tictacformer.interpret.export import export_gpt2
from tictacformer.interpret.heads import attention_profile
from tictacformer.interpret.interventions import (
    EdgeOff,
    HeadOff,
    NeuronOff,
    Patch,
    PositionsOff,
    Push,
    intervene,
    rates_with,
)
from tictacformer.interpret.neurons import survey_neurons
from tictacformer.interpret.probes import fit_probes, steering_effect
from tictacformer.interpret.timeline import learning_timeline, measure_skills
from tictacformer.interpret.tracing import gradients, trace

__all__ = [
    "EdgeOff",
    "HeadOff",
    "NeuronOff",
    "Patch",
    "PositionsOff",
    "Push",
    "attention_profile",
    "attribute",
    "export_gpt2",
    "find_mistakes",
    "fit_probes",
    "gradients",
    "intervene",
    "learning_timeline",
    "logit_lens",
    "measure_skills",
    "rates_with",
    "steering_effect",
    "survey_neurons",
    "trace",
]
