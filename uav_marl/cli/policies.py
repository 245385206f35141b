"""``evaluate``, ``compare`` and ``render``. None of them starts Ray."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from uav_marl.cli import options, output
from uav_marl.config.errors import InputError

Out = Annotated[Path | None, typer.Option(help="A CSV file for a row for each policy and episode.")]


def score(
    scenario: Any, settings: Mapping[str, Any], policies: Mapping[str, Any], episodes: int, seed: int = 0,
    out: Path | None = None, network: Any = None,
) -> None:  # fmt: skip
    """Prints the policies' table, and writes their episodes to ``out``."""
    from uav_marl.config import files
    from uav_marl.policies.loading import load_policy
    from uav_marl.scenarios.files import open_scenario

    config = open_scenario(scenario, settings).config
    loaded = {label: load_policy(policy, config, network) for label, policy in policies.items()}
    if out:
        files.claim_file(out)
    from uav_marl.evaluation.episodes import evaluate

    with output.progress() as update:
        table = evaluate(
            scenario, loaded, episodes, seed, settings, progress=lambda share: update("episodes", share, "")
        )
    output.print_summary(table)
    if out:
        files.spare_inputs([out])  # a user's own classes may have read it since
        files.write_csv(table, out)


def compare(
    scenario: options.Scenario,
    policies: Annotated[list[str], typer.Argument(help="Built-in names, run or checkpoint folders, or module:Class.")],
    episodes: int = 200,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    out: Out = None,
    network: options.Network = None,
) -> None:
    """Compare policies on the same episodes."""
    score(scenario, options.parse_settings(settings), {name: name for name in policies}, episodes, seed, out, network)


def render(
    scenario: options.Scenario,
    policy: Annotated[str, typer.Argument(help="A built-in name, a run or checkpoint folder, or module:Class.")],
    out: Annotated[Path, typer.Option(help="A .gif of the episode, or a .png of one slot.")] = Path("flight.gif"),
    slot: Annotated[int | None, typer.Option(help="The slot to end on; by default the last.")] = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    network: options.Network = None,
) -> None:
    """Draw a policy flying one episode."""
    from uav_marl.evaluation import animation
    from uav_marl.policies.loading import load_policy
    from uav_marl.scenarios.files import open_scenario

    rules = open_scenario(scenario, options.parse_settings(settings))
    animation.render(rules, load_policy(policy, rules.config, network), out, seed, slot)
    print(f"Wrote {out}")


def evaluate(
    checkpoint: Annotated[Path, typer.Argument(help="A run, trial, checkpoint or policy folder.")],
    algo: Annotated[
        str | None, typer.Option("--algo", "--run", help="Not needed, but checked against the checkpoint.")
    ] = None,
    env: Annotated[str | None, typer.Option(help="The scenario; by default the one it was trained on.")] = None,
    config: Annotated[str, typer.Option(metavar="JSON", help='Changes, as {"env_config": {…}}.')] = "{}",
    episodes: Annotated[int | None, typer.Option(help="How many to play.  [default: 100]")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Play whole episodes until this many steps.")] = None,
    seed: options.Seed = 0,
    out: Out = None,
    render: Annotated[bool, typer.Option("--render", help="First show an episode in a window.")] = False,
    network: options.Network = None,
) -> None:
    """Evaluate a trained policy."""
    from uav_marl.policies.folders import find_policy
    from uav_marl.policies.loading import trained_scenario
    from uav_marl.policies.manifest import Manifest
    from uav_marl.scenarios.files import open_scenario

    changes = options.parse_mapping(config, "--config")
    for key, value in ("framework", "torch"), ("explore", False):  # old scripts pass these, and so it is
        if changes.get(key) == value:
            del changes[key]
    if unknown := changes.keys() - {"env_config", "env"}:
        raise InputError(f"--config: only env_config matters to an evaluation, not {min(map(str, unknown))!r}")
    scenario, settings = trained_scenario(checkpoint, env or changes.get("env"), changes.get("env_config"))
    trained_by = str(Manifest.read(find_policy(checkpoint)).training.get("algorithm"))
    if algo and algo.rpartition(":")[2].replace("-", "").lower() != trained_by.lower():
        raise InputError(f"--algo: {checkpoint} was trained by {trained_by}, not {algo}")
    rules = open_scenario(scenario, settings)
    limits = [limit for limit in (episodes, steps and math.ceil(steps / rules.config.slots)) if limit is not None]
    if render:
        from uav_marl.evaluation.animation import show
        from uav_marl.policies.loading import load_policy

        show(rules, load_policy(checkpoint, rules.config, network), seed)
    score(scenario, settings, {str(checkpoint): checkpoint}, min(limits, default=100), seed, out, network)
