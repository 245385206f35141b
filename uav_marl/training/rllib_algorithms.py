"""RLlib's own algorithms on the scenarios: one policy for all UAVs, the metrics in the results, and a saved policy."""

import itertools
from pathlib import Path
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from torch import nn

from uav_marl.networks.plain import ACTIVATIONS, PlainActor, PlainSettings
from uav_marl.policies.trained import save_policy
from uav_marl.training.environments import EPISODE_MEANS
from uav_marl.world.task import Task

SHARED_POLICY = "shared"


def _shared_policy(*args: Any, **kwargs: Any) -> str:
    return SHARED_POLICY


def _log_means(*, episode: Any, metrics_logger: Any, **kwargs: Any) -> None:
    means = next(iter(episode.get_infos(-1).values())).get(EPISODE_MEANS, {})
    for name, value in means.items():
        metrics_logger.log_value(name, value, window=100)


def share_one_policy(config: Any) -> None:
    config.multi_agent(policies={SHARED_POLICY}, policy_mapping_fn=_shared_policy)
    config.callbacks(on_episode_end=_log_means)
    replay = getattr(config, "replay_buffer_config", None) or {}
    if isinstance(replay.get("type"), str) and not replay["type"].startswith("MultiAgent"):
        replay["type"] = f"MultiAgent{replay['type']}"


def export_policy(algorithm: Any, task: Task, folder: Path) -> None:
    """Saves the actor as a `PlainActor`, if that acts just as it does. RLlib's own form could only be unpickled."""
    config, weights = algorithm.config, algorithm.learner_group.get_weights()
    if len(weights) > 1 or config._env_to_module_connector or config._module_to_env_connector:
        return
    ((module_id, state),) = weights.items()
    module = algorithm.get_module(module_id)
    if module.is_stateful():
        return
    module.set_state(state)
    single_controller = not config.is_multi_agent
    inputs = torch.rand(8, task.agents, task.observation_size, generator=torch.Generator().manual_seed(0))
    expected, layers = _trace(module, inputs.flatten(1) if single_controller else inputs.flatten(0, 1))
    linears = [layer for layer in layers if isinstance(layer, nn.Linear)]
    after = [type(then).__name__ for layer, then in itertools.pairwise(layers) if layer in linears[:-1]]
    hidden = [name if name in ACTIVATIONS else "Identity" for name in after]
    for last in "Identity", "Tanh":
        widths = [layer.out_features for layer in linears[:-1]]
        settings = {"hiddens": widths, "activations": [*hidden, last], "single_controller": single_controller}
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            actor = PlainActor(task, PlainSettings.parse(settings))
            own: Any
            for own, theirs in zip(list(actor.layers)[::2], linears, strict=True):
                if own.in_features != theirs.in_features:
                    return
                own.weight.copy_(theirs.weight[: own.out_features])  # the last layer's other half is the deviation
                own.bias.copy_(theirs.bias[: own.out_features])
            if torch.allclose(actor.best(inputs).view_as(expected), expected, atol=1e-5):
                save_policy(actor, folder, {"algorithm": type(algorithm).__name__, "seed": config.seed})
                return


def _trace(module: Any, observations: torch.Tensor) -> tuple[torch.Tensor, list[nn.Module]]:
    """The module's most likely actions, and the layers that it ran for them."""
    layers: list[nn.Module] = []
    leaves = [layer for layer in module.modules() if not list(layer.children())]
    hooks = [leaf.register_forward_hook(lambda layer, *_: layers.append(layer)) for leaf in leaves]
    with torch.no_grad():
        logits = module.forward_inference({Columns.OBS: observations})[Columns.ACTION_DIST_INPUTS]
    for hook in hooks:
        hook.remove()
    return module.get_inference_action_dist_cls().from_logits(logits).to_deterministic().sample(), layers
