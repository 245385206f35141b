"""The airframes and batteries that keep a station filled."""

import math
from dataclasses import dataclass
from typing import NamedTuple

RESERVE = 0.1  # of a battery
LEAST_STAY = 0.2  # of the time in the air. A station that leaves less is too far to hold


class Rota(NamedTuple):
    flight_min: float  # each way
    on_station_min: float | None  # None on a tether
    airframes: int
    batteries: int


@dataclass(frozen=True)
class Endurance:
    """A minute of flight is taken to cost what a minute of hovering does."""

    speed_mps: float
    hover_min: float = 30
    swap_min: float = 2
    charge_min: float = 60
    tethered: bool = False

    @property
    def _aloft_min(self) -> float:
        return (1 - RESERVE) * self.hover_min

    @property
    def farthest_m(self) -> float:
        """From a base."""
        return math.inf if self.tethered else 60 * self.speed_mps * self._aloft_min * (1 - LEAST_STAY) / 2

    def rota(self, from_base_m: float) -> Rota:
        """A relief arrives as each UAV leaves, so a station takes as many of a thing as stays fit into its round."""
        if self.tethered:
            return Rota(0, None, 1, 0)
        flight_min = from_base_m / self.speed_mps / 60
        stay_min, round_min = self._aloft_min - 2 * flight_min, self._aloft_min + self.swap_min
        return Rota(
            flight_min, stay_min, *(math.ceil(one / stay_min) for one in (round_min, round_min + self.charge_min))
        )
