"""A trained policy as an ONNX graph. It is traced from the very code that `TrainedPolicy.act` runs."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript import opset18 as op
from onnxscript import optimizer
from torch import Tensor, nn

from uav_marl.config.errors import InputError
from uav_marl.config.names import class_path
from uav_marl.policies.trained import TrainedPolicy
from uav_marl.world.on_torch import WithoutNumPy

OPSET = 18


class _WholePolicy(nn.Module):
    def __init__(self, policy: TrainedPolicy) -> None:
        super().__init__()
        self.network, self._conversion = policy.network, policy.conversion

    def forward(self, observations: Any, memory: Any = None) -> Any:
        conversion = self._conversion
        seen = conversion.observations(observations) if conversion else observations
        actions, after = self.network.decide(seen, memory)
        actions = conversion.actions(actions, observations) if conversion else actions
        return actions if memory is None else (actions, after)


def _stable_sort(values: Any, stable: bool = True, dim: int = -1, descending: bool = False) -> Any:
    """ONNX's TopK is stable by its specification."""
    size = op.Gather(op.Shape(values), op.Constant(value_ints=[dim]))
    return op.TopK(values, size, axis=dim, largest=descending, sorted=True)


def _hypot(x: Any, y: Any) -> Any:
    return op.Sqrt(op.Add(op.Mul(x, x), op.Mul(y, y)))


def _product(values: Any, dims: Any) -> Any:
    return op.ReduceProd(values, op.Constant(value_ints=list(dims)), keepdims=False)


# What torch's exporter has no translation for.
_TRANSLATIONS: Any = {
    torch.ops.aten.sort.stable: _stable_sort,
    torch.ops.aten.hypot.default: _hypot,
    torch.ops.prims.prod.default: _product,
}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own insides, and of packages that it could have used."""
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _converted(whole: _WholePolicy, inputs: tuple[Tensor, ...]) -> Any:
    with WithoutNumPy():
        whole(*inputs)  # which also makes the constants' tensors, before tracing would make them hollow
    shapes = [{0: torch.export.Dim("world", min=1)}] * len(inputs)
    return torch.onnx.export(
        torch.export.export(whole, inputs, dynamic_shapes=shapes),  # left to it, the exporter might fix the worlds
        input_names=["observations", "memory"][: len(inputs)],
        output_names=["actions", "next_memory"][: len(inputs)],
        dynamic_shapes=shapes,
        opset_version=OPSET,
        custom_translation_table=_TRANSLATIONS,
        optimize=False,  # one of its rules breaks the graph where two minima share a maximum
        verbose=False,
    )


def traced(policy: TrainedPolicy, observations: Tensor) -> onnx.ModelProto:
    """For any number of worlds. ``observations`` is an example, of more than one."""
    network = policy.network
    memories = [network.blank_memory(observations)] * bool(network.memory_size)  # type: ignore[arg-type]
    with torch.no_grad(), _quietly():
        try:
            program = _converted(_WholePolicy(policy).eval(), (observations, *memories))
        except Exception as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
            raise InputError(
                f"{class_path(type(network))} cannot be exported ({cause}). A network must use torch or "
                "uav_marl.physics.arrays.namespace(array), never branch on values, and say x.shape[0] for len(x)"
            ) from error
        optimizer.fold_constants(program.model)
        optimizer.remove_unused_nodes(program.model)
        ClearMetadataAndDocStringPass()(program.model)  # which name the files on this machine
    return program.model_proto
