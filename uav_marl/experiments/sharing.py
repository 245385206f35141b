"""How many workers a trial has where its settings do not say, and how many processes play them."""

from uav_marl.config.errors import InputError
from uav_marl.experiments import stopping
from uav_marl.experiments.trials import Trial
from uav_marl.training.rllib.config import ColumnarConfig

DEFAULT_WORKERS = 2  # more would cut the updates of the built-in experiments, whose minibatches are small
LEAST_ROUNDS = 20  # workers lag in the first few, and their processes take time to start
LEAST_ROUND_STEPS = 2000  # a shorter round is over before its messages are


def _gains_from_workers(trial: Trial, config: ColumnarConfig) -> bool:
    """Users' own algorithms, learners, runners and environments may count on being in one process."""
    own_code = {"learner_class", "env_runner_cls"} & trial.config.keys()
    if trial.run not in ("SPOR", "MAPPO") or own_code or trial.of_first_release() or not (rules := trial.rules()):
        return False
    episodes = config.rule().num_envs_per_env_runner
    each_round = {"training_iteration": 1, stopping.EPISODES: episodes, stopping.STEPS: episodes * rules.config.slots}
    long_run = stopping.share_done(trial.stop, each_round) <= 1 / LEAST_ROUNDS
    return long_run and each_round[stopping.STEPS] >= LEAST_ROUND_STEPS


def with_workers(trial: Trial, config: ColumnarConfig) -> ColumnarConfig:
    if "workers" not in trial.config and config.workers == 1:
        spare = trial.may_split and trial.room >= DEFAULT_WORKERS and _gains_from_workers(trial, config)
        config.workers = trial.recorded_workers() or (DEFAULT_WORKERS if spare else 1)
        try:
            config.worker_rule()
        except InputError:  # the other settings leave no room for them
            config.workers = 1
    config.num_worker_processes = config.num_worker_processes or min(config.sharing().workers, trial.room)
    return config
