"""Playing a study's policies on its episodes, on several cores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from uav_marl.config.files import write_with
from uav_marl.evaluation.episodes import evaluate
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

    def play(self) -> pd.DataFrame:
        table = evaluate(self.rules.scenario, self.policy(), self.point.episodes, 0, self.rules.config.given())
        return table.drop(columns="policy").assign(**{tables.TOTAL_COST: -table["reward"]})


def episodes_of(entries: Sequence[Entry], cores: int | None) -> Iterator[pd.DataFrame]:
    """Each entry's, in order. With no number of ``cores``, all of this machine's are used."""
    files = [entry.kept_in() for entry in entries]
    # A sweep's point may have the settings of an earlier entry.
    known = [file is not None and (file.exists() or file in files[:index]) for index, file in enumerate(files)]
    missing = [entry for entry, kept in zip(entries, known, strict=True) if not kept]
    many = sum(entry.point.episodes * entry.rules.config.slots for entry in missing) >= LEAST_SHARED_STEPS
    processes = min(len(missing), cores or joblib.cpu_count(), joblib.cpu_count()) if many else 1
    played = joblib.Parallel(processes, return_as="generator", batch_size=1)(
        joblib.delayed(entry.play)() for entry in missing
    )
    for file, kept in zip(files, known, strict=True):
        table = pd.read_csv(file) if file and kept else next(played)
        if file and not kept:
            write_with(file, table.to_csv, index=False)
        yield table
    yield from played  # there are none left, but joblib warns unless it is asked
