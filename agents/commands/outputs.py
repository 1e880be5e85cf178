"""Checks on the files that commands write. They fail before the work is done, not after."""

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from scat_env.records.files import RecordFile
from scat_env.render.words import counted

from ..reports.text import printable
from ..utils.files import write_atomically

_LARGEST_RESULTS = 64_000_000  # bytes; a larger file is not read just to learn that it is something else
_PAGE_HEAD = 1_000  # bytes


def _holds_keys(file: Path, keys: set[str], within: Callable[[Any], Any] = lambda stored: stored) -> bool:
    if file.stat().st_size > _LARGEST_RESULTS:
        return False
    try:
        stored = json.loads(file.read_bytes())
        return "format" in stored and keys <= within(stored).keys()
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return False


def _holds_results(file: Path) -> bool:
    return _holds_keys(file, {"agent", "against", "mean_reward"}, lambda stored: stored["results"][0])


def _holds_gif(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(6) in (b"GIF87a", b"GIF89a")


def _opens_with(mark: bytes, file: Path) -> bool:
    with file.open("rb") as content:
        return mark in content.read(_PAGE_HEAD)


# What each option writes, and how to know one. An option that is not here replaces nothing.
_KINDS: dict[str, tuple[str, Callable[[Path], bool]]] = {
    "--json": ("a file of results", _holds_results),
    "--gif": ("a GIF", _holds_gif),
    "--page": ("a scoreboard", partial(_opens_with, b"<title>Scat scoreboard</title>")),
    "comparison": ("a comparison", lambda file: _holds_keys(file, {"a", "b", "difference"})),
    "review": ("a review", partial(_opens_with, b'"report": "review"')),
    "review page": ("a review", partial(_opens_with, b"<title>Scat review: ")),
}


def require_writable(option: str, file: Path, holding: str | None = None) -> None:
    """Raise ValueError unless `option` can write `file`, and would replace at most a file of its own kind.

    `holding` names the kind, where it is not the option's usual one.
    """
    _require_place(option, file)
    if not file.is_file():
        return
    if (holding or option) not in _KINDS:
        raise ValueError(f"{file} already exists and is never overwritten")
    kind, holds_kind = _KINDS[holding or option]
    if file.stat().st_size and not holds_kind(file):
        raise ValueError(f"{option} would overwrite {file}, which is not {kind}; choose another name")
    if not os.access(file, os.W_OK):
        raise ValueError(f"{option} would overwrite {file}, which is read-only")


def _require_place(option: str, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)  # first, as `new/../old` names nothing until then
    if file.is_dir():
        raise ValueError(f"{option} needs a file, and {file} is a folder")
    is_stream = file.exists() and not file.is_file()
    if not os.access(file if is_stream else file.parent, os.W_OK):
        raise ValueError(f"{option}: cannot write in {file.parent}")


def publish(text: str, files: Mapping[Path | None, bytes | str]) -> None:
    """Write each file that has a path, then print `text`. If one of the two fails, the other is kept."""
    try:
        for file, content in files.items():
            if file:
                write_atomically(file, content)
    finally:
        print(text)


def record_file(file: Path | None) -> RecordFile | None:
    """The file that `--record` names, if any."""
    if file is None:
        return None
    _require_place("--record", file)
    return RecordFile(file)


def added_text(records: RecordFile) -> str:
    return f"added {counted(records.added, 'game', 'games')} to {printable(str(records.path))}"


def refuse_a_file(out: Path | None) -> None:
    """For an `--out` that names a folder, which need not exist yet."""
    if out and out.exists() and not out.is_dir():
        raise ValueError(f"--out needs a folder, and {out} is a file")
