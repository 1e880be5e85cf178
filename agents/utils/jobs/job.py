"""One piece of work, and what comes of it."""

import contextlib
import gc
import os
import tempfile
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scat_env import AgentError

JsonObject = dict[str, Any]  # of what JSON can hold


@dataclass(frozen=True)
class Output:
    """Files travel as bytes, as the worker may be on another machine."""

    record: JsonObject
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    message: str
    details: str = ""
    agent: str | None = None  # the name of the agent at fault


@dataclass(frozen=True)
class Job:
    """`work(settings, scratch_folder)` must depend on its settings alone, so that it can be run again."""

    title: str
    place: str  # the folder for its result, within the sweep's
    work: Callable[[JsonObject, Path], Output]
    settings: JsonObject


def attempt(job: Job, working_folder: str) -> Output | Failure:
    """Run a job where the user's relative paths hold. Whatever goes wrong is returned, not raised."""
    folder = working_folder if os.path.isdir(working_folder) else "."
    with contextlib.chdir(folder), tempfile.TemporaryDirectory(prefix="scat-job-") as scratch:
        try:
            return job.work(job.settings, Path(scratch))
        except (Exception, SystemExit) as error:
            message = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            at_fault = error.agent if isinstance(error, AgentError) else None
            # The folder's random name would make two reports differ.
            return Failure(message.replace(scratch, "SCRATCH"), traceback.format_exc(), at_fault)
        finally:
            gc.collect()  # a model lies in a reference cycle, and its buffers would pile up from job to job
