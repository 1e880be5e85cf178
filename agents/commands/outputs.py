"""Checks on the files that commands write. They fail before the work is done, not after."""

import os
from pathlib import Path

from scat_env.records.files import RecordFile
from scat_env.render.words import counted


def require_writable(option: str, file: Path) -> None:
    if file.is_dir():
        raise ValueError(f"{option} needs a file, and {file} is a folder")
    file.parent.mkdir(parents=True, exist_ok=True)
    is_stream = file.exists() and not file.is_file()
    if not os.access(file if is_stream else file.parent, os.W_OK):
        raise ValueError(f"{option}: cannot write in {file.parent}")


def record_file(file: Path | None) -> RecordFile | None:
    """The file that `--record` names, if any."""
    if file is None:
        return None
    require_writable("--record", file)
    return RecordFile(file)


def added_text(records: RecordFile) -> str:
    return f"added {counted(records.added, 'game', 'games')} to {records.path}"
