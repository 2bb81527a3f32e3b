"""One training step on one position, with every number open to inspection.

    step = Step(untrained(ModelConfig()), parse_game("X0 O3 X1 O4"))
    step.loss, step.weight_gradients["embed.weight"]
    step.taken(0.03).loss

The loss is train.py's own. The optimiser is plain gradient descent, the simplest there is.
"""

import copy

import torch
from torch import Tensor

from tictacformer.data.labels import token_labels
from tictacformer.data.tokenizer import encode
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import Floats
from tictacformer.games import FadingGame
from tictacformer.interpret.tracing import gradients
from tictacformer.model.transformer import Transformer
from tictacformer.script.train import solver_loss
from tictacformer.solvers.positions import all_positions
from tictacformer.storage.weights import within_bounds


class Step:
    """The forward and the backward pass for the last token of `game`. `model` is not changed."""

    def __init__(self, model: Transformer, game: FadingGame) -> None:
        if game.is_over:
            raise InputError("The game is over, so there is no move to learn. Take a move back.")
        self.model, self.game = model, game
        # For each of the 20 tokens: illegal (0), unsafe (1), safe (2) or best (3).
        self.ranks = token_labels().ranks[all_positions().number_of(game)]
        loss = self._loss(model(torch.tensor([encode(game)]))[0])
        weights = dict(model.named_parameters())
        slopes = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
        self.loss = loss.item()
        self.weight_gradients = {n: s.numpy() for n, s in zip(weights, slopes, strict=True)}

    def tensor_gradients(self) -> dict[str, Floats]:
        """The gradient of each named tensor of the forward pass."""
        return gradients(self.model, self.game, self._loss)

    def taken(self, learning_rate: float) -> "Step":
        """The same position, on a copy of the model whose weights have moved."""
        model = copy.deepcopy(self.model)
        with torch.no_grad():
            for name, weights in model.named_parameters():
                weights.sub_(learning_rate * torch.from_numpy(self.weight_gradients[name]))
        if not within_bounds(model):
            raise InputError("This step makes the weights huge. Try a lower learning rate.")
        return Step(model, self.game)

    def _loss(self, logits: Tensor) -> Tensor:
        return solver_loss(logits[None, -1:], torch.from_numpy(self.ranks)[None, None]).sum()
