"""``policy.json``: what a saved policy is, and the form of the observations and actions that it was trained on."""

import json
from pathlib import Path
from typing import Any, Self

import pydantic

from uav_marl.config.errors import InputError, read_bytes
from uav_marl.config.names import class_path
from uav_marl.physics.flight import Control
from uav_marl.policies.folders import POLICY_FILE
from uav_marl.scenarios import SCENARIOS, simulator_class
from uav_marl.version import __version__
from uav_marl.world.rules import Rules
from uav_marl.world.settings import ActionKind

FORMAT = 1


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """The JSON in ``path``, unless it is damaged or has a ``format`` newer than ``newest``."""
    content = read_bytes(path)
    try:
        data = json.loads(content)
        too_new = data["format"] > newest
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from None
    if too_new:
        writer = f"uav-marl {data.get('package_version')} wrote it in format {data['format']}"
        raise InputError(f"{path}: {writer}, and {__version__} reads up to format {newest}; upgrade uav-marl")
    return data


class Form(pydantic.BaseModel):
    """How a scenario looked to the policy. The settings are a record: loading does not interpret them."""

    scenario: str
    variant: str | None  # the simulator's class, unless it is the scenario's own
    env_config: dict[str, Any]  # as given
    settings: dict[str, Any]  # with the defaults filled in
    observation_fields: dict[str, int]
    divisors: list[float]  # of each entry of an observation
    action_fields: dict[str, int]
    control: Control
    max_speed_mps: float
    actions: ActionKind = "all"

    @classmethod
    def of(cls, rules: Rules) -> Self:
        config = rules.config
        built_in = rules.name in SCENARIOS and simulator_class(rules.name) is rules.scenario
        return cls(
            scenario=rules.name,
            variant=None if built_in else class_path(rules.scenario),
            env_config=config.given(),
            settings=config.model_dump(mode="json"),
            observation_fields=rules.observation_fields.sizes,
            divisors=rules.observation_fields.divisor.tolist(),
            action_fields=rules.action_fields.sizes,
            control=config.interface.control,
            max_speed_mps=config.uavs.max_speed_mps,
            actions=config.interface.actions,
        )


class Manifest(pydantic.BaseModel):
    format: int = FORMAT
    package_version: str = __version__
    network: str
    network_settings: dict[str, Any]
    agents: pydantic.PositiveInt
    observation_size: pydantic.PositiveInt
    action_size: pydantic.PositiveInt
    discrete: bool = False
    own_rewards: bool = False
    state_size: pydantic.NonNegativeInt = 0
    weights_sha256: str
    training: dict[str, Any]  # a record of what made it
    form: Form | None  # None if it was trained on some other environment

    @pydantic.model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.form and not (
            sum(self.form.observation_fields.values()) == len(self.form.divisors) == self.observation_size
            and (self.discrete or sum(self.form.action_fields.values()) == self.action_size)
        ):
            raise ValueError("the fields do not add up to the sizes")
        return self

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate(read_versioned(folder / POLICY_FILE, FORMAT))
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise InputError(f"{folder / POLICY_FILE} is damaged: {where} {problem['msg']}") from None
