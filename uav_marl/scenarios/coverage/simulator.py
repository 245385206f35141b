"""The coverage scenario, batched."""

from collections.abc import Mapping
from typing import Any, ClassVar

from uav_marl.physics.arrays import TINY, FloatArray, as_float, namespace, only_least, owner, ratio, total
from uav_marl.physics.channel import HANDSET_M
from uav_marl.physics.fairness import fair_total, jain_index
from uav_marl.physics.geometry import distance_m, squared_distance_m2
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
    other_entries: ClassVar[Mapping[str, float]] = {"association": 1, "bandwidth": 0}

    def __init__(self, worlds: int = 1, **settings: Any) -> None:
        super().__init__(worlds, **settings)
        self.model = CoverageModel(self.config)

    @property
    def slot_s(self) -> float:
        return self.config.slot_s

    def observation_layout(self) -> dict[str, Field]:
        shared = super().observation_layout()
        teammates = shared.pop("teammates")
        return {**shared, "demand": Field(self.config.users.count, of="user"), "teammates": teammates}

    def action_layout(self) -> dict[str, int]:
        users = self.config.users.count
        return {"motion": self.config.uavs.motion_entries, "association": users, "bandwidth": users}

    def begin(self, random: Stream) -> None:
        state = self.state
        state.demand_random, state.shadowing_random = random.child("demand"), random.child("shadowing")
        state.demand_slots = self.config.demand.first_slots_left(self.config.users.count, state.demand_random)
        state.demand = namespace(state.uav_m).sign(state.demand_slots)

    def advance(self) -> None:
        state = self.state
        state.demand_slots = self.config.demand.next_slots_left(state.demand_slots, state.demand_random)
        state.demand = namespace(state.uav_m).sign(state.demand_slots)

    def observe(self) -> dict[str, FloatArray | float]:
        return {**super().observe(), "demand": self.state.demand[:, None]}

    def play(self, command: dict[str, FloatArray]) -> None:
        state, uav_m = self.state, self.fly(command["motion"]).to_m
        horizontal_m = distance_m(uav_m, state.users.position_m)
        shadowing_db = self.config.channel.draw_shadowing_db(horizontal_m.shape[1:], state.shadowing_random)
        if ground := self.config.ground:
            uavs, users = ground.ends(uav_m[..., :2], uav_m[..., 2]), ground.ends(state.users.position_m, HANDSET_M)
            shadowing_db = shadowing_db + ground.loss_db(uavs[:, :, None], users[:, None], self.config.carrier_ghz)
        snr = self.model.snr(horizontal_m, uav_m[..., 2:], shadowing_db)
        state.service = self.model.serve(snr, state.demand, command["association"], command["bandwidth"])
        state.nearest_m, state.played_demand = namespace(uav_m).min(horizontal_m, axis=1), state.demand

    def measure(self) -> Metrics:
        state = self.state
        link_mbps = state.service.rate_mbps.reshape(self.worlds, -1)
        throughput_mbps = total(link_mbps)
        served = total(state.service.serving.reshape(self.worlds, -1))
        demanding = total(state.played_demand)
        return {
            "rate": self.model.rate(throughput_mbps),
            "throughput_mbps": throughput_mbps,
            "service_ratio": ratio(served, demanding),
            "distance_m": ratio(total(state.nearest_m * state.played_demand), demanding),
            "rate_fairness": jain_index(link_mbps, served, throughput_mbps),
            "demanding": demanding,
            "served": served,
            "cancelled_moves": total(state.flight.held),
        }

    def _rate(self, metrics: Metrics) -> FloatArray:
        service = self.state.service
        if self.config.reward.throughput == "fair":
            return self.model.rate(fair_total(service.rate_mbps.sum(1), service.serving.sum(1)))
        return metrics["rate"]

    def reward(self, metrics: Metrics) -> FloatArray:
        terms = self.model.weigh(self._rate(metrics), metrics["service_ratio"], metrics["distance_m"])
        xp = namespace(terms)
        penalty = xp.number(self.config.reward.cancelled_move) * metrics["cancelled_moves"]
        return terms * xp.sign(metrics["demanding"]) - penalty

    def traced_reward(self, metrics: Metrics) -> FloatArray:
        """Its share of the throughput, the users that it serves, the nearness of those that it is nearest to."""
        state, weights = self.state, self.config.reward
        rate = self._rate(metrics)[:, None] * ratio(total(state.service.rate_mbps), metrics["throughput_mbps"][:, None])
        nearest = only_least(squared_distance_m2(state.uav_m, state.played_user_m))
        nearness = (self.model.weigh(0, 0 * state.nearest_m, state.nearest_m) * state.played_demand)[:, None]
        of_users = total(weights.service * state.service.serving + nearest * nearness)
        penalty = weights.cancelled_move * as_float(state.flight.held)
        return weights.rate * rate + ratio(of_users, metrics["demanding"][:, None]) - penalty

    def describe(self) -> dict[str, FloatArray]:
        snr, served, rate_mbps = self.state.service
        xp, serving = namespace(snr), served > 0
        # A user who is served has that link's SNR, and any other its best one.
        user_snr = xp.where(serving.any(1), (snr * served).sum(1), xp.max(snr, axis=1))
        return {
            "user_demand": self.state.played_demand > 0,
            "user_uav": owner(serving),
            "user_snr_db": to_db(xp.maximum(user_snr, TINY)),
            "user_rate_mbps": rate_mbps.sum(1),
            "uav_load": serving.sum(2),
            "uav_throughput_mbps": total(rate_mbps),
            "uav_held": self.state.flight.held,
        }
