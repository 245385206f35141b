"""The frame of a batched simulator: seeding, the order of events in a step, and branching."""

import copy
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import BoolArray, Constant, FloatArray, namespace, to_numpy, total
from uav_marl.world.actions import ActionForm
from uav_marl.world.fields import Field, ObservationFields, Slices
from uav_marl.world.fleet import Fleet, Flight
from uav_marl.world.rules import Rules
from uav_marl.world.sensing import ALL_SEEN, Sensing
from uav_marl.world.settings import MAX_LINKS, WorldSettings
from uav_marl.world.state import State, mapped
from uav_marl.world.streams import Seed, Stream, seed_keys

if TYPE_CHECKING:
    from uav_marl.world.on_torch import TorchDevice

Metrics = dict[str, FloatArray]
SettingsT = TypeVar("SettingsT", bound=WorldSettings)


class Step(NamedTuple):
    """What a batch's `step` returns: ``observations, rewards, truncated, metrics``. All worlds end together."""

    observations: FloatArray  # [world, uav, feature]
    rewards: FloatArray  # [world], or [world, uav] if each has its own
    truncated: bool
    metrics: Metrics  # each [world]

    @property
    def team_rewards(self) -> FloatArray:
        return self.rewards if self.rewards.ndim == 1 else total(self.rewards)


class ResetNeededError(RuntimeError):
    """There is no episode under way."""


