"""``plan.kml``, for Google Earth and field apps."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from uav_marl.config.files import write
from uav_marl.deployment.plans import Plan
from uav_marl.deployment.tables import base_table, link_table, row_names, uav_table
from uav_marl.drawing.style import INK, SERVED, TROUBLE
from uav_marl.physics.arrays import FloatArray
from uav_marl.world.terrain import BASE_ANTENNA_M

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_COLOURS = {"fleet": INK, "served": SERVED, "left-out": TROUBLE}


def _add(parent: Element, tag: str, **children: Any) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = _NOT_IN_XML.sub(" ", str(value))
    return element


def _coordinates(plan: Plan, position_m: FloatArray, above_ground_m: Any) -> list[str]:
    degrees = plan.site.places.to_degrees(position_m - plan.site.offset_m)
    heights_m = np.broadcast_to(above_ground_m, len(degrees))
    return [f"{east:.7f},{north:.7f},{up:g}" for (east, north), up in zip(degrees, heights_m, strict=True)]


def _mark(folder: Element, name: str, style: str, fields: dict[str, Any], *coordinates: str) -> None:
    mark = _add(folder, "Placemark", name=name, styleUrl=f"#{style}")
    data = _add(mark, "ExtendedData")
    for key, value in fields.items():
        if value is not None:
            _add(data, "Data", value=value).set("name", key)
    shape = "Point" if len(coordinates) == 1 else "LineString"
    _add(mark, shape, altitudeMode="relativeToGround", coordinates=" ".join(coordinates))


def write_kml(plan: Plan, path: Path) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document, site = _add(root, "Document", name="UAV plan"), plan.site
    for name, colour in _COLOURS.items():
        (style := _add(document, "Style")).set("id", name)
        backwards = f"ff{colour[5:]}{colour[3:5]}{colour[1:3]}"  # KML's order is alpha, blue, green, red
        _add(style, "IconStyle", color=backwards)
        _add(style, "LineStyle", color=backwards, width=3)
    uavs = _coordinates(plan, plan.position_m, plan.budget.height_m)
    folder = _add(document, "Folder", name="UAVs")
    for row, place in zip(uav_table(plan), uavs, strict=True):
        _mark(folder, row["uav"], "fleet", row, place)
    if plan.airspace.mesh:
        bases, folder = _coordinates(plan, site.base_m, BASE_ANTENNA_M), _add(document, "Folder", name="Bases")
        for row, place in zip(base_table(plan), bases, strict=True):
            _mark(folder, row["base"], "fleet", row, place)
        folder = _add(document, "Folder", name="Backhaul")
        for row, place, parent in zip(link_table(plan), uavs, plan.parent, strict=True):
            other = uavs[parent] if parent >= 0 else bases[~parent]
            _mark(folder, f"{row['uav']} to {row['parent']}", "fleet", row, place, other)
    folder = _add(document, "Folder", name="People")
    places = _coordinates(plan, site.point_m, 0)
    for name, people, taken, place in zip(row_names(plan), site.people, plan.taken, places, strict=True):
        _mark(
            folder, name, "left-out" if taken < people else "served", {"people": people, "people_served": taken}, place
        )
    write(path, tostring(root, "utf-8", xml_declaration=True))
