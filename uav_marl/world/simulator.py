"""The frame of a batched simulator: seeding, checking, and the order of events in a step."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from uav_marl.errors import InputError
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.fields import Field, ObservationFields, Slices
from uav_marl.world.fleet import Fleet
from uav_marl.world.settings import MAX_LINKS, WorldSettings
from uav_marl.world.streams import Seed, Stream

Metrics = dict[str, FloatArray]
SettingsT = TypeVar("SettingsT", bound=WorldSettings)

_LOWEST, _HIGHEST = np.array(-1, np.float32), np.array(1, np.float32)


class Step(NamedTuple):
    observations: FloatArray  # [world, uav, feature]
    rewards: FloatArray  # [world]
    truncated: bool
    metrics: Metrics  # each [world]


class ResetNeededError(RuntimeError):
    """There is no episode under way."""


def checked_actions(actions: Any, shape: tuple[int, ...], agents: list[str]) -> FloatArray:
    """A clipped float32 copy of ``actions``, or an error that names the agent. ``shape`` ends in [uav, entry]."""
    try:
        values = np.asarray(actions)
    except ValueError:
        values = np.asarray(actions, object)
    if values.shape != shape or values.dtype.kind not in "fiub":
        who = agents[0] if len(agents) == 1 else f"{agents[0]} to {agents[-1]}"
        found = f"{values.dtype} of shape {values.shape}"
        raise InputError(f"the action of {who} must be numbers of shape {shape}, not {found}")
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:  # for few values, `all` takes three times as long
        *world, uav, entry = np.argwhere(~np.atleast_2d(finite))[0]
        where = f" in world {world[0]}" if world and shape[0] > 1 else ""
        raise InputError(f"the action of {agents[uav]}{where} has NaN or infinity at entry {entry}")
    return np.minimum(np.maximum(values, _LOWEST), _HIGHEST).astype(np.float32, copy=False)


class Simulator(ABC, Generic[SettingsT]):
    """Many worlds of one scenario, stepped together. Arrays are float32, on ``[world, uav, user]`` axes.

    A variant overrides `reward`, `measure`, or `observation_layout` with `observe`.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[WorldSettings]]
    baselines: ClassVar[Mapping[str, str]] = {}
    """Policies that need no training, as ``"module:Class"``. These and the next two are imported on demand."""
    set_network: ClassVar[str]
    picture: ClassVar[str]
    counted_if: ClassVar[Mapping[str, str]] = {}
    """Metrics whose episode mean leaves out the slots in which another metric is 0."""

    config: SettingsT
    user_m: FloatArray  # [world, user, 2], as last observed
    slot: int  # how many have been played in this episode

    def __init__(self, worlds: int = 1, **settings: Any) -> None:
        self.config = self.Settings.parse(settings)  # type: ignore[assignment]
        self.config._simulator = type(self)
        most = MAX_LINKS // self.config.links
        if isinstance(worlds, bool) or not isinstance(worlds, int | np.integer) or not 1 <= worlds <= most:
            limit = f"worlds × uavs.count × (users.count + uavs.count) may not pass {MAX_LINKS:,}"
            raise InputError(f"worlds: must be a whole number from 1 to {most:,}, not {worlds!r} ({limit})")
        self.config.check_steps(self.flight_s, self.slot_s)
        self.worlds = int(worlds)
        self.agents = [f"uav_{index}" for index in range(self.config.uavs.count)]
        self.fleet = Fleet(self.config)
        self.observation_fields = ObservationFields(self.observation_layout(), self.config.interface.normalize)
        self.action_fields = Slices(self.action_layout())
        self.slot = 0
        self._seeds: Stream | None = None
        self._episode = 0

    def reset(self, seed: Seed | None = None) -> FloatArray:
        """Starts an episode in every world: the first of ``seed`` (one, or one for each world), or else the next."""
        if seed is not None or self._seeds is None:
            self._seeds, self._episode = Stream.seeded(seed, self.worlds, self.config.slots), 0
        random = self._seeds.child(self._episode)
        self._episode += 1
        self.slot = 0
        self.fleet.launch(random.child("starts"))
        users, area_m = self.config.users, np.array(self.config.area_m, np.float32)
        start_m = users.layout.place(users.count, area_m, random.child("layout"))
        self._walk = users.mobility.walk(start_m, area_m, self.slot_s, random.child("mobility"))
        self.begin(random)
        return self._next_observations()

    def step(self, actions: FloatArray) -> Step:
        """Plays the slot that was observed, scores it, and lets the ground move on."""
        self.check_running()
        shape = (self.worlds, len(self.agents), self.action_fields.size)
        self.play(self.action_fields.split(checked_actions(actions, shape, self.agents)))
        self.slot += 1
        self._played_user_m = self.user_m
        metrics = self.measure()
        rewards = self.reward(metrics)
        return Step(self._next_observations(), rewards, self.slot == self.config.slots, metrics)

    def check_running(self) -> None:
        if self._seeds is None or self.slot == self.config.slots:
            raise ResetNeededError(f"{'the episode is over' if self.slot else 'no episode has begun'}: call reset()")

    @property
    def last_slot(self) -> dict[str, FloatArray]:
        """Copies of the arrays behind the last metrics: ``user_…`` on [world, user], ``uav_…`` on [world, uav]."""
        if not self.slot:
            raise ResetNeededError("no slot has been played yet: call reset(), then step()")
        arrays = {"user_position_m": self._played_user_m, "uav_position_m": self.fleet.position_m, **self.describe()}
        return {name: np.array(values) for name, values in arrays.items()}

    def _next_observations(self) -> FloatArray:
        self.user_m = next(self._walk)
        self.advance()
        return self.observation_fields.write((self.worlds, len(self.agents)), self.observe())

    def observation_layout(self) -> dict[str, Field]:
        """The observation's fields, in order."""
        volume_m = self.fleet.highest_m.tolist()
        return {
            "uav": Field(3, volume_m),
            "user_xy": Field(2 * self.config.users.count, self.config.area_m),
            "teammates": Field(3 * self.fleet.teammate_index.shape[1], volume_m),
        }

    def observe(self) -> dict[str, FloatArray | float]:
        """A value for each field, which broadcasts to ``[world, uav, size]``."""
        return {
            "uav": self.fleet.position_m,
            "user_xy": self.user_m.reshape(self.worlds, 1, -1),
            "teammates": self.fleet.teammates_m(),
        }

    @property
    @abstractmethod
    def slot_s(self) -> float:
        """For how long users move in a slot."""

    @property
    def flight_s(self) -> float:
        """For how long UAVs fly in a slot."""
        return self.slot_s

    @abstractmethod
    def action_layout(self) -> dict[str, int]:
        """The sizes of the action's fields, in order."""

    @abstractmethod
    def begin(self, random: Stream) -> None:
        """Sets up the scenario's own state for a new episode."""

    @abstractmethod
    def advance(self) -> None:
        """Draws the scenario's own part of the next slot."""

    @abstractmethod
    def play(self, command: dict[str, FloatArray]) -> None:
        """Flies and serves, by the action's fields."""

    @abstractmethod
    def measure(self) -> Metrics:
        """The metrics of the slot just played."""

    @abstractmethod
    def reward(self, metrics: Metrics) -> FloatArray:
        """The team's reward for the slot just played, ``[world]``."""

    @abstractmethod
    def describe(self) -> dict[str, FloatArray]:
        """The scenario's own part of `last_slot`."""


def simulator_for(config: WorldSettings, worlds: int = 1) -> Simulator[Any]:
    """A new simulator of the scenario, or variant, that ``config`` came from."""
    if not isinstance(config, WorldSettings) or config._simulator is None:
        raise InputError(f"expected an environment's `config`, such as batch.config, not {type(config).__name__}")
    return config._simulator(worlds, **{key: getattr(config, key) for key in config.model_fields_set})


def metric_names(config: WorldSettings) -> list[str]:
    """Found by playing a slot apart, since a variant may add its own."""
    simulator = simulator_for(config)
    simulator.reset(0)
    return list(simulator.step(np.zeros((1, len(simulator.agents), simulator.action_fields.size), np.float32)).metrics)
