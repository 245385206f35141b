import os
import runpy
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
os.environ["OMP_NUM_THREADS"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["PYTHONPATH"] = str(STARTUP := Path(__file__).with_name("startup"))
runpy.run_path(str(STARTUP / "sitecustomize.py"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["coverage_v0", "offloading_v0"])
def scenario(request):
    return request.param


@pytest.fixture(scope="session")
def local_ray(tmp_path_factory):
    """The guarded Ray, for algorithms that are built in the test's own process."""
    import ray

    from uav_marl.training import start_ray

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", str(tmp_path_factory.mktemp("ray_results")))
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), os.pathsep)  # for the tests' own classes
        start_ray(num_cpus=4)
        yield
    ray.shutdown()
