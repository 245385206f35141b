"""Small environments with known answers."""

import errno
import os

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from uav_marl.training import SPOR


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
