"""UAVs with edge servers take on part of users' computing jobs: the MADRL-ZX paper's model."""

from uav_marl.scenarios.offloading.blockage import Blockage
from uav_marl.scenarios.offloading.settings import OffloadingSettings
from uav_marl.scenarios.offloading.simulator import OffloadingSimulator
from uav_marl.world.energy import FlightEnergy

__all__ = ["Blockage", "FlightEnergy", "OffloadingSettings", "OffloadingSimulator"]
