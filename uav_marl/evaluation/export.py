"""A trained policy as one ONNX file, which is tried against the policy itself before it is written."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.policies.onnx_graph import traced
from uav_marl.policies.protocol import Policy
from uav_marl.policies.trained import TrainedPolicy
from uav_marl.version import __version__
from uav_marl.world.fields import Slices
from uav_marl.world.rules import Rules
from uav_marl.world.settings import WorldSettings

MOST_UNROLLED_UAVS = 32
TRIED_WORLDS, TRIED_SLOTS = 3, 100
TOLERANCE = 1e-3  # of an action's entry
LEAST_AGREEMENT = 0.9  # rounding may tip a choice between near-equal options, but only now and then


class Agreement(NamedTuple):
    """In how many of the fleet's decisions the file acted as the policy did."""

    same: int
    decisions: int


def export_policy(
    policy: Policy, config: WorldSettings, out: Path | str, progress: Callable[[str], None] = lambda note: None
) -> Agreement:
    """Writes what `load_policy` gave for ``config`` as an ONNX file, from ``observations`` to ``actions``."""
    rules, out = Rules.of(config), Path(out)
    if not isinstance(policy, TrainedPolicy):
        raise InputError(f"only a trained policy can be exported, and {type(policy).__name__} is a program")
    if out.suffix.lower() != ".onnx":
        raise InputError(f"--out: {out} must end in .onnx")
    if policy.network.loops_over_uavs and config.uavs.count > MOST_UNROLLED_UAVS:
        limit = f"at most {MOST_UNROLLED_UAVS}, as its graph grows with the fleet"
        raise InputError(f"uavs.count: this policy can be exported for {limit}; not {config.uavs.count}")
    files.claim_file(out)
    progress("Tracing the policy. A set network takes a minute or so, and longer for a large fleet.")
    model = traced(policy, torch.from_numpy(rules.batch(2).reset(0)))
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in _layout(rules).items()})
    model.producer_name, model.producer_version = "uav-marl", __version__
    content = model.SerializeToString()
    result = _agreement(content, policy, rules)
    if result.same < LEAST_AGREEMENT * result.decisions:
        share = f"only {result.same} of {result.decisions} decisions"
        raise InputError(f"the exported graph acts as the policy does in {share}; does its network keep hidden state?")
    files.spare_inputs([out])  # a user's own classes may have read it since
    files.write(out, content)
    return result


def _layout(rules: Rules) -> dict[str, Any]:
    """What it takes to use the file. The settings as a whole are left out, as they may say where people live."""

    def bounds(fields: Slices) -> dict[str, list[int]]:
        return {name: [where.start, where.stop] for name, where in fields.items()}

    return {
        "scenario": rules.name,
        "observation_fields": bounds(rules.observation_fields),
        "observation_units": rules.observation_fields.si_units.tolist(),
        "action_fields": bounds(rules.action_fields),
        "action_choices": rules.action_form.choices,
        "control": rules.config.interface.control,
        "max_speed_mps": rules.config.uavs.max_speed_mps,
    }


def _agreement(content: bytes, policy: TrainedPolicy, rules: Rules) -> Agreement:
    """Lets the policy fly, and asks onnxruntime for the same decisions."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it would report to its maker, from the moment that it is loaded
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    batch = rules.batch(TRIED_WORLDS)
    observations, same = batch.reset(0), []
    memories = [policy.network.blank_memory(observations).numpy()] * bool(policy.network.memory_size)
    policy.reset(range(TRIED_WORLDS))
    for _ in range(min(rules.config.slots, TRIED_SLOTS)):
        inputs = dict(zip(["observations", "memory"], [observations, *memories], strict=False))
        (exported, *memories), actions = session.run(None, inputs), policy.act(observations)
        same += list(np.isclose(exported, actions, 0, TOLERANCE).reshape(TRIED_WORLDS, -1).all(1))
        observations = batch.step(actions).observations
    policy.reset(range(TRIED_WORLDS))
    return Agreement(int(sum(same)), len(same))
