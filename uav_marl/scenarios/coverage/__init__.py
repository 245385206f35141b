"""Flying base stations serve walking users whose demand comes and goes: the SPOR paper's model."""

from uav_marl.scenarios.coverage.settings import CoverageSettings
from uav_marl.scenarios.coverage.simulator import CoverageSimulator
from uav_marl.world.channels import Channel

__all__ = ["Channel", "CoverageSettings", "CoverageSimulator"]
