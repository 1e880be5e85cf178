"""Which of a folder's pairings still stand.

Version 0.1 took an entrant's digest from the files that its spec names, which need not be those that
are loaded. Its pairings stand if that digest covered them all, and are played again if it did not.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...utils.jobs import Job
from ...utils.jobs.inputs import file_digest, files_named_by
from ...utils.jobs.store import set_aside, stored_record, stored_settings
from .pairings import SIDES

Sources = Mapping[str, Sequence[Path]]  # by spec, the files that were loaded


def carry_over(jobs: Sequence[Job], sources: Sources, folder: Path) -> tuple[list[Job], list[Job]]:
    """Returns the jobs, each as the folder knows it, and those whose stored result has been set aside."""
    by_spec = {spec: file_digest(spec, neighbours=False) for spec in sources}
    kept, doubtful = [], []
    for job in jobs:
        stored, settings = stored_settings(folder, job) or {}, dict(job.settings)
        stands = True
        for side in SIDES:
            spec = settings[side]["spec"]
            older = settings[side] | {"file_digest": by_spec[spec]}
            if stored.get(side) == older != settings[side]:
                settings[side] = older
                stands &= _names_all(spec, sources[spec])
        as_stored = replace(job, settings=settings)
        stored_record(folder, as_stored)  # any other difference is refused, before a result is moved
        kept.append(as_stored if stands else job)
        doubtful += [] if stands else [job]
    for job in doubtful:
        set_aside(folder, job)
    return kept, doubtful


def _names_all(spec: str, loaded: Sequence[Path]) -> bool:
    return set(map(os.path.realpath, loaded)) <= set(map(os.path.realpath, files_named_by(spec)))
