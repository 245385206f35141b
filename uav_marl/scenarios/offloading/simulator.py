"""The offloading scenario, batched."""

from collections.abc import Mapping
from typing import Any, ClassVar

from uav_marl.physics.arrays import FloatArray, as_float, namespace, owner, total
from uav_marl.physics.units import GIGA, MEGA, MEGABITS_PER_MB
from uav_marl.scenarios.offloading.model import Jobs, OffloadingModel
from uav_marl.scenarios.offloading.settings import OffloadingSettings, TaskSettings
from uav_marl.world.fields import Field
from uav_marl.world.simulator import Metrics, Simulator
from uav_marl.world.streams import Stream, scaled

OFFLOADED_SHARE = 0.85  # the best fixed share at the default settings, on episodes apart from those reported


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
    other_entries: ClassVar[Mapping[str, float]] = {"offload": 2 * OFFLOADED_SHARE - 1}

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
            "task_cycles": Field(users, config.tasks.gigacycles[1], GIGA, "user"),
            "task_bits": Field(users, config.tasks.size_mb[1] * MEGABITS_PER_MB, MEGA, "user"),
            "user_cpu": Field(users, config.devices.cpu_ghz[1], GIGA, "user"),
            "blocked": Field(users, of="user"),
            "load": Field(1, config.compute.cpu_ghz * config.hover_s, GIGA),
            "teammates": shared["teammates"],
        }

    def action_layout(self) -> dict[str, int]:
        return {"offload": self.config.users.count, "motion": self.config.uavs.motion_entries}

    def begin(self, random: Stream) -> None:
        state, devices = self.state, random.child("devices").uniform(2, self.config.users.count)
        state.cpu_ghz = scaled(devices[:, 0], self.config.devices.cpu_ghz)
        state.tx_power_w = scaled(devices[:, 1], self.config.devices.tx_power_w)
        state.jobs_random = random.child("tasks")
        state.battery_j = self.config.energy.full_j(state.uav_m)
        state.load_gigacycles = as_float(0 * state.battery_j)
        self.advance()

    def advance(self) -> None:
        state, shape = self.state, (3, self.config.users.count)
        megabits, gigacycles, chance = state.jobs_random.each_slot("uniform", shape, _job_sizes, self.config.tasks)
        blocked = self.config.blockage.blocked(state.users.position_m, chance)
        state.jobs = Jobs(megabits, gigacycles, state.cpu_ghz, state.tx_power_w, as_float(blocked))

    def observe(self) -> dict[str, FloatArray | float]:
        state, jobs, full_load = self.state, self.state.jobs, self.config.compute.cpu_ghz * self.config.hover_s
        xp = namespace(state.uav_m)
        load = xp.minimum(state.load_gigacycles, xp.number(full_load))  # rounding could pass the bound
        return {
            **super().observe(),
            "battery": state.battery_j[..., None],
            "task_cycles": jobs.gigacycles[:, None],
            "task_bits": jobs.megabits[:, None],
            "user_cpu": jobs.cpu_ghz[:, None],
            "blocked": jobs.blocked[:, None],
            "load": load[..., None],
        }

    def play(self, command: dict[str, FloatArray]) -> None:
        state, config, model = self.state, self.config, self.model
        airborne = config.energy.airborne(state.battery_j)
        flight = self.fly(command["motion"], airborne)
        state.attached, distance_m2 = model.attach(flight.to_m, state.users.position_m, airborne)
        send_s = model.send_s(state.jobs, distance_m2)
        half = namespace(send_s).number(0.5)
        state.outcome = model.run(state.jobs, state.attached, send_s, half * command["offload"] + half)
        state.load_gigacycles = state.outcome.load_gigacycles
        state.flight_j = config.energy.flown_j(flight, config.fly_s, config.hover_s, airborne)
        state.uav_energy_j = state.flight_j + model.server_j(state.load_gigacycles)
        state.battery_j = config.energy.drained_j(state.battery_j, state.uav_energy_j)

    def measure(self) -> Metrics:
        state = self.state
        score, cancelled = self.model.score(state.outcome, state.uav_energy_j), total(state.flight.held)
        return {
            "cost": score.cost + namespace(cancelled).number(self.config.reward.cancelled_move) * cancelled,
            "total_delay_s": score.delay_s,
            "energy_j": score.energy_j,
            "flight_energy_j": total(state.flight_j),
            "fairness": score.fairness,
            "missed_deadlines": score.missed,
            "offloaded_share": score.load_gigacycles / total(state.jobs.gigacycles),
            "cancelled_moves": cancelled,
        }

    def reward(self, metrics: Metrics) -> FloatArray:
        return self.model.reward(metrics["fairness"], metrics["cost"])

    def traced_reward(self, metrics: Metrics) -> FloatArray:
        """The cost of its own energy and cancelled move, and of the tasks of the users who are attached to it."""
        state, outcome, model = self.state, self.state.outcome, self.model
        of_users = model.cost(outcome.user_energy_j, outcome.delay_s, as_float(model.missed(outcome.delay_s)))
        penalty = self.config.reward.cancelled_move * as_float(state.flight.held)
        return -(total(state.attached * of_users[:, None]) + model.cost(state.uav_energy_j, 0, 0) + penalty)

    def describe(self) -> dict[str, FloatArray]:
        state, outcome = self.state, self.state.outcome
        return {
            "user_uav": owner(state.attached > 0),
            "user_offloaded": outcome.offloaded,
            "user_delay_s": outcome.delay_s,
            "user_energy_j": outcome.user_energy_j,
            "user_missed": self.model.missed(outcome.delay_s),
            "uav_load_gigacycles": state.load_gigacycles,
            "uav_battery_j": state.battery_j,
            "uav_held": state.flight.held,
        }


def _job_sizes(uniform: FloatArray, tasks: TaskSettings) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Megabits and gigacycles, and a number that is left for the blockage."""
    megabits = MEGABITS_PER_MB * scaled(uniform[..., 0, :], tasks.size_mb)
    return megabits, scaled(uniform[..., 1, :], tasks.gigacycles), uniform[..., 2, :]
