"""The arena's intervals hold the truth, where outcomes are rare too."""

import functools

import numpy as np
import pytest
from scipy.stats import binom

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_agents.evaluation.arena import Duplicate
from scat_agents.evaluation.statistics import reward_interval, reward_limits, share_interval, student_interval
from scat_env import KNOCK, Rules
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables

ROUNDING = 1e-12


def long_run(agent, rival, rules, games):
    lineup = [load(agent), *[load(rival)] * (rules.num_players - 1)]
    tallies = Duplicate(lineup, rules, games // rules.num_players, first_stream=1).play()
    return (tallies["reward"], functools.partial(reward_interval, rules=rules)), (
        tallies["won"],
        share_interval,
    )


@pytest.mark.parametrize(
    ("agent", "rival", "rules"),
    [
        ("expert", "random", Rules()),
        ("greedy:knock_at=26", "greedy", Rules(num_players=9)),
        ("expert", "random", Rules(num_players=4, reward="lives")),
        ("cautious", "expert", Rules(num_players=9, episode="hand")),
        ("greedy:knock_at=26", "greedy", Rules(num_players=4, episode="hand")),
    ],
)
def test_runs_of_100_games_drawn_from_a_long_one_cover_its_mean(agent, rival, rules):
    rng = np.random.default_rng(0)
    for deals, method in long_run(agent, rival, rules, 4_000):
        lows, highs = np.array(
            [method(run) for run in rng.choice(deals, (600, -(-100 // rules.num_players)))]
        ).T
        assert np.mean((lows <= deals.mean()) & (deals.mean() <= highs)) >= 0.93


@pytest.mark.parametrize("deals", [12, 25, 50, 200, 1_000])
def test_a_share_is_covered_however_rare_it_is(deals):
    counts = np.arange(deals + 1)
    lows, highs = np.array([share_interval(1.0 * (np.arange(deals) < count)) for count in counts]).T
    assert (lows.min(), highs.max()) == (0, 1)
    for truth in np.geomspace(0.01 / deals, 0.5, 200):
        assert binom.pmf(counts, deals, truth)[(lows <= truth) & (truth <= highs)].sum() >= 0.93


def test_winning_every_match_does_not_prove_that_none_is_lost():
    result = next(
        each
        for seed in range(20)
        if (each := evaluate("expert", "random", Rules(), games=100, seed=seed)).win_rate == 1
    )
    assert result.win_rate_ci95 == pytest.approx((0.025 ** (1 / 50), 1))
    assert result.ci95 == pytest.approx((2 * 0.025 ** (1 / 50) - 1, 1))


@pytest.mark.parametrize(("players", "episode"), [(2, "hand"), (2, "match"), (9, "hand")])
def test_an_ordinary_pairing_has_about_students_width(players, episode):
    for deals, method in long_run("expert", "greedy", Rules(num_players=players, episode=episode), 10_000):
        assert np.ptp(method(deals)) == pytest.approx(np.ptp(student_interval(deals)), rel=0.03)


def test_only_an_agent_against_itself_gets_an_interval_of_no_width():
    assert evaluate("greedy", "greedy", Rules(), games=100).win_rate_ci95 == (0.5, 0.5)
    twins = evaluate(load("greedy"), load("greedy"), Rules(), games=100)
    assert twins.ci95[0] < twins.mean_reward == 0 < twins.ci95[1]


class Knocker:
    def act_batch(self, views):
        masks = views.masks()
        return np.where(masks[:, KNOCK], KNOCK, masks.argmax(axis=1))


@pytest.mark.parametrize("players", [2, 3, 7])
@pytest.mark.parametrize(
    "options",
    [{"episode": "hand"}, {"episode": "hand", "knock_penalty": 9}, {}, {"reward": "lives", "lives": 1}],
    ids=str,
)
def test_no_game_pays_beyond_the_limits(players, options):

    rules = Rules(num_players=players, **options)
    tables = Tables(rules, 500, Seating([Knocker(), load("greedy")], np.arange(players)[None] % 2))
    tables.seed(0)
    tables.reset()
    paid, (least, most) = tables.state["seats"]["unpaid"][:, :players], reward_limits(rules)
    assert least - ROUNDING <= paid.min() <= least + 1
    assert paid.max() <= most + ROUNDING
