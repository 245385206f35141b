"""The DDPG rule: what it learns from, its targets, and its loss."""

import torch
from torch import Tensor

from uav_marl.networks.deterministic import Actors, Critics
from uav_marl.physics.arrays import as_float
from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rollout, Rows, concatenated, joined
from uav_marl.training.rules.settings import MADDPGSettings

TARGET_NOISE_CLIP = 0.5  # TD3's

Batch = dict[str, Tensor]


def training_rows(rule: MADDPGSettings, rollouts: list[Rollout], scale: RewardScale) -> Rows:
    """The transitions. The first rollouts fix ``scale``, as what is in the replay buffer must keep its meaning."""
    scale.follow(concatenated([one.rewards[one.live] for one in rollouts]), weight=0)
    return joined([_transitions(rule, rollout, scale) for rollout in rollouts])


def _transitions(rule: MADDPGSettings, rollout: Rollout, scale: RewardScale) -> Rows:
    inputs = rollout.columns["inputs"]
    return rollout.rows(
        {
            "inputs": inputs[:-1],
            "choice": rollout.columns["choice"][:-1],
            "reward": scale.apply(rollout.rewards, rollout.terminated, rule.gamma, rule.value_scale),
            "discount": rule.gamma * as_float(~rollout.terminated),
            "next_inputs": inputs[1:],
        }
    )


def updates_by(rule: MADDPGSettings, env_steps: int) -> int:
    learning_steps = max(0, env_steps - rule.num_steps_sampled_before_learning_starts)
    return int(learning_steps * rule.training_intensity / rule.train_batch_size)


@torch.no_grad()
def targets(rule: MADDPGSettings, actors: Actors, critics: Critics, batch: Batch, generator: torch.Generator) -> Tensor:
    """``r + γ·Q′(s′, π′(o′))`` for each actor, by the target networks, with the lesser of twin critics."""
    choice = actors.best(batch["next_inputs"])
    if rule.target_noise:
        noise = rule.target_noise * torch.randn(choice.shape, generator=generator, device="cpu").to(choice.device)
        choice = (choice + noise.clamp(-TARGET_NOISE_CLIP, TARGET_NOISE_CLIP)).clamp(-1, 1)
    return batch["reward"] + batch["discount"] * critics(batch["next_inputs"], choice).amin(0)


def loss(rule: MADDPGSettings, batch: Batch, outputs: Batch) -> tuple[Tensor, dict[str, Tensor]]:
    """The critics' loss plus the actors', and each apart. Neither reaches the other's weights."""
    qf_loss = (batch["weight"] * (batch["target"] - outputs["q"]).square()).mean()
    if "own_q" not in outputs:
        return qf_loss, {"qf_loss": qf_loss}
    # Without the penalty, tanh saturates and the actions stick at their limits.
    policy_loss = rule.action_penalty * outputs["pre_tanh"].square().mean() - outputs["own_q"].mean()
    return qf_loss + policy_loss, {"qf_loss": qf_loss, "policy_loss": policy_loss}
