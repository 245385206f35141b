"""The ground round a site: its height anywhere, and the loss that it adds to links."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.polynomial.polynomial import polyvander2d

from uav_marl.physics.arrays import FloatArray
from uav_marl.physics.diffraction import bullington_loss_db

NO_LINK_DB = 200  # the loss of a path over missing data
CHUNK_POINTS = 30_000  # few enough for the processor's cache
STEP_GROWTH = 1.12  # paths whose lengths are this close get the same number of points, and are worked out together


def fitted_map(position_m: FloatArray, cell: FloatArray, area_m: Any) -> FloatArray:
    """The cubic that takes ``[point, 2]`` to a raster's columns and rows. It is many times faster than PROJ."""
    powers = polyvander2d(position_m[:, 0] / area_m[0], position_m[:, 1] / area_m[1], (3, 3))
    return np.linalg.lstsq(powers, cell)[0].reshape(4, 4, 2)


@dataclass(frozen=True, eq=False)
class Terrain:
    """A raster's own cells, unsmoothed. Positions are ``[..., 2]``, in metres from the corner of ``area_m``."""

    heights_m: FloatArray  # [row, column], above the sea; NaN where they are not known, and all round
    to_cell: FloatArray  # from `fitted_map`; a cell's centre is at whole numbers
    edges: FloatArray  # the raster's first and last column and row, beyond which its heights are only repeated
    area_m: tuple[float, float]
    cell_m: float  # its shorter side

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _cells(self, position_m: FloatArray) -> FloatArray:
        """The columns and the rows of ``[point, 2]``."""
        east, north = (position_m / self.area_m).T
        cell = _polynomial(_polynomial(self.to_cell[..., None], east), north)
        return cell.clip(0.25, np.array(self.heights_m.shape)[::-1, None] - 1.25).astype(np.float32)

    def _between(self, column: FloatArray, row: FloatArray) -> FloatArray:
        """Bilinear heights. It writes into its arguments."""
        heights_m, width = self.heights_m.ravel(), self.heights_m.shape[1]
        left, top = np.floor(column), np.floor(row)
        column -= left
        row -= top
        index = top.astype(np.intp)
        index *= width
        index += left.astype(np.intp)
        corners_m = (heights_m[offset:].take(index, mode="wrap") for offset in (0, 1, width, width + 1))
        upper_m, lower_m = (_blended(next(corners_m), next(corners_m), column) for _ in range(2))
        return _blended(upper_m, lower_m, row)

    @functools.cached_property
    def _has_holes(self) -> bool:
        left, right, top, bottom = self.edges
        return bool(np.isnan(self.heights_m[top : bottom + 1, left : right + 1]).any())

    def _at_most_m(self, column: FloatArray, row: FloatArray) -> FloatArray:
        """The ground at paths' inner points ``[point, path]``, raised by as much as a crest beside them might be."""
        cuts_a_hole = False
        if self._has_holes:  # between two points, a path may cross the corner of a third cell
            corners_m = self._between(column[1:].copy(), row[:-1].copy()) + self._between(
                column[:-1].copy(), row[1:].copy()
            )
            cuts_a_hole = np.isnan(corners_m).any(0)
        ground_m = self._between(column, row)
        inner_m = np.maximum(ground_m[1:-1], 2 * ground_m[1:-1] - (ground_m[:-2] + ground_m[2:]) / 2)
        inner_m[0, cuts_a_hole] = np.nan
        return inner_m

    def height_m(self, position_m: FloatArray) -> FloatArray:
        """Above the sea; NaN where it is not known."""
        return self.ends(position_m, 0)[..., 2]

    def ends(self, position_m: FloatArray, above_ground_m: Any) -> FloatArray:
        """Antennas ``[..., 5]`` for `loss_db`: x, y, the height above the sea, and the raster's column and row."""
        ends = np.empty((*position_m.shape[:-1], 5), np.float32)
        rows, cell = ends.reshape(-1, 5), self._cells(position_m.reshape(-1, 2))
        ends[..., :2], rows[:, 3:] = position_m, cell.T
        inside = ((cell >= self.edges[::2, None] - 0.5) & (cell <= self.edges[1::2, None] + 0.5)).all(0)
        rows[:, 2] = np.where(inside, self._between(*cell), np.nan)
        ends[..., 2] += above_ground_m
        return ends

    def loss_db(
        self, first: FloatArray, last: FloatArray, carrier_ghz: float, per_cell: int = 1, cautious: bool = False
    ) -> FloatArray:
        """Between `ends` that broadcast, with the ground sampled at least ``per_cell`` times in each cell.

        If ``cautious``, what may lie between the samples counts too, so that no finer sampling finds more loss.
        """
        first, last = np.broadcast_arrays(first, last)
        shape, first, last = first.shape[:-1], first.reshape(-1, 5), last.reshape(-1, 5)
        length_m = np.maximum(np.hypot(last[:, 0] - first[:, 0], last[:, 1] - first[:, 1]), 1e-3)
        sizes = np.ceil(np.log(np.maximum(length_m * (per_cell / self.cell_m), 8)) / np.log(STEP_GROWTH)).astype(
            np.uint8
        )
        order, counts = sizes.argsort(kind="stable"), np.bincount(sizes)
        loss_db = np.empty(len(order), np.float32)
        for size, stop in zip(np.flatnonzero(counts), counts.cumsum()[counts > 0], strict=True):
            steps = int(np.ceil(STEP_GROWTH**size))
            along, most = np.linspace(0, 1, steps + 1, dtype=np.float32)[:, None], 1 + CHUNK_POINTS // steps
            for start in range(stop - counts[size], stop, most):
                paths = order[start : min(start + most, stop)]
                (_, _, first_m, *from_cell), (_, _, last_m, *to_cell) = first[paths].T.copy(), last[paths].T.copy()
                column, row = (one + along * (two - one) for one, two in zip(from_cell, to_cell, strict=True))
                inner_m = self._at_most_m(column, row) if cautious else self._between(column[1:-1], row[1:-1])
                loss_db[paths] = bullington_loss_db(along[1:-1], inner_m, length_m[paths], first_m, last_m, carrier_ghz)
        return np.fmin(loss_db, NO_LINK_DB).reshape(shape)


def _polynomial(coefficients: FloatArray, value: FloatArray) -> FloatArray:
    """Of the third degree. NumPy's own takes many times as long for a few values."""
    return ((coefficients[3] * value + coefficients[2]) * value + coefficients[1]) * value + coefficients[0]


def _blended(from_m: FloatArray, to_m: FloatArray, share: FloatArray) -> FloatArray:
    to_m -= from_m
    to_m *= share
    to_m += from_m
    return to_m
