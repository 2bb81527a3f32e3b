"""How fast training is: `python benchmarks/training.py [--against CHECKOUT]`.

By default it sets our recipe beside the usual way, and adds our ingredients to that one at a time.
The usual way is Hugging Face's GPT-2 class at our size, on batches of 128 contexts. The contestants
take turns, so a busy machine slows them alike. On the CPU each has one thread and is charged its
CPU time; on a GPU, its wall time. Making the data counts for all. Measuring the safe rate counts
for none, except that our loop pays for its own measuring and saving.

With `--against`, it runs the default `train` command here and in another checkout, such as an
earlier release, both at once, for each seed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from tictacformer import labelled_batch
from tictacformer.data.generator import generate_games
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import CONTEXT_LENGTH, PAD, START, VOCAB_SIZE
from tictacformer.model.losses import nll
from tictacformer.runs.devices import choose_device, repeatable
from tictacformer.runs.folder import Run
from tictacformer.script.train import train_model
from tictacformer.solvers.positions import all_positions
from tictacformer.training.batches import Batch
from tictacformer.training.config import TrainConfig
from tictacformer.training.game_run import GameRun
from tictacformer.training.optimiser import make_optimiser

CONTEXTS, STEPS_PER_TURN = 128, 50
HERE = Path(__file__).parent.parent


class Gpt2(torch.nn.Module):
    def __init__(self) -> None:
        from transformers import GPT2Config, GPT2LMHeadModel

        super().__init__()
        torch.manual_seed(0)
        config = GPT2Config(
            vocab_size=VOCAB_SIZE,
            n_positions=CONTEXT_LENGTH,
            n_embd=32,
            n_layer=1,
            n_head=2,
            activation_function="relu",
            resid_pdrop=0,
            embd_pdrop=0,
            attn_pdrop=0,
            tie_word_embeddings=False,
            use_cache=False,
            bos_token_id=START,
            eos_token_id=None,
        )
        self.inner = GPT2LMHeadModel(config)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.inner(tokens).logits


class Usual:
    """GPT-2 with some of our ingredients. Its rate falls to zero over its time, as ours does."""

    def __init__(self, name: str, options: argparse.Namespace, *ingredients: str) -> None:
        self.name, self.ingredients, self.options = name, ingredients, options
        self.model = Gpt2().to(options.device)
        kind, self.peak = ("soap", 0.02) if "soap" in ingredients else ("adamw", 0.01)
        self.optimiser = make_optimiser(kind, self.model.parameters(), self.peak)
        self.rng, self.missed = np.random.default_rng(0), all_positions().unfinished
        self.seconds, self.labelled, self.turns = 0.0, 0, 0

    def take_turn(self) -> None:
        self.turns += 1
        left = 1 - self.seconds / self.options.seconds
        self.optimiser.param_groups[0]["lr"] = self.peak * min(self.turns / 2, 1, left / 0.7)
        tokens, right, positions = self._solver() if "labels" in self.ingredients else self._next()
        self.labelled += int(right.any(2).sum())
        wrong = []
        on_device = (tensor.to(self.options.device).split(CONTEXTS) for tensor in (tokens, right))
        for contexts, labels in zip(*on_device, strict=True):
            logits, labelled = self.model(contexts), labels.any(2)
            self.optimiser.zero_grad()
            nll(logits[labelled], labels[labelled]).mean().backward()
            self.optimiser.step()
            wrong.append(labelled & ~labels.gather(2, logits.argmax(2, keepdim=True))[..., 0])
        if "replay" in self.ingredients:
            self.missed = np.append(self.missed, positions[torch.cat(wrong).cpu()])[-20_000:]

    def _next(self) -> tuple[torch.Tensor, torch.Tensor, None]:
        # One context from each game. In a long game it starts anywhere that it stays full.
        games = generate_games(CONTEXTS * STEPS_PER_TURN, self.rng)
        first = self.rng.integers((games.lengths - CONTEXT_LENGTH).clip(0) + 1)
        plies = first[:, None] + np.arange(CONTEXT_LENGTH + 1)
        tokens = games.tokens.take(games.starts[:, None] + plies, mode="clip")
        tokens = torch.from_numpy(np.where(plies <= games.lengths[:, None], tokens, PAD)).long()
        played = tokens[:, 1:, None]
        return tokens[:, :-1], (played == torch.arange(VOCAB_SIZE)) & (played != PAD), None

    def _solver(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        count = CONTEXTS * STEPS_PER_TURN
        pools = (all_positions().unfinished, self.missed)
        among = np.concatenate([self.rng.choice(pool, count) for pool in pools])
        batch = labelled_batch(count, self.rng, among=among)
        return batch.tokens, batch.best, batch.positions


class Ours(GameRun):
    """The default run. After each of its intervals the rivals get their turns."""

    name, seconds, labelled = "our default 2-head", 0.0, 0

    def race(self, between_intervals: Callable[[], None]) -> None:
        self.between_intervals, self.resumed_at = between_intervals, clock(self.device)
        with self.in_progress():
            train_model(self.config, self)

    def save(self, batches: Sequence[Batch], losses: torch.Tensor) -> None:
        super().save(batches, losses)
        self.seconds += clock(self.device) - self.resumed_at
        batch = self.batch_size
        self.labelled = self.step * (batch - batch // 30)  # The hard examples are not fresh.
        self.between_intervals()
        self.resumed_at = clock(self.device)


def clock(device: torch.device) -> float:
    if device.type == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def beside_the_usual_way(options: argparse.Namespace, folder: Path) -> None:
    sample = np.random.default_rng(1).choice(all_positions().unfinished, 20_000, replace=False)

    def safe_rate(contestant: Usual | Ours) -> float:
        return measure_rates(predictor(contestant.model), positions=sample).safe

    rivals = [
        Usual("GPT-2, next move, AdamW", options),
        Usual("+ the solver's labels", options, "labels"),
        Usual("+ replay", options, "labels", "replay"),
        Usual("+ SOAP", options, "labels", "replay", "soap"),
    ]
    ours = Ours(config=TrainConfig(), files=Run(folder, "2-head"), device=options.device)
    progress = []  # (seconds, safe rate) after each of our intervals

    def let_the_rivals_catch_up() -> None:
        progress.append((ours.seconds, safe_rate(ours)))
        for rival in rivals:
            while rival.seconds < options.seconds * ours.step / ours.total_steps:
                start = clock(options.device)
                rival.take_turn()
                rival.seconds += clock(options.device) - start

    safe_rate(rivals[0])  # The solver's tables are built off everyone's clock.
    ours.race(let_the_rivals_catch_up)

    print(f"{'':24}{'seconds':>8}{'safe rate':>11}{'fresh labels/s':>16}  we pass it after")
    for one in (*rivals, ours):
        safe = safe_rate(one)
        passed = next((seconds for seconds, rate in progress if rate >= safe), None)
        when = f"{passed:.1f} s, {one.seconds / passed:.1f} times sooner" if passed else "never"
        print(
            f"{one.name:24}{one.seconds:8.1f}{safe:11.2%}{one.labelled / one.seconds:16,.0f}"
            f"  {when * (one is not ours)}".rstrip()
        )


def side_by_side(other: Path, label: str, *arguments: str) -> tuple[float, float]:
    """Run one command in both checkouts at once. Print and return their CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        processes = [
            subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "tictacformer",
                    "train",
                    "--device=cpu",
                    f"--out={number}",
                    *arguments,
                ],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": str(checkout.absolute())},
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            for number, checkout in enumerate((HERE, other))
        ]
        seconds = []
        for where, process in zip(("here", "there"), processes, strict=True):
            result = process.stdout.read().strip().partition(": ")[2] or "failed"
            usage = os.wait4(process.pid, 0)[2]
            seconds.append(usage.ru_utime + usage.ru_stime)
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(
                f"{label}, {where}: {seconds[-1]:.1f} s, {megabytes:.0f} MB, {result}", flush=True
            )
    return seconds[0], seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=choose_device, default="cpu")
    parser.add_argument("--seconds", type=float, default=60, help="for each rival (60)")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--forward", action="store_true", help="with --against: no shortcut")
    parser.add_argument("--seeds", type=int, default=3, help="with --against (3)")
    options = parser.parse_args()
    if not options.against:
        with repeatable(options.device), tempfile.TemporaryDirectory() as folder:
            beside_the_usual_way(options, Path(folder))
        return
    times = [
        side_by_side(options.against, f"seed {n}", f"--seed={n}", *["--forward"] * options.forward)
        for n in range(options.seeds)
    ]
    here, there = np.sum(times, axis=0)
    print(f"The run takes {here / there:.2f} of the other checkout's time", flush=True)


if __name__ == "__main__":
    main()
