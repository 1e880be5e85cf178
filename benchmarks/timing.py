"""Times workloads in turn, so that a busy moment on the machine slows both sides of a ratio."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

# Does a short stretch of work, and returns how many steps that was.
Workload = Callable[[], int]


class Comparison(NamedTuple):
    ours: str
    our_rate: float
    peer: str
    peer_rate: float
    ratio: float  # the median over the repeats
    lowest_ratio: float
    highest_ratio: float

    @classmethod
    def of(
        cls, ours: str, our_rates: Sequence[float], peer: str, peer_rates: Sequence[float]
    ) -> "Comparison":
        ratios = [mine / theirs for mine, theirs in zip(our_rates, peer_rates, strict=True)]
        middle = statistics.median
        return cls(
            ours, middle(our_rates), peer, middle(peer_rates), middle(ratios), min(ratios), max(ratios)
        )

    def ratio_text(self) -> str:
        """The ratio and its range, as Markdown."""
        return f"**{self.ratio:.2f}** ({self.lowest_ratio:.2f} to {self.highest_ratio:.2f})"


class Stopwatch(NamedTuple):
    seconds: float
    repeats: int

    def rate(self, workload: Workload) -> float:
        steps, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < self.seconds:
            steps += workload()
        return steps / elapsed

    def rates(self, *workloads: Workload) -> list[list[float]]:
        """For each workload, its steps a second in each repeat, after a warm-up."""
        for workload in workloads:
            workload()
        rounds = [[self.rate(workload) for workload in workloads] for _ in range(self.repeats)]
        return [list(column) for column in zip(*rounds, strict=True)]

    def compare(self, ours: str, our_work: Workload, peer: str, peer_work: Workload) -> Comparison:
        our_rates, peer_rates = self.rates(our_work, peer_work)
        return Comparison.of(ours, our_rates, peer, peer_rates)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keeps this thread, and any that it starts, on one core. Only Linux offers that."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
