"""What an MLP does to the choice of square: the logit lens just before it and just after."""

from dataclasses import dataclass

from tictacformer.data.tokenizer import token_of
from tictacformer.errors import InputError, check_whole
from tictacformer.evaluation.predictions import Prediction
from tictacformer.games.notation import Moves, as_game
from tictacformer.interpret.arguments import as_transformer
from tictacformer.interpret.attribution import logit_lens
from tictacformer.interpret.interventions import check_has_neurons
from tictacformer.interpret.tracing import in_block
from tictacformer.model.transformer import Transformer
from tictacformer.storage.checkpoint import ModelName

NEGLIGIBLE = 0.05  # a change in a logit


@dataclass(frozen=True)
class MLPEffect:
    """The mover's logit for each free square. Only differences count, so each board averages 0."""

    before: dict[int, float]
    after: dict[int, float]

    @property
    def change(self) -> dict[int, float]:
        return {square: self.after[square] - self.before[square] for square in self.after}

    @property
    def sentence(self) -> str:
        change = self.change
        raised = max(change, key=change.__getitem__)
        if change[raised] < NEGLIGIBLE:
            return "Here the MLP favours no free square over another."
        old, new = _favourite(self.before), _favourite(self.after)
        outcome = f"stays {new}" if old == new else f"was {old}, and is now {new}"
        return (
            f"Here the MLP raises square {raised} most, by {change[raised]:.1f}. "
            f"The favourite {outcome}."
        )


def mlp_effect(model: Transformer | ModelName, game: Moves, block: int = 0) -> MLPEffect:
    """Raises `InputError`, with the reason, for a model or game that has no such reading."""
    model, game = as_transformer(model), as_game(game)
    check_has_neurons(model)
    block = check_whole("block", block, 0, model.config.depth - 1)
    if not model.config.residual:
        raise InputError(
            "Without residual connections the MLP replaces the stream. What came before it never "
            "reaches the logits directly, so there is no 'before' to compare with."
        )
    if game.is_over:
        raise InputError("The game is over, so there is no square to choose.")
    stages = logit_lens(model, game)
    return MLPEffect(*(_centred(stages[in_block(model, block, s)]) for s in ("attention", "MLP")))


def _centred(prediction: Prediction) -> dict[int, float]:
    game = prediction.game
    logits = prediction.logits[[token_of(game.to_move, square) for square in game.legal_moves]]
    return dict(zip(game.legal_moves, (logits - logits.mean()).tolist(), strict=True))


def _favourite(logits: dict[int, float]) -> str:
    top = [square for square, logit in logits.items() if logit > max(logits.values()) - 1e-3]
    return f"square {top[0]}" if len(top) == 1 else f"a tie of {len(top)} squares"
