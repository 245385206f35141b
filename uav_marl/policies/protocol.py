"""What a policy is, and the one that every scenario has."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from uav_marl.physics.arrays import FloatArray
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings
from uav_marl.world.streams import Stream


@runtime_checkable
class Policy(Protocol):
    """A policy class is built with an environment's ``config``.

    If it has ``reset(seeds)``, evaluation calls that before each batch of episodes, with a seed for each world.
    """

    def act(self, observations: FloatArray) -> FloatArray:
        """From ``[world, uav, feature]`` to ``[world, uav, entry]``, or to integers ``[world, uav]`` if discrete."""


class RandomPolicy:
    """Uniform actions. In an evaluation they are fixed by the episode's seed."""

    def __init__(self, config: WorldSettings) -> None:
        rules = Rules.of(config)
        self._fields = rules.observation_fields
        self._form = rules.action_form
        self.reset([0])

    def reset(self, seeds: Sequence[int]) -> None:
        self._random = Stream.seeded(seeds, len(seeds), slots=0).child("random policy")

    def act(self, observations: FloatArray) -> FloatArray:
        worlds, uavs, _ = self._fields.checked(observations).shape
        if worlds != self._random.worlds:
            self.reset(range(worlds))
        uniform = self._random.uniform(uavs, *self._form.shape)
        return (uniform * len(self._form.choices)).astype(int) if self._form.choices else 2 * uniform - 1
