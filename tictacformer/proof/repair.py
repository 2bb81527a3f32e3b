"""Train a nearly perfect model further, until it is proved to play a best move everywhere.

This is the solver recipe again, at a low rate, with three additions. A part of each batch is the
weakest windows known. A thin margin costs extra. And so does attention to faded moves: they cannot
change the right answer, and they are what makes a rare window go wrong.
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
from tictacformer.evaluation.predictions import Predictor, predictor
from tictacformer.evaluation.rates import ask_about, measure_rates
from tictacformer.model import losses
from tictacformer.model.checkpoint import ModelName
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START
from tictacformer.model.transformer import Transformer
from tictacformer.proof.network import Network
from tictacformer.proof.prover import provable
from tictacformer.proof.search import BEST, margins_of, weak_windows
from tictacformer.proof.windows import FAMILIES, KEPT
from tictacformer.solvers.positions import Ints, all_positions
from tictacformer.training import forward
from tictacformer.training.config import TrainConfig
from tictacformer.training.loop import learning_rate, take_steps
from tictacformer.training.optimiser import make_optimiser
from tictacformer.training.recipes import Lessons, SolverLabels
from tictacformer.training.source import GameSource

# Steps and their highest rate: one long round, and short ones for what the search still finds.
ROUNDS = ((2_400, 0.003), *[(200, 0.0002)] * 6)
INTERVAL = 40  # steps between two surveys
SURVEY_PARTS = 8  # A survey takes one window from each bundle, in one family out of this many.
REMEMBERED = 6_000  # of the weakest windows
WEAK_SHARE = 0.2  # of a batch
WANTED, ENOUGH = 0.4, 0.05  # the margin that training asks for, and the one at which it stops
MARGIN_COST, FADED_COST = 3.0, 6.0
MORE_GRADING = 0.15  # Without it the additions sharpen every logit, and temperature does less.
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
        network, families = Network(model), tqdm(FAMILIES, "searching", leave=False, disable=hidden)
        found = [weak_windows(network, family.bundles(), ENOUGH) for family in families]
        if not any(map(len, found)):
            break
        recipe.weak = np.concatenate([recipe.weak, *found])
    return model.eval(), steps


class Repair(SolverLabels):
    def __init__(self, model: Transformer) -> None:
        super().__init__(GameSource(TrainConfig()), model.device)
        self.model, self.rng = model, np.random.default_rng(0)
        self.optimiser = make_optimiser("soap", list(model.parameters()), ROUNDS[0][1])
        has_shortcut = forward.why_no_shortcut(model, self.rng) is None
        self.forward = forward.shortcut if has_shortcut else forward.own_forward
        self.predict = (forward.shortcut_predictor if has_shortcut else predictor)(model)
        self.weak = self.full_windows = np.empty((0, CONTEXT_LENGTH), np.uint8)
        self.surveys = 0
        # Replay begins where training left it: with the positions that the model finds hard.
        at, logits = all_positions().unfinished, ask_about(self.predict, "long", self.rng)
        surprise = losses.nll(torch.from_numpy(logits) / losses.LOSS_TEMPERATURE, self.best[at])
        self.miss[at] = (1 - (-surprise).exp()).relu().numpy()

    def train(self, steps: int, peak_rate: float) -> Iterator[None]:
        """Yields after each interval."""
        for done in range(0, steps, INTERVAL):
            lessons = self.lessons(self.predict, INTERVAL, forward.SHORTCUT_BATCH, self.rng)
            arrays = (lessons.windows, lessons.places, lessons.targets)
            batches = zip(*map(torch.from_numpy, arrays), strict=True)
            rates = [learning_rate(done + 1 + step, steps, peak_rate) for step in range(INTERVAL)]
            surprise = take_steps(self.model, self.forward, self, self.optimiser, batches, rates)
            self.review(lessons, surprise.numpy())
            yield

    def lessons(
        self, predict: Predictor, steps: int, batch: int, rng: np.random.Generator
    ) -> Lessons:
        self._survey(predict, rng)
        weak = rng.choice(self.weak, steps * int(batch * WEAK_SHARE))
        usual = super().lessons(predict, steps, batch - len(weak) // steps, rng)
        return Lessons(
            np.hstack([usual.windows, weak.reshape(steps, -1, CONTEXT_LENGTH)]),
            np.hstack([usual.places, last_pos(weak).reshape(steps, -1)]),
            np.hstack([usual.targets, _positions(weak).reshape(steps, -1)]),
        )

    def loss(self, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        assert self.grades is not None
        loss, surprise = super().loss(logits, targets)
        best = self.best[targets]
        margins = logits.masked_fill(~best, -1e9).amax(1) - logits.masked_fill(best, -1e9).amax(1)
        some = torch.from_numpy(self.rng.choice(self.full_windows, 16)).long()
        loss = loss + MARGIN_COST * (WANTED - margins).relu().mean()
        loss = loss + FADED_COST * faded_attention(self.model, some)
        loss = loss + MORE_GRADING * losses.cross_entropy(logits, self.grades[targets]).mean()
        return loss, surprise

    def _survey(self, predict: Predictor, rng: np.random.Generator) -> None:
        """Keep the weakest among the windows known, new ones of hard positions, and a survey."""
        families = FAMILIES[self.surveys % SURVEY_PARTS :: SURVEY_PARTS]
        self.surveys += 1
        fresh = [family.bundles().one_of_each(rng).padded() for family in families]
        windows = np.concatenate([self.weak, self._replay(2 * REMEMBERED, rng)[0], *fresh])
        margins = margins_of(predict(windows), _positions(windows))[:, BEST]
        self.weak = windows[np.argsort(margins, kind="stable")[:REMEMBERED]]
        self.full_windows = windows[windows[:, -1] != PAD]


def faded_attention(model: Transformer, windows: Tensor) -> Tensor:
    """The mean share of attention on faded moves, at the places that can see one. No padding."""
    seen: dict[str, Tensor] = {}
    model(windows, seen.setdefault)
    faded = (
        torch.ones(CONTEXT_LENGTH, CONTEXT_LENGTH).tril(-KEPT) * (windows != START)[:, None, None]
    )
    return (seen["blocks.0.pattern"] * faded).sum(-1)[..., KEPT + 1 :].mean()


def _positions(windows: Tokens) -> Ints:
    return positions_in(windows)[np.arange(len(windows)), last_pos(windows)]
