"""Tells when a user's file has changed, so that results from two versions of it are never mixed."""

import hashlib
from pathlib import Path


def file_digest(spec: str) -> str | None:
    """Of the file behind `bot.py:Class`, a model file or a run folder. A plain name has none."""
    source = spec.rpartition(":")[0]
    path = Path(source if source.lower().endswith(".py") else spec).expanduser()
    if path.is_dir():
        files = sorted([*path.glob("*.zip"), *path.glob("checkpoints/*.zip")])
    else:
        files = [path] if path.is_file() else []
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16] if files else None


def require_unchanged(spec: str, digest: str | None) -> None:
    if file_digest(spec) != digest:
        raise ValueError(f"the file of {spec} is missing here, or has changed since the start")
