"""The ``Algorithm`` that both learning rules build on: whole episodes in each iteration, with the updates inside."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, Self

import ray
import torch
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.callbacks.utils import make_callback
from ray.rllib.core import ALL_MODULES, COMPONENT_LEARNER, COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from ray.rllib.utils.metrics import (
    ENV_RUNNER_RESULTS,
    LEARNER_RESULTS,
    NUM_ENV_STEPS_SAMPLED_LIFETIME,
    NUM_ENV_STEPS_TRAINED_LIFETIME,
)
from ray.tune import PlacementGroupFactory

from uav_marl.config.errors import TrainingError
from uav_marl.physics.arrays import namespace
from uav_marl.policies.folders import POLICY_FOLDER, find_checkpoint
from uav_marl.policies.trained import save_policy
from uav_marl.scenarios.files import self_contained, without_cells
from uav_marl.training import patches
from uav_marl.training.cluster.ray_start import ensure_ray
from uav_marl.training.rllib import checkpoints, evaluating, inheritance, on_device
from uav_marl.training.rllib.config import spaces_of
from uav_marl.training.rllib.results import Counters, episode_figures, mean_figures
from uav_marl.training.rllib.workers import Crew, Played, Turn
from uav_marl.training.rules import merging, seeds
from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rollout, Rows, Sample, joined

patches.start_tune_with(ensure_ray)


class ColumnarAlgorithm(Algorithm):
    def __init__(self, config: Any = None, **kwargs: Any) -> None:
        ensure_ray()  # before RLlib asks for this node's address, which it would find by opening a socket
        if isinstance(config, dict) and "class" in config and "_made_by" not in config:  # a pickle of the first release
            model_config = {**inheritance.model_config(config["network"], None), **config["_model_config"]}
            config = {**config, "_model_config": model_config}
        super().__init__(config, **kwargs)

    def setup(self, config: Any) -> None:
        self.config = config = config.copy(copy_frozen=False)
        if config.seed is None:
            config.seed = seeds.fresh_seed()
        config.env_config = self_contained(config.env, config.env_config)
        self.rule = config.worker_rule()
        config.workers = config.sharing().workers
        self.task, slots = config.probe()
        config.rule().check_memory(self.task, slots)
        config.observation_space, config.action_space = spaces_of(self.task)
        initial_weights = checkpoints.adopt_initial_policy(config, self.task)
        evaluating.check(config, self.task)
        on_device.check(config, self.task)
        config.custom_evaluation_function = config.custom_evaluation_function or _evaluate
        config.freeze()
        self.counters, self.reward_scale = Counters(), RewardScale()
        self._episodes: list[Rows] = []
        self._figures: dict[str, float] = {}
        torch.set_num_threads(max(1, int(patches.own_resources(config)["CPU"])))  # else it takes every core
        self._crew = Crew(self)
        super().setup(config)
        if config.worlds_on_device:
            self.env_runner.move_to(self.local_learner.team, self.local_learner.device)
        if initial_weights:
            self._each_learner(lambda learner: learner.warm_start(initial_weights))
            self._pull_weights()

    @abstractmethod
    def fragment_slots(self, worlds: int) -> int | None:
        """For how many slots all runners' ``worlds`` play between two updates; None for whole episodes."""

    @abstractmethod
    def training_rows(self, rollouts: list[Rollout]) -> Rows:
        """What the learners get from the rollouts."""

    @classmethod
    def default_resource_request(cls, config: Any) -> PlacementGroupFactory:
        """RLlib's, and as much again for each further process of its workers."""
        request = super().default_resource_request(config)
        sharing = cls.get_default_config().update_from_dict(config).sharing()
        return PlacementGroupFactory(
            request.bundles * (sharing.num_worker_processes or sharing.workers), request.strategy
        )

    @property
    def local_learner(self) -> Any:
        """Of a run with no remote learners."""
        return self._each_learner(lambda learner: learner)[0]

    def training_step(self) -> None:
        counters = self.counters
        before = dataclasses.replace(counters)
        played = self._crew.round() if self.config.workers > 1 else [self._round(0, counters, self.reward_scale)]
        for one in played:
            counters.add(one.counters)
            self._episodes += one.episodes
        self._figures = mean_figures([one.figures for one in played]) or self._figures
        self.reward_scale = merging.merged_scale([one.reward_scale for one in played])
        counters.rounds += 1
        self._pull_weights()
        # RLlib looks here to see whether an iteration has had its `min_…_timesteps_per_iteration`.
        for key, steps in (
            ((ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME), counters.env_steps - before.env_steps),
            (
                (LEARNER_RESULTS, ALL_MODULES, NUM_ENV_STEPS_TRAINED_LIFETIME),
                counters.trained_steps - before.trained_steps,
            ),
        ):
            self.metrics.log_value(key, steps, reduce="lifetime_sum")

    def play_turn(self, turn: Turn) -> Played:
        """A worker's round, in this process."""
        learner = self.local_learner
        learner.share = turn.worker
        learner.set_arrays(turn.arrays)
        self._pull_weights()
        played = self._round(turn.worker, turn.counters, turn.reward_scale)
        return dataclasses.replace(played, arrays=learner.get_arrays())

    def _round(self, worker: int, run: Counters, reward_scale: RewardScale) -> Played:
        """Plays an episode in each world, and learns on the way."""
        self.reward_scale = dataclasses.replace(reward_scale)
        played = Played({}, Counters(), self.reward_scale, [], {})
        for samples in self._samples(worker, run.rounds):
            rollouts = [rollout for sample in samples for rollout in sample.rollouts]
            played.episodes += [episodes for sample in samples for episodes in sample.episodes]
            if not all(namespace(rollout.rewards).isfinite(rollout.rewards).all() for rollout in rollouts):
                raise TrainingError("the environment gave a reward that is NaN or infinite")
            if rollouts:
                played.figures = self._learn(rollouts, run.env_steps, played.counters) or played.figures
        played.counters.episodes = sum(len(episodes["reward"]) for episodes in played.episodes)
        return played

    def _samples(self, worker: int, iteration: int) -> Iterator[list[Sample]]:
        """Round after round of the runners' samples, until their episodes are over."""
        group = self.env_runner_group
        playing = group.healthy_worker_ids()
        slots = self.config.rollout_fragment_length
        if slots == "auto":
            slots = self.fragment_slots(max(1, len(playing)) * self.rule.num_envs_per_env_runner)
        options = {"iteration": iteration, "slots": slots, "first": True, "worker": worker}
        if not playing:  # none was asked for, or all are down and the local runner stands in
            while (sample := self.env_runner.sample(**options)).playing:
                yield [sample]
                options["first"] = False
            yield [sample]
        while playing:
            weights = ray.put(self.env_runner.get_state())
            answers = group.foreach_env_runner(
                lambda runner, weights=weights: (runner.worker_index, runner.attempt(ray.get(weights), **options)),
                local_env_runner=False,
                remote_worker_ids=playing,
            )
            answers.sort(key=lambda answer: answer[0])
            for _, sample in answers:
                if isinstance(sample, Exception):
                    raise sample
            yield [sample for _, sample in answers]
            playing = [index for index, sample in answers if sample.playing]
            options["first"] = False

    def _learn(self, rollouts: list[Rollout], earlier_steps: int, counters: Counters) -> dict[str, float]:
        """Returns the losses. Schedules go by the whole run's steps, as if all workers kept pace."""
        rows, workers = self.training_rows(rollouts), self.config.workers
        timesteps = {"before": earlier_steps + workers * counters.env_steps}
        counters.env_steps += sum(rollout.steps for rollout in rollouts)
        timesteps[NUM_ENV_STEPS_SAMPLED_LIFETIME] = earlier_steps + workers * counters.env_steps
        # Learners that took different numbers of gradient steps would wait for each other for ever.
        count = len(rows["inputs"])
        if even := count - count % max(1, self.config.num_learners):
            batch = SampleBatch({name: values[:even] for name, values in rows.items()})
            results = self.learner_group.update(
                batch=MultiAgentBatch({DEFAULT_MODULE_ID: batch}, even), timesteps=timesteps
            )
            counters.updates += int(results[0].pop("updates"))
            counters.trained_steps += sum(int(result.pop("trained_steps")) for result in results)
            if not self.config.worlds_on_device:  # where the learner's own module plays
                self._pull_weights()
            return mean_figures(results)
        return {}

    def _pull_weights(self) -> None:
        state = self.learner_group.get_state(f"{COMPONENT_LEARNER}/{COMPONENT_RL_MODULE}", inference_only=True)
        self.env_runner.set_state(state[COMPONENT_LEARNER])

    def _each_learner(self, function: Any) -> list[Any]:
        results = sorted(self.learner_group.foreach_learner(function), key=lambda result: result.actor_id or 0)
        if failed := [result for result in results if not result.ok]:
            raise failed[0].get()
        return [result.get() for result in results]

    def step(self) -> dict[str, Any]:
        """RLlib's result, with exact counters and this iteration's means: its logger's are windowed or inflated."""
        self._episodes = []
        result = super().step()
        own = self.counters.results(self.task.agents)
        own[ENV_RUNNER_RESULTS] |= episode_figures(joined(self._episodes)) if self._episodes else {}
        own[LEARNER_RESULTS][DEFAULT_MODULE_ID] = self._figures
        for key, value in own.items():
            result[key] = {**result.get(key, {}), **value} if isinstance(value, dict) else value
        return result

    def evaluate(self, parallel_train_future: Any = None) -> dict[str, Any]:
        """As RLlib's, which would drop what the evaluation function returns."""
        group = self.eval_env_runner_group
        if group and self.config.custom_evaluation_function is not _evaluate:
            group.local_env_runner.set_state(self.env_runner.get_state())
        self._announce("on_evaluate_start", metrics_logger=self.metrics)
        results = self.config.custom_evaluation_function(self, group)[0]
        self._announce("on_evaluate_end", metrics_logger=self.metrics, evaluation_metrics=results)
        return results

    def _announce(self, event: str, **details: Any) -> None:
        functions = getattr(self.config, f"callbacks_{event}")
        make_callback(event, self.callbacks, functions, kwargs={"algorithm": self, **details})

    def compute_single_action(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            "this belongs to RLlib's old API stack; use uav_marl.load_policy(algorithm.save_to_path(folder), "
            "env.config).act(observations), or algorithm.get_module().forward_inference({'obs': observations})"
        )

    compute_actions = get_policy = compute_single_action

    def get_state(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Everything that training goes on from, as plain data and arrays."""
        return {
            "training_iteration": self.iteration,
            "seed": self.config.seed,
            "counters": dataclasses.asdict(self.counters),
            "reward_scale": dataclasses.asdict(self.reward_scale),
            "learners": [shard for own in self._each_learner(lambda learner: learner.get_shards()) for shard in own],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        shards = state["learners"]
        self._each_learner(lambda learner: learner.set_shards(shards))
        self._crew.forget_replays()
        self._pull_weights()
        self._iteration = state["training_iteration"]
        self.counters, self.reward_scale = Counters(**state["counters"]), RewardScale(**state["reward_scale"])

    def cleanup(self) -> None:
        self._crew.stop()
        super().cleanup()

    def get_ctor_args_and_kwargs(self) -> Any:
        """RLlib pickles these into each checkpoint, which is to name a raster and not to hold its cells."""
        (state,), keywords = super().get_ctor_args_and_kwargs()
        return ({**state, "env_config": without_cells(state["env_config"])},), keywords

    def save_to_path(self, path: str | Path | None = None, **kwargs: Any) -> str:
        state = self.get_state()
        # This writes only what `Algorithm.from_checkpoint` needs to find the class. Nothing of ours reads it.
        folder = Path(super().save_to_path(path and Path(path).resolve(), state={"training_iteration": self.iteration}))
        training = {"algorithm": type(self).__name__, "seed": self.config.seed, "env_steps": self.counters.env_steps}
        save_policy(self.env_runner.module.network, folder / POLICY_FOLDER, training)
        checkpoints.write(folder, state, self.config, self._last_result)
        return str(folder)

    def restore_from_path(self, path: str | Path, **kwargs: Any) -> None:
        state = checkpoints.read(folder := find_checkpoint(Path(path)))
        with torch.random.fork_rng(devices=[]):
            checkpoints.check_fit(folder, state["learners"][0], self.config.module_spec(self.task).build())
        self.set_state(state)
        self._announce("on_checkpoint_loaded")

    def load_checkpoint(self, checkpoint_dir: str) -> None:
        self.restore_from_path(checkpoint_dir)  # RLlib's would announce it a second time

    @classmethod
    def from_checkpoint(cls, path: Any, **kwargs: Any) -> Self:
        """Rebuilds the algorithm from the checkpoint's JSON, or from ``config=``. It unpickles nothing."""
        folder = find_checkpoint(Path(getattr(path, "path", path)))
        algorithm = cls(kwargs.get("config") or checkpoints.saved_config(folder))
        algorithm.restore_from_path(folder)
        return algorithm


def _evaluate(algorithm: ColumnarAlgorithm, group: Any) -> tuple[dict[str, Any], int, int]:
    episodes = joined(list(evaluating.play(algorithm.config, algorithm.env_runner.module.network)))
    steps = math.ceil(episodes["episode_len"].sum())
    return {ENV_RUNNER_RESULTS: episode_figures(episodes)}, steps, steps * algorithm.task.agents
