"""Writing files so that a crash never leaves half of one, and checking the version of what is read."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LOCK_FILE = ".lock"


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


@contextlib.contextmanager
def held_alone(folder: Path, doing: str) -> Iterator[None]:
    """Make the folder if need be, and refuse at once if another process holds it."""
    from filelock import FileLock, Timeout  # slow to import

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another process is {doing} in {folder}") from None
    try:
        yield
    finally:
        lock.release()


def require_format(what: object, found: Any, known: int) -> None:
    if str(found) != str(known):
        raise ValueError(
            f"{what} has format {found!r}, but this scat-env reads format {known}; try upgrading it"
        )
