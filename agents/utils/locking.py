"""Keeping two processes out of one folder, on file systems with locks and without."""

import contextlib
import errno
import os
import re
import socket
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

LOCK_FILE = ".lock"
_HELD = (errno.EAGAIN, errno.EACCES)  # any other error from flock means that the file system has none


@contextlib.contextmanager
def held_alone(folder: Path, doing: str) -> Iterator[None]:
    """Make the folder if need be, and refuse at once if another process holds it."""
    folder.mkdir(parents=True, exist_ok=True)
    busy = ValueError(f"another process is {doing} in {folder}")
    with (folder / LOCK_FILE).open("a+b", buffering=0) as lock, contextlib.ExitStack() as releases:
        if not _flock(lock, busy, releases):
            _sign(lock, busy, folder)
            releases.callback(lock.truncate, 0)
        yield


def _flock(lock: BinaryIO, busy: ValueError, releases: contextlib.ExitStack) -> bool:
    """False where there is no flock, as on Windows and on many clusters' file systems."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(lock.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in _HELD:
            raise busy from None
        return False
    releases.callback(fcntl.flock, lock.fileno(), fcntl.LOCK_UN)  # a forked child may keep the file open
    return True


def _sign(lock: BinaryIO, busy: ValueError, folder: Path) -> None:
    """Each process adds its name to the file, and the first one there that still runs holds the folder."""
    host, own = socket.gethostname(), _signature(os.getpid())

    def running_here() -> list[str]:
        return [line for pid, line in _signatures(lock) if line == _signature(pid)]

    if running_here():
        raise busy
    lock.write(f"\n{own}\n".encode())
    if running_here()[:1] != [own]:
        raise busy
    if others := {line.split(" ", 2)[2] for _, line in _signatures(lock)} - {host}:
        warnings.warn(
            f"{folder} was left open by a process on {min(others)}. This file system has no locks, "
            "so make sure that it has ended",
            stacklevel=2,
        )


def _signatures(lock: BinaryIO) -> list[tuple[int, str]]:
    lock.seek(0)
    lines = re.finditer(r"^(\d{1,9}) \d+ .+$", lock.read().decode(errors="replace"), re.MULTILINE)
    return [(int(line[1]), line[0]) for line in lines]


def _signature(pid: int) -> str | None:
    """With the time at which the process started, as its number is used again. None if it has ended."""
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{pid} {int(process.create_time())} {socket.gethostname()}"
    except psutil.Error:
        pass
    return None
