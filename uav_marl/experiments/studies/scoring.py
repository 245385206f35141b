"""Playing a study's policies on its episodes, on several cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from uav_marl.config.files import write_with
from uav_marl.evaluation.episodes import evaluate, in_batches
from uav_marl.experiments.sources import sources_of
from uav_marl.experiments.studies import tables
from uav_marl.experiments.studies.study import Point
from uav_marl.experiments.trials import Trial
from uav_marl.policies.loading import load_policy
from uav_marl.training.rllib.progress import digest
from uav_marl.version import __version__
from uav_marl.world.rules import Rules

LEAST_SHARED_STEPS = 100_000  # fewer are played in less time than new processes take to start


@dataclass
class Entry:
    """One policy at one point."""

    point: Point
    method: str
    seed: int | None
    rules: Rules
    source: Trial | str
    network: Any

    def __post_init__(self) -> None:
        self.rules.metric_names()  # a slot is played, so that what it reads is known
        self.sources = sources_of([self.rules.scenario, self.rules.config.given(), self.network])

    def policy(self) -> Any:
        source = self.source.checkpoint() if isinstance(self.source, Trial) else self.source
        return load_policy(source or "", self.rules.config, self.network)

    def kept_in(self) -> Path | None:
        """A trained policy's episodes are kept, by its weights, the settings, and the code and data behind them."""
        if not isinstance(self.source, Trial):
            return None
        rules, weights = self.rules, self.policy().manifest.weights_sha256
        key = [__version__, weights, rules.scenario, rules.config.model_dump(), self.point.episodes]
        return self.source.folder / f"episodes-{digest([*key, *sorted(self.sources)])}.csv"

    def play(self, seeds: range) -> pd.DataFrame:
        table = evaluate(self.rules.scenario, self.policy(), len(seeds), seeds.start, self.rules.config.given())
        return table.drop(columns="policy").assign(**{tables.TOTAL_COST: -table["reward"]})


def episodes_of(entries: Sequence[Entry], cores: int | None, progress: Callable[[float], None]) -> list[pd.DataFrame]:
    """Each entry's. With no number of ``cores``, all of this machine's are used."""
    # A sweep's point may have the settings, and so the file, of an earlier entry.
    keys = [entry.kept_in() or index for index, entry in enumerate(entries)]
    found: dict[Path | int, pd.DataFrame] = {
        key: pd.read_csv(key) for key in keys if isinstance(key, Path) and key.exists()
    }
    missing = {key: entry for key, entry in zip(keys, entries, strict=True) if key not in found}
    jobs = [
        (key, seeds)
        for key, entry in missing.items()
        for seeds in in_batches(entry.rules.config, range(entry.point.episodes))
    ]
    many = sum(entry.point.episodes * entry.rules.config.slots for entry in missing.values()) >= LEAST_SHARED_STEPS
    processes = min(len(jobs), cores or len(jobs), joblib.cpu_count()) if many else 1
    progress(0)
    played = joblib.Parallel(processes, return_as="generator", batch_size=1)(
        [joblib.delayed(missing[key].play)(seeds) for key, seeds in jobs]
    )
    parts = []
    for done, ((key, seeds), part) in enumerate(zip(jobs, played, strict=True), 1):
        parts.append(part)
        if seeds.stop == missing[key].point.episodes:
            found[key], parts = pd.concat(parts, ignore_index=True), []
            if isinstance(key, Path):
                write_with(key, found[key].to_csv, index=False)
        progress(done / len(jobs))
    return [found[key] for key in keys]
