"""What Compare tells a newcomer about each of the six parts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    name: str  # as it reads after "with" and "without"
    gist: str
    explanation: str
    terms: tuple[str, ...]  # those of the glossary that the explanation defines itself
    outlined: str  # the part of the picture to outline
    look_for: str  # in the two pictures


PARTS = {
    "positions": Part(
        "positions",
        "knowing the order of moves",
        "The model turns each move into a vector: a list of numbers. A position embedding is a "
        "second vector, added to the first, which says when the move was made: first, second, "
        "third. Order matters in this game, because the oldest mark is the next to fade.",
        ("vector",),
        "position",
        "Only one of the models adds a position embedding to each row.",
    ),
    "mlp": Part(
        "the MLP",
        "a layer of neurons",
        "Attention gathers the moves so far into a weighted average. The MLP (multi-layer "
        "perceptron) is a layer of neurons that then works on that average. A neuron stays silent "
        "until its inputs add up to enough, so it can mean AND: a mark here, and a mark there.",
        ("MLP",),
        "mlp",
        "Without the MLP, what attention gathers goes straight to the prediction.",
    ),
    "mask": Part(
        "the mask",
        "no looking at later moves",
        "Training shows the model a whole game at once, and asks at each move what comes next. The "
        "causal mask stops a move from looking at later ones. In imitation, which is how language "
        "models learn, the next move is the very answer that is asked for.",
        ("mask",),
        "attention",
        "Without the mask, ribbons can come from later moves too: see if a row simply predicts "
        "the move below it. The last row has none to copy.",
    ),
    "residual": Part(
        "the stream",
        "adding instead of replacing",
        "Each move carries a vector through the model: the residual stream. Every part adds its "
        "result to that vector, so what came earlier is still there. Without the stream, each "
        "part's result replaces all that came before.",
        ("stream",),
        "residual",
        "Without the stream, the wide band along each row is broken at every part.",
    ),
    "heads": Part(
        "a second head",
        "looking in two ways at once",
        "In attention, a head decides how much to take from each move so far, in amounts that add "
        "up to 100%. Two heads can look for two things at once, such as my marks and yours.",
        ("head",),
        "attention",
        "Each head has a colour of its own.",
    ),
    "layernorm": Part(
        "LayerNorm",
        "keeping numbers in scale",
        "Before each part reads a move's vector, LayerNorm rescales its numbers to a standard "
        "size. The part then meets the same scale, however much was added before it.",
        ("LayerNorm",),
        "norm",
        "LayerNorm is the small bar in front of each part.",
    ),
}
