"""Checking the actions that a simulator is given."""

from typing import Any

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import FloatArray, to_numpy

_LOWEST, _HIGHEST = np.array(-1, np.float32), np.array(1, np.float32)


def checked_actions(actions: Any, shape: tuple[int, ...], agents: list[str]) -> FloatArray:
    """A clipped float32 copy of ``actions``, or an error that names the agent. ``shape`` ends in [uav, entry]."""
    try:
        values = np.asarray(to_numpy(actions))
    except ValueError:
        values = np.asarray(actions, object)
    if values.shape != shape or values.dtype.kind not in "fiub":
        who = agents[0] if len(agents) == 1 else f"{agents[0]} to {agents[-1]}"
        found = f"{values.dtype} of shape {values.shape}"
        raise InputError(f"the action of {who} must be numbers of shape {shape}, not {found}")
    finite = np.isfinite(values)
    if 0 in finite.tobytes():  # for few values, `all` takes ten times as long
        *world, uav, entry = np.argwhere(~np.atleast_2d(finite))[0]
        where = f" in world {world[0]}" if world and shape[0] > 1 else ""
        raise InputError(f"the action of {agents[uav]}{where} has NaN or infinity at entry {entry}")
    return np.minimum(np.maximum(values, _LOWEST), _HIGHEST).astype(np.float32, copy=False)
