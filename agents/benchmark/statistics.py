"""Estimates from a few seeds, with 95% intervals. The tests check their coverage by simulation."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import stdtrit

from ..evaluation.statistics import RISK, student_interval
from ..reports.table import Estimate

Sample = Sequence[float]  # a figure for each seed

_LEAST_EXPLOITABILITY = 1e-6  # keeps an equilibrium on the log axis


def mean(values: Sample, geometric: bool = False) -> Estimate:
    """With Student's interval. One seed gives none."""
    if geometric:
        return _exp(mean(_logs(values)))
    return Estimate.of(float(np.mean(values)), student_interval(np.array(values)))


def difference(ours: Sample, theirs: Sample, geometric: bool = False) -> Estimate:
    """Our mean less theirs, or the ratio of the geometric means, with Welch's interval."""
    if geometric:
        return _exp(difference(_logs(ours), _logs(theirs)))
    value = float(np.mean(ours) - np.mean(theirs))
    if min(len(ours), len(theirs)) < 2:
        return Estimate(value)
    return _around(value, _margin([ours, theirs], [1 / len(ours), 1 / len(theirs)]))


def interquartile_mean(tasks: Sequence[Sample]) -> Estimate:
    """The mean of all the tasks' scores, without the lowest and the highest quarter (rounded down).

    A bootstrap of so few seeds is too narrow. This interval is the wider of two of Welch's kind: Yuen's,
    from scores clipped to the middle half, and one from the whole scores, which sees an erratic task even
    when most of its runs are trimmed away.
    """
    scores = np.sort(np.concatenate(tasks))
    count = len(scores)
    middle = scores[count // 4 : count - count // 4]
    if min(map(len, tasks)) < 2:
        return Estimate(float(middle.mean()))
    kept, sizes = len(middle), np.array([len(task) for task in tasks])
    share = (kept - 1) / (count - 1)  # of the degrees of freedom that trimming leaves
    clipped = [np.clip(task, middle[0], middle[-1]).tolist() for task in tasks]
    weights = sizes / (count * kept)
    return _around(
        float(middle.mean()), max(_margin(clipped, weights / share, share), _margin(tasks, weights))
    )


def groups_that_tie(count: int, apart: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The largest groups of `range(count)` that hold none of the pairs that are `apart`, in order."""
    groups = {frozenset(range(count))}
    for pair in apart:
        split = {group - {left_out} for group in groups if group >= set(pair) for left_out in pair}
        groups = {group for group in groups if not group >= set(pair)} | split
        groups -= {group for group in split if any(group < other for other in groups)}
    return sorted(map(sorted, groups))


def _margin(samples: Sequence[Sample], weights: Iterable[float], freedom_kept: float = 1) -> float:
    """Half of an interval whose squared standard error is this weighted sum of the samples' variances."""
    parts = np.array([np.var(sample, ddof=1) for sample in samples]) * list(weights)
    if not parts.any():
        return 0.0
    freedom = 1 / ((parts / parts.sum()) ** 2 / [len(sample) - 1 for sample in samples]).sum()
    return float(stdtrit(max(freedom * freedom_kept, 1), 1 - RISK / 2) * math.sqrt(parts.sum()))


def _around(value: float, margin: float) -> Estimate:
    return Estimate(value, (value - margin, value + margin))


def _logs(values: Sample) -> list[float]:
    return [math.log(max(value, _LEAST_EXPLOITABILITY)) for value in values]


def _exp(estimate: Estimate) -> Estimate:
    return Estimate.of(math.exp(estimate.value), estimate.ci95 and list(map(math.exp, estimate.ci95)))
