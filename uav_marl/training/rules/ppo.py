"""The PPO rule: what it learns from, and its loss."""

from collections.abc import Sequence

import torch
from torch import Tensor

from uav_marl.physics.arrays import BoolArray, Constant, namespace
from uav_marl.training.rules.advantages import against_siblings, gae
from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rollout, Rows, concatenated, joined
from uav_marl.training.rules.settings import SPORSettings

REWARD_SCALE_WEIGHT = 0.1  # of each batch in the running scale


def training_rows(
    rule: SPORSettings, rollouts: list[Rollout], scale: RewardScale, immediate: Sequence[bool], sequence_slots: int = 0
) -> Rows:
    """The steps with their standardized advantages and value targets. ``scale`` follows their rewards.

    With ``sequence_slots``, a row is so many consecutive steps. Where some may be void, ``counts`` marks the others.
    """
    scale.follow(concatenated([one.rewards[one.earning] for one in rollouts]), REWARD_SCALE_WEIGHT)
    tables = []
    for rollout in rollouts:
        columns = _with_advantages(rule, rollout, scale, Constant(immediate, bool).like(rollout.rewards))
        if sequence_slots or rollout.acted is not None:
            columns["counts"] = rollout.earning
        tables.append(rollout.sequences(columns, sequence_slots) if sequence_slots else rollout.rows(columns))
    rows = joined(tables)
    counted = rows["advantage"][rows["counts"]] if "counts" in rows else rows["advantage"]
    return {
        **rows,
        "advantage": (rows["advantage"] - counted.mean(0)) / (namespace(counted).std(counted, axis=0) + 1e-8),
    }


def _with_advantages(rule: SPORSettings, rollout: Rollout, scale: RewardScale, immediate: BoolArray) -> Rows:
    gamma = rule.gamma * ~immediate
    columns = {name: values[:-1] for name, values in rollout.columns.items()}
    live, terminated = rollout.earning[..., None], rollout.terminated[..., None]
    rewards = scale.apply(rollout.rewards[..., None], terminated, gamma, rule.value_scale)
    advantages = gae(rewards, rollout.columns["value"], live, terminated, gamma, rule.lambda_)
    columns["value_target"] = advantages + columns.pop("value")
    if rule.worlds_per_seed > 1:
        advantages = against_siblings(advantages, live, rule.worlds_per_seed)
    if rule.twin_worlds:  # twins fly alike, so what is between them is due to the immediate parts alone
        advantages = namespace(advantages).where(immediate, against_siblings(advantages, live, 2), advantages)
    return {**columns, "advantage": advantages}


def loss(rule: SPORSettings, batch: dict[str, Tensor], outputs: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """The whole, and its terms. Each agent's ratio, and each part's, is clipped by itself."""
    ratio = (outputs["log_prob"] - batch["log_prob"]).clamp(max=20).exp()  # beyond, it would overflow
    clipped = ratio.clamp(1 - rule.clip_param, 1 + rule.clip_param)
    advantages = batch["advantage"] if batch["advantage"].ndim == ratio.ndim else batch["advantage"].unsqueeze(1)
    gains, counts = torch.minimum(ratio * advantages, clipped * advantages), batch.get("counts", ...)
    policy_loss = -gains[counts].mean()
    vf_loss = torch.nn.functional.mse_loss(outputs["value"][counts], batch["value_target"][counts])
    terms = {"policy_loss": policy_loss, "vf_loss": vf_loss, "entropy": outputs["entropy"]}
    return policy_loss + rule.vf_loss_coeff * vf_loss - rule.entropy_coeff * outputs["entropy"], terms
