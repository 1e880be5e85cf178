"""Estimates from a few runs on each of a few tasks, with 95% intervals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit
from scipy.stats import sem, trim_mean

from scat_env.arrays import Array

RESAMPLES = 20_000
Estimate = dict[str, Any]  # `value`, and `ci95` or None
Strata = Sequence[Array]  # for each task, a score for each run


def mean_estimate(values: Sequence[float] | Array) -> Estimate:
    """The mean over seeds or deals, with Student's interval; one alone gives none."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return {"value": mean, "ci95": None}
    margin = float(stdtrit(len(values) - 1, 0.975) * sem(values))
    return {"value": mean, "ci95": [mean - margin, mean + margin]}


def interquartile_mean(scores: Array) -> Array:
    """Along the last axis, without the lowest and the highest quarter (rounded down)."""
    return trim_mean(scores, 0.25, axis=-1)


def iqm_estimate(strata: Strata, resamples: int = RESAMPLES) -> Estimate:
    rng = np.random.default_rng(0)
    resampled = np.hstack([runs[rng.integers(len(runs), size=(resamples, len(runs)))] for runs in strata])
    return _estimate(interquartile_mean(np.concatenate(strata)), interquartile_mean(resampled), strata)


def improvement_estimate(ours: Strata, theirs: Strata, resamples: int = RESAMPLES) -> Estimate:
    """The chance that a run of ours outscores one of theirs, on a task drawn at random. A tie counts half."""
    rng = np.random.default_rng(0)
    chances, resampled = [], []
    for own, other in zip(ours, theirs, strict=True):
        wins = (np.sign(own[:, None] - other) + 1) / 2
        own_draws, other_draws = (rng.multinomial(runs, [1 / runs] * runs, resamples) for runs in wins.shape)
        chances.append(wins.mean())
        resampled.append((own_draws @ wins * other_draws).sum(axis=1) / wins.size)
    return _estimate(np.mean(chances), np.mean(resampled, axis=0), [*ours, *theirs])


def _estimate(value: Any, resampled: Array, strata: Strata) -> Estimate:
    runs = min(map(len, strata))
    if runs < 2:
        return {"value": float(value), "ci95": None}
    # With few runs the plain 2.5% tails are too narrow: resampling understates the variance by
    # (runs - 1) / runs, and takes it as known. About half the tasks bear on a middle half.
    freedom = (runs - 1) * math.ceil(len(strata) / 2)
    tail = ndtr(-math.sqrt(runs / (runs - 1)) * stdtrit(freedom, 0.975))
    return {"value": float(value), "ci95": np.quantile(resampled, [tail, 1 - tail]).tolist()}
