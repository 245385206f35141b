import base64
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import uav_marl
from tests.scenarios.test_own_scenario import Tuning
from uav_marl.config.errors import InputError
from uav_marl.drawing.flights import flight_figure
from uav_marl.evaluation import rendering
from uav_marl.scenarios.coverage import CoverageSimulator
from uav_marl.scenarios.files import open_scenario

HOSTILE = "</script><img src=x>"


class OddlyNamed(CoverageSimulator):
    def measure(self):
        return {**super().measure(), HOSTILE: np.full(self.worlds, np.nan, np.float32)}


def opened(scenario, **settings):
    rules = open_scenario(scenario, settings)
    return rules, uav_marl.load_policy("random", rules.config)


@pytest.mark.parametrize("uavs", [1, 3, 14])
def test_a_figure_has_each_whole_path_in_metres_with_its_own_colour_and_start(uavs):
    settings = {"slots": 210, "uavs": {"count": uavs}, "users": {"count": 3}}
    rules, policy = opened("coverage_v0", **settings)
    above, heights = flight_figure(rules, rendering.recorded(rules, policy, 4, 210, most_frames=1)).axes
    paths, starts = ([line for line in above.lines if line.get_marker() == marker][:uavs] for marker in ("None", "o"))
    for uav, flown in uav_marl.record("coverage_v0", "random", 1, 4, settings)[1].groupby("uav"):
        np.testing.assert_array_equal(paths[uav].get_xydata()[1:], flown[["x_m", "y_m"]])
        np.testing.assert_array_equal(starts[uav].get_xydata(), flown[["start_x_m", "start_y_m"]][:1])
        np.testing.assert_array_equal(heights.lines[uav].get_ydata()[1:], flown["h_m"])
        assert to_hex(starts[uav].get_color()) == to_hex(paths[uav].get_color())
    assert len({to_hex(line.get_color()) for line in paths}) == uavs
    assert (above.get_xlim(), above.get_xlabel()) == ((0, 2000), "East (m)")


def test_a_long_episode_leaves_out_slots_but_not_its_ends(monkeypatch):
    monkeypatch.setattr(rendering, "MOST_STEPS", 4)
    episode = rendering.recorded(*opened("offloading_v0"), seed=0, slots=11, most_frames=2)
    assert episode.slots.tolist() == [0, 2, 5, 8, 11] and [frame.slot for frame in episode.frames] == [5, 11]
    assert episode.figures["cost"][[1, 3]].tolist() == [frame.figures["cost"] for frame in episode.frames]


@pytest.mark.parametrize("scenario", ["relay_v0", Tuning])
def test_vector_figures_repeat_exactly_and_need_no_picture(scenario, tmp_path):
    for name in "a.pdf", "b.PDF", "a.svg", "b.svg":
        rendering.render(*opened(scenario, slots=4), tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.PDF").read_bytes()
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF") and b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")


def test_a_replay_holds_every_slot_and_keeps_text_as_text(tmp_path):
    rendering.render(*opened(OddlyNamed, slots=5), tmp_path / "a.html", seed=3, label=HOSTILE)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert HOSTILE not in page and "default-src 'none'" in page
    frames = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])["frames"]
    assert [frame["slot"] for frame in frames] == [1, 2, 3, 4, 5]
    expected = uav_marl.evaluate(OddlyNamed, "random", 1, 3, {"slots": 5})["reward"].item()
    assert np.mean([frame["figures"][0] for frame in frames]) == pytest.approx(expected)
    assert len(frames[0]["marks"]["user"]["position_m"]) == 30 and len({frame["map"] for frame in frames}) == 5
    assert Image.open(io.BytesIO(base64.b64decode(frames[0]["map"].partition(",")[2]))).size == (960, 960)


def test_a_replay_needs_a_picture(tmp_path):
    with pytest.raises(InputError, match="tuning_v0 has no picture"):
        rendering.render(*opened(Tuning), tmp_path / "a.html")
