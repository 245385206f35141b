"""``evaluate``, ``compare``, ``render`` and ``export``. None of them starts Ray."""

import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from uav_marl.cli import options, output
from uav_marl.config.errors import InputError

Out = Annotated[
    Path | None, typer.Option(help="A .tex or .md file for the summary, or a .csv for each policy and episode.")
]


def score(
    scenario: Any, settings: Mapping[str, Any], policies: Mapping[str, Any], episodes: int, seed: int = 0,
    out: Path | None = None, network: Any = None,
) -> None:  # fmt: skip
    """Prints the policies' table, and writes it or their episodes to ``out``."""
    from uav_marl.config import files
    from uav_marl.policies.loading import load_policy
    from uav_marl.scenarios.files import open_scenario

    config = open_scenario(scenario, settings).config
    loaded = {label: load_policy(policy, config, network) for label, policy in policies.items()}
    if out:
        files.claim_file(out)
    from uav_marl.evaluation.episodes import evaluate
    from uav_marl.evaluation.tables import comparison, latex_table, markdown_table

    with output.progress() as update:
        table = evaluate(
            scenario, loaded, episodes, seed, settings, progress=lambda share: update("episodes", share, "")
        )
    caption, summary = comparison(table)
    print(f"{caption}:")
    output.print_table(*summary)
    if not out:
        return
    files.spare_inputs([out])  # a user's own classes may have read it since
    if out.suffix.lower() == ".tex":
        files.write(out, latex_table(*summary, caption))
    elif out.suffix.lower() == ".md":
        files.write(out, f"{caption}:\n\n{markdown_table(*summary)}\n")
    else:
        files.write_csv(table, out)


def compare(
    scenario: options.Scenario,
    policies: Annotated[list[str], typer.Argument(help="Built-in names, run or checkpoint folders, or module:Class.")],
    episodes: int = 200,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    out: Out = None,
    network: options.Network = None,
    label: Annotated[list[str] | None, typer.Option(help="What to call a policy; once for each, in turn.")] = None,
) -> None:
    """Compare policies on the same episodes."""
    if label and (len(label) != len(policies) or len(set(label)) < len(label)):
        raise InputError(f"--label: give {len(policies)} different ones, one for each policy in turn, or none")
    labelled = dict(zip(label or policies, policies, strict=True))
    score(scenario, options.parse_settings(settings), labelled, episodes, seed, out, network)


def render(
    scenario: options.Scenario,
    policy: Annotated[str, typer.Argument(help="A built-in name, a run or checkpoint folder, or module:Class.")],
    out: Annotated[
        Path, typer.Option(help="A .gif, a .png of one slot, a .pdf or .svg of the paths, or an .html replay.")
    ] = Path("flight.gif"),
    slot: Annotated[int | None, typer.Option(help="The slot to end on; by default the last.")] = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    network: options.Network = None,
) -> None:
    """Draw a policy flying one episode."""
    from uav_marl.evaluation import rendering
    from uav_marl.policies.loading import load_policy
    from uav_marl.scenarios.files import open_scenario

    rules = open_scenario(scenario, options.parse_settings(settings))
    rendering.render(rules, load_policy(policy, rules.config, network), out, seed, slot, Path(policy).name)
    print(f"Wrote {out}")


def export(
    scenario: options.Scenario,
    policy: Annotated[str, typer.Argument(help="A shipped policy's name, or a run or checkpoint folder.")],
    out: Annotated[Path, typer.Option(help="The .onnx file.")] = Path("policy.onnx"),
    settings: options.Settings = None,
    network: options.Network = None,
) -> None:
    """Write a trained policy as one ONNX file, from observations to actions."""
    from uav_marl.policies.loading import load_policy
    from uav_marl.scenarios.files import open_scenario

    config = open_scenario(scenario, options.parse_settings(settings)).config
    loaded = load_policy(policy, config, network)
    from uav_marl.evaluation.export import export_policy

    same, decisions = export_policy(loaded, config, out, lambda note: print(note, file=sys.stderr, flush=True))
    print(f"Wrote {out}. In onnxruntime it acted as the policy does in {same} of {decisions} decisions.")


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
        from uav_marl.evaluation.rendering import show
        from uav_marl.policies.loading import load_policy

        show(rules, load_policy(checkpoint, rules.config, network), seed)
    score(scenario, settings, {str(checkpoint): checkpoint}, min(limits, default=100), seed, out, network)
