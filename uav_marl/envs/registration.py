"""The scenarios' ids in PettingZoo's and Gymnasium's registries."""

import gymnasium
import pettingzoo

from uav_marl.scenarios import SCENARIOS


def register_environments() -> None:
    for scenario in SCENARIOS:
        name = scenario.replace("_v", "-v")
        kwargs = {"scenario": scenario}
        pettingzoo.register(
            "parallel", f"uav_marl/{name}", f"{__package__}.pettingzoo_views:ParallelView", kwargs=kwargs
        )
        pettingzoo.register("aec", f"uav_marl/{name}", f"{__package__}.pettingzoo_views:AECView", kwargs=kwargs)
        gymnasium.register(
            f"uav_marl/{name.capitalize()}",
            entry_point=f"{__package__}.gymnasium_views:SingleView",
            vector_entry_point=f"{__package__}.gymnasium_views:VectorView",
            kwargs=kwargs,
        )
