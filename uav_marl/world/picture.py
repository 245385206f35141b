"""Drawing one world from above. A scenario's subclass adds its links and users."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uav_marl.physics.arrays import FloatArray
from uav_marl.world.simulator import Simulator

# Okabe and Ito's colours, which stay apart for colour-blind readers. Vermilion is kept for trouble.
UAV_COLOURS = ["#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3"]
TROUBLE, INK, QUIET, GRID, PAPER = "#d55e00", "#222222", "#9a9a9a", "#ececec", "#ffffff"

TRAIL = "#c8c8c8"

MAP_PX, MARGIN_PX, HEADER_PX, FOOTER_PX = 480, 16, 48, 48
FINE = 2  # the map is drawn this many times too large and then shrunk, which smooths its edges
TRAIL_SLOTS = 200

Slot = dict[str, FloatArray]


def uav_colour(uav: int) -> str:
    return UAV_COLOURS[uav % len(UAV_COLOURS)]


class Picture(ABC):
    legend: ClassVar[list[tuple[str, str | None, str]]]  # label, fill, outline
    caption: ClassVar[Mapping[str, str]]  # a format for each metric shown

    def __init__(self, simulator: Simulator[Any]) -> None:
        self.simulator = simulator
        area_m = np.array(simulator.config.area_m)
        self.px_per_m = FINE * MAP_PX / area_m.max()
        width_px, height_px = np.maximum(np.ceil(area_m * self.px_per_m / FINE), 1).astype(int).tolist()
        self._font = ImageFont.load_default(13)
        self._corner_px = MARGIN_PX + (MAP_PX - width_px) // 2, HEADER_PX
        self._ground = Image.new("RGB", (FINE * width_px, FINE * height_px), PAPER)
        self._page = Image.new("RGB", (MAP_PX + 2 * MARGIN_PX, HEADER_PX + height_px + FOOTER_PX), PAPER)
        self._trails: dict[int, deque[FloatArray]] = defaultdict(lambda: deque(maxlen=TRAIL_SLOTS + 1))
        self._episode: FloatArray | None = None  # its starts, which each reset makes anew
        self._draw_grid_and_legend(area_m)

    @abstractmethod
    def reach_m(self, height_m: FloatArray) -> FloatArray:
        """The radius of each UAV's circle."""

    @abstractmethod
    def draw_users(self, pen: ImageDraw.ImageDraw, slot: Slot, user_px: list[Any], uav_px: list[Any]) -> None:
        """Draws the links and the users of a slot that was played."""

    @abstractmethod
    def uav_label(self, slot: Slot, uav: int) -> str:
        """What is written beside a UAV."""

    def draw(self, world: int, metrics: Mapping[str, FloatArray]) -> Image.Image:
        """The last slot, or the start if none was played. Trails join the start and the slots that were followed."""
        simulator = self.simulator
        slot = {name: values[world] for name, values in simulator.last_slot.items()} if simulator.slot else {}
        uav_m = simulator.fleet.position_m[world]
        uav_px, user_px = self._to_px(uav_m), self._to_px(slot.get("user_position_m", simulator.user_m[world]))
        ground = self._ground.copy()
        pen = ImageDraw.Draw(ground)
        self.follow(world)
        trail_px = np.array(self._to_px(np.array(self._trails[world])))
        for uav, radius_px in enumerate((self.reach_m(uav_m[:, 2]) * self.px_per_m).tolist()):
            if radius_px < 2 * FINE * MAP_PX:
                pen.circle(uav_px[uav], radius_px, outline=uav_colour(uav), width=FINE)
            pen.line(trail_px[:, uav].ravel().tolist(), TRAIL, 3 * FINE)
        if slot:
            self.draw_users(pen, slot, user_px, uav_px)
        else:
            for place_px in user_px:
                dot(pen, place_px, 3, QUIET, QUIET)
        for uav, (x, y) in enumerate(uav_px):
            pen.regular_polygon((x, y, 9 * FINE), 3, fill=uav_colour(uav), outline=INK)
        page = self._page.copy()
        page.paste(ground.reduce(FINE), self._corner_px)
        self._write(page, slot, uav_px, {name: values[world] for name, values in metrics.items()})
        return page

    def _to_px(self, position_m: FloatArray) -> list[Any]:
        return (position_m[..., :2] * [self.px_per_m, -self.px_per_m] + [0, self._ground.height - 1]).tolist()

    def follow(self, world: int) -> None:
        """Extends the trails to where the UAVs are now, without drawing."""
        fleet = self.simulator.fleet
        if fleet.start_m is not self._episode:
            self._episode = fleet.start_m
            self._trails.clear()
        trail = self._trails[world]
        trail.extend([fleet.position_m[world]] if trail else [fleet.start_m[world], fleet.position_m[world]])

    def _write(self, page: Image.Image, slot: Slot, uav_px: list[Any], metrics: Mapping[str, Any]) -> None:
        pen = ImageDraw.Draw(page)
        title = f"{self.simulator.name}    slot {self.simulator.slot} of {self.simulator.config.slots}"
        figures = "    ".join(text.format(metrics[name]) for name, text in self.caption.items() if name in metrics)
        pen.text((MARGIN_PX, 7), title, INK, self._font)
        pen.text((MARGIN_PX, 26), figures, INK, self._font)
        for uav, (x, y) in enumerate(uav_px if slot and len(uav_px) <= 12 else []):
            east = x < self._ground.width * 0.75
            place_px = self._corner_px[0] + x / FINE + (11 if east else -11), self._corner_px[1] + max(y / FINE - 12, 8)
            label, anchor = self.uav_label(slot, uav), "lm" if east else "rm"
            pen.rectangle(pen.textbbox(place_px, label, self._font, anchor), PAPER)
            pen.text(place_px, label, INK, self._font, anchor)

    def _draw_grid_and_legend(self, area_m: FloatArray) -> None:
        decade_m = 10 ** math.floor(math.log10(area_m.max() / 4))
        cell_m = max(step * decade_m for step in (1, 2, 5) if step * decade_m <= area_m.max() / 4)
        pen, (width_px, height_px) = ImageDraw.Draw(self._ground), self._ground.size
        for offset_px in np.arange(0, FINE * MAP_PX, cell_m * self.px_per_m).tolist():
            pen.line((offset_px, 0, offset_px, height_px), GRID, FINE)
            pen.line((0, height_px - offset_px, width_px, height_px - offset_px), GRID, FINE)
        pen.rectangle((0, 0, width_px - 1, height_px - 1), outline=QUIET, width=FINE)

        footer = Image.new("RGB", (FINE * self._page.width, FINE * FOOTER_PX), PAPER)
        pen, font, x = ImageDraw.Draw(footer), ImageFont.load_default(13 * FINE), FINE * (MARGIN_PX + 5.0)
        for label, fill, outline in self.legend:
            dot(pen, (x, 15 * FINE), 4, fill, outline)
            pen.text((x + 9 * FINE, 15 * FINE), label, INK, font, "lm")
            x += pen.textlength(label, font) + 30 * FINE
        note = f"Triangles are UAVs, with their reach and grey trail. Grid: {cell_m:g} m."
        pen.text((FINE * MARGIN_PX, 35 * FINE), note, INK, font, "lm")
        self._page.paste(footer.reduce(FINE), (0, self._page.height - FOOTER_PX))


def dot(pen: ImageDraw.ImageDraw, place_px: Any, radius_px: float, fill: str | None, outline: str) -> None:
    pen.circle(place_px, radius_px * FINE, fill, outline, 3 * FINE // 2)
