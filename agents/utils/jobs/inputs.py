"""Tells when a user's file has changed, so that results from two versions of it are never mixed."""

import hashlib
from pathlib import Path

from ..imports import with_neighbours

_DIGITS = 16


def files_named_by(spec: str) -> list[Path]:
    """The file of `bot.py:Class`, a model file, or a run folder's models, going by the text alone."""
    source = spec.rpartition(":")[0]
    path = Path(source if source.lower().endswith(".py") else spec).expanduser()
    if path.is_dir():
        return sorted([*path.glob("*.zip"), *path.glob("checkpoints/*.zip")])
    return [path] if path.is_file() else []


def file_digest(spec: str, neighbours: bool = True) -> str | None:
    """Of the files that a spec names, and what a Python file imports from beside it. A name has none."""
    files = files_named_by(spec)
    if neighbours and not files and ":" in spec:  # `module:name`, where the module is in the working folder
        files = files_named_by(spec.rpartition(":")[0].replace(".", "/") + ".py")
    if neighbours and files and files[0].suffix.lower() == ".py":
        files = with_neighbours(files[0])
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:_DIGITS] if files else None


def require_unchanged(spec: str, digest: str | None) -> None:
    if file_digest(spec) != digest:
        raise ValueError(f"the file of {spec} is missing here, or has changed since the start")
