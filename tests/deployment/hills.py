"""Made-up rasters, and a plain loop that works out a plan's links again. It shares no code with the package."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import rasterio

CRS, CORNER_M = "EPSG:32633", np.array([500_000, 4_800_000])
TO_DEGREES = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform


def raster(path, height_m, side_m=(8000, 6000), cell_m=40, corner_m=(0, 0), crs=CRS, unit=None, **profile):
    """``height_m`` is a function of x and y from `CORNER_M`."""
    x_m, y_m = (start + np.arange(cell_m / 2, side, cell_m) for start, side in zip(corner_m, side_m, strict=True))
    cells = np.broadcast_to(height_m(x_m[None], y_m[::-1, None]), (len(y_m), len(x_m))).astype(np.float32)
    place = rasterio.Affine(cell_m, 0, CORNER_M[0] + corner_m[0], 0, -cell_m, CORNER_M[1] + corner_m[1] + side_m[1])
    with rasterio.open(path, "w", "GTiff", len(x_m), len(y_m), 1, crs, place, "float32", **profile) as file:
        file.write(cells, 1)
        file.units = [unit]
    return path


def site(path, rows):
    """Each row is x, y and people."""
    lines = ["{1:.8f},{0:.8f},{2}".format(*TO_DEGREES(*(CORNER_M + row[:2])), int(row[2])) for row in np.array(rows)]
    Path(path).write_text("\n".join(["latitude,longitude,people", *lines]))
    return path


def lat_lon(x_m, y_m):
    return "{1:.8f},{0:.8f}".format(*TO_DEGREES(*(CORNER_M + np.array([x_m, y_m]))))


def ridge(x_m, y_m):
    """It runs north at x = 4,000 m, and is 250 m above the valleys."""
    return 100 + np.maximum(0, 250 - 0.6 * np.abs(x_m - 4000)) + 0 * y_m


def radio_loss_db(horizontal_m, height_m=100):
    """3GPP's blocked path, urban, at 2 GHz."""
    lg, slant_m = math.log10, math.hypot(horizontal_m, height_m - 1.5)
    fixed_db = 161.04 - 7.1 * lg(20) + 7.5 * lg(20) + 20 * lg(2) - (3.2 * lg(11.75 * 1.5) ** 2 - 4.97)
    by_height_db = (24.37 - 3.7 * (20 / height_m) ** 2) * lg(height_m)
    return fixed_db - by_height_db + (43.42 - 3.1 * lg(height_m)) * (lg(slant_m) - 3)


MOST_LOSS_DB = 10 * math.log10(500) + 97 + 5 - 1.645 * 8


class PlainLoop:
    """Places are longitude and latitude."""

    def __init__(self, path, step_m):
        with rasterio.open(path) as file:
            self.cells = np.pad(file.read(1, masked=True).astype(float).filled(np.nan), 1, "edge").tolist()
            self.to_cell, self.step_m = ~file.transform, step_m
            self.to_file = pyproj.Transformer.from_crs(4326, file.crs, always_xy=True).transform

    def ground_m(self, place):
        column, row = (one + 0.5 for one in self.to_cell @ self.to_file(*place))
        (left, across), (top, down) = divmod(column, 1), divmod(row, 1)
        upper, lower = (self.cells[int(top) + one][int(left) : int(left) + 2] for one in (0, 1))
        return (1 - down) * (upper[0] + across * (upper[1] - upper[0])) + down * (
            lower[0] + across * (lower[1] - lower[0])
        )

    def path(self, first, first_m, last, last_m, carrier_ghz):
        """The distance along the ground, the slant distance, and the terrain's loss."""
        earth, wave_m = pyproj.Geod(ellps="WGS84"), 0.299792458 / carrier_ghz
        km = max(earth.inv(*first, *last)[2] / 1000, 1e-6)
        a, b, inner = self.ground_m(first) + first_m, self.ground_m(last) + last_m, math.ceil(1000 * km / self.step_m)
        above = []
        for index, place in enumerate(earth.npts(*first, *last, inner), 1):
            x = km * index / (inner + 1)
            above.append((x, self.ground_m(place) + 500 * x * (km - x) / 8495 - (a * (km - x) + b * x) / km))
        if any(math.isnan(c) for _, c in above):
            return 1000 * km, math.inf, math.inf
        if all(c < 0 for _, c in above):
            nu = max(c * math.sqrt(0.002 * km / (wave_m * x * (km - x))) for x, c in above)
        else:
            nu = math.sqrt(0.002 * km / wave_m * max(c / x for x, c in above) * max(c / (km - x) for x, c in above))
        edge_db = 6.9 + 20 * math.log10(math.hypot(nu - 0.1, 1) + nu - 0.1) if nu > -0.78 else 0
        return 1000 * km, math.hypot(1000 * km, a - b), edge_db + (1 - math.exp(-edge_db / 6)) * (10 + 0.02 * km)

    def reaches(self, uav, person):
        horizontal_m, _, hills_db = self.path(uav, 100, person, 1.5, 2)
        return radio_loss_db(horizontal_m) + hills_db <= MOST_LOSS_DB + 0.01

    def links(self, uav, other, other_m=100, range_m=2000):
        _, slant_m, hills_db = self.path(uav, 100, other, other_m, 5.8)
        return slant_m * 10 ** (hills_db / 20) <= range_m

    def broken(self, folder):
        """The assignments and the backhaul links of a plan that do not hold."""
        features = json.loads((Path(folder) / "plan.geojson").read_bytes())["features"]
        keys = {"uav": "uav", "base": "base", "users": "row"}
        marks = [(one["properties"], one["geometry"]["coordinates"]) for one in features]
        at = {own[keys[own["role"]]]: place for own, place in marks if own["role"] in keys}
        assigned = pd.read_csv(Path(folder) / "assignments.csv").itertuples(index=False)
        parents = {own["uav"]: own["parent"] for own, _ in marks if own["role"] == "uav" and own["parent"]}
        return (
            [(row, uav, people) for row, uav, people in assigned if not self.reaches(at[uav], at[row])],
            [uav for uav, to in parents.items() if not self.links(at[uav], at[to], 10 if "base" in to else 100)],
        )
