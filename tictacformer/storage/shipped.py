"""The names of the models that come with the package."""

_THE_SIX = {
    "1-head": "every part, with one attention head",
    "2-head": "every part, with two attention heads",
    "no-pos": "no positions: it cannot tell the order of the moves",
    "no-causal": "no causal mask: in training it can see later moves",
    "no-MLP": "no MLP: attention alone",
    "no-res": "no residual connections: each part overwrites the stream",
}
# The weights that come with the package, by group, each with a line about it.
SHIPPED_GROUPS = {
    "Taught by the solver": _THE_SIX,
    "Set by hand": {"by-hand": "no training: every weight is set by hand, and has a name"},
    "Taught by imitation": {f"imitation/{name}": line for name, line in _THE_SIX.items()},
    "Experiments": {
        "no-MLP-wide": "no MLP, but widened to as many parameters as 1-head",
        "no-norm": "no LayerNorm",
        "4-block": "four blocks, briefly trained",
        "4-block-no-res": "four blocks without residual connections; it collapsed in training",
        "4-block-no-norm": "four blocks without LayerNorm, as briefly trained",
        "smallest": "the smallest model that we could certify",
        "study/1-head": "1-head as the study trains it: briefly, so it still makes mistakes",
        "study/2-head": "2-head, as briefly trained",
    },
}
SHIPPED = tuple(name for group in SHIPPED_GROUPS.values() for name in group)
ABLATIONS = tuple(name for name in _THE_SIX if name.startswith("no-"))
