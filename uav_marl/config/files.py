"""All writing of files: a failure loses nothing, no input or stranger's file is replaced, and text stays text."""

import io
import os
import shutil
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uav_marl.config import reads
from uav_marl.config.errors import InputError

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


def spare_inputs(paths: Iterable[Path]) -> None:
    """Refuses to go on if the command has read one of these files, which it is to write."""
    for path in filter(reads.is_input, paths):
        raise InputError(f"--out: this would overwrite {path}, which is an input of the command; choose another place")


def claim_file(path: Path) -> None:
    """For an ``--out`` that names one file, which may be replaced."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    spare_inputs([path])
    if not _is_special(path):
        prepare_folder(path.parent)


def claim_folder(folder: Path, names: Iterable[str], overwrite: bool, earlier: Collection[str] = ()) -> None:
    """For an ``--out`` folder that is to get ``names``. Only the ``earlier`` files of the same work may be replaced.

    Finding those reads the folder, so `spare_inputs` comes before it.
    """
    present = [name for name in names if (folder / name).exists()]
    if folders := [name for name in present if (folder / name).is_dir()]:
        raise InputError(f"--out: {folder / folders[0]} is a folder, where a file is to go; choose another place")
    if not overwrite and (others := [name for name in present if name not in earlier]):
        some = ", ".join(others[:3]) + f" and {len(others) - 3} more" * (len(others) > 3)
        raise InputError(f"--out: {folder} already has {some}; choose another folder, or give --overwrite")
    prepare_folder(folder)


def _is_special(path: Path) -> bool:
    """Such as /dev/stdout, which must stay what it is."""
    return path.exists() and not path.is_file()


def write(path: Path, content: str | bytes) -> None:
    """The file takes the place of an older one only once it is whole. Text is written as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    if _is_special(path):
        path.write_bytes(data)
        return
    path = path.resolve()  # a link stays a link
    partial = path.with_name(f".partial-{os.getpid()}-{path.name[:50]}")
    try:
        partial.write_bytes(data)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_with(path: Path, save: Callable[..., Any], **options: Any) -> None:
    """`write`, for a library's function that takes a file, such as ``figure.savefig``."""
    save(buffer := io.BytesIO(), **options)
    write(path, buffer.getvalue())


def append(path: Path, text: str) -> None:
    with path.open("ab") as file:
        file.write(text.encode())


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
    header = [_as_text(name) for name in table.columns]
    write_with(path, safe.to_csv, index=False, header=header, encoding=encoding, float_format=f"%.{digits}g")
