"""The folder in which a sweep keeps its results."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..files import LOCK_FILE, held_alone, require_format, write_atomically
from .job import Failure, Job, JsonObject, Output

STORE_FORMAT = 1
RESULT_FILE, FAILURE_FILE, SET_ASIDE_FILE = "result.json", "failure.txt", "result.unverified.json"
_LONGEST_NAME = 40


def folder_name(text: str) -> str:
    """A user's text as a name that is safe on every file system, and differs where the text does."""
    if re.fullmatch(rf"[a-z0-9][a-z0-9_-]{{0,{_LONGEST_NAME}}}", text):
        return text
    plain = re.sub("[^a-z0-9]+", "-", text.lower())[:_LONGEST_NAME].strip("-")
    return f"{plain}_{hashlib.sha256(ascii(text).encode()).hexdigest()[:8]}"


@contextlib.contextmanager
def claimed(folder: Path, kind: str) -> Iterator[None]:
    """Hold a folder that is new, or that a sweep of this kind made."""
    marker = folder / f"scat-{kind}.json"
    if marker.is_file():
        require_format(marker, _read(marker).get("format"), STORE_FORMAT)
    elif folder.exists() and (not folder.is_dir() or any(map(_is_users, folder.iterdir()))):
        raise ValueError(f"{folder} exists and is no {kind}'s folder; choose another --out")
    with held_alone(folder, "at work"):
        if not marker.exists():
            write_atomically(marker, json.dumps({"format": STORE_FORMAT}))
        yield


def stored_record(folder: Path, job: Job) -> JsonObject | None:
    """The job's result, if it has finished before. One from other settings is never replaced."""
    if (stored := _stored(folder, job)) is None:
        return None
    if difference := _first_difference(stored["settings"], _as_json(job.settings)):
        raise ValueError(f"{folder} holds a result for {job.title} with {difference}; choose another --out")
    return stored["record"]


def stored_settings(folder: Path, job: Job) -> JsonObject | None:
    """Those that made the result in the job's place, if there is one."""
    stored = _stored(folder, job)
    return None if stored is None else stored["settings"]


def set_aside(folder: Path, job: Job) -> None:
    """Keep the job's result under another name, so that the job is run again."""
    (folder / job.place / RESULT_FILE).replace(folder / job.place / SET_ASIDE_FILE)


def store_output(folder: Path, job: Job, output: Output) -> JsonObject:
    """Returns the record as it will be read back, so that a restart changes nothing."""
    place = folder / job.place
    place.mkdir(parents=True, exist_ok=True)
    for name, content in output.files.items():
        write_atomically(place / name, content)
    (place / FAILURE_FILE).unlink(missing_ok=True)
    # Written last, as it marks the job as finished.
    result = {"format": STORE_FORMAT, "settings": job.settings, "record": output.record}
    write_atomically(place / RESULT_FILE, json.dumps(result, indent=1))
    return _as_json(output.record)


def store_failure(folder: Path, job: Job, failure: Failure) -> None:
    place = folder / job.place
    place.mkdir(parents=True, exist_ok=True)
    text = f"{failure.message}\n\n{failure.details}"
    write_atomically(place / FAILURE_FILE, text.encode(errors="backslashreplace"))


def _stored(folder: Path, job: Job) -> JsonObject | None:
    file = folder / job.place / RESULT_FILE
    if not file.exists():
        return None
    stored = _read(file)
    require_format(file, stored.get("format"), STORE_FORMAT)
    if not all(isinstance(stored.get(key), dict) for key in ("settings", "record")):
        raise _damaged(file)
    return stored


def _is_users(file: Path) -> bool:
    return file.name != LOCK_FILE and file.suffix != ".partial"


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value))


def _read(file: Path) -> JsonObject:
    with contextlib.suppress(ValueError):
        if isinstance(content := json.loads(file.read_bytes()), dict):
            return content
    raise _damaged(file)


def _damaged(file: Path) -> ValueError:
    return ValueError(f"{file} is damaged; restore it, or delete it")


def _first_difference(stored: Any, asked: Any, key: str = "settings") -> str | None:
    if stored == asked:
        return None
    if isinstance(stored, dict) and isinstance(asked, dict):
        differences = (_first_difference(stored.get(name), asked.get(name), name) for name in asked | stored)
        return next(filter(None, differences), None)
    hint = " (a file has changed)" if key == "file_digest" else ""
    return f"{key} = {stored!r}, not {asked!r}{hint}"
