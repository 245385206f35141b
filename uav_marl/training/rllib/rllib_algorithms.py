"""RLlib's own algorithms: one policy for all UAVs, the scenario's metrics, sound seeds, and whole checkpoints."""

import gzip
import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ray import cloudpickle
from ray.rllib.core.columns import Columns
from ray.rllib.utils import force_list
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME
from torch import nn

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.config.names import suggest
from uav_marl.networks.plain import ACTIVATIONS, PlainActor, PlainSettings
from uav_marl.policies.trained import save_policy
from uav_marl.training import patches
from uav_marl.training.environments import EPISODE_MEANS
from uav_marl.training.rllib.progress import last_result
from uav_marl.training.rules import seeds
from uav_marl.world.task import Task

SHARED_POLICY = "shared"
REPLAY_FILE = "replay_buffer.pkl.gz"


def _shared_policy(*args: Any, **kwargs: Any) -> str:
    return SHARED_POLICY


def _log_means(*, episode: Any, metrics_logger: Any, **kwargs: Any) -> None:
    means = next(iter(episode.get_infos(-1).values())).get(EPISODE_MEANS, {})
    for name, value in means.items():
        metrics_logger.log_value(name, value, window=100)


def share_one_policy(config: Any, settings: Mapping[str, Any]) -> None:
    """Unless the ``settings`` have policies of their own."""
    if "policies" not in settings:
        config.multi_agent(policies={SHARED_POLICY})
    if "policy_mapping_fn" not in settings:
        if list(config.policies) != [SHARED_POLICY]:
            raise InputError("config.policy_mapping_fn: is required with `policies`, to say which UAV has which")
        config.multi_agent(policy_mapping_fn=_shared_policy)
    trained = config.policies_to_train
    if isinstance(trained, list | tuple | set) and (unknown := set(trained) - set(config.policies)):
        raise InputError(f"config.policies_to_train: {suggest(min(unknown), config.policies)}")
    _add_callback(config, "on_episode_end", _log_means)
    replay = getattr(config, "replay_buffer_config", None) or {}
    if isinstance(replay.get("type"), str) and not replay["type"].startswith("MultiAgent"):
        replay["type"] = f"MultiAgent{replay['type']}"
    if replay.get("type") == "MultiAgentPrioritizedEpisodeReplayBuffer":
        _add_callback(config, "on_algorithm_init", _make_room_for_all_agents)


