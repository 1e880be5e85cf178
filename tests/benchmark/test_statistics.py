"""The benchmark's estimates agree with SciPy's, and its intervals cover at the default numbers of seeds."""

import itertools

import numpy as np
import pytest
from scipy import stats

from scat_agents.benchmark import adaptation
from scat_agents.benchmark.statistics import difference, groups_that_tie, interquartile_mean, mean

SWEEPS, LEAST_COVERAGE = 2_000, 0.93
# The mean and the spread of each task's scores.
TRACKS = {
    "one task": [(0.3, 0.1)],
    "alike": [(0.3, 0.1)] * 3,
    "far apart, the middle one erratic": [(0, 0.01), (1, 0.05), (2, 0.01)],
    "far apart, the lowest erratic": [(0, 0.1), (1, 0.01), (2, 0.01)],
    "mixed": [(0, 0.3), (0.1, 0.1), (0.2, 0.05), (0.9, 0.03)],
}
default_seeds = pytest.mark.parametrize("seeds", [3, 5])


def coverage(truth, estimates):
    return np.mean([each.ci95[0] <= truth <= each.ci95[1] for each in estimates])


def test_the_estimates_are_scipys():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(size=5), rng.normal(1, 3, size=3)
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert difference(ours, theirs).ci95 == pytest.approx(tuple(welch))
    assert difference(np.exp(ours), np.exp(theirs), geometric=True).ci95 == pytest.approx(np.exp(welch))
    assert interquartile_mean([ours, theirs]).value == pytest.approx(stats.trim_mean([*ours, *theirs], 0.25))
    assert interquartile_mean([theirs]).ci95 == pytest.approx(mean(theirs).ci95)  # three runs lose none


def test_one_seed_gives_no_interval():
    estimates = mean([0.5]), difference([0.5], [0.6, 0.7]), interquartile_mean([[0.5], [0.6, 0.7]])
    assert [each.ci95 for each in estimates] == [None] * 3


def test_two_share_a_group_just_when_they_are_not_apart():
    rng = np.random.default_rng(0)
    for _ in range(50):
        apart = {pair for pair in itertools.combinations(range(6), 2) if rng.random() < 0.5}
        groups = groups_that_tie(6, apart)
        together = {pair for group in groups for pair in itertools.combinations(group, 2)}
        assert together == set(itertools.combinations(range(6), 2)) - apart
        assert set().union(*groups) == set(range(6))
    assert groups_that_tie(3, [(0, 2)]) == [[0, 1], [1, 2]]


@pytest.mark.slow
@default_seeds
@pytest.mark.parametrize("track", TRACKS)
def test_a_scores_interval_covers(track, seeds):
    rng, (means, spreads) = np.random.default_rng(1), np.array(TRACKS[track]).T[..., None]
    truth = stats.trim_mean(rng.normal(means, spreads, (len(means), 200_000)), 0.25, axis=None)
    sweeps = rng.normal(means, spreads, (SWEEPS, len(means), seeds))
    assert coverage(truth, map(interquartile_mean, sweeps)) >= LEAST_COVERAGE


@pytest.mark.slow
@default_seeds
@pytest.mark.parametrize("spread", [1, 3])
def test_the_intervals_of_a_figure_and_of_a_pair_cover(spread, seeds):
    rng = np.random.default_rng(2)
    ours, theirs = rng.normal(0.5, spread, (SWEEPS, seeds)), rng.normal(0, 1, (SWEEPS, seeds))
    assert coverage(0.5, map(mean, ours)) >= LEAST_COVERAGE
    assert coverage(np.exp(0.5), (mean(each, geometric=True) for each in np.exp(ours))) >= LEAST_COVERAGE
    assert coverage(0.5, map(difference, ours, theirs)) >= LEAST_COVERAGE


@pytest.mark.slow
@pytest.mark.parametrize("chance", [0.0005, 0.3], ids=["a near copy of the member", "another player"])
def test_a_ready_agents_intervals_cover_at_the_quick_size(chance, monkeypatch):
    """In so many hands the agent wins a life that the member in its place would not."""
    rng = np.random.default_rng(3)

    def rewards(agent, member, series, *deals):
        return rng.random((series // 2, adaptation.HANDS)) < chance

    monkeypatch.setattr(adaptation, "rewards_by_hand", lambda *given: rewards(*given).astype(float))
    found = [adaptation.measure(None, adaptation.QUICK_SERIES) for _ in range(1_000)]
    for name, truth in {"mean_return": chance, "most_won": -chance, "difference": 2 * chance}.items():
        assert coverage(truth, (getattr(each, name) for each in found)) >= LEAST_COVERAGE
    assert coverage(chance, (each.late["new"] for each in found)) >= LEAST_COVERAGE
