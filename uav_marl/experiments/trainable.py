"""One trial as a Tune ``Trainable``. It keeps its own checkpoints, and goes on from the last after any death."""

import itertools
import json
import math
import shutil
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ray import tune
from ray.exceptions import RayActorError, RayError, RayTaskError

from uav_marl.config.errors import InputError, TrainingError
from uav_marl.config.files import write
from uav_marl.evaluation.episodes import evaluate
from uav_marl.experiments import building, stopping
from uav_marl.experiments.trial_log import TrialLog
from uav_marl.experiments.trials import Trial
from uav_marl.policies.folders import POLICY_FOLDER, PROGRESS_FILE, checkpoints
from uav_marl.policies.loading import load_policy
from uav_marl.training.cluster import signals
from uav_marl.training.rllib import progress, rllib_algorithms
from uav_marl.training.rllib.algorithm import ColumnarAlgorithm
from uav_marl.training.rllib.inheritance import FIRST_RELEASE
from uav_marl.training.rules.seeds import SEARCH_SEED
from uav_marl.version import __version__
from uav_marl.world.task import Task

CHECKPOINT_EVERY_S = 30
SCORINGS = 4  # a search scores each trial this often, evenly over its budget
KEYS_DUE_ITERATIONS = 10
LEARNER_ANSWER_S = 10


