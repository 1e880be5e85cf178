"""Training runs. `train` is `scat train` for Python; importing it loads no torch."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..learners.contract import AlgorithmError
from .config import Source, as_changes
from .curve import Point, Score
from .folder import chosen_run
from .results import Summary, TrainingResult

__all__ = ["Point", "Score", "Summary", "TrainingResult", "train"]


def train(
    config_or_function: str | os.PathLike[str] | Callable[..., Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    **settings: Any,
) -> TrainingResult:
    """Train an agent and evaluate it, as `scat train` does.

    Ctrl-C writes a checkpoint and raises KeyboardInterrupt. An error in your own algorithm reaches you as
    it was raised, and the folder keeps the last agent that was reported.

    Args:
        config_or_function: A packaged config's name, a TOML file, `"mine.py:train"`, or the function, the
            `Learner` or the SB3 class itself. The default is the config `default`.
        out: The run's folder, which must be new or empty. The default is a new one under `runs/`.
        resume: Go on from the run's last checkpoint.
        **settings: Keys of the config, such as `steps=100_000` or `ppo={"n_steps": 8}`. Any other name is
            one of the algorithm's own settings or arguments.

    Returns:
        The agent, its learning curve and its final results.

    Raises:
        ValueError: For a setting that is unknown or cannot work, before anything is written.
    """
    from . import run

    source = None if config_or_function is None else Source.of(config_or_function)
    folder = None if out is None else Path(out).expanduser()
    try:
        with chosen_run(source, folder, as_changes(settings), resume) as (config, folder):
            result = run.train(config, folder, resume=resume, code=source.code if source else None)
    except AlgorithmError as error:
        failure = error.__cause__ or error
    else:
        assert result is not None, "only a watcher stops a run without an error"
        return result
    raise failure
