"""Finding checkpoints and policies in the folders that training writes."""

from pathlib import Path

from uav_marl.config import reads
from uav_marl.config.errors import InputError

POLICY_FILE = "policy.json"
WEIGHTS_FILE = "weights.safetensors"
POLICY_FOLDER = "policy"
PROGRESS_FILE = "training.json"  # written last, so a checkpoint that has it is whole


def checkpoints(trial: Path) -> list[Path]:
    """A trial's whole checkpoints, oldest first."""
    whole = [file.parent for file in trial.glob(f"checkpoint_*/{PROGRESS_FILE}") if file.stat().st_size]
    return sorted(whole, key=lambda folder: (len(folder.name), folder.name))


def find_checkpoint(path: Path) -> Path:
    """``path`` itself, or the newest checkpoint of the one trial at or below it."""
    if not path.exists():
        raise InputError(f"{path}: no such folder")
    if (path / PROGRESS_FILE).is_file():
        return path
    found = checkpoints(path)[-1:] or [
        newest for trial in sorted(path.glob("*/")) for newest in checkpoints(trial)[-1:]
    ]
    if not found:
        raise InputError(f"{path}: holds no whole checkpoint")
    if len(found) > 1:
        trials = ", ".join(str(checkpoint.parent) for checkpoint in found[:5])
        raise InputError(f"{path}: holds {len(found)} trials; name one of them: {trials}")
    return found[0]


def find_policy(path: Path) -> Path:
    """The policy's folder, from itself or one of its files, a checkpoint, a trial, or a run with one trial."""
    folder = _policy_folder(path)
    for file in folder.parent / PROGRESS_FILE, *folder.parent.glob("learner_*.safetensors"):
        reads.note(file)  # the whole checkpoint is the input, though only its policy is opened
    return folder


def _policy_folder(path: Path) -> Path:
    if path.name in (POLICY_FILE, WEIGHTS_FILE):
        path = path.parent
    for folder in path, path / POLICY_FOLDER:
        if (folder / POLICY_FILE).exists() or (folder / WEIGHTS_FILE).exists():
            return folder
    checkpoint = find_checkpoint(path)
    if not (checkpoint / POLICY_FOLDER).is_dir():
        kept = (
            "of RLlib's own algorithms, only one plain feed-forward policy on this package's scenarios is kept as one"
        )
        raise InputError(f"{checkpoint}: holds no policy ({kept})")
    return checkpoint / POLICY_FOLDER
