"""Where a prediction comes from: stage by stage, and part by part."""

from dataclasses import dataclass

import numpy as np
import torch

from tictacformer.errors import check_whole
from tictacformer.evaluation.predictions import Floats, Prediction
from tictacformer.games.fading import FadingGame
from tictacformer.interpret.tracing import in_block, stream_stages, trace, weights
from tictacformer.model.config import VOCAB_SIZE
from tictacformer.model.transformer import Transformer


@torch.no_grad()
def logit_lens(
    model: Transformer, game: FadingGame, temperature: float = 1.0
) -> dict[str, Prediction]:
    """What the model would say if it stopped after each stage. Each is normalised afresh."""
    seen = trace(model, game)
    predictions = {}
    for stage, name in stream_stages(model).items():
        stream = torch.from_numpy(seen[name][-1]).to(model.device)
        logits = model.unembed(model.ln_final(stream)).cpu().numpy()
        predictions[stage] = Prediction(game, logits, temperature)
    return predictions


@dataclass(frozen=True)
class Attribution:
    """One token's logit, split by what wrote directly into the final stream."""

    logit: float
    parts: dict[str, float]  # embedding, position, each head, each MLP and biases: adds to `logit`
    by_move: Floats  # [block, head, seq] adds up to each head's part
    by_neuron: Floats  # [block, neuron] adds up to each MLP's part


def attribute(model: Transformer, game: FadingGame, token: int) -> Attribution:
    """Split a logit. With the final LayerNorm's scale frozen, it is linear in the stream.

    Without residual connections only the last sublayer reaches the end, so the rest get zero.
    """
    check_whole("token", token, 0, VOCAB_SIZE - 1)
    config, seen = model.config, trace(model, game)
    final = seen[f"blocks.{config.depth - 1}.resid_post"][-1]
    direction: Floats = readout(model)[token] / np.sqrt(final.var() + model.ln_final.eps)
    stages = list(stream_stages(model).values())

    def reach(name: str) -> Floats:
        """What a write into the stream at this stage is worth to the logit."""
        return direction if config.residual or name == stages[-1] else direction * 0

    parts = {"embedding": seen["embed"][-1] @ reach(stages[0])}
    if config.positions:
        parts["position"] = seen["pos_embed"][-1] @ reach(stages[0])
    biases = weights(model.unembed)[token] @ _bias(model.ln_final)
    by_move = np.zeros((config.depth, config.heads, len(seen.tokens)), np.float32)
    by_neuron = np.zeros((config.depth, config.mlp_width * config.mlp), np.float32)
    for index in range(config.depth):
        block, prefix = model.block(index), f"blocks.{index}."
        worth = reach(prefix + "resid_mid")
        per_head = (worth @ weights(block.attention.output)).reshape(config.heads, 1, -1)
        by_move[index] = seen[prefix + "pattern"][:, -1] * (seen[prefix + "v"] * per_head).sum(2)
        for head in range(config.heads):
            parts[in_block(model, index, f"head {head}")] = by_move[index, head].sum()
        biases += worth @ _bias(block.attention.output)
        if block.mlp is not None:
            worth = reach(prefix + "resid_post")
            by_neuron[index] = seen[prefix + "mlp_post"][-1] * (worth @ weights(block.mlp.contract))
            parts[in_block(model, index, "MLP")] = by_neuron[index].sum()
            biases += worth @ _bias(block.mlp.contract)
    amounts = {name: float(amount) for name, amount in {**parts, "biases": biases}.items()}
    return Attribution(float(seen["logits"][-1, token]), amounts, by_move, by_neuron)


def readout(model: Transformer) -> Floats:
    """[20, width] each token's unembedding, with the final LayerNorm's centring and gain in it."""
    rows = weights(model.unembed) * weights(model.ln_final)
    return np.asarray(rows - rows.mean(1, keepdims=True))


def _bias(layer: torch.nn.Linear | torch.nn.LayerNorm) -> Floats:
    return layer.bias.detach().cpu().numpy()
