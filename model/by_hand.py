"""A transformer with no training: every weight is set by hand, so every number has a name.

    embedding   says which square a move took, whose turn is next, and where the token stands
    attention   three heads fetch marks by their age, and write three boards into the stream
    MLP         a neuron for each line and side fires when that side holds two of its squares
    logits      a square gains 8 if it wins and 4 if it blocks, and loses 20 if it is taken

It always plays legally, wins at once and blocks, but it never looks further ahead. The gap between
it and `2-head` is what training adds. `load("by-hand")` opens a saved copy; after an edit, renew
that with `python -m tictacformer.model.by_hand`.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from tictacformer.model.config import CONTEXT_LENGTH, START, ModelConfig
from tictacformer.model.transformer import MLP, Attention, Transformer

NAME = "by-hand"
SQUARES, POSITIONS = range(9), range(CONTEXT_LENGTH)
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))

# The residual stream. "Mine" is the side to move's, and "theirs" is its opponent's.
DIMENSIONS = (
    *(f"square {square}" for square in SQUARES),  # from the token embedding
    *("X to move", "O to move"),  # from the token embedding too
    *(f"position {pos}" for pos in POSITIONS),  # from the position embedding
    *(f"{board} {square}" for board in ("mine", "theirs", "fading") for square in SQUARES),  # heads
    *(f"play {square}" for square in SQUARES),  # from the MLP
)
DIMENSION = {name: index for index, name in enumerate(DIMENSIONS)}

# Each head's board, and the ages of the marks that it fetches. The last move has age 0.
# A fading mark still takes up its square, but it will be gone before it can be part of a line.
HEADS = {"mine": (1, 3), "theirs": (0, 2), "fading": (4, 5)}
SHARPNESS = 50  # an attention score so high that the softmax leaves nothing for the other tokens

# Each neuron's name, the board and line that it reads, and what it adds to that line's squares.
NEURONS = {
    f"{aim} {a}-{b}-{c}": (board, (a, b, c), worth)
    for aim, board, worth in (("win on", "mine", 8), ("block", "theirs", 4))
    for a, b, c in LINES
}

CONFIG = ModelConfig(width=len(DIMENSIONS), heads=len(HEADS), mlp_width=len(NEURONS), norm="none")


@torch.no_grad()
def build() -> Transformer:
    model = Transformer(CONFIG).eval()
    for parameter in model.parameters():
        parameter.zero_()
    block = model.block(0)
    assert isinstance(model.pos_embed, nn.Embedding) and block.mlp is not None
    set_embeddings(model.embed, model.pos_embed)
    set_attention(block.attention)
    set_mlp(block.mlp)
    set_unembedding(model.unembed)
    return model


def set_embeddings(embed: nn.Embedding, pos_embed: nn.Embedding) -> None:
    for token in range(START):  # X0 to X8, then O0 to O8
        embed.weight[token, DIMENSION[f"square {token % 9}"]] = 1
        embed.weight[token, DIMENSION["O to move" if token < 9 else "X to move"]] = 1
    embed.weight[START, DIMENSION["X to move"]] = 1
    for pos in POSITIONS:
        pos_embed.weight[pos, DIMENSION[f"position {pos}"]] = 1


def set_attention(attention: Attention) -> None:
    """A key says where its token stands, a query asks for two positions, a value is a square."""
    score = SHARPNESS * CONFIG.head_width**0.5  # attention will divide by √d
    for head, (board, ages) in enumerate(HEADS.items()):
        first = head * CONFIG.head_width  # where this head's numbers start
        for pos in POSITIONS:
            here = DIMENSION[f"position {pos}"]
            attention.key.weight[first + pos, here] = 1
            for age in ages:  # Early in a game there is no such move, and START stands in for it.
                attention.query.weight[first + max(pos - age, 0), here] = score
        for square in SQUARES:
            attention.value.weight[first + square, DIMENSION[f"square {square}"]] = 1
            # Two marks get half of the attention each, so twice their mean is a board of 0s and 1s.
            attention.output.weight[DIMENSION[f"{board} {square}"], first + square] = 2


def set_mlp(mlp: MLP) -> None:
    """ReLU(a + b + c - 1) is an AND: 1 if two of the three squares are held, and 0 for fewer."""
    for neuron, (board, line, worth) in enumerate(NEURONS.values()):
        mlp.expand.bias[neuron] = -1
        for square in line:
            mlp.expand.weight[neuron, DIMENSION[f"{board} {square}"]] = 1
            mlp.contract.weight[DIMENSION[f"play {square}"], neuron] = worth


def set_unembedding(unembed: nn.Linear) -> None:
    """Raise the moves of the side to move, add what the MLP wrote, and lower taken squares."""
    for token in range(START):
        own, other = ("X", "O") if token < 9 else ("O", "X")
        unembed.weight[token, DIMENSION[f"{own} to move"]] = 12
        unembed.weight[token, DIMENSION[f"{other} to move"]] = -12
        unembed.weight[token, DIMENSION[f"play {token % 9}"]] = 1
        for board in HEADS:
            unembed.weight[token, DIMENSION[f"{board} {token % 9}"]] = -20


@dataclass(frozen=True)
class Labels:
    """A name for each index of this model's tensors."""

    dimensions: tuple[str, ...] = DIMENSIONS  # of the residual stream
    heads: tuple[str, ...] = ("my marks", "their marks", "the fading marks")
    neurons: tuple[str, ...] = tuple(NEURONS)
    # Within a head. The numbers after these are always 0.
    queries_and_keys: tuple[str, ...] = tuple(f"position {pos}" for pos in POSITIONS)
    values: tuple[str, ...] = tuple(f"square {square}" for square in SQUARES)


def labels_of(model: Transformer) -> Labels | None:
    """The labels if `model` has these very weights. A trained model's numbers have no names."""
    if model.config != CONFIG:
        return None
    given, own = model.state_dict(), build().state_dict()
    same = given.keys() == own.keys() and all(own[name].equal(given[name].cpu()) for name in own)
    return Labels() if same else None


if __name__ == "__main__":
    from tictacformer import save

    shipped = Path(__file__).resolve().parents[1] / "checkpoints"
    save(build(), shipped / f"{NAME}.safetensors", {"recipe": NAME, "steps": 0})
