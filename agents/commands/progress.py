"""The progress bar, and stopping cleanly on Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from rich import progress as bars
from rich.console import Console

from ..reports.text import printable
from ..training.checkpoints import Progress
from ..training.run import Watcher

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def watching(total_steps: int) -> Iterator[Watcher]:
    """Shows each evaluation as it comes. The first Ctrl-C stops at a checkpoint; a second stops at once."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
    )
    bar = bars.Progress("training", *columns, console=console, refresh_per_second=2)
    task = bar.add_task("", total=total_steps)
    stopping = threading.Event()
    usual_handlers: dict[int, Any] = {}
    shown = 0

    def restore_handlers() -> None:
        while usual_handlers:
            signal.signal(*usual_handlers.popitem())

    def stop(*_: Any) -> None:
        stopping.set()
        restore_handlers()

    def watch(progress: Progress) -> bool:
        nonlocal shown
        if not bar.live.is_started:
            bar.start()
            usual_handlers.update({number: signal.signal(number, stop) for number in _STOP_SIGNALS})
            if progress.curve and progress.curve[-1]["steps"]:  # a new run may have a point at 0
                shown = len(progress.curve)
                console.print(f"resuming at step {progress.steps:,}")
        bar.update(task, completed=progress.steps)
        if fresh := progress.curve[shown:]:
            figures = "  ".join(f"{point['against']} {point['mean_reward']:+.3f}" for point in fresh)
            console.print(printable(f"{progress.steps:>13,} steps  against {figures}"))
            shown += len(fresh)
        if progress.steps >= total_steps:
            restore_handlers()
        return not stopping.is_set()

    try:
        yield watch
    finally:
        restore_handlers()
        if bar.live.is_started:
            bar.stop()
