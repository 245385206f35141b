"""Opening a raster of any of GDAL's formats, and reading one of people as a table."""

import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
from rasterio.errors import RasterioError

from uav_marl.config import reads
from uav_marl.config.errors import InputError
from uav_marl.geo.table import Reading, Table, check_size, text

CACHE_BYTES = 32_000_000  # GDAL's own default grows with the machine's memory
MOST_CELLS_OF_PEOPLE = 50_000_000
# These hold no cells, only the names of other files or of servers, which GDAL would follow.
_REFERRING = {"DAAS", "DERIVED", "DIMAP", "EEDA", "EEDAI", "GTI", "HTTP", "KMLSUPEROVERLAY", "MRF", "NGW", "OGCAPI"}
_REFERRING |= {"ERS", "ISIS3", "MAP", "PDS", "PDS4", "PLMOSAIC", "STACIT", "STACTA", "TIL", "VRT", "WCS", "WMS", "WMTS"}


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A rasterio dataset with one band of values."""
    if not path.exists():
        raise InputError(f"{path}: No such file or directory")
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES) as gdal, warnings.catch_warnings(action="ignore"):
        try:
            raster = rasterio.io.DatasetReader(str(path.absolute()), driver=sorted(gdal.drivers().keys() - _REFERRING))
        except RasterioError:
            problem = "not a raster that GDAL reads, such as a GeoTIFF. Unpack a zip; of a VRT, give the tiles"
            raise InputError(f"{path}: {problem}") from None
        with raster:
            for file in raster.files:
                reads.note(Path(file))  # GDAL opens them unseen
            if (bands := sum(kind.name != "alpha" for kind in raster.colorinterp)) != 1:
                raise InputError(f"{path}: has {bands} bands; it must have one, of values and not of colours")
            if raster.transform.is_identity:
                raise InputError(f"{path}: has no coordinate system, and does not say where its cells lie")
            try:
                yield raster
            except RasterioError as error:
                raise InputError(f"{path}: is damaged: {error.__cause__ or error}") from None


def system_of(raster: Any) -> pyproj.CRS | None:
    system = pyproj.CRS(raster.crs.to_wkt(version="WKT2_2019")) if raster.crs else None
    return system if system and (system.is_projected or system.is_geographic) else None


def read_people(path: Path, reading: Reading) -> Table:
    """A row for each cell that has somebody. Counts are rounded as they add up, which keeps the total."""
    if reading.encoding or reading.columns or reading.people_per_row:
        raise InputError(f"--encoding, --column and --people-per-row have no effect on {path}, a raster of people")
    with opened(path) as raster:
        if raster.width * raster.height > MOST_CELLS_OF_PEOPLE:
            size = f"{raster.width:,} × {raster.height:,} cells, and the limit is {MOST_CELLS_OF_PEOPLE:,}"
            raise InputError(f"{path}: has {size}; crop it to the site")
        values = (raster.read(1, masked=True, out_dtype=np.float32) * raster.scales[0] + raster.offsets[0]).filled(0)
        system, transform = system_of(raster), raster.transform
    if not (system or reading.crs):
        raise InputError(f"{path}: has no coordinate system; give it with --crs, such as EPSG:4326")
    if (values < 0).any() or np.isinf(values).any():
        raise InputError(f"{path}: has cells of {values[(values < 0) | np.isinf(values)][0]:g}, which is no count")
    rows, columns = (values > 0).nonzero()
    people = np.diff(np.rint(values[rows, columns].cumsum(dtype=np.float64)), prepend=0)
    rows, columns, people = (part[people > 0] for part in (rows, columns, people))
    check_size(path, len(people))
    cells = zip(*(part.tolist() for part in (*transform @ (columns + 0.5, rows + 0.5), people)), strict=True)
    header = ["longitude", "latitude", "people"] if system and system.is_geographic else ["x", "y", "people"]
    return Table(
        str(path),
        header,
        [(number, list(map(text, row))) for number, row in enumerate(cells, 1)],
        roles={role: column for column, role in enumerate(header)},
        decimal_mark=".",
        crs=system.to_wkt() if system else None,
        row_word="feature",
        notes=["It is a raster, whose values were read as the people in each cell, not as a density."],
    )
