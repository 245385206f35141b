"""MADRL-ZX's update as it is usually written, agent by agent in plain torch, to be timed against the package's."""

import copy
import itertools
from collections.abc import Callable

import torch
from torch import nn

from uav_marl.envs import offloading_v0
from uav_marl.training.rules.settings import MADRLZXSettings


def _mlp(*widths: int) -> nn.Sequential:
    layers = [
        part
        for inputs, outputs in itertools.pairwise(widths)
        for part in (nn.Linear(inputs, outputs), nn.LayerNorm(outputs, elementwise_affine=False), nn.ReLU())
    ]
    return nn.Sequential(*layers[:-2])


def updates() -> Callable[[], int]:
    """It plays as many steps as the package, on the package's batch, but pays nothing for a replay buffer."""
    rule = MADRLZXSettings.parse({})
    hiddens, env = rule.network_defaults["fcnet_hiddens"], offloading_v0.batch_env(rule.num_envs_per_env_runner)
    agents, features, entries = len(env.agents), env.observation_fields.size, env.action_fields.size
    actors = [_mlp(features, *hiddens, entries) for _ in range(agents)]
    critics = [_mlp(agents * (features + entries), *hiddens, 1) for _ in range(agents)]
    target_actors, target_critics = copy.deepcopy(actors), copy.deepcopy(critics)
    actor_adams = [torch.optim.Adam(actor.parameters(), rule.actor_lr) for actor in actors]
    critic_adams = [torch.optim.Adam(critic.parameters(), rule.critic_lr) for critic in critics]
    seen, following = torch.rand(2, rule.train_batch_size, agents, features)
    played = list(torch.rand(agents, rule.train_batch_size, entries))
    reward, weight = torch.rand(2, rule.train_batch_size, 1)

    def descend(loss: torch.Tensor, adam: torch.optim.Adam) -> None:
        adam.zero_grad()
        loss.backward()
        adam.step()

    def update() -> None:
        with torch.no_grad():
            next_actions = [actor(following[:, index]).tanh() for index, actor in enumerate(target_actors)]
            next_input = torch.cat([following.flatten(1), *next_actions], 1)
        for index in range(agents):
            with torch.no_grad():
                target = reward + rule.gamma * target_critics[index](next_input)
            error = target - critics[index](torch.cat([seen.flatten(1), *played], 1))
            descend((weight * error.square()).mean(), critic_adams[index])
            pre_tanh = actors[index](seen[:, index])
            actions = [*played[:index], pre_tanh.tanh(), *played[index + 1 :]]
            value = critics[index](torch.cat([seen.flatten(1), *actions], 1))
            descend(pre_tanh.square().mean() - value.mean(), actor_adams[index])
        with torch.no_grad():
            for slow, fast in zip([*target_actors, *target_critics], [*actors, *critics], strict=True):
                for old, new in zip(slow.parameters(), fast.parameters(), strict=True):
                    old.lerp_(new, rule.tau)

    @torch.no_grad()
    def play() -> None:
        observations = env.reset()
        for _ in range(env.config.slots):
            inputs = torch.from_numpy(observations)
            actions = torch.stack([actor(inputs[:, index]).tanh() for index, actor in enumerate(actors)], 1)
            observations = env.step((actions + rule.exploration_std * torch.randn_like(actions)).numpy()).observations

    def iteration() -> int:
        play()
        count = int(env.worlds * env.config.slots * rule.training_intensity / rule.train_batch_size)
        return len([update() for _ in range(count)])

    return iteration
