"""What a plan is asked for, and reading and checking it all before the search begins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.deployment.airspace import Airspace
from uav_marl.deployment.backhaul import Mesh
from uav_marl.deployment.budget import Budget, default_margin_db
from uav_marl.deployment.endurance import Endurance
from uav_marl.deployment.site import Site, open_site
from uav_marl.geo.zones import read_zones
from uav_marl.scenarios.coverage import CoverageSettings

MOST_ROOM_M = 10_000


@dataclass(frozen=True)
class Request:
    """Each mapping holds only what was given."""

    file: Path
    reading: Mapping[str, Any]
    radio: Mapping[str, Any]
    min_rate_kbps: float
    margin_db: float | None
    terrain: Mapping[str, Any]
    no_fly: Path | None
    bases: Sequence[str]
    mesh: Mapping[str, Any]
    endurance: Mapping[str, Any]

    def _budget(self, config: CoverageSettings) -> Budget:
        return Budget(
            config, self.min_rate_kbps, default_margin_db(config) if self.margin_db is None else self.margin_db
        )

    def opened(self) -> tuple[Site, Budget, Airspace]:
        (budget := self._budget(CoverageSettings.parse(self.radio))).check_reach()
        # On open flat ground, no UAV gains by leaving the people's own rectangle. Otherwise it may.
        room_m = max(budget.reach_m, self.mesh.get("range_m", Mesh.range_m) / 2 if self.bases else 0, 200)
        room_m = min(room_m, MOST_ROOM_M) if self.terrain or self.no_fly or self.bases else 0
        site = open_site(self.file, self.reading, self.radio, self.bases, self.terrain, room_m)
        budget = self._budget(site.config)
        return site, budget, Airspace(site.config.ground, self._zones(site), *self._backhaul(site, budget))

    def _zones(self, site: Site) -> Any:
        if self.no_fly is None:
            return None
        if (crs := site.places.crs(site.offset_m)) is None:
            raise InputError(f"--no-fly: {self.file} is in plain metres; say where on the earth with --crs")
        return read_zones(self.no_fly, crs, site.config.area_m)

    def _backhaul(self, site: Site, budget: Budget) -> tuple[Mesh | None, Endurance | None]:
        if not self.bases:
            return None, None
        if (mesh := Mesh(budget, site.base_m, **self.mesh)).most_people < 1:
            raise InputError(f"--backhaul-mbps: {mesh.link_mbps:g} does not carry one person at --min-rate-kbps")
        if not (speed_mps := site.config.uavs.max_speed_mps):
            raise InputError("--set uavs.max_speed_mps: must be above 0, for UAVs to fly out from a --base")
        return mesh, Endurance(speed_mps, **self.endurance)
