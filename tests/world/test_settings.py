import math
import re

import numpy as np
import pydantic
import pytest

from tests.helpers import batch
from uav_marl.config.errors import InputError
from uav_marl.config.yaml_files import parse_yaml, read_yaml

C, O = "coverage_v0", "offloading_v0"  # noqa: E741


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        (C, {"user": {}}, "user: unknown key. Did you mean 'users'?"),
        (C, {"users": {"mobility": {"rms_speed": 1}}}, "users.mobility.rms_speed: unknown key. Did you mean 'rms_s"),
        (C, {"users": {"layout": {"kind": "hotspot"}}}, "users.layout.kind: unknown kind 'hotspot'. Did you mean 'h"),
        (C, {"users": {"layout": {"kind": "no.such:Class"}}}, "users.layout.kind: cannot import"),
        (C, {"users": {"layout": "uniform"}}, "users.layout: must be a mapping"),
        (C, {"users": 30}, "users: must be a mapping"),
        (C, {"users": {"count": "30"}}, "users.count: must be a number"),
        (C, {"users": {"count": True}}, "users.count: must be a number"),
        (C, {"users": {"count": 2.5}}, "users.count: must be a valid integer"),
        (C, {"users": {"count": 0}}, "users.count: must be greater than or equal to 1"),
        (C, {"users": {"count": 100_001}}, "users.count: must be less than or equal to 100000"),
        (C, {"uavs": {"count": 257}}, "uavs.count: must be less than or equal to 256"),
        (O, {"uavs": {"count": 257}}, "uavs.count: must be less than or equal to 256"),
        (C, {"slot_s": math.nan}, "slot_s: must be a finite number"),
        (C, {"area_m": [math.inf, 1]}, "area_m[0]: must be a finite number"),
        (C, {"interface": {"normalize": "no"}}, "interface.normalize: must be a valid boolean"),
        (C, {"radio": {"spectrum": "one"}}, "radio.spectrum: must be 'separate' or 'shared'"),
        (C, {"radio": {"reserved_share": 0}}, "radio.reserved_share: must be greater than 0"),
        (C, {"reward": {"rate": 0.5}}, "reward.distance must sum to 1, not 1.2"),
        (C, {"uavs": {"altitude_m": [100, 50]}}, "uavs.altitude_m: a range is [low, high]"),
        (C, {"demand": {"duration_slots": [8, 3]}}, "demand.duration_slots: a range is [low, high]"),
        (C, {"channel": {"kind": "log_distance"}}, "channel.los_a: is required"),
        (C, {"uavs": {"start_m": [[2001, 0]]}}, "uavs.start_m[0]: [2001.0, 0.0] is outside area_m"),
        (C, {"uavs": {"start_m": [[0, 0, 20]]}}, "uavs.start_m[0]: its height 20 is outside"),
        (C, {"uavs": {"start_m": [[0, 0], [3, 0]]}}, "uavs.start_m: starts 0 and 1 are 3 m apart"),
        (C, {"uavs": {"count": 2, "start_m": [[0, 0]]}}, "uavs.count: is 2, but uavs.start_m has 1"),
        (C, {"users": {"layout": {"kind": "points", "positions_m": [[1, -1]]}}}, "users.layout.positions_m[0]:"),
        (C, {"users": {"count": 2, "layout": {"kind": "points", "positions_m": [[1, 1]]}}}, "users.count: is 2, but"),
        (O, {"users": {"layout": {"count": 5}}}, "users.layout.count: is 5, but centres_m has 3"),
        (O, {"area_m": [100, 100]}, "users.layout.centres_m[0]: [50.0, 160.0] is outside area_m"),
        (O, {"uavs": {"count": 40, "min_separation_m": 50}}, "uavs.count: random starts can keep at most 5"),
        (O, {"reward": {"energy_weight": 1.1}}, "reward.energy_weight: must be less than or equal to 1"),
        (C, {"worlds": 501, "users": {"count": 100_000}}, "worlds: must be a whole number from 1 to 499"),
        (C, {"worlds": 0}, "worlds: must be a whole number"),
    ],
)
def test_bad_settings_name_the_cause(scenario, settings, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        batch(scenario, **settings)


def test_what_is_left_out_keeps_the_scenarios_default():
    config = batch(O, users={"count": 50, "layout": {"spread_m": 5}}, uavs={"max_speed_mps": 9}).config
    assert (config.users.count, config.users.layout.spread_m, config.users.layout.centres_m[0]) == (50, 5, (50, 160))
    assert config.uavs.start_m == ((20, 100), (50, 100), (100, 100))
    assert config.interface.control == "heading_speed"


def test_a_changed_kind_starts_from_its_own_defaults():
    assert batch(C, users={"layout": {"kind": "hotspots"}}).config.users.layout.centres_m is None
    assert batch(O, users={"mobility": {"kind": "maxwell_boltzmann"}}).config.users.mobility.rms_speed_mps == 1.2


def test_counts_and_starts_follow_from_each_other():
    assert batch(O, uavs={"start_m": [[1, 1], [9, 9]]}).config.uavs.count == 2
    assert batch(O, uavs={"count": 4}).config.uavs.start_m is None
    assert batch(O, uavs={"start_m": None}).config.uavs.start_m is None


def test_numpy_values_and_single_numbers():
    config = batch(C, slots=np.int64(9), area_m=np.array([300.0, 400]), uavs={"altitude_m": np.float32(60)}).config
    assert (config.slots, config.area_m, config.uavs.altitude_m) == (9, (300, 400), (60, 60))


def test_settings_are_frozen_and_round_trip(scenario):
    config = batch(scenario, users={"layout": {"kind": "hotspots", "centres_m": [[5, 5]]}}).config
    assert batch(scenario, **config.model_dump()).config.model_dump() == config.model_dump()
    assert batch(scenario, **config.given()).config.model_dump() == config.model_dump()
    with pytest.raises(pydantic.ValidationError):
        config.users.count = 3


def test_yaml_numbers_as_people_write_them():
    assert parse_yaml("[3e-4, 1E5, 010, 09, 1_000, -.5, '3e-4']", "") == [3e-4, 1e5, 10, 9, 1000, -0.5, "3e-4"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_windows_saves_it(tmp_path, encoding):
    (file := tmp_path / "a.yaml").write_text("# é\r\na: 1\r\n", encoding, newline="")
    assert read_yaml(file) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: 1\na: 2", "line 2, column 1: not valid YAML: 'a' is given twice"), ("a: [", "line 1"), ("", "nothing")],
)
def test_bad_yaml(tmp_path, text, message):
    (file := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(file)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"uavs": {"max_speed_mps": 0.3}, "users": {"mobility": {"kind": "static"}}}, "uavs.max_speed_mps"),
        ({"users": {"mobility": {"rms_speed_mps": 0.3}}}, "users.mobility"),
    ],
)
def test_moves_that_float32_would_swallow_are_refused(settings, key):
    with pytest.raises(ValueError, match=f"{key}: a slot's move of 0.003 m is lost in rounding"):
        batch("coverage_v0", area_m=[100_000, 100_000], slot_s=0.01, **settings)
