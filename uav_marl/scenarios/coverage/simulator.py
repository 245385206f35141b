"""The coverage scenario, batched."""

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from uav_marl.physics.arrays import TINY, FloatArray, owner, ratio, total
from uav_marl.physics.fairness import fair_total, jain_index
from uav_marl.physics.geometry import squared_distance_m2
from uav_marl.physics.units import to_db
from uav_marl.scenarios.coverage.model import CoverageModel
from uav_marl.scenarios.coverage.settings import CoverageSettings
from uav_marl.world.fields import Field
from uav_marl.world.simulator import Metrics, Simulator
from uav_marl.world.streams import Stream


class CoverageSimulator(Simulator[CoverageSettings]):
    name = "coverage_v0"
    Settings = CoverageSettings
    baselines: ClassVar[Mapping[str, str]] = {
        "fixed": f"{__package__}.baselines:Fixed",
        "centre": f"{__package__}.baselines:Centre",
        "centroid": f"{__package__}.baselines:Centroid",
        "planner": f"{__package__}.planner:Planner",
    }
    set_network = f"{__package__}.set_network:CoverageSetNetwork"
    picture = f"{__package__}.picture:CoveragePicture"
    counted_if: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ["rate", "service_ratio", "distance_m", "rate_fairness"], "demanding"
    )

    def __init__(self, worlds: int = 1, **settings: Any) -> None:
        super().__init__(worlds, **settings)
        self.model = CoverageModel(self.config)

    @property
    def slot_s(self) -> float:
        return self.config.slot_s

    def observation_layout(self) -> dict[str, Field]:
        shared = super().observation_layout()
        teammates = shared.pop("teammates")
        return {**shared, "demand": Field(self.config.users.count), "teammates": teammates}

    def action_layout(self) -> dict[str, int]:
        users = self.config.users.count
        return {"motion": self.config.uavs.motion_entries, "association": users, "bandwidth": users}

    def begin(self, random: Stream) -> None:
        users = self.config.users.count
        self._demands = self.config.demand.draw(users, random.child("demand"))
        blocks = random.child("shadowing").normal_blocks(len(self.agents), users)
        self._shadowing_db = itertools.chain.from_iterable(self.config.channel.shadowing_db * one for one in blocks)

    def advance(self) -> None:
        self.demand = next(self._demands)

    def observe(self) -> dict[str, FloatArray | float]:
        return {**super().observe(), "demand": self.demand[:, None]}

    def play(self, command: dict[str, FloatArray]) -> None:
        self.fleet.fly(command["motion"], self.config.slot_s)
        uav_m = self.fleet.position_m
        self._horizontal_m = np.sqrt(squared_distance_m2(uav_m, self.user_m))
        snr = self.model.snr(self._horizontal_m, uav_m[..., 2:], next(self._shadowing_db))
        self._service = self.model.serve(snr, self.demand, command["association"], command["bandwidth"])
        self._played_demand = self.demand

    def measure(self) -> Metrics:
        link_mbps = self._service.rate_mbps.reshape(self.worlds, -1)
        throughput_mbps = total(link_mbps)
        served = total(self._service.serving.reshape(self.worlds, -1))
        demanding = total(self.demand)
        return {
            "rate": self.model.rate(throughput_mbps),
            "throughput_mbps": throughput_mbps,
            "service_ratio": ratio(served, demanding),
            "distance_m": ratio(total(np.minimum.reduce(self._horizontal_m, 1) * self.demand), demanding),
            "rate_fairness": jain_index(link_mbps, served),
            "demanding": demanding,
            "served": served,
            "cancelled_moves": total(self.fleet.held),
        }

    def reward(self, metrics: Metrics) -> FloatArray:
        rate = metrics["rate"]
        if self.config.reward.throughput == "fair":
            rate = self.model.rate(fair_total(self._service.rate_mbps.sum(1), self._service.serving.sum(1) > 0))
        terms = self.model.weigh(rate, metrics["service_ratio"], metrics["distance_m"])
        return terms * (metrics["demanding"] > 0) - self.config.reward.cancelled_move * metrics["cancelled_moves"]

    def describe(self) -> dict[str, FloatArray]:
        snr, serving, rate_mbps = self._service
        # A user who is served has that link's SNR, and any other its best one.
        user_snr = np.where(serving.any(1), (snr * serving).sum(1), snr.max(1))
        return {
            "user_demand": self._played_demand,
            "user_uav": owner(serving),
            "user_snr_db": to_db(np.maximum(user_snr, TINY)),
            "user_rate_mbps": rate_mbps.sum(1),
            "uav_load": serving.sum(2),
            "uav_throughput_mbps": total(rate_mbps),
            "uav_held": self.fleet.held,
        }
