"""Runs independent jobs on local processes or on Ray, and keeps each result as it arrives."""

from .backends import Backend, Failure, Job, JsonObject, Output
from .store import Outcomes, Stored, Watcher, claimed, folder_name, run_jobs

__all__ = [
    "Backend",
    "Failure",
    "Job",
    "JsonObject",
    "Outcomes",
    "Output",
    "Stored",
    "Watcher",
    "claimed",
    "folder_name",
    "run_jobs",
]
