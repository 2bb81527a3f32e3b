"""A whole transformer. Run it with a game, such as "X0 O4 X1"."""

import math
import sys
from typing import Any

Vector = list[float]
Vectors = list[Vector]
NAMES = [side + str(n) for side in "XO" for n in range(9)] + ["START", "PAD"]


def tokenize(game: str) -> list[int]:
    names = ["START", *game.upper().split()]
    if not all(name in NAMES for name in names):
        sys.exit('Write a game like this: "X0 O4 X1"')
    return [NAMES.index(name) for name in names[-16:]]


def look_up(table: str, row: int) -> Vector:
    return list(WEIGHTS[table + ".weight"][row])


def add(a: Vector, b: Vector) -> Vector:
    return [a[i] + b[i] for i in range(len(a))]


def embed(token: int, position: int) -> Vector:
    return add(look_up("embed", token), look_up("pos_embed", position))


def dot(a: Vector, b: Vector) -> float:
    return sum(a[i] * b[i] for i in range(len(a)))


def softmax(scores: Vector) -> Vector:
    powers = [math.exp(score - max(scores)) for score in scores]
    return [power / sum(powers) for power in powers]


def attention(query: Vector, keys: Vectors, values: Vectors) -> Vector:
    scores = [dot(query, key) / math.sqrt(len(key)) for key in keys]
    weights = softmax(scores)
    output = [0.0] * len(values[0])
    for i in range(len(values)):
        output = add(output, [weights[i] * number for number in values[i]])
    return output


def linear(layer: str, x: Vector) -> Vector:
    sums = [dot(row, x) for row in WEIGHTS[layer + ".weight"]]
    return add(sums, WEIGHTS[layer + ".bias"])


def multi_head_attention(xs: Vectors) -> Vector:
    size, joined = len(xs[0]) // HEADS, []
    for head in range(HEADS):
        share = slice(head * size, (head + 1) * size)
        query = linear("query", xs[-1])[share]
        keys = [linear("key", x)[share] for x in xs]
        values = [linear("value", x)[share] for x in xs]
        joined.extend(attention(query, keys, values))
    return linear("output", joined)


def layer_norm(layer: str, x: Vector) -> Vector:
    x = [number - sum(x) / len(x) for number in x]
    spread = math.sqrt(dot(x, x) / len(x) + 0.00001)
    scale, shift = WEIGHTS[layer + ".weight"], WEIGHTS[layer + ".bias"]
    return [x[i] / spread * scale[i] + shift[i] for i in range(len(x))]


def mlp(x: Vector) -> Vector:
    neurons = [max(total, 0.0) for total in linear("expand", x)]  # the ReLU
    return linear("contract", neurons)


def logits(tokens: list[int]) -> Vector:
    streams = [embed(tokens[i], i) for i in range(len(tokens))]
    fetched = multi_head_attention([layer_norm("ln1", s) for s in streams])
    stream = add(streams[-1], fetched)
    stream = add(stream, mlp(layer_norm("ln2", stream)))
    final = layer_norm("ln_final", stream)
    return [dot(row, final) for row in WEIGHTS["unembed.weight"]]


HEADS = 2
WEIGHTS: dict[str, Any] = {}  # The download has the real numbers here.

if __name__ == "__main__":
    found = logits(tokenize(" ".join(sys.argv[1:])))
    print(NAMES[found.index(max(found))])
