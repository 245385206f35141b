"""Workers: each plays its own worlds and learns from them for a round, in whichever process is at hand.

A worker's round follows from its `Turn` alone. So the result does not depend on where it is played, and the trial can
play again whatever a dead process leaves undone.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import RayError, RayTaskError

from uav_marl.training import patches
from uav_marl.training.rllib import keys
from uav_marl.training.rllib.results import Counters
from uav_marl.training.rules.merging import merged_arrays
from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rows

if TYPE_CHECKING:
    from uav_marl.training.rllib.algorithm import ColumnarAlgorithm


@dataclass
class Turn:
    """Where a worker starts a round."""

    worker: int
    arrays: Rows  # the learner's
    counters: Counters  # the run's
    reward_scale: RewardScale


@dataclass
class Played:
    """Where it ends."""

    arrays: Rows
    counters: Counters  # of this round alone
    reward_scale: RewardScale
    episodes: list[Rows]
    figures: dict[str, float]


def room_for(config: Any) -> int:
    """How many processes like this algorithm's own the cluster can hold."""
    needs = {name: need for name, need in patches.own_resources(config).items() if need}
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return sum(min((int(node.get(name, 0) // need) for name, need in needs.items()), default=1) for node in nodes)


class WorkerProcess:
    """A Ray actor with an algorithm of its own."""

    def build(self, algorithm_class: type, config: Any) -> None:
        """Not the constructor, where an error in the user's code would pass for a death."""
        with patches.without_log_folder():
            self._algorithm = algorithm_class(config)

    def play(self, turn: Turn, whole_replay: Rows | None) -> tuple[Played, Rows | None]:
        """Also returns what is new in the worker's replay buffer, of which the trial keeps a copy."""
        replay = self._algorithm.local_learner.replays.get(turn.worker)
        if whole_replay is not None:
            replay.set_arrays([whole_replay], 0, 1)
        played = self._algorithm.play_turn(turn)
        return played, replay and replay.newest(played.counters.env_steps)


@dataclass
class _Remote:
    actor: Any
    built: Any
    in_step: set[int] = field(default_factory=set)  # the workers whose replay buffers it has


class Crew:
    """The trial's own process, and the others that take turns. None is waited for while it starts."""

    def __init__(self, algorithm: "ColumnarAlgorithm") -> None:
        self._algorithm, config, sharing = algorithm, algorithm.config, algorithm.config.sharing()
        self._gain = sharing.merge_gain or config.rule().merge_gain(sharing.workers)
        processes = sharing.num_worker_processes or min(sharing.workers, room_for(config))
        self._remotes = [self._start() for _ in range(processes - 1)]

    def round(self) -> list[Played]:
        """Each worker takes its turn, and the algorithm's learner gets what they have learnt."""
        algorithm, learner = self._algorithm, self._algorithm.local_learner
        start, scale, played = learner.get_arrays(), algorithm.reward_scale, []
        if not scale.std:  # the first rewards set it, and it must mean the same to all
            played = [algorithm.play_turn(Turn(0, start, algorithm.counters, scale))]
            scale = played[0].reward_scale
        waiting = range(len(played), algorithm.config.workers)
        played += self._play([Turn(worker, start, algorithm.counters, scale) for worker in waiting])
        weights = {f"module/{name}" for name, _ in learner.team.named_parameters(remove_duplicate=False)}
        learner.set_arrays(merged_arrays(start, [one.arrays for one in played], weights, self._gain))
        return played

    def _start(self) -> _Remote:
        config = self._algorithm.config.copy(copy_frozen=False)
        blank = type(config)()
        for key in "callbacks_class", "evaluation_interval", *keys.event_keys(keys.ALGORITHM_EVENTS):
            setattr(config, key, getattr(blank, key))  # these are the trial's business
        config.num_worker_processes, config.initial_policy = 1, None
        needs = patches.own_resources(config)
        options = {"num_cpus": needs.pop("CPU"), "num_gpus": needs.pop("GPU"), "resources": needs}
        actor: Any = ray.remote(WorkerProcess).options(**options).remote()
        return _Remote(actor, actor.build.remote(type(self._algorithm), config))

    def ready(self) -> list[int]:
        """The numbers of the other processes that can take a turn now."""
        started = [index for index, one in enumerate(self._remotes) if ray.wait([one.built], timeout=0)[0]]
        return [index for index in started if self._answer(index, self._remotes[index].built) is not False]

    def _answer(self, index: int, asked: Any) -> Any:
        """False if the process has died. Another is then started."""
        try:
            return ray.get(asked)
        except RayTaskError as error:
            raise error.cause from error
        except RayError:
            ray.kill(self._remotes[index].actor)
            self._remotes[index] = self._start()
            return False

    def _play(self, turns: list[Turn]) -> list[Played]:
        replays, ready = self._algorithm.local_learner.replays, self.ready()
        asked: dict[int, tuple[int, _Remote, Any]] = {}
        for turn in turns:
            if (index := turn.worker % (len(self._remotes) + 1) - 1) in ready:
                remote, replay = self._remotes[index], replays.get(turn.worker)
                whole = replay.get_arrays() if replay and turn.worker not in remote.in_step else None
                asked[turn.worker] = index, remote, remote.actor.play.remote(turn, whole)
                remote.in_step.add(turn.worker)
        played = {turn.worker: self._algorithm.play_turn(turn) for turn in turns if turn.worker not in asked}
        for turn in (turn for turn in turns if turn.worker in asked):
            index, remote, question = asked[turn.worker]
            if answer := remote is self._remotes[index] and self._answer(index, question):
                played[turn.worker], news = answer
                if news is not None:
                    replays[turn.worker].catch_up(news)
            else:
                played[turn.worker] = self._algorithm.play_turn(turn)
        return [played[turn.worker] for turn in turns]

    def forget_replays(self) -> None:
        """For when the trial's copies have been replaced."""
        for remote in self._remotes:
            remote.in_step.clear()

    def stop(self) -> None:
        while self._remotes:
            ray.kill(self._remotes.pop().actor)
