"""Where training runs, and the settings that make it repeatable there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch

from tictacformer.errors import InputError, quote


def choose_device(name: str) -> torch.device:
    """`auto` is the GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name not in ("cpu", "cuda"):
        raise InputError(f"Unknown device {quote(name)}. Choose auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "PyTorch finds no CUDA GPU here. Use --device cpu, or install a CUDA build of torch "
            "on a machine that has one."
        )
    return torch.device(name)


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


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """Two CPU settings that speed up gradient steps, and that no measurement is made under.

    Matrix products go to oneDNN, which is twice as fast as the default library on AMD processors.
    Numbers too small to matter are slow to compute with, so they become zero.
    """
    torch.set_flush_denormal(True)
    try:
        with _onednn_products() if _onednn_keeps_precision() else nullcontext():
            yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def _onednn_products() -> Iterator[None]:
    """The only way to ask for oneDNN is to allow it bfloat16, which few processors then use."""
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    precision, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = precision


@cache
def _onednn_keeps_precision() -> bool:
    """Where it does round to bfloat16, logits near 100 would be off by half a unit."""
    fine = torch.full((2048, 64), 1 + 2**-12)
    with _onednn_products():
        return torch.equal(fine @ torch.eye(64), fine)
