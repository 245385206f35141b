"""A plan's folder."""

from pathlib import Path

from uav_marl.config import files
from uav_marl.deployment import kml, maps, outputs, page, scenario_files
from uav_marl.deployment.plans import Plan
from uav_marl.deployment.site import Site


class PlanFolder:
    """Making one checks that the site's plan may be written there."""

    def __init__(self, path: Path, site: Site, overwrite: bool) -> None:
        unfit = {"plan.kml": site.places.projection is None, "relay.yaml": len(site.base_m) != 1}
        self._path, self.names = path, [name for name in outputs.FILES if not unfit.get(name)]
        files.spare_inputs(path / name for name in outputs.FILES)
        self._earlier = outputs.earlier_files(path)
        files.claim_folder(path, self.names, overwrite, self._earlier)

    def write(self, plan: Plan) -> None:
        if "relay.yaml" in self.names and scenario_files.why_no_relay(plan):
            self.names.remove("relay.yaml")
        for name in {*self._earlier} - {*self.names}:
            (self._path / name).unlink(missing_ok=True)  # or it would pass for this plan's
        outputs.write_data(plan, self._path, self.names)
        writers = {
            "scenario.yaml": scenario_files.write_coverage,
            "relay.yaml": scenario_files.write_relay,
            "map.png": maps.draw_map,
            "plan.html": page.write_page,
            "plan.kml": kml.write_kml,
        }
        for name, write in writers.items():
            if name in self.names:
                write(plan, self._path / name)
