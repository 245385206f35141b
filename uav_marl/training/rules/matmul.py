"""Choosing the faster of torch's two libraries for float32 matrix products on the CPU."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

_ONE_DNN = "bf16"  # the only switch for it is the one that permits bfloat16 arithmetic


@contextlib.contextmanager
def _precision(name: str) -> Iterator[None]:
    matmul: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, name
    try:
        yield
    finally:
        matmul.fp32_precision = before


@functools.cache
def _one_dnn_keeps_float32() -> bool:
    """Whether it takes the permission up depends on the processor, so it is tried."""
    values = torch.full((256, 256), 1 + 2.0**-12)  # which bfloat16 rounds to 1
    with _precision(_ONE_DNN):
        return bool(((values @ values) > 256.1).all())


@contextlib.contextmanager
def fast_matmul() -> Iterator[None]:
    """Sends products to oneDNN where they stay float32. On AMD's AVX-512 processors it is twice as fast as MKL."""
    can = torch.cpu.get_capabilities()
    use = can.get("avx512_bf16") and not can.get("amx_tile") and _one_dnn_keeps_float32()
    with _precision(_ONE_DNN) if use else contextlib.nullcontext():
        yield
