"""Model files, and the newest of them in a run's folder. Importing this loads no torch."""

import functools
import hashlib
import io
import json
import warnings
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from scat_env import Rules
from scat_env.observation import Layout

from .features import FEATURES
from .weights import Weights, read_weights

MODEL_FORMAT = 1
FINAL_MODEL = "model.zip"
CHECKPOINTS = "checkpoints"


def model_details(rules: Rules, layout: Layout) -> dict[str, Any]:
    """What a model should save as its attribute `scat`: the game and the inputs that it is trained on."""
    return {"format": MODEL_FORMAT, "rules": asdict(rules), "layout": layout.id, "features": FEATURES}


class ModelFile:
    """A zip that holds an SB3 model or a pickled agent. `data` is its JSON. ValueError if it is neither."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content
        try:
            self.archive = zipfile.ZipFile(io.BytesIO(content))
            self.data: dict[str, Any] = dict(json.loads(self.archive.read("data")))
        except Exception as error:  # damage to an archive fails in many ways
            raise ValueError(
                f"{name} is not a whole model file: it is cut short, or is no SB3 zip"
            ) from error

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(str(file), file.read_bytes())

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def weights_beside(self) -> Weights | None:
        """None unless a run wrote them from this very file, which may have been saved again since."""
        file = weights_file(Path(self.name))
        try:
            weights = read_weights(file, made_from=self.digest) if file.is_file() else None
        except ValueError:
            return None
        return weights if isinstance(weights, Weights) else None


def weights_file(model: Path) -> Path:
    return model.with_suffix(".weights.safetensors")


def newest_model(folder: Path) -> ModelFile:
    """The final model, unless the run is unfinished or has been resumed to go further."""
    final = ModelFile.read(folder / FINAL_MODEL) if (folder / FINAL_MODEL).exists() else None
    steps = final.data.get("num_timesteps", float("inf")) if final else -1
    if any(steps < _steps_in(file) for file in checkpoints_in(folder)):
        checkpoint = last_whole_checkpoint(folder, final is None)
        if checkpoint and steps < _steps_in(checkpoint):
            return ModelFile.read(checkpoint)
    if final is None:
        raise ValueError(f"{folder} is not a run folder: it has no {FINAL_MODEL} and no checkpoint")
    return final


def checkpoints_in(folder: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    return sorted((folder / CHECKPOINTS).glob("step_*.zip"))


def last_whole_checkpoint(folder: Path, needed: bool = True) -> Path | None:
    """None if the run has not written one. If all are damaged, ValueError where one is `needed`."""
    files = checkpoints_in(folder)
    for file in reversed(files):
        if _is_whole(file):
            return file
        warnings.warn(f"{file} is damaged, so an earlier checkpoint is tried", stacklevel=2)
    if files and needed:
        raise ValueError(f"every checkpoint in {folder / CHECKPOINTS} is damaged")
    return None


def _steps_in(checkpoint: Path) -> int:
    digits = checkpoint.stem.removeprefix("step_")
    return int(digits) if digits.isdecimal() else 0


def _is_whole(file: Path) -> bool:
    with file.open("rb") as content:
        try:
            with zipfile.ZipFile(content) as archive:
                return archive.testzip() is None and "data" in archive.namelist()
        except Exception:  # damage to the archive's index fails in many ways
            return False
