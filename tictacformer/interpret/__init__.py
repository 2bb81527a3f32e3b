"""Interpretability tools: traces, attribution, interventions, probes and the circuit."""

from tictacformer.evaluation.mistakes import find_mistakes
from tictacformer.interpret.attribution import attribute, logit_lens
from tictacformer.interpret.circuit.claims import check_circuit
from tictacformer.interpret.circuit.fitting import fit_circuit
from tictacformer.interpret.circuit.groups import neuron_groups
from tictacformer.interpret.circuit.memory import seen_and_unseen
from tictacformer.interpret.explanation import explain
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
from tictacformer.interpret.patching import patching_sweep
from tictacformer.interpret.probes import fit_probes, steering_effect
from tictacformer.interpret.sample import activations, labelled_positions
from tictacformer.interpret.skills import learning_timeline, measure_skills
from tictacformer.interpret.tracing import gradients, trace

__all__ = [
    "EdgeOff",
    "HeadOff",
    "NeuronOff",
    "Patch",
    "PositionsOff",
    "Push",
    "activations",
    "attention_profile",
    "attribute",
    "check_circuit",
    "explain",
    "export_gpt2",
    "find_mistakes",
    "fit_circuit",
    "fit_probes",
    "gradients",
    "intervene",
    "labelled_positions",
    "learning_timeline",
    "logit_lens",
    "measure_skills",
    "neuron_groups",
    "patching_sweep",
    "rates_with",
    "seen_and_unseen",
    "steering_effect",
    "survey_neurons",
    "trace",
]
