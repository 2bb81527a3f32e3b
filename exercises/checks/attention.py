"""Checks for the first notebook."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

import tictacformer
from checks.verdicts import judge, noise, require, try_cases

# batch, seq, width and heads
USUAL_SIZES, OTHER_SIZES = (3, 5, 32, 2), {"2 games of 7 tokens, and 4 heads of 6": (2, 7, 24, 4)}

MASKS = {
    "future": "",
    "past": "The mask is transposed: it hides the past. A row looks, and a column is looked at.",
    "itself too": "The mask hides the diagonal, but a token may look at itself. Otherwise the "
    "first has nothing to look at.",
    "all but the future": "The mask is inside out: True should mean hidden.",
    "nothing": "Nothing is masked, so each token can see the moves that come after it.",
}


def _hidden(seq: int, mask: str) -> Tensor:
    row, column = torch.arange(seq)[:, None], torch.arange(seq)
    return {
        "future": column > row,
        "past": column < row,
        "itself too": column >= row,
        "all but the future": column <= row,
        "nothing": (column + row) < 0,
    }[mask]


def check_mask(causal_mask: Callable[[int], Tensor]) -> None:
    def trial(seq: int) -> None:
        answer = causal_mask(seq)
        require(isinstance(answer, Tensor | None), "Return a torch tensor.")
        is_bool = answer is None or answer.dtype == torch.bool
        require(is_bool, "The mask should hold True and False. Add .bool(), or use a comparison.")
        judge(
            answer, lambda mask: _hidden(seq, mask), {"mask": MASKS}, "Print it for three tokens."
        )

    try_cases(trial, (5,), {"8 tokens": (8,)})


def _attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: str = "future",
    hide: str = "-inf",
    divisor: str = "√d",
    axis: int | None = -1,
    swapped: bool = False,
) -> Tensor:
    seq, d = q.shape[-2:]
    scores = k @ q.mT if swapped else q @ k.mT
    scores = scores / {"√d": d**0.5, "1": 1, "d": d, "√seq": seq**0.5, "1/√d": d**-0.5}[divisor]
    if hide != "late":
        scores = scores.masked_fill(_hidden(seq, mask), float(hide))
    pattern = scores if axis is None else scores.softmax(axis)
    return (pattern.masked_fill(_hidden(seq, mask), 0) if hide == "late" else pattern) @ v


def check_attention(attention: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
    def trial(*shape: int) -> None:
        q, k, v = (noise(*shape, seed=seed) for seed in range(3))
        decisions: dict[str, dict[Any, str]] = {
            "mask": MASKS,
            "hide": {
                "-inf": "",
                "0": "A hidden score is set to 0, which the softmax turns into e⁰ = 1. Use -inf.",
                "late": "The mask comes after the softmax, so the rows no longer add up to 1.",
            },
            "divisor": {
                "√d": "",
                "1": "The scores are not divided by √d.",
                "d": "The scores are divided by d, rather than by √d.",
                "√seq": "The scores are divided by √seq. d is the last axis of q.",
                "1/√d": "The scores are multiplied by √d, rather than divided.",
            },
            "axis": {
                -1: "",
                **dict.fromkeys(
                    (-2, 0, 1),
                    "The softmax is over the wrong axis. Each row must add up to 1: dim=-1.",
                ),
                None: "There is no softmax.",
            },
            "swapped": {False: "", True: "Queries and keys are swapped. A row belongs to a query."},
        }
        hint = "Go step by step: scores [..., seq, seq], divide, mask, softmax, and then @ v."
        judge(attention(q, k, v), lambda **way: _attend(q, k, v, **way), decisions, hint)

    try_cases(trial, (2, 3, 5, 8), {"tensors of shape [2, 7, 4]": (2, 7, 4)})


def _block(width: int, heads: int) -> Any:
    """A block with random weights, in its LayerNorms too, so that no part can pass for another."""
    with torch.random.fork_rng(devices=[]):
        block = tictacformer.Transformer(tictacformer.ModelConfig(width=width, heads=heads)).block(
            0
        )
    for seed, weight in enumerate(block.parameters()):
        weight.data = noise(*weight.shape, seed=seed) * (1 if weight.ndim == 1 else width**-0.5)
    return block


def _filled(yours: nn.Module, ours: nn.Module) -> nn.Module:
    names = [sorted(module.state_dict()) for module in (yours, ours)]
    require(names[0] == names[1], f"Keep the layers' names, which the weights go by: {names[1]}.")
    yours.load_state_dict(ours.state_dict())
    return yours


def check_heads(attention_class: Callable[[int, int], nn.Module]) -> None:
    def trial(batch: int, seq: int, width: int, heads: int) -> None:
        ours, x = _block(width, heads).attention, noise(batch, seq, width)

        def code(split: str, join: bool, output: bool) -> Tensor:
            def cut(y: Tensor) -> Tensor:
                return {
                    "by width": y.view(batch, seq, heads, -1).transpose(1, 2),
                    "no transpose": y.view(batch, heads, seq, -1),
                    "interleaved": y.view(batch, seq, -1, heads).permute(0, 3, 1, 2),
                    "not at all": y[:, None],
                }[split]

            z = _attend(cut(ours.query(x)), cut(ours.key(x)), cut(ours.value(x)))
            joined = (z.transpose(1, 2) if join else z).reshape(batch, seq, width)
            return ours.output(joined) if output else joined

        decisions: dict[str, dict[Any, str]] = {
            "split": {
                "by width": "",
                "no transpose": "Reshaping straight to [batch, heads, seq, d] mixes up positions "
                "and heads. Reshape to [batch, seq, heads, d], and then transpose.",
                "interleaved": "A head takes d neighbouring numbers: [heads, d], not [d, heads].",
                "not at all": "The width is not split into heads.",
            },
            "join": {True: "", False: "Transpose the heads back before you join them."},
            "output": {True: "", False: "The joined heads never pass through self.output."},
        }
        hint = "Does each of query, key and value get x, and go to its own argument of attention?"
        judge(_filled(attention_class(width, heads), ours)(x), code, decisions, hint)

    try_cases(trial, USUAL_SIZES, OTHER_SIZES)


def check_block(block_class: Callable[[int, int], nn.Module]) -> None:
    def trial(batch: int, seq: int, width: int, heads: int) -> None:
        ours, x = _block(width, heads), noise(batch, seq, width)

        def code(norm: str, first: bool, second: bool, parallel: bool, second_norm: str) -> Tensor:
            def part(stream: Tensor, source: Tensor, layer: Any, ln: Any, adds: bool) -> Tensor:
                answer = layer(ln(source) if norm in ("copy", "stream") else source)
                answer = answer + (ln(stream) if norm == "stream" else stream) * adds
                return ln(answer) if norm == "after" else answer

            mask = torch.where(_hidden(seq, "future"), -torch.inf, 0.0)
            middle = part(x, x, lambda y: ours.attention(y, mask), ours.ln1, first)
            return part(
                middle, x if parallel else middle, ours.mlp, getattr(ours, second_norm), second
            )

        decisions: dict[str, dict[Any, str]] = {
            "norm": {
                "copy": "",
                "none": "The parts read the raw stream. Each should read it through its LayerNorm.",
                "after": "LayerNorm comes after the sum. In this model it comes before each part.",
                "stream": "LayerNorm has replaced the stream. Only the part's input is normalised.",
            },
            "first": {True: "", False: "Attention's output replaces the stream. Add it instead."},
            "second": {True: "", False: "The MLP's output replaces the stream. Add it instead."},
            "parallel": {
                False: "",
                True: "The MLP reads the stream from before attention's output.",
            },
            "second_norm": {"ln2": "", "ln1": "The MLP has a LayerNorm of its own, ln2."},
        }
        hint = "It is two lines, and each is stream = stream + part(norm(stream))."
        judge(_filled(block_class(width, heads), ours)(x), code, decisions, hint)

    try_cases(trial, USUAL_SIZES, OTHER_SIZES)


def check_model(model_class: Callable[[], nn.Module]) -> None:
    def trial(*games: str) -> None:
        ours: Any = tictacformer.load("2-head")
        tokens = torch.tensor([tictacformer.encode(game) for game in games])
        seq = tokens.shape[1]

        def code(first_pos: int | None, block: bool, norm: bool, ending: str) -> Tensor:
            stream = ours.embed(tokens)
            if first_pos is not None:
                stream = stream + ours.pos_embed(torch.arange(seq) + first_pos)
            if block:
                stream = ours.blocks[0](
                    stream, torch.where(_hidden(seq, "future"), -torch.inf, 0.0)
                )
            logits = ours.unembed(ours.ln_final(stream) if norm else stream)
            return {"logits": logits, "softmax": logits.softmax(-1), "last": logits[:, -1]}[ending]

        decisions: dict[str, dict[Any, str]] = {
            "first_pos": {0: "", None: "No positions are added.", 1: "Positions count from 0."},
            "block": {True: "", False: "The blocks' output is not used: stream = block(stream)."},
            "norm": {True: "", False: "ln_final is missing before the unembedding."},
            "ending": {
                "logits": "",
                "softmax": "Return the logits. The softmax belongs to whoever samples a move.",
                "last": "Return the logits of every position, not only the last.",
            },
        }
        hint = "pos_embed looks up the positions 0, 1, 2..., not the tokens."
        judge(_filled(model_class(), ours)(tokens), code, decisions, hint)

    try_cases(trial, ("5 6 4 3 0", "0 4 1 2 6"), {"one shorter game": ("4 0",)})
