"""Writing an equation once, for NumPy and for torch: the array API, and the few operations that it lacks."""

import functools
import importlib
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

# The names document the dtype, and do not enforce it. Where code takes a `namespace`, a tensor may stand in.
FloatArray = NDArray[Any]
BoolArray = NDArray[Any]
IntArray = NDArray[Any]

TINY = 1e-30

_NOT_TENSORS = np.ndarray, np.generic, float, int


def _reduction(operation: np.ufunc) -> Callable[..., Any]:
    return functools.partial(operation.reduce, axis=None)


# NumPy follows the standard, but reaches these through Python, which takes longer than one world's arithmetic.
NUMPY: Any = SimpleNamespace(
    **vars(np)
    | {"sum": _reduction(np.add), "min": _reduction(np.minimum), "max": _reduction(np.maximum)}
    | {"any": _reduction(np.logical_or), "astype": np.ndarray.astype, "take": np.ndarray.take}
    | {"round": np.rint, "argmax": np.ndarray.argmax}
    | {"number": functools.lru_cache(1024)(lambda value: np.array(value, np.float32))}
)
_TORCH: Any = SimpleNamespace()  # filled by the first tensor, so that NumPy's users never import torch


def _gathered(torch: Any, values: Any, indices: Any, axis: int = -1) -> Any:
    """The standard's ``take_along_axis``. torch's own would fix the number of worlds in an exported graph."""
    values, indices = values.movedim(axis, -1), indices.movedim(axis, -1)
    leading = torch.broadcast_shapes(values.shape[:-1], indices.shape[:-1])
    indices = torch.where(indices < 0, indices + values.shape[-1], indices)
    return values.expand(*leading, -1).gather(-1, indices.expand(*leading, -1)).movedim(-1, axis)


def namespace(values: Any) -> Any:
    """The array API's functions for the library that ``values`` belongs to. Numbers count as NumPy's.

    One more is ``number(x)``, for float32 arithmetic in a step: NumPy converts a plain one anew in every operation.
    """
    if type(values) is np.ndarray or isinstance(values, _NOT_TENSORS):
        return NUMPY
    if not hasattr(_TORCH, "number"):
        torch = importlib.import_module("torch")
        # A compiler cannot follow how the standard ones treat plain numbers, nor fuse their matrix product.
        vars(_TORCH).update(
            vars(importlib.import_module("array_api_compat.torch")),
            minimum=lambda a, b: b.clamp(max=a) if isinstance(a, float | int) else a.clamp(max=b),
            maximum=lambda a, b: b.clamp(min=a) if isinstance(a, float | int) else a.clamp(min=b),
            vecdot=lambda a, b, axis=-1: (a * b).sum(axis),
            take_along_axis=functools.partial(_gathered, torch),
            eye=torch.eye,
            number=float,
        )
    return _TORCH


def is_exporting(values: Any) -> bool:
    """Whether they are being traced into a graph to be saved, which can neither look at values nor call NumPy."""
    return (xp := namespace(values)) is not NUMPY and xp.compiler.is_exporting()


def to_numpy(values: Any) -> Any:
    return values.numpy(force=True) if hasattr(values, "detach") else values


class Constant:
    """A NumPy array that never changes, and goes to another device only once."""

    def __init__(self, values: Any, dtype: type = np.float32) -> None:
        self.values: Any = np.array(values, dtype)
        self._by_device: dict[Any, Any] = {}

    def like(self, other: Any) -> Any:
        """In the library of ``other``, and on its device."""
        if type(other) is np.ndarray or isinstance(other, _NOT_TENSORS):
            return self.values
        if other.device not in self._by_device:
            self._by_device[other.device] = namespace(other).asarray(self.values, device=other.device)
        return self._by_device[other.device]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.values, self.values.dtype)


def as_float(values: Any) -> FloatArray:
    return values.astype(np.float32) if isinstance(values, np.ndarray) else values.float()


def may_have_any(mask: BoolArray) -> bool:
    """For skipping work that is rarely needed. A tensor always may: to look would stop its device, or a graph."""
    return type(mask) is not np.ndarray or 1 in mask.tobytes()  # for few values, `any` takes ten times as long


def ratio(part: Any, whole: Any) -> FloatArray:
    """``part / whole`` for a whole that is never negative; 0 where both are 0."""
    return part / (whole + (NUMPY.number(TINY) if type(whole) is np.ndarray else TINY))


def total(values: FloatArray) -> FloatArray:
    """The sum over the last axis, in float32. Unlike a matrix product, it rounds alike in batches of any size."""
    if isinstance(values, np.ndarray):
        return np.add.reduce(values, -1, np.float32)
    return values.float().sum(-1)


def over_uavs(values: FloatArray, weights: FloatArray | None = None) -> FloatArray:
    """The sum, or weighted sum, of ``[..., uav, user]`` for each user."""
    if not isinstance(values, np.ndarray):
        return (values if weights is None else values * weights).sum(-2)
    if values.size < 1000:  # einsum is faster on many, but slow to start. Both add in the same order
        return np.add.reduce(values if weights is None else values * weights, -2)
    return np.einsum("...mn->...n", values) if weights is None else np.einsum("...mn,...mn->...n", values, weights)


