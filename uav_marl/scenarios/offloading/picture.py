"""The offloading scenario from above."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from PIL import ImageDraw

from uav_marl.drawing.frames import FINE, Picture, Slot, dot
from uav_marl.drawing.style import QUIET, TROUBLE, UAV_COLOURS, uav_colour
from uav_marl.physics.arrays import FloatArray


class OffloadingPicture(Picture):
    """A link is the thicker, the more of its task a user offloads."""

    legend: ClassVar = [
        ("attached", UAV_COLOURS[0], UAV_COLOURS[0]),
        ("out of range", QUIET, QUIET),
        ("missed its deadline", None, TROUBLE),
    ]
    caption: ClassVar[Mapping[str, str]] = {
        "reward": "reward {:.1f}",
        "cost": "cost {:.1f}",
        "fairness": "fairness {:.2f}",
        "missed_deadlines": "missed {:.0f}",
        "offloaded_share": "offloaded {:.0%}",
    }

    def reach_m(self, height_m: FloatArray) -> FloatArray:
        return np.full_like(height_m, self.rules.config.radio.range_m)

    def draw_users(self, pen: ImageDraw.ImageDraw, slot: Slot, user_px: list[Any], uav_px: list[Any]) -> None:
        uavs = slot["user_uav"].tolist()
        for place_px, uav, offloaded in zip(user_px, uavs, slot["user_offloaded"].tolist(), strict=True):
            if uav >= 0:
                pen.line((*place_px, *uav_px[uav]), uav_colour(uav), 1 + round(1.5 * FINE * offloaded))
        for place_px, uav, missed in zip(user_px, uavs, slot["user_missed"].tolist(), strict=True):
            colour = uav_colour(uav) if uav >= 0 else QUIET
            dot(pen, place_px, 4, colour, colour)
            if missed:
                dot(pen, place_px, 8, None, TROUBLE)

    def uav_label(self, slot: Slot, uav: int) -> str:
        return f"{slot['uav_load_gigacycles'][uav]:.1f} Gcycles" if slot["uav_battery_j"][uav] else "battery empty"
