"""From the runs at one budget to the figures that compare them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from ..reports.table import Estimate
from . import statistics
from .adaptation import over_seeds
from .runs import LEEWAY, Aid, Run, WithAdaptation, by_figure
from .suite import AGENT, TASKS, TRACKS, Model, NetworkClass, Task, Track


class Entry(NamedTuple):
    """Whose a row is."""

    algorithm: str
    network_class: NetworkClass
    published: bool

    @property
    def label(self) -> str:
        """A name that would pass for a published baseline's is put in quotes."""
        name = f'"{self.algorithm}"' if "(published)" in self.algorithm else self.algorithm
        return f"{name} (published)" if self.published else name


class _OfEntry(Model):
    algorithm: str
    network_class: NetworkClass = Field(validation_alias="class", serialization_alias="class")
    published: bool = False

    @property
    def entry(self) -> Entry:
        return Entry(self.algorithm, self.network_class, self.published)


class _Estimated(Model):
    value: float
    ci95: tuple[float, float] | None = None

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.ci95)


class Figure(WithAdaptation, _Estimated, _OfEntry):
    """An algorithm's figure on one task: the mean over its seeds, or for exploitability the geometric mean.

    Attributes:
        value: The raw figure.
        ci95: Its 95% interval, or None with one seed.
        score: The figure on the task's scale, if it has one.
        against: The mean reward against each rival.
        exploited: What the benchmark's best response wins, if every run has been attacked.
        worst: Then also a run's lowest mean reward against any one of the task's rivals and bluffers.
        runs: The number of seeds.
        steps: The most that a run took.
        ranked: False if a run went far over the budget, or trained where the budget does not count.
        used: Which of `states()` and branching any run used.
    """

    task: str
    score: Estimate | None = None
    against: dict[str, Estimate] = {}
    exploited: Estimate | None = None
    worst: Estimate | None = None
    runs: int
    steps: int
    over_budget: bool = False
    ranked: bool = True
    used: list[Aid] = []


class TrackScore(_Estimated, _OfEntry):
    """The interquartile mean of an algorithm's scores on the `tasks`."""

    track: Track
    tasks: list[str]


class Pair(_Estimated, _OfEntry):
    """An algorithm's figure less that of `against`; for exploitability, their ratio."""

    task: str
    against: str
    against_published: bool
    tie: bool  # whether the interval allows that the two are equal


class CurvePoint(_Estimated):
    steps: int


class Curve(_OfEntry):
    task: str
    points: list[CurvePoint]


class Remark(Model):
    algorithm: str | None = None
    note: str


class Skipped(Model):
    algorithm: str
    task: str
    reason: str


class Comparison(Model):
    """All that the tables and charts of one budget show."""

    steps: int = 0
    tasks: list[Task] = []
    figures: list[Figure] = []
    tracks: list[TrackScore] = []
    pairs: list[Pair] = []
    curves: list[Curve] = []
    notes: list[Remark] = []
    skipped: list[Skipped] = []


def compare(runs: Sequence[Run], baselines: Sequence[Run], tasks: Sequence[Task], steps: int) -> Comparison:
    """The figures of a user's runs and of published ones, all with a budget of `steps`."""
    groups = [
        (_figure(group, published), group)
        for published, own in ((False, runs), (True, baselines))
        for group in sorted(by_figure(own), key=lambda group: list(TASKS).index(group[0].task))
    ]
    ranked = [(figure, [run.value for run in own]) for figure, own in groups if figure.ranked]
    return Comparison(
        steps=steps,
        tasks=list(tasks),
        figures=[figure for figure, _ in groups],
        tracks=[score for track in TRACKS for score in _track_scores(track, tasks, ranked)],
        pairs=list(_pairs(ranked)),
        curves=[_curve(figure, own) for figure, own in groups if not figure.adaptation],
        notes=list(_notes(runs, baselines)),
    )


