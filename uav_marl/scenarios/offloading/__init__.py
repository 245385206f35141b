"""UAVs with edge servers take on part of users' computing tasks: the MADRL-ZX paper's model."""

from uav_marl.scenarios.offloading.blockage import Blockage
from uav_marl.scenarios.offloading.flight_energy import FlightEnergy
from uav_marl.scenarios.offloading.settings import OffloadingSettings
from uav_marl.scenarios.offloading.simulator import OffloadingSimulator

__all__ = ["Blockage", "FlightEnergy", "OffloadingSettings", "OffloadingSimulator"]
