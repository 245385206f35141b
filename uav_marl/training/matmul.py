"""Choosing the faster of torch's two libraries for float32 matrix products on the CPU."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


@contextlib.contextmanager
def fast_matmul() -> Iterator[None]:
    """Sends products to oneDNN, which on AMD's AVX-512 processors is twice as fast as MKL, the default.

    The switch is the one that permits bfloat16 arithmetic. oneDNN takes that up only with AMX, so it is set only
    without: the results stay float32.
    """
    matmul: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    capabilities = torch.cpu.get_capabilities()
    if capabilities.get("avx512_bf16") and not capabilities.get("amx_tile"):
        matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before
