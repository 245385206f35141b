"""Drawing one world from above. A scenario's subclass adds its links and users."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uav_marl.drawing.relief import pixels_m, shaded_relief
from uav_marl.drawing.style import GRID, INK, PAPER, QUIET, TRAIL, uav_colour
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.rules import Rules
from uav_marl.world.trajectory import PATH_SLOTS, Trajectory

MAP_PX, MARGIN_PX, HEADER_PX, FOOTER_PX = 480, 16, 48, 48
FINE = 2  # the map is drawn this many times too large and then shrunk, which smooths its edges

Slot = dict[str, FloatArray]


class Picture(ABC):
    """Draws a scenario from above. A subclass has a ``legend``, and a ``caption`` with a format for some metrics."""

    legend: ClassVar[list[tuple[str, str | None, str]]]  # label, fill, outline
    caption: ClassVar[Mapping[str, str]]  # a format for each metric shown
    note: ClassVar[str] = "Triangles are UAVs, with their reach and grey trail."
    trail_slots: ClassVar[int] = PATH_SLOTS

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        area_m = np.array(rules.config.area_m)
        self.px_per_m = FINE * MAP_PX / area_m.max()
        width_px, height_px = np.maximum(np.ceil(area_m * self.px_per_m / FINE), 1).astype(int).tolist()
        self._font = ImageFont.load_default(13)
        self._corner_px = MARGIN_PX + (MAP_PX - width_px) // 2, HEADER_PX
        self._ground = Image.new("RGB", (FINE * width_px, FINE * height_px), PAPER)
        if terrain := getattr(rules.config, "ground", None):
            relief = shaded_relief(terrain, pixels_m(rules.config.area_m, *self._ground.size))
            self._ground = Image.fromarray((255 * relief).astype(np.uint8))
        self._page = Image.new("RGB", (MAP_PX + 2 * MARGIN_PX, HEADER_PX + height_px + FOOTER_PX), PAPER)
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

    def serves(self, slot: Slot, uav: int) -> bool:
        """Whether a UAV's circle is drawn."""
        return True

    def draw_uav(self, pen: ImageDraw.ImageDraw, slot: Slot, uav: int, place_px: Any) -> None:
        """Draws a UAV's mark. ``slot`` is empty before the first slot has been played."""
        pen.regular_polygon((*place_px, 9 * FINE), 3, fill=uav_colour(uav), outline=INK)

    def landmarks_m(self) -> dict[str, FloatArray]:
        """Fixed places that a figure of the flights should show, by name."""
        return {}

    def draw(self, trajectory: Trajectory) -> Image.Image:
        """The last slot, or the start if none was played, with a caption and a legend."""
        page = self._page.copy()
        page.paste(self.draw_map(trajectory).reduce(FINE), self._corner_px)
        self._write(page, trajectory, self._to_px(trajectory.path_m[-1]))
        return page

    def draw_map(self, trajectory: Trajectory) -> Image.Image:
        """The area alone, `FINE` times as large."""
        slot, uav_m = trajectory.last_slot if trajectory.slot else {}, trajectory.path_m[-1]
        uav_px, user_px = self._to_px(uav_m), self._to_px(trajectory.last_slot["user_position_m"])
        ground = self._ground.copy()
        pen = ImageDraw.Draw(ground)
        trail_px = np.array(self._to_px(trajectory.path_m[-1 - self.trail_slots :]))
        for uav, radius_px in enumerate((self.reach_m(uav_m[:, 2]) * self.px_per_m).tolist()):
            if radius_px < 2 * FINE * MAP_PX and (not slot or self.serves(slot, uav)):
                pen.circle(uav_px[uav], radius_px, outline=uav_colour(uav), width=FINE)
            pen.line(trail_px[:, uav].ravel().tolist(), TRAIL, 3 * FINE)
        if slot:
            self.draw_users(pen, slot, user_px, uav_px)
        else:
            for place_px in user_px:
                dot(pen, place_px, 3, QUIET, QUIET)
        for uav, place_px in enumerate(uav_px):
            self.draw_uav(pen, slot, uav, place_px)
        return ground

    def _to_px(self, position_m: FloatArray) -> list[Any]:
        return (position_m[..., :2] * [self.px_per_m, -self.px_per_m] + [0, self._ground.height - 1]).tolist()

    def _write(self, page: Image.Image, trajectory: Trajectory, uav_px: list[Any]) -> None:
        pen, slot, metrics = ImageDraw.Draw(page), trajectory.last_slot, trajectory.figures
        title = f"{self.rules.name}    slot {trajectory.slot} of {self.rules.config.slots}"
        figures = "    ".join(text.format(metrics[name]) for name, text in self.caption.items() if name in metrics)
        pen.text((MARGIN_PX, 7), title, INK, self._font)
        pen.text((MARGIN_PX, 26), figures, INK, self._font)
        for uav, (x, y) in enumerate(uav_px if trajectory.slot and len(uav_px) <= 12 else []):
            east = x < self._ground.width * 0.75
            place_px = self._corner_px[0] + x / FINE + (11 if east else -11), self._corner_px[1] + max(y / FINE - 12, 8)
            if label := self.uav_label(slot, uav):
                anchor = "lm" if east else "rm"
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
        self.footnote = f"{self.note} Grid: {cell_m:g} m."
        pen.text((FINE * MARGIN_PX, 35 * FINE), self.footnote, INK, font, "lm")
        self._page.paste(footer.reduce(FINE), (0, self._page.height - FOOTER_PX))


def dot(pen: ImageDraw.ImageDraw, place_px: Any, radius_px: float, fill: str | None, outline: str) -> None:
    pen.circle(place_px, radius_px * FINE, fill, outline, 3 * FINE // 2)


def with_one_palette(frames: Iterable[Image.Image], samples: Sequence[Image.Image]) -> Iterator[Image.Image]:
    """In the few colours of the ``samples``, which makes files small, and keeps the colours from flickering."""
    palette = Image.fromarray(np.concatenate([np.asarray(one) for one in samples])).quantize(
        48, Image.Quantize.FASTOCTREE
    )
    return (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