def _figure(runs: list[Run], published: bool) -> Figure:
    first, values = runs[0], [run.value for run in runs]
    task = TASKS[first.task]
    estimate, adaptation = statistics.mean(values, task.exact), None
    if in_series := [run.adaptation for run in runs if run.adaptation]:
        adaptation = in_series[0] if first.network_class == AGENT else over_seeds(in_series)
        estimate = adaptation.mean_return
    over_budget = any(run.over_budget for run in runs)
    exploited = [run.exploited for run in runs if run.exploited is not None]
    worst = [min((run.against | run.against_bluffers).values(), default=0.0) for run in runs]
    attacked = len(exploited) == len(runs)
    return Figure(
        **Entry(first.algorithm, first.network_class, published)._asdict(),
        **vars(estimate),
        task=task.name,
        score=statistics.mean(list(map(task.score, values))) if task.best_reference else None,
        against={rival: statistics.mean([run.against[rival] for run in runs]) for rival in first.against},
        exploited=statistics.mean(exploited) if attacked else None,
        worst=statistics.mean(worst) if attacked else None,
        adaptation=adaptation,
        runs=len(runs),
        steps=max(run.steps for run in runs),
        over_budget=over_budget,
        ranked=not over_budget and not any(run.uncounted for run in runs),
        used=sorted({aid for run in runs for aid in run.used}),
    )


def _track_scores(
    track: Track, tasks: Sequence[Task], ranked: list[tuple[Figure, list[float]]]
) -> Iterator[TrackScore]:
    """For each entry that is ranked on all of the track's tasks that were asked for and have a scale."""
    names = [task.name for task in tasks if task.track == track and task.best_reference]
    scores = defaultdict(list)
    for figure, values in ranked:
        if figure.task in names:
            scores[figure.entry].append(list(map(TASKS[figure.task].score, values)))
    for entry, own in scores.items():
        if len(own) == len(names):
            estimate = statistics.interquartile_mean(own)
            yield TrackScore(**entry._asdict(), **vars(estimate), track=track, tasks=names)


def _pairs(ranked: list[tuple[Figure, list[float]]]) -> Iterator[Pair]:
    """Both ways round, for the entries of one class that have two seeds or more on a task."""
    for (ours, own), (theirs, other) in itertools.permutations(ranked, 2):
        if (ours.task, ours.network_class) == (theirs.task, theirs.network_class):
            exact = TASKS[ours.task].exact
            estimate, level = statistics.difference(own, other, exact), 1 if exact else 0
            if estimate.ci95:
                yield Pair(
                    **ours.entry._asdict(),
                    **vars(estimate),
                    task=ours.task,
                    against=theirs.algorithm,
                    against_published=theirs.published,
                    tie=estimate.ci95[0] <= level <= estimate.ci95[1],
                )


def _curve(figure: Figure, runs: list[Run]) -> Curve:
    """At the first run's points, from where every run has been measured."""
    start, exact = max(run.curve[0].steps for run in runs), TASKS[figure.task].exact
    places = sorted({max(point.steps, start) for point in runs[0].curve})
    values = [
        np.interp(places, [point.steps for point in run.curve], [point.value for point in run.curve])
        for run in runs
    ]
    points = [
        CurvePoint(steps=steps, **vars(statistics.mean(own, exact)))
        for steps, own in zip(places, np.transpose(values).tolist(), strict=True)
    ]
    return Curve(**figure.entry._asdict(), task=figure.task, points=points)


def _notes(runs: Sequence[Run], baselines: Sequence[Run]) -> Iterator[Remark]:
    """Where what ran is not what a reader would take for granted."""
    for name in dict.fromkeys(run.algorithm for run in runs):
        own = [run for run in runs if run.algorithm == name]
        for note in dict.fromkeys(_notes_on(own)):
            yield Remark(algorithm=name, note=note)
    if names := dict.fromkeys(run.algorithm for run in (*runs, *baselines) if run.trials == 0):
        yield Remark(note=f"these baselines ran with settings not tuned for this suite: {', '.join(names)}")


def _notes_on(runs: list[Run]) -> Iterator[str]:
    trained = [run for run in runs if run.network_class != AGENT]
    yield from (f"{run.uncounted}; it is not ranked" for run in trained if run.uncounted)
    if over := [run for run in trained if run.over_budget]:
        yield (
            f"it took up to {max(run.steps for run in over):,} steps a run, far over the budget of "
            f"{over[0].budget:,}, so it is not ranked; raise --steps, or shorten its rollouts"
        )
    if short := [run for run in trained if 0 < LEEWAY * run.steps < run.budget]:
        fewest = min(run.steps for run in short)
        yield f"it took as few as {fewest:,} steps a run, of a budget of {short[0].budget:,}"
    yield from (note for run in runs for note in run.notes)
    if not all(run.weights for run in trained):
        yield "it has runs without exported weights, whose figures cannot be checked"