class TrialTrainable(tune.Trainable):
    """Tune's config holds only plain values, from which a subclass's `plan` makes the trial."""

    plan: Callable[[dict[str, Any]], Trial]

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        settings = building.algorithm_config(cls.plan(config))
        return settings.algo_class.default_resource_request(settings.to_dict())

    def setup(self, config: dict[str, Any]) -> None:
        signals.unblock_for_children()
        self._trial = type(self).plan(config)
        self._algorithm: Any = None
        self._log: TrialLog | None = None
        self._result: dict[str, float] = {}
        self._unsaved = False

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        """Reports an error as a result, unless a process died: Tune would try again, and only a death is mended so."""
        try:
            return self._step()
        except Exception as error:
            self._unsaved = False
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, RayError) or self._lost_a_learner():
                raise
            expected = isinstance(cause, InputError | TrainingError | OSError)
            return {"done": True, "error": str(cause) if expected else "".join(traceback.format_exception(error))}

    def _lost_a_learner(self) -> bool:
        """Those that are left then fail, with whatever error their library for exchanging gradients has."""
        group = self._algorithm and self._algorithm.learner_group
        if not (group and group.is_remote):
            return False
        answers = group.foreach_learner(lambda learner: None, healthy_only=False, timeout_seconds=LEARNER_ANSWER_S)
        return any(isinstance(answer.get(), RayActorError) for answer in answers)

    def _step(self) -> dict[str, Any]:
        trial = self._trial
        if self._algorithm is None:
            self._start()
        before, self._unsaved = stopping.share_done(trial.stop, self._result), False
        if before < 1:  # it is 1 if this trial died between its last checkpoint and saying so
            result = progress.flat_numbers(self._algorithm.train())
            result["training_iteration"] = self._result.get("training_iteration", 0) + 1
            result["time_total_s"] = self._result.get("time_total_s", 0) + result["time_this_iter_s"]
            self._result = result
            self._check_stop_keys()
            self._record(before, stopping.share_done(trial.stop, result))
        share = stopping.share_done(trial.stop, self._result)
        return {**self._result, "percent_done": 100 * share, "done": share == 1}

    def _start(self) -> None:
        trial = self._trial
        if not trial.parent.is_dir():
            raise TrainingError(f"{trial.parent} is not on this node; the storage path must be shared by all nodes")
        trial.folder.mkdir(exist_ok=True)
        params = {"run": trial.run, "config": trial.config, "varied": trial.varied, "repeat": trial.repeat}
        write(trial.folder / "params.json", json.dumps(progress.plain(params), indent=1))
        self._result, self._saved_at = trial.result(), -math.inf
        self._missing_keys = set(trial.stop)
        self._log = TrialLog(trial.folder, self._result)
        self._algorithm = building.build(trial)
        for broken in itertools.filterfalse(progress.is_whole, checkpoints(trial.folder)):
            broken.rename(broken.with_name(f"broken_{time.time_ns()}_{broken.name}"))  # or it would pass for the newest
        if checkpoint := trial.checkpoint():
            self._algorithm.load_checkpoint(str(checkpoint))
            if not isinstance(self._algorithm, ColumnarAlgorithm):
                rllib_algorithms.finish_restoring(self._algorithm, checkpoint)

    def _check_stop_keys(self) -> None:
        self._missing_keys -= self._result.keys()
        due = KEYS_DUE_ITERATIONS + (self._algorithm.config.evaluation_interval or 0)
        learning = any(key.startswith("learners/") and "loss" in key for key in self._result)
        if self._missing_keys and learning and self._result["iterations_since_restore"] >= due:
            raise InputError(f"stop.{min(self._missing_keys)}: no result has this key")

    def _record(self, share_before: float, share: float) -> None:
        assert self._log is not None
        self._log.add(self._result)
        every = self._trial.checkpointing.checkpoint_frequency
        due = (
            self._result["training_iteration"] % every == 0
            if every
            else time.monotonic() > self._saved_at + CHECKPOINT_EVERY_S
        )
        scoring = self._trial.search is not None and int(share * SCORINGS) > int(share_before * SCORINGS)
        self._unsaved = True
        if due or scoring or share == 1:
            self._save(scoring)

    def _save(self, scoring: bool = False) -> None:
        """A checkpoint gets its name only once it is whole."""
        assert self._log is not None
        folder, partial = self._trial.folder, self._trial.folder / ".partial"
        shutil.rmtree(partial, ignore_errors=True)
        try:
            self._algorithm.save_to_path(str(partial))
            if not isinstance(self._algorithm, ColumnarAlgorithm):
                rllib_algorithms.save_replay(self._algorithm, partial)
                if rules := self._trial.rules():
                    rllib_algorithms.export_policy(self._algorithm, Task.of(rules), partial / POLICY_FOLDER)
            if scoring:
                self._result["score"] = self._score(partial)
            state = json.loads((partial / PROGRESS_FILE).read_bytes()) if (partial / PROGRESS_FILE).exists() else {}
            state["began_with"] = FIRST_RELEASE if self._trial.of_first_release() else __version__
            progress.write_progress(partial, self._result, {"seed": self._algorithm.config.seed, **state})
            final = folder / f"checkpoint_{int(self._result['training_iteration']):06d}"
            shutil.rmtree(final, ignore_errors=True)  # only a damaged one can be there
            partial.rename(final)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        self._saved_at, self._unsaved = time.monotonic(), False
        self._log.write_table()
        self._drop_old_checkpoints()

    def _score(self, checkpoint: Path) -> float:
        trial, rules = self._trial, self._trial.rules()
        assert trial.search is not None and rules is not None
        policy = load_policy(checkpoint, rules.config, trial.config.get("network"))
        episodes = evaluate(rules.scenario, policy, trial.search.episodes, SEARCH_SEED, trial.config["env_config"])
        return float(episodes[trial.search.metric].mean())

    def _drop_old_checkpoints(self) -> None:
        """Keeps the newest, which a resume needs, and the best or newest of the rest."""
        settings = self._trial.checkpointing
        *older, _ = checkpoints(self._trial.folder)
        if key := settings.checkpoint_score_attribute:
            sign = 1 if settings.checkpoint_score_order == "max" else -1
            older.sort(key=lambda one: sign * progress.last_result(one).get(key, -sign * math.inf))
        if settings.num_to_keep is not None:
            for checkpoint in older[: max(0, len(older) - settings.num_to_keep + (not key))]:
                (checkpoint / PROGRESS_FILE).unlink()  # first, so that a half-deleted one is not taken for whole
                shutil.rmtree(checkpoint)

    def cleanup(self) -> None:
        """Tune calls it when a scheduler, a time budget or Ctrl-C ends the trial too."""
        try:
            if self._unsaved:
                self._save()
        finally:
            for closing in self._log and self._log.close, self._algorithm and self._algorithm.stop:
                if closing:
                    closing()
