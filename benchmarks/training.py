"""Our training beside the usual way, in one run: `python benchmarks/training.py`.

The usual way is Hugging Face's GPT-2 class at our size, with next-move loss and AdamW, on batches
of 128 windows from the same generator. The contestants take turns of about a second, so a busy
machine slows them alike. On the CPU each has one thread and is charged its CPU time; on a GPU, its
wall time. Making the data counts for all. Measuring the safe rate counts for none, except that our
loop pays for the sample that it measures by itself.
"""

import argparse
import time

import numpy as np
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from tictacformer.data.generator import generate_games
from tictacformer.data.tokenizer import last_places
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import PAD, START, VOCAB_SIZE, WINDOW
from tictacformer.runs.devices import choose_device, repeatable
from tictacformer.training.config import BATCH, TrainConfig
from tictacformer.training.learner import TransformerLearner

WINDOWS, STEPS_PER_TURN = 128, 100


class Usual:
    def __init__(self, rate: float, device: torch.device) -> None:
        torch.manual_seed(0)
        config = GPT2Config(
            vocab_size=VOCAB_SIZE,
            n_positions=WINDOW,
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
        self.name, self.device = f"GPT-2, AdamW {rate:g}", device
        self.model = GPT2LMHeadModel(config).to(device)
        self.optimiser = torch.optim.AdamW(self.model.parameters(), rate)
        self.rng = np.random.default_rng(0)
        self.seconds, self.labelled = 0.0, 0

    def take_turn(self) -> None:
        # One window from each game. In a long game it starts anywhere that it stays full.
        games = generate_games(WINDOWS * STEPS_PER_TURN, self.rng)
        first = self.rng.integers((games.lengths - WINDOW).clip(0) + 1)
        plies = first[:, None] + np.arange(WINDOW + 1)
        tokens = games.tokens.take(games.starts[:, None] + plies, mode="clip")
        tokens = np.where(plies <= games.lengths[:, None], tokens, PAD)
        self.labelled += int((tokens[:, 1:] != PAD).sum())
        for batch in torch.from_numpy(tokens).to(self.device).long().split(WINDOWS):
            logits = self.model(batch[:, :-1]).logits.flatten(0, 1)
            targets = batch[:, 1:].flatten()
            torch.nn.functional.cross_entropy(logits, targets, ignore_index=PAD).backward()
            self.optimiser.step()
            self.optimiser.zero_grad()

    @torch.no_grad()
    def next_logits(self, windows: np.ndarray) -> np.ndarray:
        parts = np.array_split(windows, 200)
        logits = [self.model(torch.from_numpy(p).to(self.device).long()).logits for p in parts]
        return torch.cat(logits).cpu().numpy()[np.arange(len(windows)), last_places(windows)]


class Ours:
    name = "tictacformer 2-head"

    def __init__(self, device: torch.device) -> None:
        self.learner = TransformerLearner(TrainConfig(), device)
        self.next_logits = predictor(self.learner.model)
        self.seconds, self.labelled = 0.0, 0

    def take_turn(self) -> None:
        self.learner.advance()
        self.labelled = self.learner.step * BATCH


def timed_turn(contestant: Usual | Ours, device: torch.device) -> None:
    clock = time.perf_counter if device.type == "cuda" else time.process_time
    start = clock()
    contestant.take_turn()
    if device.type == "cuda":
        torch.cuda.synchronize()
    contestant.seconds += clock() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--seconds", type=float, default=160, help="for each baseline (160)")
    options = parser.parse_args()
    device = choose_device(options.device)
    with repeatable(device):
        baselines, ours = [Usual(1e-3, device), Usual(1e-2, device)], Ours(device)
        measure_rates(ours.next_logits)  # The solver's tables are built off everyone's clock.
        progress = []  # (seconds, safe rate) after each of our turns
        while (behind := min(baselines, key=lambda b: b.seconds)).seconds < options.seconds:
            timed_turn(behind, device)
            share = min(behind.seconds / options.seconds, 1)
            while ours.learner.step < share * ours.learner.total_steps:
                timed_turn(ours, device)
                progress.append((ours.seconds, measure_rates(ours.next_logits).safe))
        safe = {one: measure_rates(one.next_logits).safe for one in (*baselines, ours)}

    speed = {one: one.labelled / one.seconds for one in safe}
    print(f"{'':22}{'seconds':>9}{'safe rate':>11}{'labelled positions/s':>22}")
    for one in safe:
        print(f"{one.name:22}{one.seconds:9.1f}{safe[one]:11.2%}{speed[one]:22,.0f}")
    best = max(baselines, key=safe.__getitem__)
    reached = next((seconds for seconds, rate in progress if rate >= safe[best]), None)
    if reached is None:
        print("We never reach the better baseline's final safe rate.")
    else:
        print(
            f"We pass its {safe[best]:.2%} after {reached:.1f} s: "
            f"{best.seconds / reached:.0f} times sooner (target 10)."
        )
    print(f"Labelled positions a second: {speed[ours] / speed[best]:.2f} times its (target 2).")


if __name__ == "__main__":
    main()
