"""Train the transformer: `python train.py --variant 2-head`. Read it from the top.

    batch -> forward -> loss -> backward -> step, some thousands of times

This is the loop that `tictacformer train`, `tictacformer.train` and the app all run, so an edit
here takes effect. The model is in model/transformer.py, the two losses are in model/losses.py, and
the batches come from tictacformer/training/batches.py. `--help` lists the options.
"""

import sys

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from tictacformer.cli import main
from tictacformer.model.losses import LOSS_TEMPERATURE, cross_entropy, nll, one_hot
from tictacformer.model.shortcut import logits_at
from tictacformer.runs.devices import fast_arithmetic
from tictacformer.storage.model_files import new_model
from tictacformer.training import edition_1
from tictacformer.training.config import TrainConfig
from tictacformer.training.labels import Labels, solver_labels
from tictacformer.training.optimiser import make_optimiser
from tictacformer.training.run import TrainingRun

WARM_UP = 30  # steps over which the learning rate rises to its peak
DECAY = 0.7  # the fraction of the run over which it falls to zero

RANKING_WEIGHT = 0.3  # the two smaller terms of `solver_loss`
LEGALITY_WEIGHT = 0.15


def train_model(config: TrainConfig, run: TrainingRun) -> None:
    """`config` holds the options. `run` looks after files, resuming and the progress bar."""
    # 1. The model: random weights, unless the caller has brought a model of their own.
    model = run.own_model
    if model is None:  # a Transformer from model/transformer.py, or from a --model-file copy
        model = new_model(run.model_config, config.seed, run.model_file)
    model.to(run.device)
    data = run.data_for(model)

    # 2. The optimiser, which turns gradients into changes of the weights.
    optimiser = make_optimiser(config.optimiser, model.parameters(), run.peak_rate)
    done = run.begin(optimiser)  # 0 steps, unless a stopped run is being resumed
    schedule = LambdaLR(optimiser, lambda n: rate_schedule(done + n + 1, config.total_steps))

    for steps, rng in run.intervals():  # up to 80 steps between two saves
        # 3. The batches, one for each step: contexts of tokens, and what should come next.
        batches, example_losses = data.batches(steps, rng), []
        model.train()
        with fast_arithmetic():
            for batch in batches:
                # 4. Forward: for each example, a logit for every token that could come next.
                if data.use_shortcut:
                    # The same logits, faster. Only taken while it is found to equal the line below.
                    logits = logits_at(model, batch.contexts, batch.pos)
                else:
                    logits = model(batch.contexts)[batch.row, batch.pos]  # [examples, vocab]

                # 5. The loss: one number that says how wrong those logits are.
                if config.recipe == "imitation":
                    # Next-token prediction, as in every language model. The target is whatever
                    # came next in the game, or in the text.
                    losses = cross_entropy(logits, one_hot(batch.targets, logits.shape[1]))
                    loss = losses.mean()
                elif config.edition > 1:
                    # The target is the board, and the solver knows the best moves on it.
                    loss, losses = solver_loss(logits, solver_labels(batch.targets))
                else:  # only to finish a run that release 1.0 began
                    loss, losses = edition_1.loss(logits, solver_labels(batch.targets))

                # 6. Backward: the gradient, which is how each weight would change the loss.
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]

                # 7. The step: move each weight a little, in the direction that lowers the loss.
                optimiser.step()

                # 8. The schedule sets the learning rate, the size of the next step.
                schedule.step()
                example_losses.append(losses.detach())

        # 9. Save. The replay also notes which boards had a high loss, to draw them more often.
        run.save(batches, torch.cat(example_losses))


def solver_loss(logits: Tensor, labels: Labels) -> tuple[Tensor, Tensor]:
    """The loss to minimise, and its main term for each example."""
    # At a low temperature, nearly all the probability should be on the best moves.
    best = nll(logits / LOSS_TEMPERATURE, labels.best)
    # At temperature 1 the other moves should be ranked too: safe, then unsafe, then illegal. That
    # makes a warmer model a weaker player, rather than a random one.
    ranking = cross_entropy(logits, labels.ranking)
    legality = nll(logits, labels.legal)
    return (best + (RANKING_WEIGHT * ranking + LEGALITY_WEIGHT * legality)).mean(), best


def rate_schedule(step: int, total_steps: int) -> float:
    """The learning rate of a step, counted from 1, as a fraction of the peak rate.

    It starts small, while the gradients are erratic, and ends at zero so that the weights settle.
    """
    left = 1 - (step - 1) / total_steps
    return min(step / WARM_UP, 1, left / DECAY)


if __name__ == "__main__":
    main(["train", *sys.argv[1:]], loop=train_model)
