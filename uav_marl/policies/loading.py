"""From what a user names to a policy."""

import os
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.config.names import class_paths, import_class, is_class_path, suggest
from uav_marl.config.sections import merged
from uav_marl.policies.folders import POLICY_FILE, find_policy
from uav_marl.policies.manifest import Manifest
from uav_marl.policies.protocol import Policy, RandomPolicy
from uav_marl.scenarios import SCENARIOS, simulator_class
from uav_marl.scenarios.files import is_scenario_file, read_scenario
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings

SHIPPED = Path(__file__).with_name("shipped")


def shipped_policies(scenario: str) -> dict[str, Path]:
    return {file.parent.name: file.parent for file in sorted((SHIPPED / scenario).glob(f"*/{POLICY_FILE}"))}


def load_policy(policy: str | os.PathLike[str], config: WorldSettings, network: str | type | None = None) -> Policy:
    """A policy that takes observations, and gives actions, in the form of ``config``.

    ``policy`` is a built-in name, a run or checkpoint folder, or ``"package.module:Class"``. One that was trained with
    a network of your own needs that class as ``network``: nothing that a saved file names is ever imported.
    """
    rules = Rules.of(config)
    shipped = shipped_policies(rules.name)
    if policy == "random":
        return RandomPolicy(config)
    if isinstance(policy, str) and policy in rules.scenario.baselines:
        return import_class(rules.scenario.baselines[policy])(config)
    if isinstance(policy, str) and is_class_path(policy):
        policy_class = import_class(policy)
        if not issubclass(policy_class, Policy):
            raise InputError(f"{policy!r} is not a policy: it has no act(observations)")
        return policy_class(config)  # type: ignore[call-arg]
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"a policy is a name, a folder, 'module:Class' or an object with act(), not {policy!r}")
    if policy not in shipped and not Path(policy).expanduser().exists():
        names = ["random", *rules.scenario.baselines, *shipped]
        raise InputError(f"{os.fspath(policy)!r} is no folder, and no policy of {rules.name}. {suggest(policy, names)}")
    folder = shipped[str(policy)] if policy in shipped else find_policy(Path(policy).expanduser())

    from uav_marl.policies.trained import TrainedPolicy  # only now is torch needed

    return TrainedPolicy(folder, rules, network)


def trained_scenario(path: Path, env: str | None, changes: Any) -> tuple[str | type, dict[str, Any]]:
    """The scenario and settings that a saved policy was trained on, with the caller's ``env`` and ``changes``.

    A class that the policy's files name must be named by the caller too.
    """
    if env and is_scenario_file(env):
        return read_scenario(env, changes)
    form = Manifest.read(find_policy(path)).form
    changes = read_scenario(env or "", changes)[1]
    if form is None:
        if env is None:
            raise InputError(f"{path} was not trained on one of the scenarios; name one with --env")
        return env, changes
    if env is None and (form.variant or form.scenario not in SCENARIOS):
        raise InputError(f"{path} was trained on {form.variant or form.scenario}; name it with --env if you trust it")
    if simulator_class(env or form.scenario).name != form.scenario:
        return env or form.scenario, changes
    settings = merged(form.env_config, changes)
    if unnamed := set(class_paths(settings)) - set(class_paths(changes)):
        how = "if you trust it, give a scenario file as --env, or its kind in --config"
        raise InputError(f"{path} was trained with the plug-in {min(unnamed)}; {how}")
    return env or form.scenario, settings
