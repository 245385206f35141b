"""From a file, in whatever format its content shows, to its tables."""

import codecs
import io
import json
import re
import zipfile
from pathlib import Path
from typing import Any

import chardet

from uav_marl.config.errors import InputError, read_bytes
from uav_marl.geo import grids
from uav_marl.geo.table import Reading, Table, check_size, text

_SHAPEFILE, _GEOPACKAGE, _ZIP, _OLD_EXCEL = b"\x00\x00\x27\x0a", b"SQLite format 3", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_RASTER = re.compile(rb"II[*+]\0|MM\0[*+]|(?i:ncols\s+\d+\s+nrows)")  # TIFF, and Esri's grid of text
_KINDS = "CSV, xlsx, JSON, GeoJSON, KML, KMZ, GPX, a GeoPackage, a Shapefile or a GeoTIFF"


def _layers(path: Path, source: Path | bytes, reading: Reading, trace: bool) -> dict[str, Table]:
    from uav_marl.geo.vectors import read_layers  # GDAL takes a while to load

    return read_layers(path, source, reading, trace)


def _zipped_names(content: bytes) -> list[str]:
    try:
        return [name.lower() for name in zipfile.ZipFile(io.BytesIO(content)).namelist()]
    except zipfile.BadZipFile:
        return []


def read_tables(path: Path, reading: Reading, trace: bool) -> dict[str, Table]:
    """By the names of its sheets or layers; by "" for a format that has none."""
    if not (content := read_bytes(path)).strip():
        raise InputError(f"{path}: is empty")
    if _RASTER.match(content) and not trace:
        from uav_marl.geo.rasters import read_people

        return {"": read_people(path, reading)}
    zipped = _zipped_names(content) if content.startswith(_ZIP) else []
    if content.startswith(_SHAPEFILE) or any(name.endswith(".shp") for name in zipped):
        return _layers(path, path.absolute(), reading, trace)
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{path}: is in Excel's old format, or has a password; save it as xlsx or CSV")
    if not content.startswith((_ZIP, _GEOPACKAGE)):
        return _read_text(path, content, reading, trace)
    if reading.encoding:
        raise InputError(f"--encoding: has no effect on {path}, whose format fixes it")
    if content.startswith(_GEOPACKAGE) or any(name.endswith(".kml") for name in zipped):
        return _layers(path, path.absolute(), reading, trace)
    return grids.read_workbook(path, content, reading)


def _read_text(path: Path, content: bytes, reading: Reading, trace: bool) -> dict[str, Table]:
    encoding = reading.encoding or chardet.detect(content, max_bytes=len(content), prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError(f"{path}: not {_KINDS}; if it is text, give its --encoding")
    try:
        decoded = content.decode(encoding).lstrip("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as {encoding} ({error}); give the right --encoding") from None
    start = decoded[:10_000].lstrip()
    if re.match(r"<[?!\w]", start):
        # GDAL would follow other kinds of XML to the files and servers that they name.
        if not re.match(r"(<\?.*?\?>|<!--.*?-->|\s)*+<(\w+:)?(kml|gpx)\b", start, re.DOTALL):
            raise InputError(f"{path}: is XML or HTML, but not KML or GPX; it must be {_KINDS}")
        xml = re.sub(r"^\s*<\?xml.*?\?>", '<?xml version="1.0" encoding="UTF-8"?>', decoded)
        tables = _layers(path, xml.encode(), reading.decoded(), trace)
    elif re.match(r"\{|\[\s*[{\]]", start):
        tables = _read_json(path, decoded, reading.decoded(), trace)
    else:
        tables = {"": grids.read_delimited(path, decoded, reading)}
    if not (content.isascii() or (name := codecs.lookup(encoding).name).startswith("utf")):
        for table in tables.values():
            table.notes.append(f"Its text was read as {name}; --encoding overrides that.")
    return tables


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in record.items():
        cells |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": text(value)}
    return cells


def _read_json(path: Path, content: str, reading: Reading, trace: bool) -> dict[str, Table]:
    """GeoJSON, a list of records, or a mapping with such lists, which then count as its sheets."""
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if isinstance(data, dict) and ("features" in data or data.get("type") == "Feature"):
        if isinstance(crs := data.get("crs"), dict) and crs.get("type") in ("link", "url", "URL"):
            raise InputError(
                f"{path}: links to its coordinate system, which is not fetched; remove that, and give --crs"
            )
        return _layers(path, content.encode(), reading, trace)
    tables = {}
    for name, records in (data if isinstance(data, dict) else {"": data}).items():
        if records and isinstance(records, list) and all(isinstance(record, dict) for record in records):
            check_size(path, len(records))
            flat = list(map(_flat, records))
            header = list(dict.fromkeys(key for cells in flat for key in cells))
            rows = [(number, [cells.get(key, "") for key in header]) for number, cells in enumerate(flat, 1)]
            tables[name] = Table(str(path), header, rows, decimal_mark=".", row_word="record")
    if not tables:
        raise InputError(f"{path}: its JSON is neither GeoJSON nor a list of records")
    return tables
