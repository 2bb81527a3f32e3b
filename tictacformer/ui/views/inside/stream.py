"""The close-ups along the stream: the MLP, the residual stream itself, and LayerNorm."""

from tictacformer.interpret.tracing import Trace, stream_stages
from tictacformer.ui.components.figures import heatmap
from tictacformer.ui.components.nodes import Child, about, formula, row
from tictacformer.ui.controls import block_choices
from tictacformer.ui.views.inside.close_up import CloseUp, explain, source
from tictacformer.ui.visit import Visit

ACTIVATIONS = {
    "relu": ("ReLU", "keeps a sum above zero, and makes any other zero"),
    "gelu": ("GELU", "keeps a high sum, and takes a low one smoothly to zero"),
    "tanh": ("tanh", "squeezes the sum to between −1 and 1"),
}


def mlp(visit: Visit, seen: Trace) -> CloseUp:
    config = seen.model.config
    block = visit.index("block", config.depth)
    layers, whose = seen.model.block(block), about(visit.model_name, block=block)
    if layers.mlp is None:
        missing = explain(
            "An *MLP* is a layer of neurons that works on each lane by itself, and this model has "
            "none, so attention's answer goes straight on. Attention takes weighted averages. It "
            "is neurons that can notice that two marks are in line and the third square is free."
        )
        return CloseUp([missing], source(layers.forward, ["ln2"]), [], whose)

    name, effect = ACTIVATIONS.get(config.activation, ("", ""))
    words: list[Child] = [
        explain(
            "In the *MLP* (multi-layer perceptron) each lane thinks by itself. Each of its "
            f"{config.mlp_width} *neurons* multiplies the stream by weights of its own, and adds "
            "up the result."
        ),
        explain(
            f"Then comes the *activation*, {name}, which {effect}. That bend lets a neuron stand "
            "for a pattern, such as a threat. Each writes its own vector back, as strongly as it "
            "fires."
            if name
            else "An *activation* would now bend each sum, and this model has none. Its two "
            "layers can do no more than one could, so no neuron can single out a pattern."
        ),
        formula(f"output = {name}(input · W₁ + b₁) · W₂ + b₂"),
        block_choices(visit),
    ]
    maps = {
        "Before the activation": "mlp_pre",
        f"After {name}": "mlp_post",
        "MLP output": "mlp_out",
    }
    figures: list[Child] = [
        heatmap(title, seen[f"blocks.{block}.{tensor}"], seen.labels)
        for title, tensor in maps.items()
        if name or tensor != "mlp_post"
    ]
    return CloseUp(words, source(layers.mlp.forward), figures, whose)


def residual(visit: Visit, seen: Trace) -> CloseUp:
    config = seen.model.config
    words: list[Child] = [
        explain(
            "The *residual stream* is the band that runs the length of each lane: a running total "
            f"of {config.width} numbers. It is no step of its own. Each part branches off, reads "
            "it, and adds an answer back at a ⊕."
        ),
        explain(
            "So a later part can still read what an earlier one wrote, and in training the signal "
            "of what to change has a straight way back to the start."
            + " In this model LayerNorm rescales the total after each ⊕."
            * (config.norm == "after")
            if config.residual
            else "This model lacks the ⊕: each part overwrites the stream. Whatever attention "
            "does not carry forward is gone, even the lane's own move."
        ),
    ]
    maps = (
        heatmap(f"After {stage}", seen[name], seen.labels)
        for stage, name in stream_stages(seen.model).items()
    )
    lines = source(seen.model.block(0).forward, ["ln1", "ln2"])
    return CloseUp(words, lines, [row(*maps)], visit.model_name)


def norm(visit: Visit, seen: Trace) -> CloseUp:
    config = seen.model.config
    block = visit.index("block", config.depth)
    where, marked, maps = {
        "before": (
            "Each part reads such a copy of the stream, and so does the prediction. The stream "
            "itself is left alone.",
            ["ln1", "ln2"],
            {"The stream": "resid_pre", "The copy that attention reads": "ln1"},
        ),
        "after": (
            "This model does that to the stream itself, after each part, as the first "
            "transformer did.",
            ["resid_mid", "resid_post"],
            {"Attention output": "attn_out", "The stream after LayerNorm": "resid_mid"},
        ),
        "none": (
            "This model has none, so each part reads the stream as it is, however large it grows.",
            ["ln1", "ln2"],
            {"The stream before the block": "resid_pre", "The stream after it": "resid_post"},
        ),
    }[config.norm]
    words: list[Child] = [
        explain(
            "*LayerNorm* brings a lane's numbers to a standard size: it takes off their mean and "
            "divides by their spread, and then applies a learned scale and shift. That keeps "
            "training steady."
        ),
        explain(where),
        formula("(x − mean) / standard deviation × scale + shift"),
        block_choices(visit),
    ]
    figures = row(
        *(heatmap(t, seen[f"blocks.{block}.{name}"], seen.labels) for t, name in maps.items())
    )
    lines = source(seen.model.block(block).forward, marked)
    return CloseUp(words, lines, [figures], about(visit.model_name, block=block))
