"""From what a user names to a policy."""

import os
from pathlib import Path

from uav_marl.errors import InputError
from uav_marl.names import import_class, is_class_path, suggest
from uav_marl.policies.folders import POLICY_FILE, find_policy
from uav_marl.policies.protocol import Policy, RandomPolicy
from uav_marl.world.settings import WorldSettings
from uav_marl.world.simulator import simulator_for

SHIPPED = Path(__file__).with_name("shipped")


def shipped_policies(scenario: str) -> dict[str, Path]:
    return {file.parent.name: file.parent for file in sorted((SHIPPED / scenario).glob(f"*/{POLICY_FILE}"))}


def load_policy(policy: str | os.PathLike[str], config: WorldSettings, network: str | type | None = None) -> Policy:
    """A policy that takes observations, and gives actions, in the form of ``config``.

    ``policy`` is a built-in name, a run or checkpoint folder, or ``"package.module:Class"``. One that was trained with
    a network of your own needs that class as ``network``: nothing that a saved file names is ever imported.
    """
    simulator = simulator_for(config)
    shipped = shipped_policies(simulator.name)
    if policy == "random":
        return RandomPolicy(config)
    if isinstance(policy, str) and policy in simulator.baselines:
        return import_class(simulator.baselines[policy])(config)
    if isinstance(policy, str) and is_class_path(policy):
        policy_class = import_class(policy)
        if not issubclass(policy_class, Policy):
            raise InputError(f"{policy!r} is not a policy: it has no act(observations)")
        return policy_class(config)  # type: ignore[call-arg]
    if not isinstance(policy, str | os.PathLike):
        raise InputError(f"a policy is a name, a folder, 'module:Class' or an object with act(), not {policy!r}")
    if policy not in shipped and not Path(policy).expanduser().exists():
        names = ["random", *simulator.baselines, *shipped]
        raise InputError(f"{os.fspath(policy)!r} is no folder, and no policy of {simulator.name}. {suggest(policy, names)}")
    folder = shipped[str(policy)] if policy in shipped else find_policy(Path(policy).expanduser())

    from uav_marl.policies.trained import TrainedPolicy  # only now is torch needed

    return TrainedPolicy(folder, simulator, network)
