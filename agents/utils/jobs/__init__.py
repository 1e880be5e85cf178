"""Runs independent jobs on local processes or on Ray, and keeps each result as it arrives."""

from .job import Failure, Job, JsonObject, Output
from .sweep import Backend, Outcomes, Watcher, run_jobs

__all__ = ["Backend", "Failure", "Job", "JsonObject", "Outcomes", "Output", "Watcher", "run_jobs"]
