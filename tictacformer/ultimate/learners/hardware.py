"""The fastest arithmetic that this processor or GPU has for training."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch answers for the current GPU
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """CPU settings that speed up gradient steps, and that no measurement is made under.

    Matrix products go to oneDNN, which is twice as fast as the default library on AMD processors.
    Numbers too small to matter are slow to compute with, so they become zero.
    """
    # Once it has seen a block this large, the C library keeps freed memory for the next step.
    # Otherwise each step would fetch its pages from the system anew.
    torch.empty(30_000_000, dtype=torch.uint8)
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
