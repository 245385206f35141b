"""The coverage scenario's settings."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import Field

from uav_marl.config.sections import NUMBER, Decibels, NonNegative, Positive, Section, Share
from uav_marl.world.channels import AnyChannel
from uav_marl.world.demand import Demand
from uav_marl.world.terrain import OnTerrain


class Radio(Section):
    tx_power_w: Positive = 0.5
    bandwidth_mhz: Positive = 10
    noise_dbm: Decibels = -105
    snr_threshold_db: Decibels = 15
    extra_loss_db: Decibels = 0
    reserved_share: Annotated[float, Field(gt=0, le=1), NUMBER] = 0.1
    sharpness: Annotated[float, Field(ge=0, le=50), NUMBER] = 5
    spectrum: Literal["separate", "shared"] = "separate"


class Reward(Section):
    rate: Share = 0.3
    service: Share = 0.5
    distance: Share = 0.2
    cancelled_move: NonNegative = 0.1
    throughput: Literal["sum", "fair"] = "sum"

    @pydantic.model_validator(mode="after")
    def _weights_sum_to_one(self) -> Self:
        whole = self.rate + self.service + self.distance
        if not math.isclose(whole, 1, abs_tol=1e-6):
            raise ValueError(f"reward.rate, reward.service and reward.distance must sum to 1, not {whole:g}")
        return self


class CoverageSettings(OnTerrain):
    defaults: ClassVar[Mapping[str, Any]] = {
        "slots": 200,
        "users": {"layout": {"kind": "uniform"}, "mobility": {"kind": "maxwell_boltzmann"}},
        "uavs": {"altitude_m": (50, 100), "max_speed_mps": 15},
        "channel": {"kind": "air_to_ground"},
    }

    area_m: tuple[Positive, Positive] = (2000.0, 2000.0)
    slot_s: Positive = 5
    demand: Demand = Demand()
    radio: Radio = Radio()
    channel: AnyChannel
    reward: Reward = Reward()
