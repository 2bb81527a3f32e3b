"""The six parts, in words for a newcomer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """What a newcomer is told of the part that a question is about."""

    name: str  # after "with" and "without"
    gist: str
    explanation: str
    term: str  # which the explanation defines
    outlined: str  # in the picture
    look_for: str


PARTS = {
    "positions": Part(
        "positions",
        "knowing the order of moves",
        "The model turns each move into a list of numbers. Positions are a second list, added to "
        "that, which says when the move was made: first, second, third. Order matters in this "
        "game, because the oldest mark is the next to fade.",
        "",
        "position",
        "Only one model stamps each lane with its position.",
    ),
    "mlp": Part(
        "the MLP",
        "a layer of neurons",
        "Attention gathers the moves into one mix. The MLP is a layer of neurons that then works "
        "on the mix. A neuron can fire only when several things are true together, such as two "
        "marks in a line and the third square free.",
        "MLP",
        "mlp",
        "Without the MLP, what attention gathers goes straight to the guess.",
    ),
    "mask": Part(
        "the mask",
        "no looking at later moves",
        "Training shows the model a whole game at once, and asks at each move what comes next. The "
        "causal mask stops a move from looking at later ones. In imitation, which is how language "
        "models learn, that is just where the answer is written.",
        "mask",
        "attention",
        "Without the mask, ribbons can come from later moves too: see if a lane's guess is simply "
        "the move below it. The last lane has none to copy.",
    ),
    "residual": Part(
        "the stream",
        "adding instead of replacing",
        "Each move carries a list of numbers through the model: the residual stream. Every part "
        "adds its result to the stream, so what came earlier is still there. Without it, each "
        "part's result replaces all that came before.",
        "stream",
        "residual",
        "Without the stream, the grey band is broken at every part.",
    ),
    "heads": Part(
        "a second head",
        "looking in two ways at once",
        "A head shares out a move's attention among the moves so far, and the shares add up to "
        "100%. Two heads can share it out in two ways at once.",
        "head",
        "attention",
        "Each head has a colour of its own.",
    ),
    "layernorm": Part(
        "LayerNorm",
        "keeping numbers in scale",
        "Before each part reads the stream, LayerNorm rescales the numbers to a standard size. The "
        "part then meets the same scale, however much was added before it.",
        "LayerNorm",
        "norm",
        "LayerNorm is the small bar in front of each part.",
    ),
}
