"""Runs the jobs that a folder has no result for, and keeps each result there."""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..files import LOCK_FILE, held_alone, require_format, write_atomically
from .backends import Backend, Failure, Job, JsonObject, Output

STORE_FORMAT = 1
RESULT_FILE, FAILURE_FILE = "result.json", "failure.txt"
_LONGEST_NAME = 40

Outcomes = dict[str, JsonObject | Failure]  # by the job's place
# Told how many jobs are over, of how many, and which has just ended; first with no job, of those skipped.
Watcher = Callable[[int, int, Job | None, Failure | None], None]


class Stored(NamedTuple):
    settings: JsonObject
    record: JsonObject


def run_jobs(
    jobs: Sequence[Job],
    folder: Path,
    backend: Backend,
    watch: Watcher,
    *,
    into: Outcomes | None = None,
    revise: Callable[[Job, Stored], Stored | None] = lambda job, stored: stored,
    skip: Callable[[Job], bool] = lambda job: False,
) -> Outcomes:
    """Return the outcome of every job. One that failed or was cut off before starts afresh.

    Args:
        jobs: Those with a result in the folder are not run again.
        folder: One that is `claimed`.
        backend: Where the jobs run.
        watch: Told of each ending.
        into: Gets each outcome as it arrives, for a caller that must report after Ctrl-C.
        revise: Brings a stored result up to date, or gives None for a stale one, whose job is run again.
        skip: Asked just before a job starts. If true, the job has no outcome.

    Raises:
        ValueError: If a stored result came from other settings and is not stale. Nothing is run then.
    """
    finished = {}
    for job in jobs:
        if (stored := _stored(folder, job)) and (stored := revise(job, stored)):
            finished[job.place] = _record_of(folder, job, stored)
    outcomes = {} if into is None else into
    outcomes.update(finished)
    watch(len(outcomes), len(jobs), None, None)
    waiting = (job for job in jobs if job.place not in finished and not skip(job))
    with contextlib.closing(backend.run(waiting)) as ended:
        for job, outcome in ended:
            # Noted before it is written, as the disk may be full; and as a restart would read it back.
            if isinstance(outcome, Failure):
                outcomes[job.place] = outcome
                _store_failure(folder, job, outcome)
            else:
                outcomes[job.place] = _as_json(outcome.record)
                _store_output(folder, job, outcome)
            watch(len(outcomes), len(jobs), job, outcome if isinstance(outcome, Failure) else None)
    return outcomes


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


def _record_of(folder: Path, job: Job, stored: Stored) -> JsonObject:
    if difference := _first_difference(stored.settings, _as_json(job.settings)):
        raise ValueError(f"{folder} holds a result for {job.title} with {difference}; choose another --out")
    return stored.record


def _store_output(folder: Path, job: Job, output: Output) -> None:
    place = folder / job.place
    place.mkdir(parents=True, exist_ok=True)
    for name, content in output.files.items():
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(place / name, content)
    (place / FAILURE_FILE).unlink(missing_ok=True)
    # Written last, as it marks the job as finished.
    result = {"format": STORE_FORMAT, "settings": job.settings, "record": output.record}
    write_atomically(place / RESULT_FILE, json.dumps(result, indent=1))


def _store_failure(folder: Path, job: Job, failure: Failure) -> None:
    place = folder / job.place
    place.mkdir(parents=True, exist_ok=True)
    text = f"{failure.message}\n\n{failure.details}"
    write_atomically(place / FAILURE_FILE, text.encode(errors="backslashreplace"))


def _stored(folder: Path, job: Job) -> Stored | None:
    file = folder / job.place / RESULT_FILE
    if not file.exists():
        return None
    stored = _read(file)
    require_format(file, stored.get("format"), STORE_FORMAT)
    if not all(isinstance(stored.get(key), dict) for key in ("settings", "record")):
        raise _damaged(file)
    return Stored(stored["settings"], stored["record"])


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
