"""Which column plays which role, by its header in the languages of the public lists, or by its HXL tag."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence

# For each role, groups of names. A later group counts only if no column has a name of an earlier one.
# They are in English, Spanish, Portuguese, French, Turkish, Japanese and Chinese, as `folded` writes them.
_NAMES = {
    "latitude": ["latitude lat latitud enlem 緯度 北緯 南緯 纬度 北纬 南纬 #geo+lat"],
    "longitude": ["longitude lon lng long longitud boylam 経度 東経 西経 经度 經度 东经 西经 #geo+lon"],
    "x": ["x x_m", "easting point_x x_coord xcoord coord_x coordenada_x utm_x x座標 x坐标"],
    "y": ["y y_m", "northing point_y y_coord ycoord coord_y coordenada_y utm_y y座標 y坐标"],
    "position": [
        "wkt geometry geom the_geom point coordinates coords latlon latlng latlong lat_lon lat_lng lat_long lon_lat "
        "lng_lat lonlat latitude_longitude longitude_latitude geo_point_2d coordenadas coordonnees koordinat 座標 "
        "緯度経度 坐标 #geo+coord",
        "location position geolocation gps ubicacion localizacao konum 位置",
    ],
    "people": [
        "people population pop persons evacuees headcount head_count residents occupants individuals inhabitants idps "
        "displaced number_of_people personas poblacion habitantes evacuados albergados pessoas populacao abrigados "
        "desabrigados personnes habitants evacues kisi kisi_sayisi nufus "
        "人数 人口 避難者 避難者数 避難人数 人數 安置人数 "
        "#affected #population #inneed",
        "capacity capacidad capacidade capacite kapasite "
        "収容人数 想定収容人数 収容可能人数 収容人員 容纳人数 容納人數 #capacity",
    ],
    "name": [
        "name nombre nome nom ad adi isim 名称 名前 施設名 避難所名 施設_場所名 名稱 #loc+name",
        "site shelter place facility title label refugio albergue abrigo lugar local lieu yer",
    ],
    "id": ["id user user_id userid person", "vehicle_id device_id person_id track_id track_fid usuario"],
    "time": ["time t time_s seconds timestamp datetime tracked_at hora heure saat 時刻 日時 时间"],
    "date": ["date fecha data tarih 日付 年月日 日期 #date"],
}
_UNIT = re.compile(
    r"[(\[]\s*(deg\w*|decimal\w*( deg\w*)?|grados|graus|度|°|wgs.?84|m|s|utc|°? ?[NESWO]|dd|persons|people|人)\s*[)\]]",
    re.I,
)
_NEGATIVE = {"latitude": "s south sur sul sud guney 南緯 南纬", "longitude": "w west oeste ouest bati 西経 西经"}
_POSITIVE = {"latitude": "n north norte nord", "longitude": "e east este leste est"}

POSITIONS = [("latitude", "longitude"), ("x", "y"), ("position",)]


@functools.lru_cache(4096)
def folded(name: str) -> str:
    """Without case, Latin accents, or differences in what stands between words."""
    letters = unicodedata.normalize("NFKD", name).casefold().replace("ı", "i")
    plain = unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", letters))
    return re.sub(r"[\s_\-.,/・]+", "_", plain.strip()).strip("_")


@functools.lru_cache(4096)
def _spellings(name: str) -> set[str]:
    """A header with and without its unit, and the last part of a nested one, such as ``location.lat``."""
    bare = _UNIT.sub("", unicodedata.normalize("NFKC", name))
    forms = {folded(bare), folded(re.sub(r"^\w+\.(?=(lat|lon|lng))", "", bare))}
    return forms | {re.sub(r"_(dd|deg|decimal|wgs_?84|°?[nesw])$", "", form) for form in forms if form.startswith("l")}


def _has_tag(tag: str, names: set[str]) -> bool:
    """A tag may have further attributes, as ``#affected+idps`` has, unless they say that it does not count people."""
    head, *attributes = tag.lower().replace(" ", "").split("+")
    if {"hh", "families", "pct"} & set(attributes):
        return False
    return bool({head, *(f"{head}+{attribute}" for attribute in attributes)} & names)


def named(header: Sequence[str], name: str) -> list[int]:
    """The columns that the user may mean by ``name``."""
    exact = [index for index, one in enumerate(header) if one == name]
    return exact or [index for index, one in enumerate(header) if folded(one) == folded(name)]


def matches(header: Sequence[str], role: str, columns: Mapping[str, str], tags: Sequence[str] = ()) -> list[int]:
    """The columns that could play ``role``, given those that the user has named."""
    if role in columns:
        return named(header, columns[role])
    taken = {index for name in columns.values() for index in named(header, name)}
    free = [(index, name) for index, name in enumerate(header) if index not in taken and len(name) < 200]
    for group in _NAMES[role]:
        names = set(group.split())
        found = [index for index, name in free if _spellings(name) & names or (tags and _has_tag(tags[index], names))]
        if not found and role == "people":  # a count is often headed with its date, as in population_2020
            found = [index for index, name in free if re.split(r"_?\(?(?:令和|平成)?\d", folded(name))[0] in names]
        if found:
            return found
    return []


def position_roles(
    header: Sequence[str], columns: Mapping[str, str], tags: Sequence[str] = (), single: bool = True
) -> tuple[str, ...] | None:
    """The roles that give the position in a table with this header. With ``single``, one column may do."""
    asked = [roles for roles in POSITIONS if set(roles) & set(columns)]
    options = asked or POSITIONS[: 2 + single]
    return next((roles for roles in options if all(matches(header, role, columns, tags) for role in roles)), None)


def counts_west_or_south(name: str, role: str) -> bool:
    """Whether a header such as ``Longitude (W)`` gives the hemisphere that its cells leave out."""
    words = set(re.findall(r"[^\W\d_]+", folded(name)))
    if name.lower().startswith("long") and "o" in words:  # oeste or ouest; a German Länge (O) is east
        words.add("w")
    return bool(words & set(_NEGATIVE[role].split())) and not words & set(_POSITIVE[role].split())


def is_longitude_first(name: str) -> bool:
    return re.search(r"(lon|lng|経度|经度).*(lat|緯度|纬度)", folded(name)) is not None


def is_about_time(name: str) -> bool:
    usual = f"{_NAMES['time'][0]} {_NAMES['date'][0]} year month day week round report period ano annee yil 年 年度"
    return bool(set(folded(name).split("_")) & (set(usual.split()) - {"t"}))
