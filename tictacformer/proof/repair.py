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

from tictacformer.data.batches import Batch, SolverData
from tictacformer.data.labels import BEST, positions_in, token_labels
from tictacformer.data.tokenizer import Tokens, last_pos
from tictacformer.errors import InputError
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import CONTEXT_LENGTH, START
from tictacformer.model.transformer import Transformer
from tictacformer.proof import search
from tictacformer.proof.network import Network
from tictacformer.proof.prover import provable
from tictacformer.proof.regions import GROUPS, KEPT
from tictacformer.script.train import rate_schedule, solver_loss
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.storage.checkpoint import ModelName
from tictacformer.training.optimiser import make_optimiser

# Steps and their highest rate: one long round, and short ones for what the search still finds.
ROUNDS = ((4_000, 0.001), *[(400, 0.0001)] * 6)
INTERVAL = 80  # steps between two samples of the contexts
SAMPLE_PARTS = 8  # A sample takes one context from each region, in one group out of this many.
POOL_SIZE = 8_000  # of the weakest contexts
USUAL_IN_A_BATCH, WEAK_IN_A_BATCH = 64, 256
WEAK_WEIGHT = 3.0  # of a weak context's last token, where a token of the usual ones has 1
WANTED, ENOUGH = 0.4, 0.05  # the margin that training asks for, and the one at which it stops
MARGIN_COST, FADED_COST = 3.0, 6.0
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
        found = [search.weak_contexts(network, group.regions(), ENOUGH) for group in groups]
        if not any(map(len, found)):
            break
        recipe.weak = np.concatenate([recipe.weak, *found])
    return model.eval(), steps


class Repair:
    def __init__(self, model: Transformer) -> None:
        self.model, self.rng = model, np.random.default_rng(0)
        self.data = SolverData(None, np.asarray(all_positions().legal.any(1)))
        self.data.error[:] = 0.01  # The model is nearly right everywhere.
        self.optimiser = make_optimiser("soap", model.parameters(), ROUNDS[0][1])
        self.weak, self.samples = np.empty((0, CONTEXT_LENGTH), np.uint8), 0

    def train(self, steps: int, peak_rate: float) -> Iterator[None]:
        """Yields after each interval."""
        for done in range(0, steps, INTERVAL):
            self._resample()
            examples, all_losses = self.data.draw(INTERVAL * USUAL_IN_A_BATCH, self.rng), []
            for step, batch in enumerate(examples.split(USUAL_IN_A_BATCH), done):
                loss, losses = self._loss(batch, self.rng.choice(self.weak, WEAK_IN_A_BATCH))
                self.optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                self.optimiser.param_groups[0]["lr"] = peak_rate * rate_schedule(step, steps)
                self.optimiser.step()
                all_losses.append(losses.detach())
            self.data.steer(examples, torch.cat(all_losses))
            yield

    def _loss(self, batch: Batch, weak: Tokens) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and the usual loss at each token of `batch`."""
        tensors: dict[str, Tensor] = {}
        logits = self.model(batch.contexts, tensors.setdefault)
        weak_logits = self.model(torch.from_numpy(weak).long())[range(len(weak)), last_pos(weak)]
        weak_ranks = torch.from_numpy(token_labels().ranks[_boards(weak)])

        losses = solver_loss(logits, batch.targets)
        usual = (losses + margin_cost(logits, batch.targets))[batch.mask]
        added = solver_loss(weak_logits, weak_ranks) + margin_cost(weak_logits, weak_ranks)
        loss = (usual.sum() + WEAK_WEIGHT * added.sum()) / (len(usual) + WEAK_WEIGHT * len(added))
        faded = faded_attention(tensors["blocks.0.pattern"], batch.contexts)
        return loss + FADED_COST * faded, losses

    def _resample(self) -> None:
        """Keep the least margins among the known contexts and a random sample."""
        network, groups = Network(self.model), GROUPS[self.samples % SAMPLE_PARTS :: SAMPLE_PARTS]
        self.samples += 1
        fresh = [group.regions().one_of_each(self.rng) for group in groups]
        contexts = np.concatenate([self.weak, *(regions.padded() for regions in fresh)])
        logits = [network.logits(regions).numpy() for regions in fresh]
        if len(self.weak):
            logits.insert(0, predictor(self.model)(self.weak))
        margins = search.margins_of(np.concatenate(logits), _boards(contexts))[:, search.BEST]
        self.weak = contexts[np.argsort(margins, kind="stable")[:POOL_SIZE]]


def margin_cost(logits: Tensor, ranks: Tensor) -> Tensor:
    """The cost of a best move that leads every other token by less than `WANTED`."""
    best = ranks == BEST
    margins = logits.masked_fill(~best, -1e9).amax(-1) - logits.masked_fill(best, -1e9).amax(-1)
    return MARGIN_COST * (WANTED - margins).relu()


def faded_attention(pattern: Tensor, contexts: Tensor) -> Tensor:
    """The mean attention weight on faded moves, from the tokens that can see one. No padding."""
    is_old = torch.ones(CONTEXT_LENGTH, CONTEXT_LENGTH).tril(-KEPT)
    faded = is_old * (contexts != START)[:, None, None]
    return (pattern * faded).sum(-1)[..., KEPT + 1 :].mean()


def _boards(contexts: Tokens) -> Ints:
    return positions_in(contexts)[np.arange(len(contexts)), last_pos(contexts)]
