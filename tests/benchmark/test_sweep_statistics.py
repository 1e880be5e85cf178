"""The estimates agree with SciPy's, and their intervals cover the truth from five seeds."""

import numpy as np
import pytest
from scipy import stats

from scat_agents.benchmark.statistics import improvement_estimate, iqm_estimate, mean_estimate

TASK_MEANS = np.linspace(0.7, 0.95, 8)
SEEDS, SPREAD, TRIALS, RESAMPLES = 5, 0.04, 400, 1_000


def sweep(rng, means, seeds=SEEDS):
    return list(rng.normal(means[:, None], SPREAD, (len(means), seeds)))


def covered(truth, estimates):
    return np.mean([estimate["ci95"][0] <= truth <= estimate["ci95"][1] for estimate in estimates])


@pytest.mark.parametrize("sizes", [[5] * 8, [3, 5, 2], [7], [1]])
def test_the_iqm_is_the_trimmed_mean_of_all_runs(sizes):
    rng = np.random.default_rng(0)
    strata = [rng.normal(size=size) for size in sizes]
    assert iqm_estimate(strata)["value"] == pytest.approx(stats.trim_mean(np.concatenate(strata), 0.25))


def test_the_probability_of_improvement_is_mann_and_whitneys_with_ties_halved():
    rng = np.random.default_rng(0)
    ours, theirs = rng.integers(4, size=(3, 5)), rng.integers(4, size=(3, 4))
    expected = stats.mannwhitneyu(ours, theirs, axis=1).statistic.mean() / (5 * 4)
    assert improvement_estimate(list(ours), list(theirs))["value"] == pytest.approx(expected)


def test_resampling_stays_within_each_task():
    assert iqm_estimate([np.full(5, 0.2), np.full(5, 0.8)])["ci95"] == pytest.approx([0.5, 0.5])


def test_one_seed_gives_no_interval():
    one = [np.array([0.5]), np.array([0.6, 0.7])]
    estimates = iqm_estimate(one), improvement_estimate(one, one), mean_estimate([0.5])
    assert [estimate["ci95"] for estimate in estimates] == [None] * 3


@pytest.mark.parametrize("means", [TASK_MEANS, TASK_MEANS[:1]], ids=["eight tasks", "one task"])
def test_the_iqms_interval_covers_the_truth(means):
    rng = np.random.default_rng(1)
    truth = stats.trim_mean(np.concatenate(sweep(rng, means, 100_000)), 0.25)
    assert 0.9 <= covered(truth, (iqm_estimate(sweep(rng, means), RESAMPLES) for _ in range(TRIALS))) <= 0.98


def test_the_probabilitys_interval_covers_the_truth():
    rng, lead = np.random.default_rng(2), SPREAD / 2
    truth = stats.norm.cdf(lead / (SPREAD * np.sqrt(2)))
    pairs = ((sweep(rng, TASK_MEANS + lead), sweep(rng, TASK_MEANS)) for _ in range(TRIALS))
    assert 0.92 <= covered(truth, (improvement_estimate(*pair, RESAMPLES // 2) for pair in pairs)) <= 0.98
