"""UAVs keep villages online through chains of links to a base, while batteries run down and some UAVs fail."""

from uav_marl.scenarios.relay.settings import RelaySettings
from uav_marl.scenarios.relay.simulator import RelaySimulator

__all__ = ["RelaySettings", "RelaySimulator"]
