"""Reach, backhaul and the failsafe, with no state. The simulator and the policies share it."""

import itertools
import math

import numpy as np

from uav_marl.config.errors import InputError
from uav_marl.physics.arrays import BoolArray, Constant, FloatArray, namespace, spread, transposed
from uav_marl.physics.channel import HANDSET_M
from uav_marl.physics.geometry import farthest_m, shorten, squared_distance_m2
from uav_marl.physics.units import to_db, watts
from uav_marl.scenarios.relay.settings import RelaySettings
from uav_marl.world.link_budget import MARGIN_DEVIATIONS, UPLINK_BUDGET_DB, handset_noise_dbm
from uav_marl.world.terrain import backhaul_holds

LANDING_M = 50
# One slot may be flown away from the base, which takes one more to undo, and the last one home may be a slow one.
SPARE_SLOTS = 3


def _within(range_m: float, east_m: FloatArray, north_m: FloatArray) -> BoolArray:
    """It writes into the two offsets."""
    east_m *= east_m
    north_m *= north_m
    east_m += north_m
    return east_m <= namespace(east_m).number(range_m**2)


def _with_their_neighbours(marked: BoolArray, links: BoolArray) -> BoolArray:
    return marked | namespace(marked).any(links & marked, axis=1)


class RelayModel:
    def __init__(self, config: RelaySettings) -> None:
        self.config = config
        self.base_m, self.area_m = Constant(config.base.position_m), Constant(config.area_m)
        self.step_m = config.uavs.max_speed_mps * config.slot_s
        radio = config.radio
        noise_dbm = handset_noise_dbm(radio.bandwidth_mhz) if radio.noise_dbm is None else radio.noise_dbm
        margin_db = MARGIN_DEVIATIONS * config.channel.shadowing_db if radio.margin_db is None else radio.margin_db
        budget_db = min(to_db(radio.tx_power_w / watts(noise_dbm)), UPLINK_BUDGET_DB)
        self._most_loss_db = budget_db - radio.extra_loss_db - radio.snr_threshold_db - margin_db
        heights_m = np.linspace(*config.uavs.altitude_m, num=51, dtype=np.float32)
        reaches_m = self.reach_m(heights_m)
        self.best_height_m, self.best_reach_m = float(heights_m[reaches_m.argmax()]), float(reaches_m.max())

        self.full_j = config.energy.battery_kj * 1e3
        self.speeds_mps = np.linspace(0, config.uavs.max_speed_mps, 31, dtype=np.float32)
        self.slot_costs_j = self.slot_j(self.speeds_mps)  # at each of those
        self._dearest_slot_j = float(self.slot_costs_j.max())
        self.j_per_m = float(self.slot_costs_j[-1]) / self.step_m  # at top speed
        self._reserve_j = config.energy.reserve * self.full_j
        self._check_charges()

    def _check_charges(self) -> None:
        """The failsafe can only keep a reserve that is there at the start, with enough above it to get home."""
        config = self.config
        starts_m = config.uavs.start_m or itertools.product(*((0, side_m) for side_m in config.area_m))
        way_m = max(LANDING_M, *(math.dist(start_m[:2], config.base.position_m) for start_m in starts_m))
        needed_j = self._reserve_j + self.j_per_m * way_m + self._dearest_slot_j
        if (least_j := config.energy.start_charge[0] * self.full_j) < needed_j:
            raise InputError(
                f"energy.start_charge: a UAV may start with {least_j / 1e3:.4g} kJ, but needs {needed_j / 1e3:.4g} "
                "kJ to land with its reserve; give more charge, a larger energy.battery_kj or a smaller energy.reserve"
            )

    def reach_m(self, height_m: FloatArray) -> FloatArray:
        return farthest_m(lambda far_m: self._in_budget(far_m, height_m), height_m.shape)

    def _in_budget(self, horizontal_m: FloatArray, height_m: FloatArray, hills_db: FloatArray | float = 0) -> BoolArray:
        return self.config.channel.loss_db(horizontal_m, height_m) <= self._most_loss_db - hills_db

    def reaches(self, uav_m: FloatArray, user_m: FloatArray) -> BoolArray:
        """Whether each link of ``[world, uav, user]`` holds."""
        xp, horizontal_m2, ground = namespace(uav_m), squared_distance_m2(uav_m, user_m), self.config.ground
        if self.config.uavs.motion_entries == 2:
            holds = horizontal_m2 < xp.number(self.best_reach_m**2)
        else:
            holds = self._in_budget(xp.sqrt(horizontal_m2), uav_m[..., 2:])
        if ground:
            world, uav, user = holds.nonzero()
            uavs, users = ground.ends(uav_m[..., :2], uav_m[..., 2]), ground.ends(user_m, HANDSET_M)
            hills_db = ground.loss_db(uavs[world, uav], users[world, user], self.config.carrier_ghz)
            holds[holds] = self._in_budget(np.sqrt(horizontal_m2[holds]), uav_m[world, uav, 2], hills_db)
        return holds

    def links(self, uav_m: FloatArray) -> BoolArray:
        """Which pairs have backhaul, ``[world, node, node]``. The base is the first node. It is for NumPy."""
        config, base_m = self.config, np.append(self.base_m.values, np.float32(self.config.base.antenna_m))
        node_m = np.insert(uav_m, 0, base_m, 1)
        if not config.ground:
            return squared_distance_m2(node_m, node_m[..., :2]) <= config.backhaul.range_m**2
        ends, (one, other) = config.ground.ends(node_m[..., :2], node_m[..., 2]), np.triu_indices(node_m.shape[1], 1)
        links = np.zeros((*node_m.shape[:2], node_m.shape[1]), bool)
        links[:, one, other] = backhaul_holds(config.ground, ends[:, one], ends[:, other], config.backhaul.range_m)
        return links | links.swapaxes(1, 2)

    def really_connected(self, uav_m: FloatArray, airborne: BoolArray) -> BoolArray:
        """`connected`, but over the terrain if there is one."""
        if not self.config.ground:
            return self.connected(uav_m, airborne)
        links = self.links(uav_m).T & np.insert(airborne, 0, True, 1).T[:, None]
        return spread(_with_their_neighbours, links[1:, 0], links[1:, 1:], rare=False).T

    def connected(self, uav_m: FloatArray, airborne: BoolArray) -> BoolArray:
        """Which UAVs ``[world, uav]`` have a chain of links to the base, were the ground flat."""
        east_m, north_m, *_ = transposed(uav_m)
        return self.connected_by_uav(east_m, north_m, airborne.T).T

    def connected_by_uav(
        self, east_m: FloatArray, north_m: FloatArray, airborne: BoolArray, range_share: float = 1
    ) -> BoolArray:
        """The same on ``[uav, world]``, along which arithmetic is fastest."""
        (base_east_m, base_north_m), range_m = self.config.base.position_m, range_share * self.config.backhaul.range_m
        direct = _within(range_m, east_m - base_east_m, north_m - base_north_m) & airborne
        links = _within(range_m, east_m[:, None] - east_m, north_m[:, None] - north_m) & airborne[:, None]
        return spread(_with_their_neighbours, direct, links, rare=False)

    def slot_j(self, speed_mps: FloatArray) -> FloatArray:
        return self.config.energy.flight.energy_j(speed_mps, self.config.slot_s, 0)

    def failsafe_j(self, way_home_m: FloatArray) -> FloatArray:
        """A UAV whose battery is down to this returns."""
        return (self._reserve_j + SPARE_SLOTS * self._dearest_slot_j) + self.j_per_m * way_home_m

    def to_base_m(self, uav_m: FloatArray) -> FloatArray:
        """``[..., 2]``."""
        return self.base_m.like(uav_m) - uav_m[..., :2]

    def homeward_mps(self, uav_m: FloatArray) -> FloatArray:
        """The level velocity ``[..., 3]`` that heads for the base at top speed, and stops above it."""
        level_mps = shorten(self.to_base_m(uav_m), self.step_m) / self.config.slot_s
        return namespace(uav_m).concat([level_mps, 0 * uav_m[..., 2:]], axis=-1)
