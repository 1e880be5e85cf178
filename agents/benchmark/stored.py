"""Runs that an earlier release stored, which knew an algorithm by one file and not by what that imports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..utils.jobs import Job
from ..utils.jobs.inputs import file_digest
from ..utils.jobs.store import set_aside, stored_record, stored_settings


def set_aside_unverified(jobs: Sequence[Job], folder: Path) -> list[Job]:
    """Nobody can tell what code made such a run, so it is kept under another name. Returns those jobs."""
    doubtful = []
    for job in jobs:
        if "config" in job.settings and (stored := stored_settings(folder, job)):
            older = file_digest(job.settings["config"]["algorithm"], neighbours=False)
            if stored.get("file_digest") == older != job.settings["file_digest"]:
                # Any other difference is refused, before a result is moved.
                stored_record(folder, replace(job, settings=job.settings | {"file_digest": older}))
                doubtful.append(job)
    for job in doubtful:
        set_aside(folder, job)
    return doubtful