def _make_room_for_all_agents(*, algorithm: Any, **kwargs: Any) -> None:
    """The capacity counts the environment's steps, but the tree of priorities is sized as if one agent took them."""
    settings, buffer = algorithm.config.replay_buffer_config, algorithm.local_replay_buffer
    simulator = algorithm.env_creator(algorithm.config.env_config).par_env.simulator
    rows = len(simulator.agents) * (buffer.capacity + simulator.config.slots)  # whole episodes leave at a time
    algorithm.local_replay_buffer = type(buffer)(rows // 2 + 1, alpha=settings.get("alpha", 1))  # it takes twice that
    algorithm.local_replay_buffer.capacity = buffer.capacity


def _add_callback(config: Any, event: str, function: Callable[..., None]) -> None:
    config.callbacks(**{event: [*force_list(getattr(config, f"callbacks_{event}")), function]})


def seed_everything(config: Any, on_scenario: bool, iteration: int) -> None:
    """What RLlib leaves to chance or seeds badly. ``iteration`` is the one that the run goes on from."""
    _add_callback(config, "on_algorithm_init", partial(_seed_replay, iteration))
    if on_scenario:
        _add_callback(config, "on_environment_created", partial(_seed_episodes, iteration))


def _seed_replay(iteration: int, *, algorithm: Any, **kwargs: Any) -> None:
    if hasattr(algorithm.local_replay_buffer, "rng"):
        algorithm.local_replay_buffer.rng = np.random.default_rng([algorithm.config.seed, iteration])


def _seed_episodes(iteration: int, *, env_runner: Any, **kwargs: Any) -> None:
    """RLlib counts up from the seed. So repeats would share their episodes, and train on those that are reported."""
    config, runner = env_runner.config, env_runner.worker_index or 0
    if config.in_evaluation:
        patches.seed_runner(env_runner, seeds.EVALUATION_SEED + runner * config.num_envs_per_env_runner)
    else:
        patches.seed_runner(env_runner, seeds.episode_seeds(config.seed, runner, iteration, 0, 1)[0])


def save_replay(algorithm: Any, folder: Path) -> None:
    """RLlib's checkpoints leave the buffer out. Only its episodes are kept: its own `set_state` is not whole."""
    episodes = getattr(algorithm.local_replay_buffer, "episodes", None)
    if episodes and getattr(algorithm.config, "store_buffer_in_checkpoints", True):
        files.write(folder / REPLAY_FILE, gzip.compress(cloudpickle.dumps(list(episodes)), 1))


def finish_restoring(algorithm: Any, folder: Path) -> None:
    """Brings back the buffer, and this run's learning rates, which RLlib has replaced by the checkpoint's."""
    if algorithm.local_replay_buffer is not None and (folder / REPLAY_FILE).exists():
        for episode in cloudpickle.loads(gzip.decompress((folder / REPLAY_FILE).read_bytes())):
            algorithm.local_replay_buffer.add([episode])
    steps = last_result(folder).get(NUM_ENV_STEPS_SAMPLED_LIFETIME, 0)
    algorithm.learner_group.foreach_learner(partial(patches.reset_learning_rates, env_steps=steps))


def export_policy(algorithm: Any, task: Task, folder: Path) -> None:
    """Saves the actor as a `PlainActor`, if that acts just as it does. RLlib's own form could only be unpickled."""
    config, weights = algorithm.config, algorithm.learner_group.get_weights()
    connectors = "env_to_module_connector", "module_to_env_connector"
    if len(weights) > 1 or any(patches.was_given(config, connector) for connector in connectors):
        return
    ((module_id, state),) = weights.items()
    module = algorithm.get_module(module_id)
    if module.is_stateful():
        return
    module.set_state(state)
    single_controller = not config.is_multi_agent
    inputs = torch.rand(8, task.agents, task.observation_size, generator=torch.Generator().manual_seed(0))
    expected, layers = _trace(module, inputs.flatten(1) if single_controller else inputs.flatten(0, 1), task)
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
                if own.in_features != theirs.in_features or (task.discrete and own.out_features != theirs.out_features):
                    return
                own.weight.copy_(theirs.weight[: own.out_features])  # the last layer's other half is the deviation
                own.bias.copy_(theirs.bias[: own.out_features])
            if torch.allclose(actor.best(inputs).view_as(expected), expected, atol=1e-5):
                save_policy(actor, folder, {"algorithm": type(algorithm).__name__, "seed": config.seed})
                return


def _trace(module: Any, observations: torch.Tensor, task: Task) -> tuple[torch.Tensor, list[nn.Module]]:
    """The module's most likely actions, or the scores of discrete ones, and the layers that it ran for them."""
    ran: list[tuple[nn.Module, torch.Tensor]] = []
    # DQN runs its value head too, which adds the same to every action's score.
    leaves = [one for name, one in module.named_modules() if not list(one.children()) and not name.startswith("vf.")]
    hooks = [leaf.register_forward_hook(lambda layer, _, output: ran.append((layer, output))) for leaf in leaves]
    with torch.no_grad():
        outputs = module.forward_inference({Columns.OBS: observations})
    for hook in hooks:
        hook.remove()
    if (actions := outputs.get(Columns.ACTIONS)) is None:
        distribution = module.get_inference_action_dist_cls().from_logits(outputs[Columns.ACTION_DIST_INPUTS])
        actions = distribution.to_deterministic().sample()
    if task.discrete:
        scores = ran[-1][1]
        chosen = scores.reshape(*actions.shape, -1).argmax(-1)
        actions = scores if chosen.equal(actions) else scores + math.nan
    return actions, [layer for layer, _ in ran]
