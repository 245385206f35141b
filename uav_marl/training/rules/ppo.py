"""The PPO rule: what it learns from, and its loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from uav_marl.training.rules.advantages import against_siblings, gae
from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rollout, Rows, joined
from uav_marl.training.rules.settings import SPORSettings

REWARD_SCALE_WEIGHT = 0.1  # of each batch in the running scale


def training_rows(rule: SPORSettings, rollouts: list[Rollout], scale: RewardScale, immediate: Sequence[bool]) -> Rows:
    """The steps with their standardized advantages and value targets. ``scale`` follows their rewards."""
    scale.follow(np.concatenate([one.rewards[one.live] for one in rollouts]), REWARD_SCALE_WEIGHT)
    rows = joined([_with_advantages(rule, rollout, scale, np.array(immediate)) for rollout in rollouts])
    advantages = rows["advantage"]
    return {**rows, "advantage": (advantages - advantages.mean(0)) / (advantages.std(0) + 1e-8)}


def _with_advantages(rule: SPORSettings, rollout: Rollout, scale: RewardScale, immediate: np.ndarray) -> Rows:
    gamma = rule.gamma * ~immediate
    columns = {name: values[:-1] for name, values in rollout.columns.items()}
    live, terminated = rollout.live[..., None], rollout.terminated[..., None]
    rewards = scale.apply(rollout.rewards[..., None], terminated, gamma, rule.value_scale)
    advantages = gae(rewards, rollout.columns["value"], live, terminated, gamma, rule.lambda_)
    columns["value_target"] = advantages + columns.pop("value")
    if rule.worlds_per_seed > 1:
        advantages = against_siblings(advantages, live, rule.worlds_per_seed)
    if rule.twin_worlds:  # twins fly alike, so what is between them is due to the immediate parts alone
        advantages = np.where(immediate, against_siblings(advantages, live, 2), advantages)
    return rollout.rows({**columns, "advantage": advantages})


def loss(rule: SPORSettings, batch: dict[str, Tensor], outputs: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """The whole, and its terms. Each agent's ratio, and each part's, is clipped by itself."""
    advantages = batch["advantage"].unsqueeze(1)
    ratio = (outputs["log_prob"] - batch["log_prob"]).clamp(max=20).exp()  # beyond, it would overflow
    clipped = ratio.clamp(1 - rule.clip_param, 1 + rule.clip_param)
    policy_loss = -torch.minimum(ratio * advantages, clipped * advantages).mean()
    vf_loss = torch.nn.functional.mse_loss(outputs["value"], batch["value_target"])
    terms = {"policy_loss": policy_loss, "vf_loss": vf_loss, "entropy": outputs["entropy"]}
    return policy_loss + rule.vf_loss_coeff * vf_loss - rule.entropy_coeff * outputs["entropy"], terms
