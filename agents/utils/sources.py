"""Keeps a list of the files that are read while an agent is made, however deep the loading goes."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_MOST_IN_A_CHECKPOINT = 1_000
_lists: ContextVar[tuple[list[Path], ...]] = ContextVar("lists of sources", default=())


@contextlib.contextmanager
def collecting_sources() -> Iterator[list[Path]]:
    """Gives a list that grows by each file noted inside the block, in order and once each."""
    files: list[Path] = []
    token = _lists.set((*_lists.get(), files))
    try:
        yield files
    finally:
        _lists.reset(token)


def note_source(file: str | os.PathLike[str]) -> None:
    """Say that the agent being made depends on this file. What comes with the package is left out."""
    path = Path(os.path.abspath(file))
    if not path.resolve().is_relative_to(_PACKAGE):
        for files in _lists.get():
            if path not in files:
                files.append(path)


def note_sources_at(path: Path) -> None:
    """Note a file, or the files of a checkpoint: a small folder that does not hold the working one."""
    if path.is_file():
        note_source(path)
    elif not Path.cwd().is_relative_to(path.resolve()):
        entries = list(itertools.islice(path.rglob("*"), _MOST_IN_A_CHECKPOINT + 1))
        if len(entries) <= _MOST_IN_A_CHECKPOINT:
            for file in sorted(filter(Path.is_file, entries)):
                note_source(file)
