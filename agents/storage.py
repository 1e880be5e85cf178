"""Writing files so that a crash never leaves half of one, and checking the version of what is read."""

import os
from pathlib import Path
from typing import Any


def write_atomically(path: Path, content: bytes | str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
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
