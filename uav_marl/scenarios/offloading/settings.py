"""The offloading scenario's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import pydantic
from pydantic import Field

from uav_marl.config.sections import NUMBER, Decibels, Flag, NonNegative, Positive, PositiveRange, Section, Share
from uav_marl.scenarios.offloading.blockage import AnyBlockage
from uav_marl.world.energy import Energy
from uav_marl.world.settings import Uavs, WorldSettings

PAPER_STARTS_M = ((20, 100), (50, 100), (100, 100))


class OffloadingUavs(Uavs):
    count: Annotated[int, Uavs.model_fields["count"]] = len(PAPER_STARTS_M)

    @pydantic.model_validator(mode="after")
    def _start_as_in_the_paper(self) -> Self:
        if "start_m" not in self.model_fields_set and self.count == len(PAPER_STARTS_M):
            self._derive("start_m", PAPER_STARTS_M)
        return self


class TaskSettings(Section):
    size_mb: PositiveRange = (1, 2)
    gigacycles: PositiveRange = (0.8, 2.8)
    deadline_s: Positive = 2


class Devices(Section):
    cpu_ghz: PositiveRange = (0.6, 1.2)
    tx_power_w: PositiveRange = (0.1, 0.2)


class Radio(Section):
    bandwidth_mhz: Positive = 10
    noise_dbm: Decibels = -114
    gain_1m_db: Annotated[float, Field(ge=-200, le=0), NUMBER] = -50
    nlos_dbm: Decibels = -80
    range_m: NonNegative = 50


class Compute(Section):
    cpu_ghz: Positive = 10
    capacitance: Annotated[float, Field(ge=0, le=1e-18), NUMBER] = 1e-27
    queueing: Flag = False


class Reward(Section):
    fairness: NonNegative = 20
    energy_weight: Share = 0.5
    energy_unit_j: Positive = 100
    missed_deadline: NonNegative = 2
    cancelled_move: NonNegative = 10


class OffloadingSettings(WorldSettings):
    defaults: ClassVar[Mapping[str, Any]] = {
        "slots": 40,
        "users": {
            "layout": {"kind": "hotspots", "centres_m": ((50, 160), (160, 160), (170, 80)), "spread_m": 20},
            "mobility": {"kind": "random_walk"},
        },
        "uavs": {"altitude_m": (20, 20), "max_speed_mps": 30},
        "interface": {"control": "heading_speed"},
        "blockage": {"kind": "random"},
        "energy": {"flight": {"kind": "kinetic"}},
    }

    area_m: tuple[Positive, Positive] = (200.0, 200.0)
    uavs: OffloadingUavs
    fly_s: Positive = 1
    hover_s: Positive = 7
    tasks: TaskSettings = TaskSettings()
    devices: Devices = Devices()
    radio: Radio = Radio()
    blockage: AnyBlockage
    compute: Compute = Compute()
    energy: Energy
    reward: Reward = Reward()
