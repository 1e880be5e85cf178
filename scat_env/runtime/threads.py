"""The threads that share a batch of tables, and those that run other work that releases the GIL."""

import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..engine.jit import entry_point
from ..engine.threads import NOT_YET, STOPPING, Step, await_report, board_size, help_out, lead

T = TypeVar("T")


class _Worker(threading.local):
    abandoned: threading.Event | None = None  # set once nobody waits for its present work


_worker = _Worker()


@functools.cache
def _workers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="scat")


def _forget_threads() -> None:
    """A forked child, such as a worker of Gymnasium's `AsyncVectorEnv`, inherits no threads."""
    _workers.cache_clear()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # or an opponent that uses it would wait for them for ever


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def map_over(threads: int, work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`work` of each item, in order. It must not itself use these threads."""
    if threads == 1 or len(items) == 1:
        return list(map(work, items))
    abandoned = threading.Event()

    def on_worker(item: Any) -> T:
        _worker.abandoned = abandoned
        return work(item)

    try:
        return list(_workers(threads).map(on_worker, items))
    finally:
        abandoned.set()


def leave_if_abandoned() -> None:
    """Long work calls this now and then. Ctrl-C reaches only the main thread, and the exit waits for all."""
    if _worker.abandoned and _worker.abandoned.is_set():
        raise CancelledError


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Helper(threading.Thread):
    def __init__(self, board: Array, share: int, tables: int, like: Step) -> None:
        super().__init__(name="scat", daemon=True)
        self._work = board, share, tables, like
        self.called = threading.Event()

    def run(self) -> None:
        board = self._work[0]
        while not board[STOPPING]:
            self.called.wait()
            help_out(*self._work)
            self.called.clear()


class Crew:
    """Its threads start with the first step, and end when it is dropped. A copy starts its own."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._process: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self.threads,)

    def advance(self, tables: int, *step: Any) -> int:
        """As the engine's `advance`, for all the tables. Every step's arrays must be of the same types."""
        if self._process != os.getpid():  # a forked child inherits no threads
            self._start(tables, step)
        if self._in_flight:  # the last step was interrupted
            self._wait()
        for helper in self._helpers:
            if not helper.called.is_set():
                helper.called.set()
        self._in_flight[:] = step
        report = lead(self._board, tables, step)
        if report == NOT_YET:
            report = self._wait()
        self._in_flight.clear()
        return report

    def _wait(self) -> int:
        while (report := await_report(self._board)) == NOT_YET:
            time.sleep(0)  # the helper may need this core
        return report

    def _start(self, tables: int, like: Step) -> None:
        self._board = np.zeros(board_size(self.threads), np.int64)
        self._in_flight: list[Any] = []  # keeps a step's arrays alive while helpers may write to them
        entry_point(help_out, self._board, 0, 0, like)  # compiled here, and not by every helper
        self._helpers = [_Helper(self._board, share, tables, like) for share in range(1, self.threads)]
        for helper in self._helpers:
            helper.start()
        self._process = os.getpid()
        weakref.finalize(self, _dismiss, self._board, self._helpers, self._in_flight)


def _dismiss(board: Array, helpers: list[_Helper], in_flight: list[Any]) -> None:
    board[STOPPING] = 1
    for helper in helpers:
        if helper.is_alive() and helper is not threading.current_thread():
            helper.called.set()
            helper.join()
    in_flight.clear()