class _CheckedOnceBuilt(ABCMeta):
    """Whether a subclass runs on torch can only be tried after its own ``__init__``."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        simulator = super().__call__(*args, **kwargs)
        if simulator._torch:
            simulator._torch.check(simulator)
        return simulator


class Simulator(Generic[SettingsT], metaclass=_CheckedOnceBuilt):
    """Many worlds of one scenario, stepped together. Arrays are float32, on ``[world, uav, user]`` axes.

    It is ``rules``, which never change, and a ``state``, which holds all that does: ``slot``, ``uav_m``,
    ``users.position_m``, the last ``flight``, and what the scenario adds.
    A variant overrides `reward`, `measure`, or `observation_layout` with `observe`.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[WorldSettings]]
    baselines: ClassVar[Mapping[str, str]] = {}
    """Policies that need no training, by name. Each is a ``"module:Class"``, which is imported on demand."""
    set_network: ClassVar[str | type | None] = None
    """What ``network: set`` means here: a class, or ``"module:Class"``."""
    picture: ClassVar[str | type | None] = None
    """The `Picture` that draws it: a class, or ``"module:Class"``."""
    counted_if: ClassVar[Mapping[str, str]] = {}
    """Metrics whose episode mean leaves out the slots in which another metric is 0."""
    other_entries: ClassVar[Mapping[str, float]] = {}
    """The value of each action field but ``motion``, where ``interface.actions`` leaves it out."""
    Actions: ClassVar[type[ActionForm]] = ActionForm

    rules: Rules
    config: SettingsT

    def __init__(self, worlds: int = 1, *, device: Any = None, compile: bool = False, **settings: Any) -> None:
        """With a ``device``, arrays are torch tensors on it, and ``compile`` hands the step to ``torch.compile``."""
        self.rules = None  # type: ignore[assignment]  # first, so that a deep copy meets the rules before their parts
        self.config = self.Settings.parse(settings)  # type: ignore[assignment]
        self._set_worlds(worlds)
        self.config.check_steps(self.flight_s, self.slot_s)
        self.agents = [f"uav_{index}" for index in range(self.config.uavs.count)]
        self.fleet = Fleet(self.config)
        interface, layout = self.config.interface, self.observation_layout()
        self.state_size = sum(field.size for field in layout.values())  # for each UAV
        self._sensing = None
        if interface.sensing_m is not None:
            self._sensing = Sensing(interface.sensing_m, self.config, self.fleet, layout)
            layout = self._sensing.layout
        self.observation_fields = ObservationFields(layout, interface.normalize)
        command_fields = Slices(self.action_layout())
        self.action_form = self.Actions(interface.actions, self.config, self.fleet, command_fields, self.other_entries)
        self.action_fields, self.action_choices = self.action_form.fields, self.action_form.choices
        self.rules = Rules(type(self), self.config, self.fleet, self.observation_fields, self.action_form)
        # A variant's reward is not traced as its parent's is.
        self._traces = "traced_reward" in next(
            vars(cls) for cls in type(self).__mro__ if vars(cls).keys() & {"reward", "traced_reward"}
        )
        self.config._rules = self.rules
        self.state = State(slot=0)
        self._area_m = Constant(self.config.area_m)
        self._torch: TorchDevice | None = None
        if device is not None or compile is not False:
            if getattr(self.config, "terrain", None):
                raise InputError("device: terrain is worked out in NumPy alone; leave out device and compile")
            from uav_marl.world import on_torch  # only now is torch needed

            self._torch = on_torch.TorchDevice(device, compile)

    def _set_worlds(self, worlds: int) -> None:
        most = MAX_LINKS // self.config.links
        if isinstance(worlds, bool) or not isinstance(worlds, int | np.integer) or not 1 <= worlds <= most:
            limit = f"worlds × uavs.count × (users.count + uavs.count) may not pass {MAX_LINKS:,}"
            raise InputError(f"worlds: must be a whole number from 1 to {most:,}, not {worlds!r} ({limit})")
        self.worlds = int(worlds)

    @property
    def slot(self) -> int:
        """How many slots have been played in this episode."""
        return self.state.slot

    def reset(self, seed: Seed | None = None) -> FloatArray:
        """Starts an episode in every world, and returns the observations ``[world, uav, feature]``.

        ``seed`` is one number, or a list with one for each world. Without it, the last seed's next episode begins.
        """
        if seed is None and hasattr(self.state, "seeds"):
            seeds, episode = self.state.seeds, self.state.episode + 1
        else:
            keys = seed_keys(seed, self.worlds)
            seeds, episode = Stream(self._torch.tensor(keys) if self._torch else keys, self.config.slots), 0
        random, users, area_m = seeds.child(episode), self.config.users, self._area_m.like(seeds.keys)
        self.state = state = State(
            seeds=seeds,
            episode=episode,
            slot=0,
            uav_m=self.fleet.starts_m(random.child("starts")),
            users=State(position_m=users.layout.place(users.count, area_m, random.child("layout"))),
            mobility_random=random.child("mobility"),
        )
        users.mobility.begin(state.users, area_m, self.slot_s, state.mobility_random)
        self.begin(random)
        return self._observations()

    def step(self, actions: FloatArray) -> Step:
        """Plays the slot that was observed, scores it, and lets the ground move on.

        ``actions`` is ``[world, uav, entry]``, and is clipped to ±1. Discrete ones are integers ``[world, uav]``.
        """
        self.check_running()
        if self._torch:
            observations, rewards, metrics = self._torch.step(self, actions)
        else:
            checked = self.action_form.checked(actions, (self.worlds, len(self.agents)), self.agents)
            observations, rewards, metrics = self._slot(checked)
        return Step(observations, rewards, self.state.slot == self.config.slots, metrics)

    def _slot(self, actions: FloatArray) -> tuple[FloatArray, FloatArray, Metrics]:
        state, users = self.state, self.state.users
        self.play(self.action_form.command(actions, state.uav_m))
        state.slot, state.played_user_m = state.slot + 1, users.position_m
        metrics = self.measure()
        rewards = self._rewards(metrics)
        area_m = self._area_m.like(actions)
        users.position_m = self.config.users.mobility.move(users, area_m, self.slot_s, state.mobility_random)
        self.advance()
        return self._observations(), rewards, metrics

    def _rewards(self, metrics: Metrics) -> FloatArray:
        rewards = self.reward(metrics)
        if self.config.interface.reward == "team":
            return rewards if rewards.ndim == 1 else total(rewards)
        if rewards.ndim == 2:
            return rewards
        traced = self.traced_reward(metrics) if self._traces else Simulator.traced_reward(self, metrics)
        return traced + ((rewards - total(traced)) / len(self.agents))[:, None]

    def _written(self) -> FloatArray:
        values = self.observe() | ALL_SEEN if self._sensing else self.observe()
        return self.observation_fields.write((self.worlds, len(self.agents)), values, self.state.uav_m)

    def _observations(self) -> FloatArray:
        if self._sensing:
            return self._sensing.limited(self._written(), self.state.uav_m, self.state.users.position_m)
        return self._written()

    def full_state(self) -> FloatArray:
        """``[world, uav · feature]``: what the agents would see with no sensing range, end to end."""
        if not hasattr(self.state, "seeds"):
            raise ResetNeededError("no episode has begun: call reset()")
        return self._written()[..., : self.state_size].reshape(self.worlds, -1)

    def check_running(self) -> None:
        if not hasattr(self.state, "seeds") or self.state.slot == self.config.slots:
            raise ResetNeededError(f"{'the episode is over' if self.slot else 'no episode has begun'}: call reset()")

    def try_out(self) -> Step:
        """Plays the first slot of seed 0, with actions of 0."""
        self.reset(0)
        return self.step(np.zeros((self.worlds, len(self.agents), *self.action_form.shape), int))

    def branch(self, worlds: Sequence[int], seed: Seed | None = None) -> Self:
        """A new batch of copies of these ``worlds``, which may repeat. This one is left as it is.

        A copy meets the same future as its original, unless ``seed`` (one, or one for each copy) draws it another.
        """
        self.check_running()
        listed = np.asarray(to_numpy(worlds))
        if listed.ndim != 1 or listed.dtype.kind not in "iu" or not ((listed >= 0) & (listed < self.worlds)).all():
            raise InputError(f"worlds: must be a list of whole numbers from 0 to {self.worlds - 1}, not {worlds!r:.60}")
        twin = copy.deepcopy(self, {id(self.state): State()})
        twin._set_worlds(len(listed))
        index = Constant(listed, np.int64).like(self.state.uav_m)
        other = 0 if seed is None else Constant(seed_keys(seed, twin.worlds), np.int64).like(index)
        twin.state = mapped(self.state, lambda values: values[index], lambda keys: keys[index] ^ other)
        return twin

    @property
    def last_slot(self) -> dict[str, FloatArray]:
        """Copies of the arrays behind the last metrics: ``user_…`` on [world, user], ``uav_…`` on [world, uav]."""
        state = self.state
        if not hasattr(state, "played_user_m"):
            raise ResetNeededError("no slot has been played yet: call reset(), then step()")
        arrays = {"user_position_m": state.played_user_m, "uav_position_m": state.uav_m, **self.describe()}
        return {name: namespace(state.uav_m).asarray(values, copy=True) for name, values in arrays.items()}

    def fly(self, motion: FloatArray, airborne: BoolArray | None = None) -> Flight:
        """For `play`: moves the UAVs by an action's ``motion`` entries."""
        self.state.flight = flight = self.fleet.fly(
            self.state.uav_m, self.fleet.velocity_mps(motion), self.flight_s, airborne
        )
        self.state.uav_m = flight.to_m
        return flight

    def observation_layout(self) -> dict[str, Field]:
        """The observation's fields, in order."""
        volume_m = self.fleet.highest_m.values.tolist()
        return {
            "uav": Field(3, volume_m),
            "user_xy": Field(2 * self.config.users.count, self.config.area_m, of="user"),
            "teammates": Field(3 * self.fleet.teammates, volume_m, of="teammate"),
        }

    def observe(self) -> dict[str, FloatArray | float]:
        """A value for each field, which broadcasts to ``[world, uav, size]``."""
        uav_m, user_m = self.state.uav_m, self.state.users.position_m
        return {
            "uav": uav_m,
            "user_xy": user_m.reshape(self.worlds, 1, -1),
            "teammates": self.fleet.of_teammates(uav_m),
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

    def begin(self, random: Stream) -> None:
        """Adds the scenario's own part to the state of a new episode."""

    @abstractmethod
    def play(self, command: dict[str, FloatArray]) -> None:
        """Flies and serves, by the action's fields."""

    @abstractmethod
    def measure(self) -> Metrics:
        """The metrics of the slot just played."""

    @abstractmethod
    def reward(self, metrics: Metrics) -> FloatArray:
        """The team's reward for the slot just played, ``[world]``; or each UAV's part of it, ``[world, uav]``."""

    def traced_reward(self, metrics: Metrics) -> FloatArray:
        """What of the team's reward can be traced to each UAV, ``[world, uav]``. The rest is split equally."""
        return 0 * self.state.uav_m[..., 0]

    def advance(self) -> None:
        """Draws the scenario's own part of the next slot, once the users have moved."""

    def describe(self) -> dict[str, FloatArray]:
        """The scenario's own part of `last_slot`."""
        return {}
