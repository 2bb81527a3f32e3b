"""Where training runs, and the settings that make it repeatable there."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from tictacformer.errors import InputError, quote


def choose_device(device: str | torch.device) -> torch.device:
    """`cpu`, `cuda` or `cuda:N`. `auto` is the GPU, where there is one that works."""
    name = str(device)
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name):
        raise InputError(f"Unknown device {quote(device)}. Choose auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError(
            "PyTorch finds no CUDA GPU here. Use --device cpu, or install a CUDA build of torch "
            "on a machine that has one."
        )
    gpu = torch.device("cuda" if name == "auto" else name)
    try:
        _tiny_step(gpu)
    except (RuntimeError, AssertionError) as error:  # as for a GPU too old for this build
        problem = f"PyTorch cannot compute on {gpu} ({str(error).strip().partition(chr(10))[0]})"
        if name != "auto":
            raise InputError(f"{problem}. Use --device cpu, or another build of torch.") from None
        print(f"{problem}, so this runs on the CPU.", file=sys.stderr)
        return torch.device("cpu")
    return gpu


def _tiny_step(gpu: torch.device) -> None:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # read at the first product
    with torch.enable_grad():
        weights = torch.ones(2, 2, device=gpu, requires_grad=True)
        torch.autograd.grad((weights @ weights).softmax(1).sum(), weights)[0].cpu()


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Fix PyTorch's own random numbers, such as dropout's, and afterwards put the caller's back."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        seed_torch(device, seed)
        yield


def seed_torch(device: torch.device, seed: int) -> None:
    """Unlike `torch.manual_seed`, this leaves the other GPUs alone."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Fix the order in which sums are added up, so that one seed always gives one result.

    On the CPU that means one thread, which costs little at our sizes: the other cores are better
    spent on other runs.
    """
    threads, strict = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    torch.set_num_threads(1)
    if device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        if device.type == "cuda":
            torch.use_deterministic_algorithms(strict)
