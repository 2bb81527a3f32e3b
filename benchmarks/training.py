"""How fast training is: `python benchmarks/training.py [--device cuda]`.

It trains Hugging Face's GPT-2 class at our size through train.py, adds our ingredients to the usual
way one at a time, and ends with our own class. All get the default steps and batch size. On the CPU
a run is charged its CPU time, and on a GPU its wall time, with its data, measuring and saving.

`--alphabets` times SOAP beside AdamW on texts with many different characters. `--against CHECKOUT`
runs the whole default command here and in another checkout, both at once.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from tictacformer import TrainConfig, certify, train
from tictacformer.data import batches
from tictacformer.evaluation.predictions import predictor
from tictacformer.evaluation.rates import measure_rates
from tictacformer.model.config import CONTEXT_LENGTH, START, VARIANTS, VOCAB_SIZE
from tictacformer.model.transformer import untrained
from tictacformer.solvers.positions import all_positions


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


def timed_run(device: str, **settings: Any) -> float:
    clock = time.process_time if device == "cpu" else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        start = clock()
        train(TrainConfig(), folder, device=device, progress=False, **settings)
        return clock() - start


def beside_gpt2(device: str) -> None:
    sample = np.random.default_rng(1).choice(all_positions().unfinished, 20_000, replace=False)
    unsteered = patch.multiple(batches, IMPORTANCE=1, ERROR_STEP=0)
    timed_run(device, steps=5)  # The solver's tables are built off everyone's clock.
    print(f"{'':24}{'seconds':>8}{'safe rate':>11}  certificate")
    for name, model, settings in (
        ("GPT-2, next move, AdamW", Gpt2(), {"recipe": "imitation", "optimiser": "adamw"}),
        ("+ the solver's labels", Gpt2(), {"optimiser": "adamw"}),
        ("+ steered games", Gpt2(), {"optimiser": "adamw"}),
        ("+ SOAP", Gpt2(), {}),
        ("our class, the default", untrained(VARIANTS["2-head"]), {}),
    ):
        with unsteered if "labels" in name else nullcontext():
            seconds = timed_run(device, model=model, **settings)
        safe = measure_rates(predictor(model), positions=sample).safe
        print(f"{name:24}{seconds:8.1f}{safe:11.2%}  {certify(model).verdict}", flush=True)


def soap_beside_adamw(device: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "text.txt")
        for size in (80, 256, 4_000, 20_000):
            codes = 0x4E00 + np.random.default_rng(0).permutation(100_000) % size
            text.write_text("".join(map(chr, codes)), "utf-8")
            timed_run(device, text=text, steps=1)
            adamw, soap = (
                timed_run(device, text=text, steps=40, optimiser=name) for name in ("adamw", "soap")
            )
            print(
                f"{size:6,} characters: SOAP takes {soap / adamw:.2f} of AdamW's time", flush=True
            )


def beside_a_checkout(other: Path) -> None:
    command = [sys.executable, "-m", "tictacformer", "train", "--device=cpu"]
    checkouts, seconds = (Path(__file__).parent.parent, other), []
    with tempfile.TemporaryDirectory() as folder:
        processes = [
            subprocess.Popen(
                [*command, f"--out={number}"],
                cwd=folder,
                env={**os.environ, "PYTHONPATH": str(checkout.absolute())},
                stderr=subprocess.DEVNULL,
            )
            for number, checkout in enumerate(checkouts)
        ]
        for where, process in zip(("here", "there"), processes, strict=True):
            usage = os.wait4(process.pid, 0)[2]
            seconds.append(usage.ru_utime + usage.ru_stime)
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(f"{where}: {seconds[-1]:.1f} CPU seconds, {megabytes:.0f} MB", flush=True)
    print(f"The run takes {seconds[0] / seconds[1]:.2f} of the other checkout's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--alphabets", action="store_true")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.against:
        beside_a_checkout(options.against)
    else:
        (soap_beside_adamw if options.alphabets else beside_gpt2)(options.device)


if __name__ == "__main__":
    main()
