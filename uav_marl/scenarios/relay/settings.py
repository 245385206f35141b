"""The relay scenario's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import Field

from uav_marl.config.sections import (
    NUMBER,
    ONE_MEANS_BOTH,
    ORDERED,
    Decibels,
    NonNegative,
    Number,
    Positive,
    Section,
    SettingError,
    Share,
)
from uav_marl.world.channels import AnyChannel
from uav_marl.world.energy import Energy
from uav_marl.world.layouts import UserCount
from uav_marl.world.link_budget import LOWEST_RATE_SNR_DB
from uav_marl.world.settings import MAX_UAVS, Uavs, Users
from uav_marl.world.terrain import BASE_ANTENNA_M, OnTerrain


class RelayUsers(Users):
    count: UserCount = 60


class RelayUavs(Uavs):
    count: Annotated[int, Uavs.model_fields["count"]] = 6
    max_speed_mps: Positive
    min_separation_m: NonNegative = 0
    mean_life_s: Annotated[float, Field(ge=1e-6, le=1e12), NUMBER] | None = 21_600

    @pydantic.model_validator(mode="after")
    def _never_held(self) -> Self:
        if self.min_separation_m:
            raise SettingError("min_separation_m", "must be 0, as each UAV has a flight level of its own here")
        return self


class Base(Section):
    position_m: tuple[Number, Number] = (200, 3000)
    antenna_m: Positive = BASE_ANTENNA_M
    swap_slots: Annotated[int, Field(ge=1, le=1_000_000), NUMBER] = 4


class Batteries(Energy):
    """The two new keys are shares of a full battery."""

    start_charge: Annotated[tuple[Share, Share], ONE_MEANS_BOTH, ORDERED] = (0.4, 1)
    reserve: Share = 0.1


class Radio(Section):
    tx_power_w: Positive = 0.5
    bandwidth_mhz: Positive = 10
    noise_dbm: Decibels | None = None  # a handset's over the band
    snr_threshold_db: Decibels = LOWEST_RATE_SNR_DB
    extra_loss_db: Decibels = 0
    margin_db: Decibels | None = None  # enough for the channel's shadowing


class Backhaul(Section):
    range_m: NonNegative = 2000


class Reward(Section):
    waiting: NonNegative = 0


class RelaySettings(OnTerrain):
    defaults: ClassVar[Mapping[str, Any]] = {
        "slots": 120,
        "users": {
            "layout": {"kind": "villages"},
            "mobility": {"kind": "maxwell_boltzmann", "rms_speed_mps": 0.3},
        },
        "uavs": {"altitude_m": (120, 120), "max_speed_mps": 15},
        "energy": {"battery_kj": 300, "flight": {"kind": "rotary_wing"}},
        "channel": {"kind": "3gpp"},
    }

    area_m: tuple[Positive, Positive] = (6000.0, 6000.0)
    users: RelayUsers
    uavs: RelayUavs
    slot_s: Positive = 30
    base: Base = Base()
    energy: Batteries
    channel: AnyChannel
    radio: Radio = Radio()
    backhaul: Backhaul = Backhaul()
    reward: Reward = Reward()
    stations_m: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=1, max_length=MAX_UAVS)] | None = None

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check_inside("base.position_m", self.base.position_m)
        self._check_inside("stations_m", self.stations_m or ())
        if self.base.antenna_m != BASE_ANTENNA_M and not self.ground:
            problem = "has no effect on flat ground, where backhaul.range_m alone decides a link"
            raise SettingError("base.antenna_m", problem)
        if self.ground and np.isnan(self.ground.height_m(np.array(self.base.position_m))):
            raise SettingError("base.position_m", "is where the terrain has no height")
        if "start_m" not in self.uavs.model_fields_set:
            uavs = self.uavs.model_copy()  # the caller's own may serve with another base too
            uavs._derive("start_m", (self.base.position_m,) * uavs.count)
            self._derive("uavs", uavs)
        if self.radio.margin_db is not None and "shadowing_db" in self.channel.model_fields_set:
            raise SettingError("channel.shadowing_db", "only sets the default of radio.margin_db; give one of the two")
        if self.radio.noise_dbm is not None and "bandwidth_mhz" in self.radio.model_fields_set:
            raise SettingError("radio.bandwidth_mhz", "only sets the default of radio.noise_dbm; give one of the two")
        return self
