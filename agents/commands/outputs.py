"""What commands write. A file is checked before the work is done, and written before the figures print."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from scat_env.records.files import RecordFile
from scat_env.render.text import counted

from ..reports.text import printable
from ..utils.files import write_atomically
from ..utils.interrupts import deferred_interrupt
from ..utils.jobs import Failure, Job


def require_writable(option: str, file: Path, suffix: str | None = None) -> None:
    """Raise ValueError unless `option` can write `file`.

    A file that exists is replaced only if its name ends in `suffix`, so that a slip costs no model or code.
    """
    _require_place(option, file)
    if not file.is_file() or not file.stat().st_size:
        return
    if file.resolve().suffix.lower() != suffix:
        rule = f"{option} replaces only a {suffix} file" if suffix else "is never overwritten"
        raise ValueError(f"{file} already exists and {rule}; choose another name")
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


@contextlib.contextmanager
def however_it_ends(report: Callable[[], object]) -> Iterator[None]:
    """The one way of stopping: `report` runs after the block, even after Ctrl-C, SIGTERM or an error.

    It should `publish` what has been measured, if anything has. The cause then goes on to set the exit
    status, and one more Ctrl-C waits for the report.
    """
    try:
        yield
    finally:
        with deferred_interrupt():
            report()


def print_progress(over: int, total: int, job: Job | None, failure: Failure | None) -> None:
    if job is not None:
        ending = f" FAILED: {failure.message}" if failure else ""
        print(printable(f"[{over}/{total}] {job.title}{ending}"), file=sys.stderr, flush=True)
    elif over:
        print(f"{over} of {total} are already finished", file=sys.stderr, flush=True)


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
