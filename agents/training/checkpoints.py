"""A checkpoint is the learner's model file, with its state, the run's progress and the pool added to it."""

import io
import json
import warnings
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from ..learners import Learner
from ..networks.files import CHECKPOINTS, FINAL_MODEL, checkpoints_in, last_whole_checkpoint
from ..utils.files import require_format, write_atomically
from ..utils.pickles import pickled, unpickled
from .curve import Point, points_of, read_curve, rows_of

CHECKPOINT_FORMAT = 1
_PROGRESS = "scat/progress.json"
_POOL = "scat/pool/"
_STATE = "scat/learner.pkl"
_STATE_BEFORE = "scat/replay_buffer.pkl"  # its name in version 0.1.0, when only DQN had one
_KEPT = 3


@dataclass
class Progress:
    """How far a run has come."""

    steps: int = 0
    outside_steps: int = 0  # on envs and games that are not the task's
    seconds: float = 0.0  # spent training, without evaluation and checkpoints
    curve: list[Point] = field(default_factory=list)


@dataclass(frozen=True)
class Start:
    """Where a resumed run goes on from."""

    file: Path
    progress: Progress


def save_checkpoint(folder: Path, learner: Learner, progress: Progress) -> None:
    content = io.BytesIO(learner.model_file())
    with zipfile.ZipFile(content, "a") as archive:
        stored = {"format": CHECKPOINT_FORMAT, **vars(progress), "curve": rows_of(progress.curve)}
        archive.writestr(_PROGRESS, json.dumps(stored))
        for number, snapshot in enumerate(learner.task.rivals.snapshots):
            archive.writestr(f"{_POOL}{number}", snapshot)
        if (state := learner.save()) is not None:
            archive.writestr(_STATE, pickled(state))
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
    write_atomically(folder / CHECKPOINTS / f"step_{progress.steps:012d}.zip", content.getvalue())
    for old in checkpoints_in(folder)[:-_KEPT]:
        old.unlink()


def finished_steps(folder: Path) -> int | None:
    """The steps of the folder's final model; None if it has none that is whole."""
    try:
        with zipfile.ZipFile(folder / FINAL_MODEL) as archive:
            return None if archive.testzip() else int(json.loads(archive.read("data"))["num_timesteps"])
    except Exception:  # damage to an archive fails in many ways
        return None


def find_start(folder: Path) -> Start | None:
    """The last whole checkpoint, or the final model if that has come further; None if there is neither."""
    final, steps = folder / FINAL_MODEL, finished_steps(folder)
    try:
        file = last_whole_checkpoint(folder)
    except ValueError:
        if steps is None:
            raise
        file = None
    start = Start(file, _progress_in(file)) if file else None
    if steps is not None and (start is None or start.progress.steps < steps):
        curve = [point for point in read_curve(folder) if point.steps <= steps]
        return Start(final, Progress(steps=steps, seconds=curve[-1].seconds if curve else 0.0, curve=curve))
    if steps is None and final.exists():
        reached = max((point.steps for point in read_curve(folder)), default=0)
        if start is None or start.progress.steps < reached:
            raise ValueError(f"{final} is damaged, and no checkpoint has come as far; move it away to go on")
    if start is None and read_curve(folder):
        warnings.warn(f"{folder} has no checkpoint and no model, so it starts from step 0", stacklevel=2)
    return start


def _progress_in(file: Path) -> Progress:
    with zipfile.ZipFile(file) as archive:
        if _PROGRESS not in archive.namelist():
            raise ValueError(f"{file} is a model, but no checkpoint of a run")
        stored = json.loads(archive.read(_PROGRESS))
    require_format(file, stored.pop("format"), CHECKPOINT_FORMAT)
    return Progress(curve=points_of(stored.pop("curve")), **stored)


def restore(learner: Learner, file: Path) -> None:
    """Load a checkpoint into a new learner, or a final model if that is enough for it."""
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        try:
            enough = learner.restore_model(file)
            if _PROGRESS in names:
                states = [archive.read(name) for name in (_STATE, _STATE_BEFORE) if name in names]
                learner.restore(unpickled(states[0]) if states else None)
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{file} does not fit this run's algorithm and network") from error
        learner.task.rivals.snapshots = [archive.read(name) for name in names if name.startswith(_POOL)]
    if _PROGRESS not in names:
        lost = f"{file.parent / CHECKPOINTS} has no checkpoint as recent as {FINAL_MODEL}"
        if not enough:
            raise ValueError(
                f"{lost}, which holds only the agent; it is left as it is, and cannot be resumed"
            )
        warnings.warn(f"{lost}, so the run goes on from that, with no pool or replay buffer", stacklevel=2)
