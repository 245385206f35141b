"""What `patches.py` takes Ray and torch to be. When one fails, Ray has changed: mend that patch, or drop it."""

import ast
import importlib
import inspect
import os
import pkgutil
import re
from pathlib import Path

import pytest
import ray

import uav_marl
from uav_marl.training import patches

RLLIB = "ray.rllib"


@pytest.mark.parametrize(
    ("where", "relied_on"),
    [
        ("ray._private.node:Node.start_head_processes", "self.start_api_server("),
        ("ray._private.services", "ray_constants.ENABLE_RAY_CLUSTER"),
        ("ray._private.ray_constants", "ENABLE_RAY_CLUSTER = env_bool(ENABLE_RAY_CLUSTERS_ENV_VAR"),
        ("ray._private.node", "ray_constants.NUM_REDIS_GET_RETRIES"),
        ("ray._private.state:GlobalState", "def get_max_resources_from_cluster_config(self)"),
        ("ray.tune.tune:run", "_ray_auto_init(entrypoint="),
        ("torch.distributed.rendezvous:_create_c10d_store", "return TCPStore("),
        ("ray._common.deprecation", "logging.getLogger(__name__)"),
        ("ray.tune.trainable.trainable:Trainable", "DEFAULT_STORAGE_PATH"),
        (f"{RLLIB}.algorithms.algorithm_config:AlgorithmConfig", "def __setattr__("),
        (f"{RLLIB}.algorithms.algorithm:Algorithm.default_resource_request", "_get_main_process_bundle(config)"),
        (f"{RLLIB}.env.multi_agent_episode:MultiAgentEpisode.agent_ids", "return set("),
        (f"{RLLIB}.env.multi_agent_episode:MultiAgentEpisode.get_agents_that_stepped", "-> Set["),
        (f"{RLLIB}.env.multi_agent_env_runner:MultiAgentEnvRunner", "seed=self._seed if"),
        (f"{RLLIB}.env.single_agent_env_runner:SingleAgentEnvRunner", "seed=self._seed if"),
        (f"{RLLIB}.core.learner.learner:Learner", "self._optimizer_lr_schedules[optimizer] = scheduler"),
        (f"{RLLIB}.core.learner.learner:Learner", "def _set_optimizer_lr("),
    ],
)
def test_ray_still_does_what_is_patched(where, relied_on):
    """The file is read, as a patch may have replaced what is in memory."""
    module, _, path = where.partition(":")
    node = ast.parse(inspect.getsource(importlib.import_module(module)))
    for name in filter(None, path.split(".")):
        node = next(child for child in node.body if getattr(child, "name", None) == name)
    assert relied_on in ast.unparse(node)


@pytest.mark.parametrize(("cls", "name"), [(cls, name) for cls, names in patches.INHERITED.items() for name in names])
def test_the_inherited_members_are_still_there(cls, name):
    sources = [inspect.getsource(base) for base in pkgutil.resolve_name(cls).__mro__ if "ray" in base.__module__]
    assert re.search(rf"self\.{name}( =|:)|def {name}\(", "".join(sources))


def test_the_private_lookups_answer(local_ray):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.tune import register_env

    register_env("test_patches", dict)
    assert patches.registered_env("test_patches") is dict and patches.registered_env("no such name") is None
    assert patches.attribute_of_key("lambda") == "lambda_"
    assert patches.own_resources(PPOConfig().resources(num_cpus_for_main_process=3)) == {"CPU": 3, "GPU": 0}
    config = PPOConfig().env_runners(env_to_module_connector=lambda *_: [])
    settings = "env_to_module_connector", "module_to_env_connector", "rl_module_spec"
    assert [patches.was_given(config, setting) for setting in settings] == [True, False, False]
    assert patches.machine_cpus() >= 1 and Path(patches.temp_folder()).is_dir()


def test_no_other_file_patches_ray_or_imports_its_private_names():
    private = re.compile(r"\bray[\w.]*\._|from ray\S* import .*\b_|unittest")
    files = Path(uav_marl.__file__).parent.rglob("*.py")
    assert [file.name for file in files if private.search(file.read_text())] == ["patches.py"]


def test_a_private_rays_processes_get_their_share_of_a_busy_machine(local_ray):
    assert ray.get(ray.remote(lambda: os.nice(0)).remote()) == os.nice(0)
