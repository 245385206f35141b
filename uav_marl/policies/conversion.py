"""Between the form that a flat network was trained in and the form of the settings that it is used with."""

from typing import Any

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import Constant, FloatArray, namespace
from uav_marl.physics.flight import commanded_velocity_mps
from uav_marl.policies.manifest import Form
from uav_marl.world.fields import Slices
from uav_marl.world.rules import Rules


class Conversion:
    """Keeps what things mean: a task's size in cycles, a position in metres, a velocity in m/s."""

    def __init__(self, trained: Form, rules: Rules) -> None:
        self._trained, self._rules = trained, rules
        fields = rules.observation_fields
        needed = {name: size for name, size in trained.observation_fields.items() if size}
        if "user_seen" not in needed:
            rules.require_full_view("it")
        elif "user_seen" not in fields:
            raise InputError("it was trained with a sensing range, and interface.sensing_m is null")
        _check_sizes("observation", needed, fields.sizes)
        index = np.concatenate([np.arange(fields.size)[fields[name]] for name in needed])
        self._index = Constant(index, np.int64)
        self._factor = Constant(fields.divisor[index] / np.array(trained.divisors, np.float32))
        given = {name: size for name, size in rules.action_fields.sizes.items() if name != "motion"}
        self._form = rules.action_form.of_kind(trained.actions)
        if trained.actions == "all":
            _check_sizes("action", {name: trained.action_fields.get(name, 0) for name in given}, given)
        self._action_fields = Slices(trained.action_fields)
        uavs = rules.config.uavs
        steering = rules.config.interface.control, uavs.max_speed_mps, uavs.motion_entries
        then = trained.control, trained.max_speed_mps, trained.action_fields.get("motion")
        self._steers_alike = steering == then or "motion" not in trained.action_fields

    def observations(self, observations: FloatArray) -> FloatArray:
        taken = namespace(observations).take(observations, self._index.like(observations), axis=2)
        return taken * self._factor.like(observations)

    def actions(self, actions: FloatArray, observations: FloatArray) -> FloatArray:
        form = self._rules.action_form
        if form.choices:
            return actions
        if self._form.choices:
            uav_m = self._rules.observation_fields.read(observations)["uav"]
            return form.nearest(actions.shape, self._form.command(actions, uav_m), observations)
        parts: dict[str, Any] = {**form.others, **self._action_fields.split(actions)}
        if not self._steers_alike:
            velocity_mps = commanded_velocity_mps(parts["motion"], self._trained.control, self._trained.max_speed_mps)
            parts["motion"] = self._rules.fleet.motion_for(velocity_mps)
        return form.nearest(actions.shape[:2], parts, observations)


def _check_sizes(what: str, trained: dict[str, int], here: dict[str, int]) -> None:
    for name, size in trained.items():
        if here.get(name, 0) != size:
            raise InputError(
                f"it was trained with {size} entries in the {what} field {name!r}, not {here.get(name, 0)}"
            )
