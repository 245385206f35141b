"""The offloading scenario, batched."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from uav_marl.physics.arrays import FloatArray, owner, total
from uav_marl.physics.fairness import jain_index
from uav_marl.physics.geometry import length
from uav_marl.physics.units import GIGA, MEGA, MEGABITS_PER_MB
from uav_marl.scenarios.offloading.model import OffloadingModel, Tasks
from uav_marl.scenarios.offloading.settings import OffloadingSettings
from uav_marl.world.fields import Field
from uav_marl.world.simulator import Metrics, Simulator
from uav_marl.world.streams import Stream, scaled


class OffloadingSimulator(Simulator[OffloadingSettings]):
    name = "offloading_v0"
    Settings = OffloadingSettings
    baselines: ClassVar[Mapping[str, str]] = {
        "hotspots": f"{__package__}.baselines:Hotspots",
        "local": f"{__package__}.baselines:Local",
        "planner": f"{__package__}.planner:Planner",
    }
    set_network = f"{__package__}.set_network:OffloadingSetNetwork"
    picture = f"{__package__}.picture:OffloadingPicture"

    def __init__(self, worlds: int = 1, **settings: Any) -> None:
        super().__init__(worlds, **settings)
        self.model = OffloadingModel(self.config)

    @property
    def slot_s(self) -> float:
        return self.config.fly_s + self.config.hover_s

    @property
    def flight_s(self) -> float:
        return self.config.fly_s

    def observation_layout(self) -> dict[str, Field]:
        config, users = self.config, self.config.users.count
        shared = super().observation_layout()
        return {
            "battery": Field(1, config.energy.battery_kj * 1e3),
            "uav": shared["uav"],
            "user_xy": shared["user_xy"],
            "task_cycles": Field(users, config.tasks.gigacycles[1], GIGA),
            "task_bits": Field(users, config.tasks.size_mb[1] * MEGABITS_PER_MB, MEGA),
            "user_cpu": Field(users, config.devices.cpu_ghz[1], GIGA),
            "blocked": Field(users),
            "load": Field(1, config.compute.cpu_ghz * config.hover_s, GIGA),
            "teammates": shared["teammates"],
        }

    def action_layout(self) -> dict[str, int]:
        return {"offload": self.config.users.count, "motion": self.config.uavs.motion_entries}

    def begin(self, random: Stream) -> None:
        devices = random.child("devices").uniform(2, self.config.users.count)
        self._cpu_ghz = scaled(devices[:, 0], self.config.devices.cpu_ghz)
        self._tx_power_w = scaled(devices[:, 1], self.config.devices.tx_power_w)
        self._draws = self._draw_tasks(random.child("tasks"))
        # In float64: float32 would round a slot's energy off a large battery.
        self.battery_j = np.full((self.worlds, len(self.agents)), self.config.energy.battery_kj * 1e3)
        self.load_gigacycles = np.zeros_like(self.battery_j, np.float32)

    def _draw_tasks(self, random: Stream) -> Iterator[tuple[FloatArray, ...]]:
        for block in random.uniform_blocks(3, self.config.users.count):
            megabits = MEGABITS_PER_MB * scaled(block[:, :, 0], self.config.tasks.size_mb)
            yield from zip(megabits, scaled(block[:, :, 1], self.config.tasks.gigacycles), block[:, :, 2], strict=True)

    def advance(self) -> None:
        megabits, gigacycles, chance = next(self._draws)
        blocked = self.config.blockage.blocked(self.user_m, chance)
        self.tasks = Tasks(megabits, gigacycles, self._cpu_ghz, self._tx_power_w, blocked)

    def observe(self) -> dict[str, FloatArray | float]:
        full_load = self.config.compute.cpu_ghz * self.config.hover_s
        return {
            **super().observe(),
            "battery": self.battery_j[..., None],
            "task_cycles": self.tasks.gigacycles[:, None],
            "task_bits": self.tasks.megabits[:, None],
            "user_cpu": self.tasks.cpu_ghz[:, None],
            "blocked": self.tasks.blocked[:, None],
            "load": np.minimum(self.load_gigacycles, full_load)[..., None],  # rounding could pass the bound
        }

    def play(self, command: dict[str, FloatArray]) -> None:
        airborne = None if np.count_nonzero(self.battery_j) == self.battery_j.size else self.battery_j > 0
        from_m = self.fleet.position_m
        self.fleet.fly(command["motion"], self.config.fly_s, airborne)
        self._attached, distance_m2 = self.model.attach(self.fleet.position_m, self.user_m, airborne)
        send_s = self.model.send_s(self.tasks, distance_m2)
        self._outcome = self.model.run(self.tasks, self._attached, send_s, 0.5 * command["offload"] + 0.5)
        self.load_gigacycles = self._outcome.load_gigacycles
        self._flight_j = self._spent_flying_j(from_m)
        if airborne is not None:
            self._flight_j = self._flight_j * airborne
        self._uav_energy_j = self._flight_j + self.model.server_j_per_gigacycle * self.load_gigacycles
        self.battery_j = np.maximum(self.battery_j - self._uav_energy_j, 0)

    def _spent_flying_j(self, from_m: FloatArray) -> FloatArray:
        """By the commanded speed or, where the border or a held move made the flight slower, by the dearer one."""
        commanded_mps = length(self.fleet.velocity_mps)
        energy_j = self.model.flight_j(commanded_mps)
        if self.config.energy.flight.rises_with_speed:
            return energy_j
        flown_mps = np.minimum(length(self.fleet.position_m - from_m) / self.config.fly_s, commanded_mps)
        return np.maximum(energy_j, self.model.flight_j(flown_mps))

    def measure(self) -> Metrics:
        energy_j = total(self._outcome.user_energy_j) + total(self._uav_energy_j)
        delay_s = total(self._outcome.delay_s)
        missed = total(self.model.missed(self._outcome.delay_s))
        cancelled = total(self.fleet.held)
        return {
            "cost": self.model.cost(energy_j, delay_s, missed) + self.config.reward.cancelled_move * cancelled,
            "total_delay_s": delay_s,
            "energy_j": energy_j,
            "flight_energy_j": total(self._flight_j),
            "fairness": jain_index(self.load_gigacycles, len(self.agents)),
            "missed_deadlines": missed,
            "offloaded_share": total(self.load_gigacycles) / total(self.tasks.gigacycles),
            "cancelled_moves": cancelled,
        }

    def reward(self, metrics: Metrics) -> FloatArray:
        return self.config.reward.fairness * metrics["fairness"] - metrics["cost"]

    def describe(self) -> dict[str, FloatArray]:
        return {
            "user_uav": owner(self._attached > 0),
            "user_offloaded": self._outcome.offloaded,
            "user_delay_s": self._outcome.delay_s,
            "user_energy_j": self._outcome.user_energy_j,
            "user_missed": self.model.missed(self._outcome.delay_s),
            "uav_load_gigacycles": self.load_gigacycles,
            "uav_battery_j": self.battery_j,
            "uav_held": self.fleet.held,
        }
