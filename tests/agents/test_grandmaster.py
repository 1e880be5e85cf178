"""The shipped grandmaster."""

import pytest
from test_ladder import VARIANTS

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_env import AllSeatsEnv, Rules
from scat_env.runtime.seating import compiled_policy_of


@pytest.fixture(scope="module")
def grandmaster():
    return load("grandmaster")


@pytest.mark.slow
@pytest.mark.parametrize(
    "variant",
    [{}, {"three_of_a_kind": 30.5, "straight_flush": True, "min_knock": 21}, {"knock_penalty": 1}],
    ids=str,
)
def test_it_beats_expert_where_champion_may_not(grandmaster, variant):
    assert evaluate(grandmaster, "expert", Rules(episode="hand", **variant), games=40_000).ci95[0] > 0.015


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_it_plays_soundly_under_every_variant(grandmaster, variant):
    for players, least in ((2, 0.05), (5, -0.1), (9, -0.1)):
        rules = Rules(**{"episode": "hand", "num_players": players, **variant})
        games = 300 if rules.episode == "match" else 600
        assert evaluate(grandmaster, "greedy", rules, games=games).mean_reward > least


def test_it_mixes_some_of_its_moves_inside_the_compiled_loop(grandmaster):
    envs = AllSeatsEnv(2_000, episode="hand")
    envs.reset(seed=0)
    likeliest = grandmaster.action_probabilities_batch(envs.views()).max(axis=1)
    assert 0.01 < (likeliest < 0.9).mean() < 0.5
    assert compiled_policy_of(grandmaster) is not None
