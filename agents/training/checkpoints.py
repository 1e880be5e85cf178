"""A checkpoint is one SB3 zip file, with the run's own progress, pool and replay buffer added to it."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from stable_baselines3.common.base_class import BaseAlgorithm

from ..networks.run_files import CHECKPOINTS, checkpoints_in, last_whole_checkpoint
from ..storage import require_format, write_atomically
from .opponents import Weights
from .replay import buffer_bytes, restore_buffer

CHECKPOINT_FORMAT = 1
_PROGRESS = "scat/progress.json"
_POOL = "scat/pool/"
_REPLAY = "scat/replay_buffer.pkl"
_KEPT = 3


@dataclass
class Progress:
    format: int = CHECKPOINT_FORMAT
    steps: int = 0
    seconds: float = 0.0  # spent training, without evaluation and checkpoints
    curve: list[dict[str, Any]] = field(default_factory=list)


def model_bytes(model: BaseAlgorithm) -> io.BytesIO:
    content = io.BytesIO()
    model.save(content, exclude=["_last_obs", "_last_original_obs", "_last_episode_starts"])
    return content


def save_checkpoint(folder: Path, model: BaseAlgorithm, progress: Progress, snapshots: list[Weights]) -> None:
    content = model_bytes(model)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(_PROGRESS, json.dumps(asdict(progress)))
        for number, weights in enumerate(snapshots):
            archive.writestr(f"{_POOL}{number}.safetensors", safetensors.torch.save(weights))
        if (buffer := getattr(model, "replay_buffer", None)) is not None:
            archive.writestr(_REPLAY, buffer_bytes(buffer))
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
    write_atomically(folder / CHECKPOINTS / f"step_{progress.steps:012d}.zip", content.getvalue())
    for old in checkpoints_in(folder)[:-_KEPT]:
        old.unlink()


def restore_checkpoint(folder: Path, model: BaseAlgorithm) -> tuple[Progress, list[Weights]] | None:
    """Load the last whole checkpoint into the model; None if the run has not written one."""
    file = last_whole_checkpoint(folder)
    if file is None:
        return None
    with zipfile.ZipFile(file) as archive:
        try:
            stored = json.loads(archive.read(_PROGRESS))
            require_format(file, stored["format"], CHECKPOINT_FORMAT)
            model.set_parameters(str(file), device="cpu")
            if (buffer := getattr(model, "replay_buffer", None)) is not None:
                restore_buffer(buffer, archive.read(_REPLAY))
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"{file} does not fit this run's algorithm and network") from error
        names = [name for name in archive.namelist() if name.startswith(_POOL)]
        snapshots = [safetensors.torch.load(archive.read(name)) for name in names]
    model.num_timesteps = stored["steps"]
    return Progress(**stored), snapshots
