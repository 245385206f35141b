"""The coverage scenario from above."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from PIL import ImageDraw

from uav_marl.drawing.frames import FINE, Picture, Slot, dot
from uav_marl.drawing.style import PAPER, QUIET, TROUBLE, UAV_COLOURS, uav_colour
from uav_marl.physics.arrays import FloatArray
from uav_marl.scenarios.coverage.model import CoverageModel


class CoveragePicture(Picture):
    """A link is the thicker, the more of its UAV's throughput it carries."""

    legend: ClassVar = [
        ("served", UAV_COLOURS[0], UAV_COLOURS[0]),
        ("demand, not served", TROUBLE, TROUBLE),
        ("no demand", PAPER, QUIET),
    ]
    caption: ClassVar[Mapping[str, str]] = {
        "reward": "reward {:.2f}",
        "service_ratio": "served {:.0%}",
        "throughput_mbps": "{:.0f} Mbit/s",
        "rate_fairness": "rate fairness {:.2f}",
    }

    @functools.cached_property
    def _reach_table_m(self) -> tuple[FloatArray, FloatArray]:
        low_m, high_m = self.rules.config.uavs.altitude_m
        heights_m = np.linspace(low_m, high_m, 64, dtype=np.float32)
        return heights_m, CoverageModel(self.rules.config).reach_m(heights_m)

    def reach_m(self, height_m: FloatArray) -> FloatArray:
        return np.interp(height_m, *self._reach_table_m)

    def draw_users(self, pen: ImageDraw.ImageDraw, slot: Slot, user_px: list[Any], uav_px: list[Any]) -> None:
        uavs = slot["user_uav"].tolist()
        shares = (slot["user_rate_mbps"] / np.maximum(slot["uav_throughput_mbps"][uavs], 1e-9)).tolist()
        for place_px, uav, share in zip(user_px, uavs, shares, strict=True):
            if uav >= 0:
                pen.line((*place_px, *uav_px[uav]), uav_colour(uav), 1 + round(3 * FINE * share))
        for place_px, uav, demand in zip(user_px, uavs, slot["user_demand"].tolist(), strict=True):
            colour = uav_colour(uav) if uav >= 0 else TROUBLE
            dot(pen, place_px, 4, *((colour, colour) if demand else (PAPER, QUIET)))

    def uav_label(self, slot: Slot, uav: int) -> str:
        return f"{slot['uav_position_m'][uav, 2]:.0f} m up"
