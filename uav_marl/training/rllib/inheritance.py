"""What a run takes from the one that it goes on from, so that a change of defaults does not change it."""

import json
from pathlib import Path
from typing import Any

from uav_marl.config.errors import InputError
from uav_marl.policies.manifest import Manifest
from uav_marl.training.rllib.progress import read_progress
from uav_marl.training.rules.settings import MADDPGSettings, SPORSettings

FIRST_RELEASE = "0.1.0"

# The defaults of the first release that have changed since.
_FIRST_DEFAULTS: dict[type, dict[str, Any]] = {
    SPORSettings: {"train_batch_size": 4000, "minibatch_size": 250, "num_epochs": 3},
    MADDPGSettings: {"value_scale": 10.0, "training_intensity": 16.0, "action_penalty": 0.7},
}
_MAKE_THE_ALGORITHM = {"single_controller", "vf_share_layers"}  # these are never taken from another's network
_GIVE_WEIGHTS_THEIR_MEANING = ("layer_norm", "centre_inputs", "position_gain", "velocity_output")


def began_with(checkpoint: Path) -> str:
    """The release that started the run."""
    progress = read_progress(checkpoint)
    return progress.get("began_with", progress.get("package_version", ""))


def first_defaults(rule: type, checkpoint: Path | None = None) -> dict[str, Any]:
    """For a class of settings. A checkpoint's own values win, since a user's algorithm may have had other defaults."""
    defaults = next((values for base, values in _FIRST_DEFAULTS.items() if issubclass(rule, base)), {})
    recorded = read_progress(checkpoint).get("config", {}) if checkpoint else {}
    return {key: recorded.get(key, value) for key, value in defaults.items()}


def model_config(network: Any, policy: Path | None) -> dict[str, Any]:
    """A saved policy's, if it has this built-in flat network. With no policy, the first release's."""
    from uav_marl.policies.trained import FIXED_SIZE

    manifest = Manifest.read(policy) if policy else None
    if network not in FIXED_SIZE or (manifest and manifest.network != network):
        return {}
    settings = FIXED_SIZE[network].Settings.parse(manifest and manifest.network_settings, "network_settings")  # type: ignore[arg-type]
    return settings.model_dump(mode="json", exclude=_MAKE_THE_ALGORITHM)


def check_meaning(policy: Path, settings: Any, what: str, *more: str) -> None:
    """Refuses weights that have the right shapes, but would be read in another way by a network with ``settings``."""
    saved = Manifest.read(policy).network_settings
    fields = type(settings).model_fields
    then = {key: saved.get(key, fields[key].default) for key in (*_GIVE_WEIGHTS_THEIR_MEANING, *more) if key in fields}
    if changed := {key: value for key, value in then.items() if value != getattr(settings, key)}:
        raise InputError(f"{what} was trained with another network; give model_config {json.dumps(changed)}")
