"""A batch on torch: its device, the refusal of what is written in NumPy, and the compiled step."""

import copy
import shutil
import traceback
from collections.abc import Callable, Iterator
from typing import Any, Self

import pydantic
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from uav_marl.config.compiler import cpp_compiler
from uav_marl.config.errors import InputError
from uav_marl.config.names import class_path
from uav_marl.config.sections import Model
from uav_marl.world.actions import ActionForm
from uav_marl.world.state import mapped

Slot = Callable[[Any, Tensor], Any]

_COMPILING: dict[str, Any] = {
    "fullgraph": True,
    "dynamic": False,
    "isolate_recompiles": True,  # or batches with other settings would count towards one limit
    "options": {
        "size_asserts": False,  # the graph's guards have checked these two
        "alignment_asserts": False,
        "fx_graph_cache": False,  # making its key fails once SuperSuit is imported. Compiled kernels are still kept
    },
}


class WithoutNumPy(TorchFunctionMode):
    """On the CPU, NumPy would quietly take tensors, and the same code would then fail on any other device."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__array__ or (func is Tensor.numpy and not (kwargs or {}).get("force")):
            raise TypeError("it hands a tensor to NumPy")
        return func(*args, **(kwargs or {}))


def _users_own(simulator: Any) -> Iterator[type]:
    """The plug-in models and the variant, if there are any."""
    waiting = [simulator.config]
    while waiting:
        section = waiting.pop()
        waiting += [value for _, value in section if isinstance(value, pydantic.BaseModel)]
        if isinstance(section, Model) and not type(section).__module__.startswith("uav_marl."):
            yield type(section)
    if not type(simulator).__module__.startswith("uav_marl."):
        yield type(simulator)


def _tensor(values: Any) -> Tensor:
    if not isinstance(values, Tensor):
        raise TypeError(f"it gives a {class_path(type(values))}, and no tensor")
    return values


def _keep_writes_after_loops() -> None:
    """A patch. torch 2.13 traces the writes to an object into the table that was in use at the first of them.

    A ``while_loop`` replaces that table, so a state that is written both before and after one would silently go stale.
    """
    from torch._dynamo.symbolic_convert import InstructionTranslator
    from torch._dynamo.variables import dicts

    if proxy := getattr(dicts, "SideEffectsProxyDict", None):
        proxy.side_effects = property(lambda _: InstructionTranslator.current_tx().output.side_effects, lambda *_: None)


def _is_half(values: Any) -> bool:
    return isinstance(values, Tensor) and values.is_floating_point() and values.itemsize < 4


def _valid(actions: Tensor, form: ActionForm) -> bool:
    """It is the one value that a step reads back from the device."""
    if form.choices:
        return actions.dtype in (torch.int32, torch.int64) and bool(
            ((actions >= 0) & (actions < len(form.choices))).all()
        )
    # A sum is finite only if all entries are.
    return actions.is_floating_point() and bool((actions.float() if _is_half(actions) else actions).sum().isfinite())


def _slot(simulator: Any, actions: Tensor) -> Any:
    return simulator._slot(actions.clamp(-1, 1) if actions.is_floating_point() else actions)


class TorchDevice:
    """Copies and branches of a batch share one, so that they share what has been compiled."""

    def __init__(self, device: Any, compile: bool) -> None:
        if not isinstance(compile, bool):
            raise InputError(f"compile: must be True or False, not {compile!r}")
        if device is None:
            raise InputError('compile: needs a device, such as device="cpu"; without one the batch is NumPy')
        try:
            self.device = torch.zeros((), dtype=torch.float64, device=device).device
        except (RuntimeError, TypeError, AssertionError) as error:
            raise InputError(f"device: torch cannot use {device!r}: {str(error).splitlines()[0]}") from None
        if compile and self.device.type == "cpu" and not shutil.which(compiler := cpp_compiler()):
            raise InputError(f"compile: needs a C++ compiler, and {compiler} is not installed; install one, or set CXX")
        self.compile = compile
        self._by_worlds: dict[int, Slot] = {}

    def tensor(self, values: Any) -> Any:
        return torch.as_tensor(values, device=self.device)

    def check(self, simulator: Any) -> None:
        """Refuses a user's class that cannot play a slot on torch, by trying a copy."""
        if not (suspects := list(_users_own(simulator))):
            return
        trial = copy.deepcopy(simulator, {id(self): TorchDevice(self.device, False)})
        try:
            with WithoutNumPy():
                step = trial.try_out()
                mapped([trial.state, trial.last_slot], _tensor)
                for values in step.rewards, *step.metrics.values():
                    _tensor(values)
        except Exception as error:
            copy.deepcopy(simulator, {id(self): None}).try_out()  # what fails on NumPy too is no matter of torch's
            running = {type(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(error.__traceback__)}
            named = [cls for cls in suspects if cls in running][:1] or suspects
            raise InputError(
                f"device: {' or '.join(map(class_path, named))} runs on NumPy, but not on torch ({error}). Leave "
                "device out, or write it with the functions of uav_marl.physics.arrays.namespace(array)"
            ) from error

    @torch.no_grad()
    def step(self, simulator: Any, actions: Any) -> Any:
        form, leading_shape = simulator.action_form, (simulator.worlds, len(simulator.agents))
        if not (isinstance(actions, Tensor) and actions.shape == leading_shape + form.shape and _valid(actions, form)):
            actions = form.checked(actions.float() if _is_half(actions) else actions, leading_shape, simulator.agents)
        actions = self.tensor(actions).detach().to(torch.int64 if form.choices else torch.float32).contiguous()
        return self._compiled_slot(simulator, actions) if self.compile else _slot(simulator, actions)

    def _compiled_slot(self, simulator: Any, actions: Tensor) -> Any:
        if first := simulator.worlds not in self._by_worlds:
            _slot(copy.deepcopy(simulator), actions)  # brings the constants to the device, before a graph needs them
            _keep_writes_after_loops()
            compiled: Slot = torch.compile(_slot, **_COMPILING)
        else:
            compiled = self._by_worlds[simulator.worlds]
        state, slot = simulator.state, simulator.state.slot
        state.slot = torch.full((), slot, device=self.device)  # as a number, each would get a graph of its own
        try:
            outputs = compiled(simulator, actions)
            self._by_worlds[simulator.worlds], slot = compiled, slot + 1
        except Exception as error:
            if first:
                why = " ".join(str(error).strip().splitlines()[:2])
                raise InputError(f"compile: the step runs on torch, but cannot be compiled: {why}") from error
            raise
        finally:
            state.slot = slot
        return outputs

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.device, self.compile)
