"""Atomic writes, a folder's lock, and the check of a stored format's version."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

LOCK_FILE = ".lock"


@contextlib.contextmanager
def held_alone(folder: Path, doing: str) -> Iterator[None]:
    """Make the folder if need be, and hold it. Raises ValueError at once if another process holds it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is {doing} in {folder}") from None
    with held:
        yield


def write_atomically(path: Path, content: bytes | str) -> None:
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        path.write_bytes(data)
        return
    path = path.resolve()  # nor is a link replaced
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_format(what: object, found: Any, known: int) -> None:
    if str(found) != str(known):
        raise ValueError(
            f"{what} has format {found!r}, but this scat-env reads format {known}; try upgrading it"
        )
