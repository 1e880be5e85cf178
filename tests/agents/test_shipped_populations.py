"""The frozen populations."""

import hashlib
import itertools

import pytest

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_agents.zoo.populations import FAMILIES, MEMBERS, TEST_FAMILIES, TRAINING_FAMILIES
from scat_env import KNOCK, Game, Rules, score
from scat_env.runtime.seating import compiled_policy_of

# If one of these fails, a population has changed: keep the old one, and give the new one a version.
MEMBERS_DIGEST = "7948563c65c747bb"
PLAY_DIGEST = "efc40e8b66719d94"


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def test_the_members_and_their_play_are_frozen():
    assert digest(MEMBERS) == MEMBERS_DIGEST
    scripted = [
        each for each in (*MEMBERS["train"], *MEMBERS["test"], *MEMBERS["new"]) if not has_network(each)
    ]
    rules = Rules(episode="series")
    played = [evaluate(member, "expert", rules, games=4).returns.tolist() for member in scripted]
    assert digest(played) == PLAY_DIGEST


def has_network(member):
    """Processors round differently, so a network's rare near tie may go either way."""
    return "champion" in member or "population:" in member


def test_nothing_that_is_tested_on_is_trained_on():
    assert sorted((*TRAINING_FAMILIES, *TEST_FAMILIES)) == sorted(FAMILIES)
    assert len(set(itertools.chain(*FAMILIES.values()))) == 40
    assert set(MEMBERS["train"]) < set(MEMBERS["wide"])
    assert set(MEMBERS["wide"]).isdisjoint((*MEMBERS["test"], *MEMBERS["new"]))
    test_dials = ("starve", "tell", "bluff", "feint", "switcher", "counter:")
    assert not [member for member in MEMBERS["wide"] if any(dial in member for dial in test_dials)]


@pytest.mark.parametrize("name", ["train", "test", "new", "wide"])
def test_each_plays_inside_the_compiled_loop_at_any_table(name):
    population = load(f" Population:{name.upper()}")
    assert population.name == f"population:{name}" and population.names == list(MEMBERS[name])
    assert all(compiled_policy_of(member) is not None for member in population.members)
    assert evaluate("random", population, Rules(num_players=4, episode="hand"), games=400).ci95[1] < 0


def test_a_network_of_theirs_takes_a_temperature():
    assert (load("population:nashpg").temperature, load("population:nashpg:temperature=0").temperature) == (
        1,
        0,
    )


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ("population", "name the population too"),
        ("population:tets", "did you mean 'test'"),
        ("population:test:temperature=1", "population:test has no settings"),
    ],
)
def test_a_bad_name_is_refused(spec, complaint):
    with pytest.raises(ValueError, match=complaint):
        load(spec)


@pytest.mark.parametrize("drift", [-1.5, 4])
def test_a_drifting_threshold_moves_with_each_turn_and_stops_at_30(drift):
    agent, late_knocks = load(f"greedy:knock_at=24,knock_drift={drift}"), 0
    for seed in range(150):
        game, turns = Game(Rules(episode="hand"), seed), [0, 0]
        while game.to_move is not None:
            view = game.view(game.to_move)
            action = agent.act(view)
            if KNOCK in view.legal_actions:
                assert (action == KNOCK) == (score(view.hand) >= min(24 + drift * turns[view.seat], 30))
                late_knocks += action == KNOCK and turns[view.seat] >= 2
                turns[view.seat] += 1
            game.step(action)
    assert late_knocks > 10
