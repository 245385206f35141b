"""Small environments with known answers."""

import errno
import os
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Discrete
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


class Game(ParallelEnv):
    """Two agents should answer a cue in each of six steps. ``config`` says what pays, and what is hidden."""

    metadata = {"name": "game"}  # noqa: RUF012
    possible_agents = ["left", "right"]  # noqa: RUF012

    def __init__(self, config):
        self.config, self.choices = config, config.get("choices", 3)
        if config.get("luck"):
            self.state_space = Box(0, 1, (1,))

    def observation_space(self, agent):
        return Box(0, 1, (self.choices + 1,))

    def action_space(self, agent):
        return Box(-1, 1, (1,)) if self.config.get("continuous") else Discrete(self.choices, start=1)

    def state(self):
        return np.float32([self.luck])

    def _observe(self):
        hidden = self.config.get("once") and self.slot
        self.cues = self.cues if hidden else {agent: self.rng.integers(self.choices) for agent in self.possible_agents}
        self.luck = self.rng.random()
        seen = {
            agent: np.eye(self.choices + 1, dtype=np.float32)[cue] * (not hidden) for agent, cue in self.cues.items()
        }
        seen["right"][-1] = 1
        return seen

    def reset(self, seed=None, options=None):
        self.rng, self.agents, self.slot = np.random.default_rng(seed), self.possible_agents[:], 0
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        if self.config.get("continuous"):  # a choice is a stretch of a line
            actions = {
                agent: 1 + np.abs(one[0] - np.linspace(-0.9, 0.9, self.choices)).argmin()
                for agent, one in actions.items()
            }
        rewards = {agent: float(action - 1 == self.cues[agent]) for agent, action in actions.items()}
        infos = {agent: {"hit": hit} for agent, hit in rewards.items()}
        if self.config.get("zero_sum"):
            rewards = {agent: 2 * hit - sum(rewards.values()) for agent, hit in rewards.items()}
        if self.config.get("pooled"):
            rewards = dict.fromkeys(rewards, sum(rewards.values()) / len(rewards))
        rewards = {agent: reward + self.config.get("luck", 0) * self.luck for agent, reward in rewards.items()}
        self.slot += 1
        left = {
            agent: self.slot == 6 or (agent == "left" and self.slot == self.config.get("leaves")) for agent in actions
        }
        self.agents = [agent for agent in self.agents if not left[agent]]
        return self._observe(), rewards, left, dict.fromkeys(actions, False), infos
