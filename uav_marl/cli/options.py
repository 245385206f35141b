"""Arguments that several commands share."""

from typing import Annotated, Any

import typer

from uav_marl.config.errors import InputError

Scenario = Annotated[
    str,
    typer.Argument(help="coverage_v0, offloading_v0, relay_v0, module:Class, or a YAML file with env and env_config."),
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A scenario setting, such as users.count=80.")
]
Seed = Annotated[int, typer.Option(help="The first episode's seed.")]
Network = Annotated[str | None, typer.Option(metavar="MODULE:CLASS", help="The class of a policy's own network.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files of the same names in the folder.")]
RayAddress = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="A Ray cluster to use, not this machine.")]
RayCpus = Annotated[int | None, typer.Option(min=0, help="CPUs for a local Ray.")]


def split_pair(pair: str, flag: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{flag}: expected KEY=VALUE, not {pair!r}")
    return key.strip(), value.strip()


def split_pairs(pairs: list[str] | None, flag: str) -> dict[str, list[str]]:
    """Each key's values."""
    values: dict[str, list[str]] = {}
    for key, value in (split_pair(pair, flag) for pair in pairs or []):
        values.setdefault(key, []).append(value)
    return values


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Nested settings from ``users.count=80`` and the like. Values are YAML."""
    from uav_marl.config.sections import with_values
    from uav_marl.config.yaml_files import parse_yaml

    values = dict(split_pair(pair, "--set") for pair in pairs or [])
    return with_values({}, {tuple(key.split(".")): parse_yaml(text, f"--set {key}") for key, text in values.items()})


def parse_mapping(text: str, flag: str) -> dict[str, Any]:
    from uav_marl.config.yaml_files import parse_yaml

    mapping = parse_yaml(text, flag)
    if not isinstance(mapping, dict):
        raise InputError(f'{flag}: expected JSON such as {{"key": 1}}, not {text!r}')
    return mapping
