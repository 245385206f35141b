"""The relay scenario, batched."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from uav_marl.physics.arrays import (
    BoolArray,
    Constant,
    FloatArray,
    may_have_any,
    namespace,
    only_least,
    owner,
    stacked,
    total,
)
from uav_marl.physics.geometry import length, squared_distance_m2
from uav_marl.scenarios.relay.actions import RelayActions
from uav_marl.scenarios.relay.model import LANDING_M, RelayModel
from uav_marl.scenarios.relay.settings import RelaySettings
from uav_marl.world.fields import Field
from uav_marl.world.simulator import Metrics, Simulator
from uav_marl.world.streams import Stream, scaled

STATUS = "battery_j", "in_the_air", "returning", "failed", "connected", "swap_slots"  # each is in the state


class RelaySimulator(Simulator[RelaySettings]):
    name = "relay_v0"
    Settings = RelaySettings
    baselines: ClassVar[Mapping[str, str]] = {
        "centroid": f"{__package__}.baselines:Centroid",
        "greedy": f"{__package__}.baselines:Greedy",
        "static": f"{__package__}.baselines:Static",
        "planner": f"{__package__}.planner:Planner",
    }
    picture = f"{__package__}.picture:RelayPicture"
    set_network = f"{__package__}.set_network:RelaySetNetwork"
    other_entries: ClassVar[Mapping[str, float]] = {"land": 1}
    Actions = RelayActions

    def __init__(self, worlds: int = 1, **settings: Any) -> None:
        super().__init__(worlds, **settings)
        self.model = RelayModel(self.config)
        self._index = Constant(np.arange(len(self.agents))[:, None])

    @property
    def slot_s(self) -> float:
        return self.config.slot_s

    @property
    def _episode_s(self) -> float:
        return self.config.slots * self.config.slot_s

    def observation_layout(self) -> dict[str, Field]:
        config, shared = self.config, super().observation_layout()
        status = [config.energy.battery_kj * 1e3, 1, 1, 1, 1, config.base.swap_slots]
        return {
            "uav": shared["uav"],
            "status": Field(len(STATUS), status),
            "base": Field(2, config.area_m),
            "index": Field(1, max(1, config.uavs.count - 1)),
            "clock": Field(1, config.slots),
            "user_xy": shared["user_xy"],
            "offline_s": Field(config.users.count, self._episode_s, of="user"),
            "teammates": shared["teammates"],
            "teammate_status": Field(len(STATUS) * self.fleet.teammates, status, of="teammate"),
        }

    def action_layout(self) -> dict[str, int]:
        return {"motion": self.config.uavs.motion_entries, "land": 1}

    def begin(self, random: Stream) -> None:
        state, config, xp = self.state, self.config, namespace(self.state.uav_m)
        charge = scaled(random.child("charges").uniform(config.uavs.count), config.energy.start_charge)
        state.battery_j = config.energy.full_j(state.uav_m) * charge
        lives = -xp.log(1 - random.child("failures").uniform(config.uavs.count))
        state.life_s = config.uavs.mean_life_s * lives if config.uavs.mean_life_s else lives + math.inf
        state.swap_slots = xp.zeros_like(charge)  # until it is in the air again
        state.returning, state.failed, state.in_the_air = charge < 0, charge < 0, charge >= 0
        state.connected = self.model.really_connected(state.uav_m, state.in_the_air)
        state.offline_slots = 0 * state.users.position_m[..., 0]

    def observe(self) -> dict[str, FloatArray | float]:
        state, xp = self.state, namespace(self.state.uav_m)
        status = stacked([getattr(state, name) for name in STATUS])
        offline_s = xp.minimum(self._offline_s(), xp.number(self._episode_s))  # rounding could pass the bound
        return {
            **super().observe(),
            "status": status,
            "base": self.model.base_m.like(status),
            "index": self._index.like(status),
            "clock": state.slot,
            "offline_s": offline_s[:, None],
            "teammate_status": self.fleet.of_teammates(status),
        }

    def _offline_s(self) -> FloatArray:
        return self.state.offline_slots * namespace(self.state.uav_m).number(self.slot_s)

    def play(self, command: dict[str, FloatArray]) -> None:
        self._fly(command["motion"])
        self._swap(command["land"][..., 0] > 0)
        self._fail()
        self._serve()

    def _fly(self, motion: FloatArray) -> None:
        state, model, from_m = self.state, self.model, self.state.uav_m
        low = state.battery_j <= model.failsafe_j(length(model.to_base_m(from_m)))
        state.returning = state.returning | (state.in_the_air & low)
        velocity_mps = self.fleet.velocity_mps(motion)
        if may_have_any(state.returning):
            velocity_mps = namespace(from_m).where(state.returning[..., None], model.homeward_mps(from_m), velocity_mps)
        state.flight = self.fleet.fly(from_m, velocity_mps, self.slot_s, state.in_the_air)
        state.uav_m = state.flight.to_m
        state.spent_j = model.slot_j(length(state.uav_m - from_m) / self.slot_s) * state.in_the_air
        state.battery_j = self.config.energy.drained_j(state.battery_j, state.spent_j)

    def _swap(self, wants_to_land: BoolArray) -> None:
        state, xp = self.state, namespace(self.state.uav_m)
        at_base = length(self.model.to_base_m(state.uav_m)) <= LANDING_M
        lands = state.in_the_air & at_base & (state.returning | wants_to_land)
        state.battery_j = xp.where(state.swap_slots == 1, self.model.full_j, state.battery_j)
        state.swap_slots = xp.where(lands, self.config.base.swap_slots, xp.maximum(state.swap_slots - 1, 0))
        state.returning = state.returning & ~lands

    def _fail(self) -> None:
        state = self.state
        state.failed = state.life_s <= (state.slot + 1) * self.slot_s
        state.returning, state.swap_slots = state.returning & ~state.failed, state.swap_slots * ~state.failed
        state.in_the_air = (state.swap_slots == 0) & ~state.failed

    def _serve(self) -> None:
        state, xp = self.state, namespace(self.state.uav_m)
        state.connected = self.model.really_connected(state.uav_m, state.in_the_air)
        state.reached = self.model.reaches(state.uav_m, state.users.position_m)
        state.online = xp.any(state.reached & state.connected[..., None], axis=1)
        state.offline_slots = (state.offline_slots + 1) * ~state.online

    def _in_reach(self) -> BoolArray:
        return namespace(self.state.uav_m).any(self.state.reached & self.state.in_the_air[..., None], axis=1)

    def _serving(self) -> BoolArray:
        """Marks, in ``[world, uav, user]``, the nearest connected UAV that reaches each user."""
        state = self.state
        able, away_m2 = (
            state.reached & state.connected[..., None],
            squared_distance_m2(state.uav_m, state.played_user_m),
        )
        return only_least(namespace(away_m2).where(able, away_m2, math.inf), able)

    def measure(self) -> Metrics:
        state, users, offline_s = self.state, self.config.users.count, self._offline_s()
        return {
            "service_ratio": total(state.online) / users,
            "reach_ratio": total(self._in_reach()) / users,
            "mean_offline_s": total(offline_s) / users,
            "longest_offline_s": namespace(offline_s).max(offline_s, axis=-1),
            "in_the_air": total(state.in_the_air),
            "connected": total(state.connected),
            "energy_j": total(state.spent_j),
        }

    def reward(self, metrics: Metrics) -> FloatArray:
        return metrics["service_ratio"] - (self.config.reward.waiting / self._episode_s) * metrics["mean_offline_s"]

    def traced_reward(self, metrics: Metrics) -> FloatArray:
        """The users that it serves. A UAV that only relays gets nothing for it."""
        return total(self._serving()) / self.config.users.count

    def describe(self) -> dict[str, FloatArray]:
        state, serving = self.state, self._serving()
        return {
            "user_uav": owner(serving),
            "user_in_reach": self._in_reach(),
            "user_offline_s": self._offline_s(),
            **{f"uav_{name}": getattr(state, name) for name in STATUS},
            "uav_load": serving.sum(2),
        }
