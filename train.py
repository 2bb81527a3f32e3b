"""Train the transformer: `python train.py`. This is the whole program; read it from the top.

    batch -> forward -> loss -> backward -> step, some thousands of times

The model is in model/transformer.py, and the data in data/generator.py and data/batches.py.
`tictacformer train`, `tictacformer.train` and the app all run this file, so an edit takes effect.
"""

from argparse import Namespace
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, kl_div

from tictacformer.command_line import parsed
from tictacformer.data.batches import ImitationData, SolverData
from tictacformer.data.labels import BEST, ILLEGAL
from tictacformer.model.config import ModelConfig
from tictacformer.torch_helpers import torch_defaults
from tictacformer.training.config import TrainConfig
from tictacformer.training.optimiser import make_optimiser
from tictacformer.training.options import option_parser
from tictacformer.training.run import TrainingRun
from tictacformer.training.setup import first_model, games_and_boards, read_config
from tictacformer.training.sweep import plan_runs, print_results, train_many
from tictacformer.training.text import TextData

# The defaults. Options such as `--steps 1000` replace them; `--help` lists those.
STEPS = {"quick": 1_000, "default": 3_600, "full": 20_000}
BATCH_SIZE = 96  # contexts in a step
TEXT_BATCH_SIZE = 16  # fewer, since a text's contexts are longer
LEARNING_RATE = {"soap": 0.02, "adamw": 0.01, "sgd": 0.02}  # at its peak, for each optimiser
WARM_UP = 30  # steps over which the learning rate rises to its peak
DECAY = 0.7  # the fraction of the run over which it falls to zero


@torch_defaults()
def train(
    config: TrainConfig | ModelConfig | str,
    out: str | PathLike[str] = "runs",
    *,
    model: nn.Module | None = None,
    device: str | torch.device = "auto",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Path:
    """Train one model into `out/NAME.safetensors`, and return that path.

    `config` may be a variant's name, and `settings` are fields of `TrainConfig` to go with it.
    A `model` of your own is trained in place, from the weights that it has.
    """
    config = read_config(config, settings, out, resume)
    total_steps, batch_size, learning_rate = hyperparameters(config)
    config = replace(config, steps=total_steps, batch=batch_size, learning_rate=learning_rate)

    # 1. The data, and the loss that goes with it. Nothing else differs between the three.
    data: TextData | ImitationData | SolverData
    if config.text:
        data, loss_function = TextData(config), next_token_loss
    elif config.recipe == "imitation":
        data, loss_function = ImitationData(*games_and_boards(config, progress)), next_token_loss
    else:
        data, loss_function = SolverData(*games_and_boards(config, progress)), solver_loss

    # 2. The model: a Transformer with random weights, or with those that `--init` names.
    model, is_own = first_model(config, data, model), model is not None

    # `run` puts it on the device, shows the progress, and saves it so that it can be resumed.
    with TrainingRun(config, data, model, out, device, resume, overwrite, progress, is_own) as run:
        # 3. The optimiser, which turns gradients into changes of the weights.
        optimiser = make_optimiser(config.optimiser, model.parameters(), learning_rate)

        # 4. The loop. The examples for all the steps from one save to the next are drawn at once.
        for steps, rng in run.intervals(optimiser):
            examples, all_losses = data.draw(len(steps) * batch_size, rng), []
            model.train()
            for step, batch in zip(steps, examples.to(run.device).split(batch_size), strict=True):
                # Forward: after each token, a logit for every token that could come next.
                logits = model(batch.contexts)  # [batch, seq, vocab]

                # The loss: how wrong those logits are, as a mean over the tokens that count.
                losses = loss_function(logits, batch.targets)  # [batch, seq]
                loss = (losses * batch.mask).sum() / batch.mask.sum().clamp(min=1)

                # Backward: the gradient, which is how each weight would change the loss.
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]

                # The step: move each weight a little, in the direction that lowers the loss.
                optimiser.param_groups[0]["lr"] = learning_rate * rate_schedule(step, total_steps)
                optimiser.step()
                all_losses.append(losses.detach())

            losses = torch.cat(all_losses).cpu()
            if isinstance(data, SolverData):
                data.steer(examples, losses)  # toward the boards that had a high loss
            run.save(steps, losses[examples.mask])
    return run.files.checkpoint


def next_token_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The loss of every language model: −log of the probability of the token that came next."""
    losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    return losses.view_as(targets)


def solver_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The targets rank each of the 20 tokens: illegal (0), unsafe (1), safe (2) or best (3)."""
    log_probabilities = logits.log_softmax(-1)
    # At a low temperature, nearly all the probability should be on the best moves.
    best = nll((logits / 0.25).log_softmax(-1), targets == BEST)
    # At temperature 1 it should be on legal moves, and fall from each rank to the next. That makes
    # a warmer model a weaker player, rather than a random one.
    legal = nll(log_probabilities, targets != ILLEGAL)
    wanted = logits.new_tensor([-16, -3.3, -1.5, 0]).take(targets.long()).log_softmax(-1)
    ranking = kl_div(log_probabilities, wanted, reduction="none", log_target=True).sum(-1)
    return best + 0.15 * legal + 0.3 * ranking


def nll(log_probabilities: Tensor, right: Tensor) -> Tensor:
    """The negative log-likelihood: −log of the total probability of the `right` tokens."""
    # For any right token, P(right) = P(token) / P(token | right). A CPU is slower at `logsumexp`.
    given_right = log_probabilities.where(right, -1e9).log_softmax(-1)
    return (given_right - log_probabilities).max(-1).values


def rate_schedule(step: int, total_steps: int) -> float:
    """The fraction of the peak rate: small while gradients are erratic, and zero at the end."""
    return min((step + 1) / WARM_UP, 1, (1 - step / total_steps) / DECAY)


def hyperparameters(config: TrainConfig) -> tuple[int, int, float]:
    """The steps, the batch size and the peak learning rate: as given, or else the defaults."""
    batch_size = config.batch or (TEXT_BATCH_SIZE if config.text else BATCH_SIZE)
    # A wide model needs smaller steps. So does a noisy gradient: that of a small batch, or of the
    # next token, which is only one of several that might have come.
    scale = min(1, 32 / config.model_config().width) * min(1, batch_size / 64) ** 0.5
    scale *= 0.4 if config.recipe == "imitation" else 1
    learning_rate = config.learning_rate or round(LEARNING_RATE[config.optimiser] * scale, 9)
    return config.steps or STEPS[config.preset], batch_size, learning_rate


def main(options: Namespace) -> None:
    """Call `train`: once, or side by side for each value of the options that have several."""
    restart = {"resume": options.resume, "overwrite": options.overwrite}
    print_results(train_many(train, plan_runs(options), device=options.device, **restart))


if __name__ == "__main__":
    with parsed(option_parser()) as options:
        main(options)
