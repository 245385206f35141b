"""Small environments with known answers."""

import errno
import os
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from uav_marl.training import SPOR, PPOLearner


class FillsTheDisk(SPOR):
    def save_to_path(self, path=None, **kwargs):
        super().save_to_path(path)
        if self.iteration > 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class Echo(ParallelEnv):
    """Each of two agents should answer with its own observation, on an action range that is not [−1, 1]."""

    metadata = {"name": "echo"}  # noqa: RUF012
    possible_agents = ["left", "right"]  # noqa: RUF012

    def __init__(self, config=None):
        self.ends = (config or {}).get("ends", "truncated")

    def observation_space(self, agent):
        return Box(0, 1, (1,))

    def action_space(self, agent):
        return Box(-0.5, 1.5, (1,))

    def _observe(self):
        self.seen = {agent: self.rng.random(1, np.float32) for agent in self.possible_agents}
        return self.seen

    def reset(self, seed=None, options=None):
        self.rng, self.agents = np.random.default_rng(seed), self.possible_agents[:]
        self.left = int(self.rng.integers(3, 8))
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        error = float(sum(abs(actions[agent] - self.seen[agent])[0] for agent in self.agents))
        self.left -= 1
        agents, self.agents = self.agents, self.agents if self.left else []
        flags = [dict.fromkeys(agents, not self.left and self.ends == how) for how in ("terminated", "truncated")]
        return self._observe(), dict.fromkeys(agents, -error), *flags, {agent: {"error": error} for agent in agents}


class Odd(Echo):
    """`Echo`, with one of the habits that other people's environments have."""

    def __init__(self, config):
        super().__init__()
        self.habit = config["habit"]

    def action_space(self, agent):
        boxes = {"unbounded": Box(-np.inf, np.inf, (1,)), "half-bounded": Box(0, np.inf, (1,))}
        boxes |= {"wide": Box(-10, 10, (1,)), "whole": Box(0, 2, (1,), int)}
        return boxes.get(self.habit) or super().action_space(agent)

    def reset(self, seed=None, options=None):
        if self.habit == "global seed":
            np.random.seed(seed)  # noqa: NPY002
        return super().reset(seed, options)

    def step(self, actions):
        self.played = actions
        self.left += self.habit == "endless"
        observations, rewards, terminated, truncated, infos = super().step(actions)
        if self.habit == "unequal":
            rewards = {"left": 1, "right": 0.2}
        elif self.habit == "sparse":
            rewards = {"left": 1}
        elif self.habit == "wide":
            rewards = dict.fromkeys(rewards, -sum(abs(float(action[0]) - 5) for action in actions.values()))
        elif self.habit == "infos":
            infos = {"left": {"reward": 7}, "right": {} if self.left else {"arrived": 1}}
        return observations, rewards, terminated, truncated, infos


class LosesALearner(PPOLearner):
    """The second learner dies, once. The first then fails as it would on a GPU, with no word of gloo."""

    def learn(self, rows, timesteps, generator):
        mark = Path(self.config.learner_config_dict["mark"])
        if timesteps["before"] and self._learner_index and not mark.exists():
            mark.touch()
            os._exit(1)
        try:
            return super().learn(rows, timesteps, generator)
        except RuntimeError:
            raise RuntimeError("NCCL error: remote process exited") from None
