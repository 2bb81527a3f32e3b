"""The batches that train.py learns the game from.

    imitation   moves from games, each with the token that came next
    solver      boards, each with the solver's labels: 10% from games, 87% from the prioritised
                replay, and 3% that an opponent can steer the model into and it gets wrong

The shortcut computes one prediction for each context. The model's `forward` computes one at every
token position, so without the shortcut a batch has fewer contexts and several examples in each.
"""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tictacformer.data.labels import UNKNOWN, positions_in
from tictacformer.data.tokenizer import Tokens
from tictacformer.evaluation.predictions import predictor
from tictacformer.model.config import CONTEXT_LENGTH, PAD
from tictacformer.model.losses import LOSS_TEMPERATURE
from tictacformer.runs.devices import seeded
from tictacformer.solvers.positions import Ints
from tictacformer.torch_helpers import count_parameters, device_of
from tictacformer.training import edition_1
from tictacformer.training.config import TrainConfig
from tictacformer.training.replay import Replay, Sample
from tictacformer.training.shortcut_check import SHORTCUT_BATCH, shortcut_predictor, why_no_shortcut
from tictacformer.training.source import GameSource


class Batch(NamedTuple):
    contexts: Tensor  # [contexts, seq] tokens
    row: Tensor  # [examples] the context that each example is in
    pos: Tensor  # [examples] and its token position there
    targets: Tensor  # [examples] the next token; for the solver's labels, the board's number


class GameBatches:
    def __init__(self, config: TrainConfig, source: GameSource, model: nn.Module) -> None:
        self.config, self.source, self.model = config, source, model
        self.replay = Replay(source.allowed)
        self.shortcut_is_equal, self.use_shortcut = not config.forward, False
        self._check_shortcut(0)

    @property
    def batch_size(self) -> int:
        """Contexts in a step. By default, as many as take about as long as a shortcut's step."""
        if self.config.batch:
            return self.config.batch
        if self.config.edition == 1:
            return edition_1.batch_size(self.config)
        if self.shortcut_is_equal:
            return SHORTCUT_BATCH
        affordable = 3.7e6 / max(count_parameters(self.model), 1)
        return int(np.clip(2 ** round(math.log2(affordable)), 32, 512))

    def batches(self, steps: range, rng: np.random.Generator) -> list[Batch]:
        """A batch for each of `steps`, on the model's device."""
        self._check_shortcut(steps.start)
        parts = self._draw(len(steps), rng)
        # Every step gets the same fraction of each part.
        contexts, pos, targets = (
            np.hstack([array.reshape(len(steps), -1, *array.shape[1:]) for array in arrays])
            for arrays in zip(*parts, strict=True)
        )
        if self.shortcut_is_equal or self.config.edition == 1:
            rows = np.tile(np.arange(self.batch_size), len(steps))
            examples, sizes = (rows, pos.ravel(), targets.ravel()), [self.batch_size] * len(steps)
        else:
            examples, sizes = self._label_every_position(contexts, pos, targets)

        device = device_of(self.model)  # One upload for all the steps, so that a GPU need not wait.
        tokens = torch.from_numpy(contexts).to(
            device, torch.uint8 if self.use_shortcut else torch.int64
        )
        columns = (torch.split(torch.from_numpy(array).to(device), sizes) for array in examples)
        return [Batch(*fields) for fields in zip(tokens, *columns, strict=True)]

    def update_replay(self, batches: Sequence[Batch], losses: Tensor) -> None:
        """Note the loss of each example of these batches. Imitation has no replay."""
        if self.config.recipe == "solver":
            boards = torch.cat([batch.targets for batch in batches])
            self.replay.update(boards.cpu().numpy(), losses.cpu().numpy())

    def state(self) -> dict[str, Tensor]:
        """What a resume file keeps of the replay. Writing to these tensors restores it."""
        error = torch.from_numpy(self.replay.error)
        return {"recipe.miss": error} if self.config.recipe == "solver" else {}

    def _draw(self, steps: int, rng: np.random.Generator) -> list[Sample]:
        total = steps * self.batch_size
        if self.config.recipe == "imitation":
            played = self.source.examples(total, rng)
            return [Sample(played.contexts, played.pos, played.next_tokens.astype(np.int64))]
        if not self.shortcut_is_equal and self.config.edition > 2:
            return [self.replay.sample(total, rng)]

        from_games, hard = steps * (self.batch_size // 10), steps * (self.batch_size // 30)
        played = self.source.examples(from_games, rng)
        parts = [
            Sample(played.contexts, played.pos, played.positions),
            self.replay.sample(total - from_games - hard, rng),
        ]
        if hard:
            predict = (shortcut_predictor if self.use_shortcut else predictor)(self.model)
            temperature = LOSS_TEMPERATURE if self.config.edition > 1 else 1
            parts.append(self.replay.hard_examples(predict, temperature, hard, rng))
        return [part for part in parts if len(part.pos)]

    def _label_every_position(
        self, contexts: Tokens, own_pos: Ints, own_targets: Ints
    ) -> tuple[tuple[Ints, Ints, Ints], list[int]]:
        """The row, position and target of every example, and how many there are in each step."""
        boards = positions_in(contexts.reshape(-1, CONTEXT_LENGTH)).reshape(contexts.shape)
        targets, has_target = boards, (boards != UNKNOWN) & self.source.allowed[boards]
        if self.config.recipe == "imitation":
            targets = np.pad(contexts[..., 1:], ((0, 0), (0, 0), (0, 1)), constant_values=PAD)
            has_target &= targets != PAD
        # A position without a target of its own falls back on the example that was drawn.
        pos = np.where(has_target, np.arange(CONTEXT_LENGTH), own_pos[..., None])
        targets = np.where(has_target, targets, own_targets[..., None])
        # Edition 2 kept those repeats, and so gave a short game's last board too much weight.
        keep = (pos == np.arange(CONTEXT_LENGTH)) | (self.config.edition == 2)
        return (keep.nonzero()[1], pos[keep], targets[keep]), keep.sum((1, 2)).tolist()

    def _check_shortcut(self, step: int) -> None:
        if self.config.forward:
            return
        # The check has random numbers of its own, so that the batches do not depend on it.
        with seeded(device_of(self.model), 0):
            reason = why_no_shortcut(self.model, np.random.default_rng(step))
        was_equal, self.shortcut_is_equal = self.shortcut_is_equal, reason is None
        # The shortcut suits a CPU. A GPU gets the same batches, and computes them by `forward`.
        self.use_shortcut = self.shortcut_is_equal and device_of(self.model).type == "cpu"
        if reason and was_equal:
            tqdm.write(
                f"{self.config.run_name} trains through its own forward, on {self.batch_size:,} "
                f"contexts a step: {reason}.",
                sys.stderr,
            )
