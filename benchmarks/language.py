"""GPT-2 in our class beside Hugging Face's: `python benchmarks/language.py [MODEL]`."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import torch
from torch import Tensor
from transformers import GPT2LMHeadModel

from tictacformer.language import load_language_model
from tictacformer.language.hub import GPT2

PROSE = (Path(__file__).parents[1] / "LICENSE").read_text("utf-8")
# Repetition drives the logits into the hundreds, where float32 rounds most.
REPEATED = "When Mary and John went to the store, John gave a drink to Mary. " * 80
# The text, how many of its tokens are read, and how often the pass is timed.
CASES = {
    "prose, 16 tokens": (PROSE, 16, 11),
    "prose, 128 tokens": (PROSE, 128, 9),
    "one sentence repeated, 1,024 tokens": (REPEATED, 1024, 1),
}


def peak_gigabytes(name: str) -> float:
    """Of the whole `complete` command, with Python and torch."""
    command = [sys.executable, "-m", "tictacformer", "complete", "The cat sat", "--model", name]
    subprocess.run(command, check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def main(name: str = GPT2) -> None:
    print(f"Peak memory of `complete`: {peak_gigabytes(name):.2f} GB (target 1.5)")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    loaded, oracle = load_language_model(name), GPT2LMHeadModel.from_pretrained(name)
    passes = {
        "ours": loaded.model,
        "theirs": lambda tokens: oracle(tokens, use_cache=False).logits,
    }
    for case, (text, length, rounds) in CASES.items():
        tokens = torch.tensor([loaded.encode(text)[:length]])
        # The control: how far Hugging Face's two implementations of attention are from each other.
        oracle.set_attn_implementation("eager")
        logits: dict[str, Tensor] = {"control": passes["theirs"](tokens)}
        oracle.set_attn_implementation("sdpa")  # its default
        seconds: dict[str, list[float]] = {who: [] for who in passes}
        for _ in range(rounds):  # in turn, so that a busy machine slows both alike
            for who, run in passes.items():
                start = time.process_time()
                logits[who] = run(tokens)
                seconds[who].append(time.process_time() - start)
        gap, control = ((logits[who] - logits["theirs"]).abs().max() for who in ("ours", "control"))
        ours, theirs = map(median, seconds.values())
        print(
            f"{case}: logits within {gap:.1e} (target 1e-3; control {control:.1e}); "
            f"{ours:.2f} CPU s against {theirs:.2f}, {ours / theirs:.2f} times (target 1.3)"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
