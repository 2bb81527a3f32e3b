"""Train a nearly perfect model further, until it is proved to play a best move everywhere.

This is the solver recipe again, at a low rate, with three additions. A part of each batch is the
weakest contexts known. A thin margin costs extra. And so does attention to faded moves: they cannot
change the right answer, and they are what makes a rare context go wrong.
"""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from tictacformer.data.labels import positions_in
from tictacformer.data.tokenizer import Tokens, last_pos
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates, position_logits
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.model.losses import cross_entropy
from tictacformer.model.shortcut import logits_at
from tictacformer.model.transformer import Transformer
from tictacformer.proof.network import Network
from tictacformer.proof.prover import provable
from tictacformer.proof.regions import GROUPS, KEPT
from tictacformer.proof.search import BEST, margins_of, weak_contexts
from tictacformer.script.train import rate_schedule, solver_loss
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.storage.checkpoint import ModelName
from tictacformer.training.batches import Batch, GameBatches
from tictacformer.training.config import TrainConfig
from tictacformer.training.labels import solver_labels
from tictacformer.training.optimiser import make_optimiser
from tictacformer.training.shortcut_check import SHORTCUT_BATCH, shortcut_predictor, why_no_shortcut
from tictacformer.training.source import GameSource

# Steps and their highest rate: one long round, and short ones for what the search still finds.
ROUNDS = ((2_400, 0.003), *[(200, 0.0002)] * 6)
INTERVAL = 40  # steps between two samples of the contexts
SAMPLE_PARTS = 8  # A sample takes one context from each region, in one group out of this many.
POOL_SIZE = 6_000  # of the weakest contexts
WEAK_IN_A_BATCH = 400
WANTED, ENOUGH = 0.4, 0.05  # the margin that training asks for, and the one at which it stops
MARGIN_COST, FADED_COST = 3.0, 6.0
MORE_RANKING = 0.15  # Without it the additions sharpen every logit, and temperature does less.
LEAST_BEST_RATE = 0.99


def repair(model: nn.Module | ModelName, *, progress: bool = False) -> tuple[Transformer, int]:
    """A copy with no margin below `ENOUGH`, if `ROUNDS` can do that, and the steps it took."""
    model = copy.deepcopy(provable(model)).cpu().requires_grad_()
    rate = measure_rates(predictor(model), "long", positions=all_positions().unfinished[::20]).best
    if rate < LEAST_BEST_RATE:
        raise InputError(
            f"A repair mends rare errors, and this model's best rate is only {rate:.1%}. "
            "Train it with --preset full first."
        )
    recipe, steps = Repair(model), 0
    for round_steps, peak_rate in ROUNDS:
        intervals, hidden = recipe.train(round_steps, peak_rate), None if progress else True
        for _ in tqdm(intervals, "repairing", round_steps // INTERVAL, leave=False, disable=hidden):
            steps += INTERVAL
        network, groups = Network(model), tqdm(GROUPS, "searching", leave=False, disable=hidden)
        found = [weak_contexts(network, group.regions(), ENOUGH) for group in groups]
        if not any(map(len, found)):
            break
        recipe.weak = np.concatenate([recipe.weak, *found])
    return model.eval(), steps


class Repair:
    def __init__(self, model: Transformer) -> None:
        self.model, self.rng = model, np.random.default_rng(0)
        config = TrainConfig(batch=SHORTCUT_BATCH - WEAK_IN_A_BATCH)
        self.data = GameBatches(config, GameSource(config), model)
        self.optimiser = make_optimiser("soap", model.parameters(), ROUNDS[0][1])
        has_shortcut = why_no_shortcut(model, self.rng) is None
        self.predict = (shortcut_predictor if has_shortcut else predictor)(model)
        self.weak = self.unpadded = np.empty((0, CONTEXT_LENGTH), np.uint8)
        self.samples = 0
        # Replay begins where training left it: with the boards that the model finds hard.
        boards, logits = all_positions().unfinished, position_logits(self.predict, "long", self.rng)
        _, losses = solver_loss(torch.from_numpy(logits), solver_labels(torch.from_numpy(boards)))
        self.data.replay.error[boards] = (1 - (-losses).exp()).relu().numpy()

    def train(self, steps: int, peak_rate: float) -> Iterator[None]:
        """Yields after each interval."""
        for done in range(0, steps, INTERVAL):
            interval = range(done, done + INTERVAL)
            batches, losses = self._batches(interval), []
            for step, batch in zip(interval, batches, strict=True):
                loss, example_losses = self._loss(batch)
                self.optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                self.optimiser.param_groups[0]["lr"] = peak_rate * rate_schedule(step + 1, steps)
                self.optimiser.step()
                losses.append(example_losses.detach())
            self.data.update_replay(batches, torch.cat(losses))
            yield

    def _batches(self, steps: range) -> list[Batch]:
        """The usual batches, each with some of the weakest contexts added."""
        self._resample()
        chosen = self.rng.choice(self.weak, (len(steps), WEAK_IN_A_BATCH))
        batches = []
        for usual, weak in zip(self.data.batches(steps, self.rng), chosen, strict=True):
            added = (
                weak,
                len(usual.contexts) + np.arange(len(weak)),
                last_pos(weak),
                _boards(weak),
            )
            pairs = zip(usual, map(torch.from_numpy, added), strict=True)
            batches.append(Batch(*map(torch.cat, pairs)))
        return batches

    def _loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        if self.data.use_shortcut:
            logits = logits_at(self.model, batch.contexts, batch.pos)
        else:
            logits = self.model(batch.contexts)[batch.row, batch.pos]
        labels = solver_labels(batch.targets)
        loss, example_losses = solver_loss(logits, labels)
        best = labels.best
        margins = logits.masked_fill(~best, -1e9).amax(1) - logits.masked_fill(best, -1e9).amax(1)
        some = torch.from_numpy(self.rng.choice(self.unpadded, 16)).long()
        loss = loss + MARGIN_COST * (WANTED - margins).relu().mean()
        loss = loss + FADED_COST * faded_attention(self.model, some)
        loss = loss + MORE_RANKING * cross_entropy(logits, labels.ranking).mean()
        return loss, example_losses

    def _resample(self) -> None:
        """Keep the least margins among the known contexts, the replay's, and a random sample."""
        groups = GROUPS[self.samples % SAMPLE_PARTS :: SAMPLE_PARTS]
        self.samples += 1
        fresh = [group.regions().one_of_each(self.rng).padded() for group in groups]
        replayed = self.data.replay.sample(2 * POOL_SIZE, self.rng).contexts
        contexts = np.concatenate([self.weak, replayed, *fresh])
        margins = margins_of(self.predict(contexts), _boards(contexts))[:, BEST]
        self.weak = contexts[np.argsort(margins, kind="stable")[:POOL_SIZE]]
        self.unpadded = contexts[contexts[:, -1] != PAD]


def faded_attention(model: Transformer, contexts: Tensor) -> Tensor:
    """The mean attention weight on faded moves, from the tokens that can see one. No padding."""
    seen: dict[str, Tensor] = {}
    model(contexts, seen.setdefault)
    faded = (
        torch.ones(CONTEXT_LENGTH, CONTEXT_LENGTH).tril(-KEPT) * (contexts != START)[:, None, None]
    )
    return (seen["blocks.0.pattern"] * faded).sum(-1)[..., KEPT + 1 :].mean()


def _boards(contexts: Tokens) -> Ints:
    return positions_in(contexts)[np.arange(len(contexts)), last_pos(contexts)]
