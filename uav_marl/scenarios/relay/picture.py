"""The relay scenario from above."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from PIL import ImageDraw
from scipy.sparse.csgraph import minimum_spanning_tree

from uav_marl.drawing.frames import FINE, Picture, Slot, dot
from uav_marl.drawing.style import INK, PAPER, QUIET, SERVED, TROUBLE
from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.geometry import distance_m
from uav_marl.scenarios.relay.model import RelayModel

GAUGE_PX = 24 * FINE, 5 * FINE


class RelayPicture(Picture):
    """Of all the links in range, it shows the shortest that join the connected UAVs to the base."""

    legend: ClassVar = [
        ("online", SERVED, SERVED),
        ("in reach, but cut off", PAPER, TROUBLE),
        ("out of reach", TROUBLE, TROUBLE),
    ]
    caption: ClassVar[Mapping[str, str]] = {
        "service_ratio": "online {:.0%}",
        "in_the_air": "{:.0f} in the air",
        "connected": "{:.0f} connected",
        "longest_offline_s": "longest offline {:.0f} s",
    }
    note = "Lines are backhaul, bars batteries, and crosses failed UAVs."
    trail_slots = 3

    @functools.cached_property
    def _model(self) -> RelayModel:
        return RelayModel(self.rules.config)

    def reach_m(self, height_m: FloatArray) -> FloatArray:
        level = self.rules.config.uavs.motion_entries == 2
        return np.full_like(height_m, self._model.best_reach_m) if level else self._model.reach_m(height_m)

    def landmarks_m(self) -> dict[str, FloatArray]:
        return {"base": self._model.base_m.values}

    def serves(self, slot: Slot, uav: int) -> bool:
        return bool(slot["uav_connected"][uav])

    def draw_users(self, pen: ImageDraw.ImageDraw, slot: Slot, user_px: list[Any], uav_px: list[Any]) -> None:
        for place_px, uav, in_reach in zip(user_px, slot["user_uav"].tolist(), slot["user_in_reach"], strict=True):
            dot(pen, place_px, 3, *self.legend[0 if uav >= 0 else 1 if in_reach else 2][1:])
        uav_m = slot["uav_position_m"][slot["uav_connected"]]
        node_m = np.vstack([self._model.base_m.values, uav_m[:, :2]])
        node_px, lengths_m = self._to_px(node_m), (1 + distance_m(node_m, node_m)) * self._model.links(uav_m[None])[0]
        for one, other in zip(*minimum_spanning_tree(lengths_m).nonzero(), strict=True):
            pen.line((*node_px[one], *node_px[other]), INK, 2 * FINE)

    def draw_uav(self, pen: ImageDraw.ImageDraw, slot: Slot, uav: int, place_px: Any) -> None:
        if uav == 0:
            pen.regular_polygon((*self._to_px(self._model.base_m.values), 10 * FINE), 4, fill=INK)
        (x, y), (width_px, height_px), arm_px = place_px, GAUGE_PX, 5 * FINE
        if slot and slot["uav_failed"][uav]:
            for side_px in arm_px, -arm_px:
                pen.line((x - arm_px, y - side_px, x + arm_px, y + side_px), QUIET, 3 * FINE)
        elif not slot or slot["uav_in_the_air"][uav]:
            super().draw_uav(pen, slot, uav, place_px)
        if slot and slot["uav_in_the_air"][uav]:
            left, top, charge = x - width_px / 2, y + 8 * FINE, slot["uav_battery_j"][uav] / self._model.full_j
            pen.rectangle((left, top, left + width_px, top + height_px), PAPER, INK, FINE)
            colour = TROUBLE if slot["uav_returning"][uav] else INK
            pen.rectangle((left, top, left + charge * width_px, top + height_px), colour)

    def uav_label(self, slot: Slot, uav: int) -> str:
        swapping = np.flatnonzero(slot["uav_swap_slots"])
        if uav in swapping[:1]:
            return f"{len(swapping)} swapping"
        return "returning" if slot["uav_returning"][uav] else ""
