"""Saving a trained network as safetensors and JSON, and using one as a policy."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from uav_marl.config import files
from uav_marl.config.errors import InputError, read_bytes
from uav_marl.config.names import class_path, import_class, is_class_path, suggest
from uav_marl.networks.base import Acting, Network
from uav_marl.networks.deterministic import Actors
from uav_marl.networks.flat import FlatNetwork
from uav_marl.networks.plain import PlainActor
from uav_marl.networks.sets import ScenarioNetwork, SetNetwork
from uav_marl.physics.arrays import FloatArray
from uav_marl.policies.conversion import Conversion
from uav_marl.policies.folders import POLICY_FILE, WEIGHTS_FILE
from uav_marl.policies.manifest import Form, Manifest
from uav_marl.world.fields import Slices
from uav_marl.world.rules import Rules
from uav_marl.world.task import Task

# Files hold these names and not class paths, so the classes are free to move.
FIXED_SIZE: dict[str, type[Network]] = {"flat": FlatNetwork, "actors": Actors, "plain": PlainActor}
_OF_THE_TASK = "agents", "observation_size", "action_size", "discrete", "own_rewards", "state_size"


def network_class(network: str | type, task: Task) -> type[Network]:
    """The class for a built-in name or ``"package.module:Class"``."""
    if isinstance(network, type):
        return network
    if network == "set":
        return Rules.of(task.config).offered("set_network") if task.config else SetNetwork
    if is_class_path(network):
        return import_class(network, Network)
    if network not in FIXED_SIZE:
        raise InputError(
            f"network: unknown name {network!r}. {suggest(network, ['flat', 'set', 'package.module:Class'])}"
        )
    return FIXED_SIZE[network]


def network_name(network: Network) -> str:
    has_set = isinstance(network, ScenarioNetwork) and network.rules.scenario.set_network
    names = [*FIXED_SIZE, "set"] if has_set else FIXED_SIZE
    built_in = (name for name in names if network_class(name, network.task) is type(network))
    return next(built_in, class_path(type(network)))


def save_policy(network: Network, folder: Path, training: dict[str, Any]) -> None:
    task = network.task
    weights = safetensors.torch.save({name: values.cpu().contiguous() for name, values in network.state_dict().items()})
    manifest = Manifest(
        network=network_name(network),
        network_settings=network.settings.model_dump(mode="json"),
        **{key: getattr(task, key) for key in _OF_THE_TASK},
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        training=training,
        form=Form.of(Rules.of(task.config)) if task.config else None,
    )
    folder.mkdir(parents=True, exist_ok=True)
    files.write(folder / WEIGHTS_FILE, weights)
    files.write(folder / POLICY_FILE, manifest.model_dump_json(indent=1) + "\n")


def read_weights(folder: Path, manifest: Manifest) -> dict[str, torch.Tensor]:
    content = read_bytes(folder / WEIGHTS_FILE, limit_mb=100_000)
    if hashlib.sha256(content).hexdigest() != manifest.weights_sha256:
        raise InputError(f"{folder / WEIGHTS_FILE} is damaged: its checksum is not the one in {POLICY_FILE}")
    return safetensors.torch.load(content)


class TrainedPolicy:
    """Takes its network's most likely action. If that has a memory, it lasts until `reset`."""

    def __init__(self, folder: Path, rules: Rules, network: str | type | None = None) -> None:
        self.manifest = manifest = Manifest.read(folder)
        weights = read_weights(folder, manifest)
        self._fields = rules.observation_fields
        try:
            self.network, self.conversion = self._fit(rules, network)
        except InputError as error:
            raise InputError(f"cannot use the policy in {folder}: {error}") from None
        try:
            self.network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"the weights in {folder} do not fit the network that {POLICY_FILE} describes") from error
        self._acting = Acting(self.network.eval())

    def reset(self, seeds: Sequence[int]) -> None:
        self._acting = Acting(self.network)

    def _fit(self, rules: Rules, own_network: str | type | None) -> tuple[Network, Conversion | None]:
        manifest, form, here = self.manifest, self.manifest.form, Task.of(rules)
        if form and form.scenario != rules.name:
            raise InputError(f"it was trained on {form.scenario}, not {rules.name}")
        if (
            form
            and form.observation_fields.get("teammates")
            and here.agents > 1
            and not self._fields.sizes.get("teammates")
        ):
            raise InputError("it was trained to see its teammates, and interface.teammates is false")
        if manifest.network in (*FIXED_SIZE, "set"):
            own_network = manifest.network
        elif own_network is None:
            how = "name its class (network=… or --network) if you trust it"
            raise InputError(f"it has a network of its own, {manifest.network!r}; {how}")
        cls = network_class(own_network, here)
        settings = cls.Settings.parse(manifest.network_settings, "network_settings")
        task = Task(config=here.config, **{key: getattr(manifest, key) for key in _OF_THE_TASK})
        if form:
            seen, played = Slices(form.observation_fields), Slices(form.action_fields)
            task = dataclasses.replace(task, observation_fields=seen, action_fields=played, control=form.control)
        if not cls.any_size:
            self._check_size(task, here)
        with torch.random.fork_rng(
            devices=[]
        ):  # building draws initial weights; the caller's generator stays as it was
            built = cls(here if cls.any_size else task, settings)
        return built, Conversion(form, rules) if form and not cls.any_size else None

    def _check_size(self, trained: Task, here: Task) -> None:
        form = self.manifest.form
        if (here.discrete and not trained.discrete) or (trained.discrete and not here.discrete and form is None):
            raise InputError(f"it was trained with {'discrete' if trained.discrete else 'continuous'} actions")
        if form is None:
            sizes = [(task.agents, task.observation_size, task.action_size) for task in (trained, here)]
            if sizes[0] != sizes[1]:
                raise InputError("it was trained with (agents, features, action entries) {}, not {}".format(*sizes))
            return
        if trained.discrete and here.config:
            choices = len(Rules.of(here.config).action_form.of_kind("discrete").choices)
            if trained.action_size != choices:
                raise InputError(f"it was trained with {trained.action_size} discrete actions, not {choices}")
        counts = {
            "uavs.count": (trained.agents, here.agents),
            "users.count": (form.observation_fields.get("user_xy", 0) // 2, self._fields.sizes.get("user_xy", 0) // 2),
        }
        for key, (then, now) in counts.items():
            if then != now:
                raise InputError(f"its flat network was trained with {key} {then}, not {now}; a set network fits any")

    def act(self, observations: FloatArray) -> FloatArray:
        observations = self._fields.checked(observations)
        if self.conversion is None:
            return self._acting.act(observations)
        return self.conversion.actions(self._acting.act(self.conversion.observations(observations)), observations)
