"""Finding the newest whole model in a run's folder."""

import json
import warnings
import zipfile
from pathlib import Path

FINAL_MODEL = "model.zip"
CHECKPOINTS = "checkpoints"


def checkpoints_in(folder: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    return sorted((folder / CHECKPOINTS).glob("step_*.zip"))


def last_whole_checkpoint(folder: Path) -> Path | None:
    """None if the run has not written one."""
    files = checkpoints_in(folder)
    for file in reversed(files):
        if _is_whole(file):
            return file
        warnings.warn(f"{file} is damaged, so an earlier checkpoint is tried", stacklevel=2)
    if files:
        raise ValueError(f"every checkpoint in {folder / CHECKPOINTS} is damaged")
    return None


def newest_model(folder: Path) -> Path:
    """The final model, unless the run is unfinished or has been resumed to go further."""
    final = folder / FINAL_MODEL
    if final.exists() and not any(_steps_in(final) < _steps_in(last) for last in checkpoints_in(folder)[-1:]):
        return final
    if checkpoint := last_whole_checkpoint(folder):
        return checkpoint
    raise ValueError(f"{folder} is not a run folder: it has no {FINAL_MODEL} and no checkpoint")


def _steps_in(file: Path) -> float:
    """NaN, which is neither more nor less than any number, if the file does not say."""
    try:
        with zipfile.ZipFile(file) as archive:
            return float(json.loads(archive.read("data"))["num_timesteps"])
    except Exception:  # the caller goes on to read the file, and reports the damage
        return float("nan")


def _is_whole(file: Path) -> bool:
    with file.open("rb") as content:
        try:
            with zipfile.ZipFile(content) as archive:
                return archive.testzip() is None and "data" in archive.namelist()
        except Exception:  # damage to the archive's index fails in many ways
            return False
