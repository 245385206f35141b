"""The forms that actions take under ``interface.actions``, and checking them."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import BoolArray, Constant, FloatArray, namespace, to_numpy
from uav_marl.world.fields import Slices
from uav_marl.world.fleet import Fleet
from uav_marl.world.settings import ActionKind, WorldSettings

_LOWEST, _HIGHEST = np.array(-1, np.float32), np.array(1, np.float32)

_COMPASS = "east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east"
LEVEL_MOVES = {"stay": (0.0, 0.0, 0.0)} | {
    name: (round(math.cos(turn * math.pi / 4), 9), round(math.sin(turn * math.pi / 4), 9), 0.0)
    for turn, name in enumerate(_COMPASS)
}
VERTICAL_MOVES = {"up": (0.0, 0.0, 1.0), "down": (0.0, 0.0, -1.0)}


class ActionForm:
    """What agents give, and the command that it stands for. A command has all the scenario's ``command_fields``.

    ``others`` has the value of each field but ``motion``, for the forms in which agents do not give it.
    """

    def __init__(
        self, kind: ActionKind, config: WorldSettings, fleet: Fleet, command_fields: Slices, others: Mapping[str, float]
    ) -> None:
        self.kind, self.config, self.fleet, self.command_fields, self.others = (
            kind,
            config,
            fleet,
            command_fields,
            others,
        )
        self.fields = command_fields
        self.choices: tuple[str, ...] = ()  # their names, if the form is discrete
        if kind == "all":
            return
        if "motion" not in command_fields:
            raise InputError(f"interface.actions: {kind} needs a scenario whose action has the field 'motion'")
        if unruled := command_fields.keys() - {"motion", *others}:
            raise InputError(
                f"interface.actions: {kind} needs a value for {min(unruled)!r} in the scenario's other_entries"
            )
        self.fields = Slices({"motion": config.uavs.motion_entries} if kind == "motion" else {})
        if kind == "discrete":
            moves = LEVEL_MOVES | (VERTICAL_MOVES if config.uavs.motion_entries == 3 else {})
            self.choices = tuple(moves)
            self._velocities_mps = Constant(config.uavs.max_speed_mps * np.array(list(moves.values())))
            self._motions = Constant(fleet.motion_for(self._velocities_mps.values))

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        """Of one agent's action."""
        return () if self.choices else (self.fields.size,)

    def of_kind(self, kind: ActionKind) -> "ActionForm":
        return type(self)(kind, self.config, self.fleet, self.command_fields, self.others)

    def command(self, actions: FloatArray, uav_m: FloatArray) -> dict[str, FloatArray]:
        """Each field, on ``[world, uav, entry]``."""
        if self.kind != "all":
            motion = self._motions.like(actions)[actions] if self.choices else actions
            actions = self.command_fields.join(motion.shape[:2], {**self.others, "motion": motion}, motion)
        return self.command_fields.split(actions)

    def nearest(self, leading_shape: Sequence[int], command: Mapping[str, Any], like: Any = 0) -> FloatArray:
        """The actions that come nearest to a command, whose fields broadcast to their places."""
        if not self.choices:
            return self.fields.join(leading_shape, command, like)
        miss_mps = self.fleet.velocity_mps(command["motion"])[..., None, :] - self._velocities_mps.like(like)
        return namespace(miss_mps).argmax(-(miss_mps * miss_mps).sum(-1), axis=-1)

    def checked(self, actions: Any, leading_shape: tuple[int, ...], agents: list[str]) -> FloatArray:
        """A clipped float32 copy of ``actions``, or an int64 one, or an error that names the agent."""
        try:
            values = np.asarray(to_numpy(actions))
        except ValueError:
            values = np.asarray(actions, object)
        shape = leading_shape + self.shape
        if values.shape != shape or values.dtype.kind not in ("iu" if self.choices else "fiub"):
            who = agents[0] if len(agents) == 1 else f"{agents[0]} to {agents[-1]}"
            wanted = f"{'integers' if self.choices else 'numbers'} of shape {shape}"
            raise InputError(f"the action of {who} must be {wanted}, not {values.dtype} of shape {values.shape}")
        if self.choices:
            if not (valid := (values >= 0) & (values < len(self.choices))).all():
                who, _ = _first_fault(valid[..., None], agents)
                raise InputError(
                    f"the action of {who} must be from 0 to {len(self.choices) - 1}, not {values[~valid][0]}"
                )
            return values.astype(np.int64)
        finite = np.isfinite(values)
        if 0 in finite.tobytes():  # for few values, `all` takes ten times as long
            raise InputError("the action of {} has NaN or infinity at entry {}".format(*_first_fault(finite, agents)))
        return np.minimum(np.maximum(values, _LOWEST), _HIGHEST).astype(np.float32, copy=False)


def _first_fault(valid: BoolArray, agents: list[str]) -> tuple[str, int]:
    """Whose it is, and which entry."""
    *world, uav, entry = np.argwhere(~np.atleast_2d(valid))[0]
    return agents[uav] + (f" in world {world[0]}" if world and len(valid) > 1 else ""), entry
