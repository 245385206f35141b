"""All that changes in a batch of worlds."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from uav_marl.world.streams import Stream


class State:
    """Named arrays with the world on their first axis, random streams, and tuples or states of those.

    A plain number, such as ``slot``, is the same for all worlds. A step replaces arrays, and never writes into them.
    """

    def __init__(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    if TYPE_CHECKING:  # any name will do. `SimpleNamespace` says so itself, but torch.compile cannot write to one

        def __getattr__(self, name: str) -> Any: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    def __repr__(self) -> str:
        return f"State({', '.join(vars(self))})"


def mapped(value: Any, of_array: Callable[[Any], Any], of_keys: Callable[[Any], Any] | None = None) -> Any:
    """A copy of a state, or a part of one, with ``of_array`` applied to each array, or ``of_keys`` if a stream's."""
    if isinstance(value, State):
        return State(**mapped(vars(value), of_array, of_keys))
    if isinstance(value, Stream):
        return value.with_keys((of_keys or of_array)(value.keys))
    if isinstance(value, dict):
        return {name: mapped(one, of_array, of_keys) for name, one in value.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(mapped(one, of_array, of_keys) for one in value)
    return of_array(value) if getattr(value, "ndim", 0) else value
