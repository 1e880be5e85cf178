"""Writing files so that a crash never leaves half of one, and checking the version of what is read."""

import os
from pathlib import Path
from typing import Any

from .locking import LOCK_FILE as LOCK_FILE
from .locking import held_alone as held_alone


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
