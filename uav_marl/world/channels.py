"""Path loss between UAVs and the ground."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

import pydantic
from pydantic import Field, SerializeAsAny

from uav_marl.config.sections import NUMBER, Decibels, Model, Positive, SettingError, by_kind
from uav_marl.physics.arrays import FloatArray, namespace
from uav_marl.physics.channel import (
    elevation_deg,
    free_space_loss_1m_db,
    los_probability,
    mean_path_loss_db,
    rural_macro_loss_db,
)
from uav_marl.physics.units import GIGA
from uav_marl.world.streams import Stream

Pair = tuple[float, float]  # for a clear path, and a blocked one
Slope = Annotated[float, Field(gt=0, le=100), NUMBER]
Shadowing = Annotated[float, Field(ge=0, le=30), NUMBER]
Carrier = Annotated[float, Field(ge=1e-3, le=1e3), NUMBER]


class Channel(Model):
    """The mean loss of a link. The simulator adds Gaussian shadowing to it."""

    shadowing_db: Shadowing = 1

    @abstractmethod
    def loss_db(self, horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
        """For arrays that broadcast against each other. It should grow with the horizontal distance."""

    def draw_shadowing_db(self, links: tuple[int, ...], random: Stream) -> FloatArray:
        """``[world, *links]``, afresh in each slot."""
        return random.each_slot("normal", tuple(links), self._shadowed_db)

    def _shadowed_db(self, normal: FloatArray) -> FloatArray:
        return self.shadowing_db * normal


def _loss_db(
    horizontal_m: FloatArray, height_m: FloatArray, los_a: float, los_b: float, alpha_db: Pair, beta_db: Pair
) -> FloatArray:
    los = los_probability(elevation_deg(horizontal_m, height_m), los_a, los_b)
    distance_m = namespace(height_m).sqrt(horizontal_m * horizontal_m + height_m * height_m)
    return mean_path_loss_db(distance_m, los, alpha_db, beta_db)


# a, b, and the loss beyond free space of a clear and a blocked path in dB (Al-Hourani, Kandeepan and Lardner, 2014).
ENVIRONMENTS = {
    "suburban": (4.88, 0.43, 0.1, 21),
    "urban": (9.61, 0.16, 1, 20),
    "dense_urban": (12.08, 0.11, 1.6, 23),
    "high_rise": (27.23, 0.08, 2.3, 34),
}


class AirToGround(Channel):
    """Free-space loss, plus an excess that depends on the kind of place."""

    kind: str = "air_to_ground"
    environment: Literal["suburban", "urban", "dense_urban", "high_rise"] = "urban"
    carrier_ghz: Carrier = 2

    def loss_db(self, horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
        a, b, clear_db, blocked_db = ENVIRONMENTS[self.environment]
        free_db = free_space_loss_1m_db(self.carrier_ghz * GIGA)
        return _loss_db(horizontal_m, height_m, a, b, (free_db + clear_db, free_db + blocked_db), (20, 20))


class LogDistance(Channel):
    """The same formula, with its constants given. Pairs are [clear, blocked]."""

    kind: str = "log_distance"
    los_a: Positive
    los_b: Positive
    alpha_db: tuple[Decibels, Decibels]
    beta_db: tuple[Slope, Slope]

    @pydantic.model_validator(mode="after")
    def _stays_finite(self) -> Self:
        if self.los_a * self.los_b > 70:
            raise SettingError("los_b", f"los_a × los_b must be at most 70, not {self.los_a * self.los_b:g}")
        return self

    def loss_db(self, horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
        return _loss_db(horizontal_m, height_m, self.los_a, self.los_b, self.alpha_db, self.beta_db)


BUILDINGS_M = {"rural": 5, "suburban": 10, "urban": 20, "dense_urban": 30, "high_rise": 50}  # their mean height


class RuralMacro(Channel):
    """What network planners use for a mast of a UAV's height. Its shadowing is the spread between real places."""

    kind: str = "3gpp"
    environment: Literal["rural", "suburban", "urban", "dense_urban", "high_rise"] = "urban"
    carrier_ghz: Carrier = 2
    shadowing_db: Shadowing = 8

    def loss_db(self, horizontal_m: FloatArray, height_m: FloatArray) -> FloatArray:
        return rural_macro_loss_db(horizontal_m, height_m, BUILDINGS_M[self.environment], self.carrier_ghz)


AnyChannel = Annotated[SerializeAsAny[Channel], by_kind(Channel, AirToGround, LogDistance, RuralMacro)]
