"""A study's output folder: whose it is, and which of its files may be replaced."""

import hashlib
import json
import os
import re
from pathlib import Path

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.evaluation.tables import escaped
from uav_marl.experiments.studies.report import REPORT_FILE, is_quick, table_file
from uav_marl.experiments.studies.study import Study
from uav_marl.experiments.studies.tables import TABLES, read_table

MARK_FILE = "study.json"  # says which study file the folder belongs to

_TABLE_FILES = [f"{name}.csv" for name in TABLES]


def _mark(study: Study, source: Path, folder: Path) -> dict[str, str]:
    """A study stays the same one when its file is edited, or when it is moved, but not both at once."""
    content = json.dumps(study.model_dump(mode="json"), sort_keys=True)
    path = Path(os.path.relpath(source.resolve(), folder.resolve()))
    return {"file": path.as_posix(), "digest": hashlib.sha256(content.encode()).hexdigest()[:16]}


def _report(folder: Path) -> str:
    """Empty unless the folder has a study's report."""
    if not ((folder / REPORT_FILE).is_file() and (folder / "summary.csv").is_file()):
        return ""
    return (folder / REPORT_FILE).read_text(encoding="utf-8", errors="replace")


def _holds(folder: Path, study: Study, mark: dict[str, str]) -> bool:
    try:
        if (folder / MARK_FILE).exists():
            return bool(json.loads((folder / MARK_FILE).read_bytes()).items() & mark.items())
        # A folder of format 1 has no mark. It is this study's if it has its title, and no other methods.
        if not _report(folder).startswith(f"# {escaped(study.title)}\n"):
            return False
        methods = {(name, method) for name, case in study.all_cases.items() for method in case.methods}
        return set(read_table(folder, "summary")[["case", "method"]].itertuples(index=False)) <= methods
    except (ValueError, KeyError, AttributeError, TypeError):  # files that only share our names
        return False


def _figure_files(names: list[str]) -> list[str]:
    return [f"{name}.{kind}" for name in names for kind in ("png", "pdf")]


class StudyFolder:
    """Making one reads the folder, so it comes after all that counts as the study's input has been read."""

    def __init__(self, path: Path, study: Study, source: Path) -> None:
        self.path, self._mark = path, _mark(study, source, path)
        self._exhibits = [*_figure_files(list(study.figures)), *map(table_file, study.all_cases)]
        self._names = [MARK_FILE, REPORT_FILE, *_TABLE_FILES, *self._exhibits]
        files.spare_inputs(path / name for name in self._names)
        self.holds_the_study = _holds(path, study, self._mark)
        report = _report(path)
        self._old_exhibits = _figure_files(re.findall(r"\[PDF\]\((\w[\w.-]*)\.pdf\)$", report, re.MULTILINE))
        self._old_exhibits += re.findall(r"\[LaTeX\]\((table-[\w.-]+\.tex)\)$", report, re.MULTILINE)

    def claim(self, overwrite: bool, quick: bool) -> None:
        if quick and not overwrite and self.holds_the_study and _report(self.path) and not is_quick(self.path):
            raise InputError(f"--quick would overwrite the full results in {self.path}; choose another --out")
        earlier = [MARK_FILE, REPORT_FILE, *_TABLE_FILES, *self._old_exhibits] if self.holds_the_study else []
        files.claim_folder(self.path, self._names, overwrite, earlier)

    def mark(self) -> None:
        """For when the results are at hand. Figures and tables that the new report will not show go with the old."""
        files.write(self.path / MARK_FILE, json.dumps(self._mark, indent=1) + "\n")
        for name in set(self._old_exhibits) - set(self._exhibits):
            (self.path / name).unlink(missing_ok=True)
