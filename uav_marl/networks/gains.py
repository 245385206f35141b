"""Weighing a scenario's named fields in a flat network, where the UAVs' few entries drown among the users' many."""

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Section
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.task import Task

NEED_FIELDS = ("position_gain", "motion_gain", "motion_noise_share", "velocity_output")


def has_fields(task: Task) -> bool:
    return "uav" in task.observation_fields and (task.discrete or "motion" in task.action_fields)


def check_fields(task: Task, settings: Section) -> None:
    for key in () if has_fields(task) else settings.model_dump(exclude_defaults=True):
        if key in NEED_FIELDS:
            raise InputError(f"config.model_config.{key}: has no effect, as this environment has no named fields")


def on_positions(task: Task, gain: float) -> FloatArray:
    """A factor for each entry of an observation: ``gain`` for the UAVs' positions, and 1 for the rest."""
    gains = np.ones(task.observation_size, np.float32)
    for name in "uav", "teammates":
        gains[task.observation_fields.get(name, slice(0))] = gain
    return gains


def on_motion(task: Task, gain: float) -> FloatArray:
    """A factor for each entry of an action."""
    gains = np.ones(task.action_size, np.float32)
    gains[task.action_fields.get("motion", slice(0))] = gain
    return gains
