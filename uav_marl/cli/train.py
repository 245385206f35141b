"""``train``, with the files and flags of the command that Ray used to ship."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from uav_marl.cli import options, output, policies
from uav_marl.config.errors import InputError, TrainingError
from uav_marl.config.names import suggest

if TYPE_CHECKING:
    from uav_marl.experiments.runs import RunResult
    from uav_marl.experiments.trials import Trial

FINAL_EPISODES = 200

# The old command's flags that have no counterpart.
GONE = {
    "--local-mode": "Ray has no local mode any more; to debug in one process, call build_algo() from Python",
    "--ray-ui": "no dashboard is started, as it would contact the network; TensorBoard reads the storage path",
    "--ray-num-nodes": "start nodes with `uav-marl node`, and give --ray-address",
    "--resources-per-trial": "a trial's resources follow from num_env_runners, num_learners and num_gpus_per_learner",
    "--upload-dir": "results stay in --storage-path, which may be a shared volume",
    **dict.fromkeys(["--trace", "--eager"], "it was for TensorFlow, and only torch is supported"),
}


def train(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[file FILE]", help="A YAML or Python experiment.")
    ] = None,
    file: Annotated[Path | None, Option("-f", "--config-file", help="The same as `file FILE`.")] = None,
    algo: Annotated[
        str | None,
        Option("--algo", "--run", help="SPOR, MAPPO, DDPG, MADDPG, MADRL-ZX, one of RLlib's, or module:Class."),
    ] = None,
    env: Annotated[str | None, Option(help="A scenario, such as coverage_v0; module:Class; or a file.")] = None,
    config: Annotated[str | None, Option(metavar="JSON", help="The algorithm's settings, over the file's.")] = None,
    stop: Annotated[str | None, Option(metavar="JSON", help="When to stop; by default after 3,000 episodes.")] = None,
    experiment_name: Annotated[str | None, Option(help="The run's folder in the storage path.")] = None,
    num_samples: Annotated[int | None, Option(help="Repeats of each trial, or the trials of a search.")] = None,
    storage_path: Annotated[str | None, Option("--storage-path", "--local-dir", help="[default: runs]")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the newest run of this experiment.")] = False,
    restore: Annotated[Path | None, Option(help="Start a new run from this checkpoint's whole state.")] = None,
    checkpoint_freq: Annotated[int | None, Option(help="In iterations; by default every 30 seconds.")] = None,
    checkpoint_at_end: Annotated[bool, Option("--checkpoint-at-end", help="Always so.")] = False,
    keep_checkpoints_num: Annotated[int | None, Option(help="[default: 2]")] = None,
    checkpoint_score_attr: Annotated[
        str | None, Option(help="Keep the best by this result; min-KEY for least.")
    ] = None,
    scheduler: Annotated[str | None, Option(help="FIFO, ASHA or MedianStopping.")] = None,
    scheduler_config: Annotated[str | None, Option(metavar="JSON")] = None,
    ray_address: options.RayAddress = None,
    ray_num_cpus: options.RayCpus = None,
    ray_num_gpus: Annotated[int | None, Option(min=0, help="GPUs for a local Ray.")] = None,
    ray_object_store_memory: Annotated[int | None, Option(min=78_643_200, help="In bytes, for a local Ray.")] = None,
    framework: Annotated[str | None, Option(help="Only torch.")] = None,
    torch: Annotated[bool, Option("--torch", hidden=True)] = False,
    verbose: Annotated[int, Option("-v", count=True, help="Show the workers' logs; -vv Ray's too.")] = 0,
) -> None:
    """Train from an experiment file, or from --algo and --env."""
    from uav_marl.experiments.experiment_files import make_experiment, read_experiments
    from uav_marl.experiments.runs import Run

    mappings = {"config": config, "stop": stop, "scheduler_config": scheduler_config}
    flags = _given(
        name=experiment_name, run=algo, env=env, num_samples=num_samples, storage_path=storage_path, restore=restore,
        scheduler=scheduler,
        checkpoint_config=_given(
            checkpoint_frequency=checkpoint_freq,
            num_to_keep=keep_checkpoints_num,
            checkpoint_score_attribute=checkpoint_score_attr and checkpoint_score_attr.removeprefix("min-"),
            checkpoint_score_order="min" if (checkpoint_score_attr or "").startswith("min-") else None,
        ),
        **{key: text and options.parse_mapping(text, f"--{key.replace('_', '-')}") for key, text in mappings.items()},
    )  # fmt: skip
    if framework or torch:  # as it did, the flag overrides the file
        flags["config"] = {**flags.get("config", {}), "framework": framework or "torch"}
    words = [*(words or []), *(["file", str(file)] if file else [])]
    for flag in (word.partition("=")[0] for word in words if word.startswith("-")):
        raise InputError(f"{flag}: {GONE.get(flag) or _unknown(flag, context)}")
    if len(words) == 2 and words[0] == "file":
        experiments = read_experiments(Path(words[1]), flags)
    elif not words and algo and env:
        experiments = [make_experiment(f"{Path(env).stem}-{algo}".lower().replace(":", "-"), {}, flags)]
    else:
        raise InputError("give an experiment as `train file FILE`, or as `train --algo NAME --env NAME`")
    runs = [Run(experiment, resume, [one.name for one in experiments]) for experiment in experiments]

    from uav_marl.training.cluster.connection import Cluster

    failures = 0
    for run in runs:
        print(f"Starting {run.experiment.name}", file=sys.stderr, flush=True)
        try:
            with output.progress() as update:
                cluster = Cluster(ray_address, ray_num_cpus, ray_num_gpus, verbose, ray_object_store_memory)
                outcome = run.train(cluster, lambda trial, result: report(update, trial, result))
        except (KeyboardInterrupt, SystemExit):
            print("Interrupted. Run the same command with --resume to go on.", file=sys.stderr)
            raise
        _print_outcome(outcome)
        failures += len(outcome.errors)
    if failures:
        raise TrainingError(f"{failures} trial{'s' * (failures > 1)} failed")


def _unknown(flag: str, context: typer.Context) -> str:
    return f"no such option. {suggest(flag, [name for option in context.command.params for name in option.opts])}"


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "")}


def report(update: output.Update, trial: "Trial", result: Mapping[str, float]) -> None:
    note = f"{result.get('num_env_steps_sampled_lifetime', 0):,.0f} steps"
    for name, key in ("reward", "env_runners/reward"), ("return", "env_runners/episode_return_mean"):
        if key in result:
            note += f", {name} {result[key]:.4g}"
            break
    update(trial.label, result["percent_done"] / 100, note)


def _print_outcome(outcome: "RunResult") -> None:
    if not outcome.trained:
        print(f"The stop is already met in {outcome.folder}, so nothing was trained. A later --stop would go on.")
    for folder, error in outcome.errors.items():
        print(f"{folder} failed: {error}", file=sys.stderr)
    trials = [trial for trial in outcome.trials if trial.folder not in outcome.errors]
    if outcome.ranking is not None and trials:
        table = outcome.ranking.drop(columns="folder")
        output.print_table(list(table.columns), table.itertuples(index=False))
        print(f"\nThe best trial as an experiment file: {outcome.folder / 'best.yaml'}")
        trials = trials[:1]
    for trial in trials:
        checkpoint, scenario = trial.checkpoint(), trial.scenario()
        if (workers := trial.recorded_workers() or 1) != trial.config.get("workers", 1):
            print(f"\nIt had {workers} workers. With workers: {workers} in config, any number of cores repeats it.")
        if checkpoint and scenario and (checkpoint / "policy").is_dir():
            print(f"\nPolicy: {checkpoint / 'policy'}")
            both = {"random": "random", "trained": checkpoint}
            policies.score(
                scenario, trial.config["env_config"], both, FINAL_EPISODES, network=trial.config.get("network")
            )
        elif checkpoint:
            print(f"\nCheckpoint: {checkpoint}")
