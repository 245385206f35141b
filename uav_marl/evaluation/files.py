"""Writing results so that a failure loses nothing, and so that users' text stays text."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uav_marl.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def prepare_folder(folder: Path) -> None:
    """Makes the folder and tries it, so that a bad one is refused before the work and not after."""
    probe = folder / f".{os.getpid()}.probe"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            probe.write_bytes(bytes(4096))
        finally:
            probe.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None


def prepare_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    prepare_folder(path.parent)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write to, which takes the place of ``path`` once it is whole."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _as_text(cell: Any) -> Any:
    """An apostrophe before what a spreadsheet would run as a formula. A signed number is left as it is."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell
    is_number = cell.lstrip("+-").replace(".", "", 1).replace(",", "", 1).isdigit() and cell[1] not in "+-"
    return cell if is_number else f"'{cell}"


def plain_text(cell: str) -> str:
    """A cell as it was before `write_csv` guarded it."""
    return cell[1:] if cell.startswith("'") and _as_text(cell[1:]) == cell else cell


def write_csv(table: "pd.DataFrame", path: Path, encoding: str = "utf-8", digits: int = 7) -> None:
    safe = table.apply(lambda column: column if column.dtype.kind in "fiub" else column.map(_as_text))
    with replacing(path) as partial:
        header = [_as_text(name) for name in table.columns]
        safe.to_csv(partial, index=False, header=header, encoding=encoding, float_format=f"%.{digits}g")