def side_by_side(
    leading_shape: Sequence[int], parts: Iterable[tuple[Any, slice]], size: int, like: Any, divisor: Any = None
) -> FloatArray:
    """A float32 ``[*leading_shape, size]`` of arrays or numbers, in order, that broadcast to their slices.

    It is divided by ``divisor`` ``[size]``: in NumPy at once, and in torch part by part, which compiles to one pass.
    """
    if (xp := namespace(like)) is not NUMPY:
        pieces = []
        for part, where in parts:
            make = functools.partial(xp.full, ()) if isinstance(part, int | float) else xp.as_tensor
            piece = make(part, dtype=xp.float32, device=like.device)
            piece = piece if divisor is None else piece / divisor[where]
            pieces.append(piece.expand(*leading_shape, where.stop - where.start))
        return xp.concat(pieces, axis=-1)
    flat = np.empty((*leading_shape, size), np.float32)
    for part, where in parts:
        flat[..., where] = part
    return flat if divisor is None else np.divide(flat, divisor, flat)


def east_and_north(points: FloatArray) -> Any:
    """Of ``[..., 2]``. A tensor's are copied apart: compiled, a loop over every other entry is several times slower."""
    both = points[..., 0], points[..., 1]
    return both if type(points) is np.ndarray else namespace(points).stack(both).unbind()


def transposed(values: Any) -> Any:
    """With the axes reversed, of which the last is short. A tensor is copied, for loops to run along the worlds."""
    if type(values) is np.ndarray:
        return values.T
    return namespace(values).stack(values.permute([-1 - axis for axis in range(values.ndim)]).unbind())


def stacked(parts: Sequence[Any], leading_shape: Sequence[int] | None = None) -> FloatArray:
    """Arrays that broadcast to the first one's shape, or to ``leading_shape``, along a new last axis."""
    placed = ((part[..., None], slice(index, index + 1)) for index, part in enumerate(parts))
    return side_by_side(parts[0].shape if leading_shape is None else leading_shape, placed, len(parts), parts[0])


def shifted_right(words: Any, bits: int) -> IntArray:
    """Of signed integers, with zeros coming in from the left. torch has no unsigned ones of this width."""
    if isinstance(words, np.ndarray):
        unsigned: Any = words.view(np.uint64 if words.itemsize == 8 else np.uint32)
        return (unsigned >> bits).view(words.dtype)
    return (words >> bits) & (2 ** (8 * words.element_size() - bits) - 1)


def spread(grow: Callable[..., BoolArray], marked: BoolArray, *arrays: Any, rare: bool = True) -> BoolArray:
    """Repeats ``marked = grow(marked, *arrays)`` until it marks no more. The world is the last axis of all.

    Where marks are ``rare``, it pays to pick out the worlds that have some.
    """
    xp = namespace(marked)
    if is_exporting(marked):  # a round that changes anything marks one more
        return functools.reduce(lambda now, _: grow(now, *arrays), range(len(marked) - 1), marked)
    if xp is not NUMPY and xp.compiler.is_compiling():
        return xp.while_loop(
            lambda before, now: (before != now).any(),
            lambda before, now: (now.clone(), grow(now, *arrays)),
            (xp.zeros_like(marked), marked),
        )[1]
    if not rare:
        while ((grown := grow(marked, *arrays)) != marked).any():
            marked = grown
        return marked
    unsettled = xp.nonzero(xp.any(marked, axis=0))[0]  # a world where nothing is marked has nothing to spread
    while len(unsettled):
        before, *rest = (xp.take(values, unsettled, axis=-1) for values in (marked, *arrays))
        marked[..., unsettled] = now = grow(before, *rest)
        unsettled = unsettled[xp.any(now != before, axis=0)]
    return marked


def unsorted(values: FloatArray, order: IntArray) -> FloatArray:
    """Puts back values that were taken in ``order`` along the last axis."""
    if not isinstance(values, np.ndarray):
        return values.scatter(-1, order, values)
    result = np.empty_like(values)
    np.put_along_axis(result, order, values, -1)
    return result


def only_first(marked: BoolArray) -> BoolArray:
    """Of the UAVs that ``[..., uav, user]`` marks for a user, the first."""
    # Ties are rare, and breaking them takes several times as long as finding that there are none.
    if type(marked) is np.ndarray and np.count_nonzero(marked) == np.count_nonzero(np.logical_or.reduce(marked, -2)):
        return marked
    xp, uavs = namespace(marked), marked.shape[-2]
    index = xp.arange(uavs, dtype=xp.float32, device=marked.device)[:, None]
    return index == xp.min(xp.where(marked, index, uavs), axis=-2, keepdims=True)


def only_least(cost: FloatArray, allowed: BoolArray | None = None) -> BoolArray:
    """Marks, in ``[..., uav, user]``, the UAV that costs each user least, if it is ``allowed``; on a tie the first."""
    marked = cost == namespace(cost).min(cost, axis=-2, keepdims=True)
    untied = type(marked) is np.ndarray and np.count_nonzero(marked) * marked.shape[-2] == marked.size
    marked = marked if allowed is None else marked & allowed
    return marked if untied else only_first(marked)


def owner(mask: BoolArray) -> IntArray:
    """The UAV that a ``[..., uav, user]`` mask marks for each user, or −1."""
    xp = namespace(mask)
    return xp.where(xp.any(mask, axis=-2), xp.argmax(xp.astype(mask, xp.uint8), axis=-2), -1)


def pick(options: FloatArray, scores: FloatArray) -> FloatArray:
    """Of ``[..., option, entry]``, the one with the highest of ``scores`` ``[..., option]``."""
    xp = namespace(options)
    return xp.take_along_axis(options, xp.argmax(scores, axis=-1)[..., None, None], axis=-2)[..., 0, :]
