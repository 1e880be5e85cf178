"""Ratings, their intervals, and cycles."""

import numpy as np
import pytest

from scat_agents.evaluation.players import Entrant
from scat_agents.evaluation.tournament.pairings import Tournament
from scat_agents.evaluation.tournament.ratings import Margins, clear_wins, cycles, ratings, upsets
from scat_agents.evaluation.tournament.report import Report, Upset
from scat_env import Rules


def field(names, players=2, games=200, seed=0):
    entrants = [Entrant(name, name, None) for name in names]
    return Tournament(entrants, Rules(num_players=players, episode="hand"), games, seed)


def played(tournament):
    return Report.of(
        tournament, {job.place: job.work(job.settings, None).record for job in tournament.jobs()}
    )


def reported(margins, error=0.01):
    """The report of a tournament with given results, such as {"ab": 0.2} for a's margin over b."""
    tournament, outcomes = field(sorted(set("".join(margins)))), {}
    for job in tournament.jobs():
        value = margins[job.settings["agent"]["name"] + job.settings["against"]["name"]]
        outcomes[job.place] = {"games": 200, "value": value, "ci95": [value - error, value + error]}
    return Report.of(tournament, outcomes)


def coverage(names, players, tournaments):
    """The shares of the ratings' and the cells' intervals that hold the figure from 1,000 times the games."""

    def figures(report):
        return {each.agent: each for each in report.ratings}, {
            (each.agent, each.against): each for each in report.results
        }

    truths = figures(played(field(names, players, games=200_000, seed=tournaments)))
    covered = [], []
    for seed in range(tournaments):
        measured = figures(played(field(names, players, seed=seed)))
        for hits, truth, estimates in zip(covered, truths, measured, strict=True):
            hits += [each.ci95[0] <= truth[key].value <= each.ci95[1] for key, each in estimates.items()]
    return [float(np.mean(hits)) for hits in covered]


@pytest.mark.slow
@pytest.mark.parametrize(("players", "tournaments"), [(2, 400), (3, 200)])
def test_the_intervals_of_real_tournaments_cover_the_truth_95_times_in_100(players, tournaments):
    shares = coverage(["random", "greedy", "greedy:knock_at=18"], players, tournaments)
    assert shares == pytest.approx([0.95, 0.95], abs=0.025)


@pytest.mark.slow
def test_lopsided_matches_are_covered_by_intervals_within_what_is_possible():
    def rated(games, seed):
        entrants = [Entrant(name, name, None) for name in ("expert", "random")]
        return played(Tournament(entrants, Rules(), games, seed)).ratings[0]

    truth = rated(20_000, 1_000).value
    lows, highs = np.array([rated(100, seed).ci95 for seed in range(150)]).T
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.93
    assert highs.max() == 0.5  # a margin of 1 over the one rival, and 0 over itself


def test_each_end_of_a_rating_comes_from_the_ends_that_push_that_way():
    means = np.array([[0, 1.0], [-0.5, 0]])
    lows, highs = np.array([[0, 0.7], [-0.5, 0]]), np.array([[0, 1.0], [-0.1, 0]])
    assert np.array(ratings(Margins.of(means, lows, highs, 100, mirrored=False))) == pytest.approx(
        np.array([[0.375, -0.375], [0.25, -0.375], [0.375, -0.25]])
    )


def test_ratings_are_the_least_squares_fit():
    upper = np.triu(np.random.default_rng(0).normal(size=(6, 6)), 1)
    winners, losers = np.triu_indices(6, 1)
    fit = np.linalg.lstsq(np.eye(6)[winners] - np.eye(6)[losers], upper[winners, losers])[0]
    assert ratings(Margins(upper - upper.T, np.zeros((6, 6)), 100))[0] == pytest.approx(fit)


def test_rock_paper_scissors_is_called_not_transitive_in_every_form():
    report = reported({"ab": 0.2, "bc": 0.2, "ac": -0.2})
    assert (report.transitive, report.cycles) == (False, [["a", "b", "c"]])
    for form in (report.page().text(), report.page().html(), report.csv()):
        assert "a beats b, which beats c, which beats a" in form


def test_a_cycle_within_the_noise_is_not_reported():
    assert reported({"ab": 0.2, "bc": 0.2, "ac": -0.2}, error=0.3).transitive


def test_a_cycle_of_four_is_found_where_no_three_form_one():
    report = reported({"ab": 0.2, "bc": 0.2, "cd": 0.2, "ad": -0.2, "ac": 0.0, "bd": 0.0})
    assert report.cycles == [["a", "b", "c", "d"]]


def test_a_win_against_the_ratings_is_named():
    report = reported({"ab": 0.1, "ac": 0.2, "bc": 0.9})
    assert [rating.agent for rating in report.ratings] == ["b", "a", "c"]
    assert (report.transitive, report.upsets) == (True, [Upset("a", "b")])


def test_a_ladder_has_no_cycle_and_no_upset():
    strengths = np.arange(5.0)
    margins = Margins(strengths[:, None] - strengths, np.full((5, 5), 0.1), 100)
    wins = clear_wins(margins)
    assert (wins.sum(), cycles(wins), upsets(wins, ratings(margins)[0])) == (10, [], [])


def test_equal_agents_seldom_show_any_clear_win():
    noise = np.triu(np.random.default_rng(0).normal(size=(2_000, 8, 8)), 1)
    alarms = [clear_wins(Margins(upper - upper.T, np.full((8, 8), 1.96), 10_000)).any() for upper in noise]
    assert 0.03 < np.mean(alarms) < 0.065
