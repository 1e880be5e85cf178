"""The suit network that reads habits, and `adaptive`."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import softmax
from test_compiled_networks import assert_plays_as_torch, random_policy, stored_agent

from scat_agents import load
from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_agents.networks.features import HABITS_SIZE, feature_rows
from scat_agents.networks.features.descriptors import RIVAL_SIZE
from scat_agents.networks.features.habits import Habits
from scat_agents.networks.policy import SuitPolicy
from scat_agents.networks.q_policy import SuitQPolicy
from scat_agents.zoo.populations import MEMBERS
from scat_env import KNOCK, AllSeatsEnv, Game, Rules, ViewBatch
from scat_env.runtime.seating import compiled_policy_of

SERIES = Rules(episode="series")
BAYESIAN = f"{Path(__file__).parents[2] / 'benchmarks' / 'bayesian_agent.py'}:Bayesian"


@pytest.fixture(scope="module")
def adaptive():
    return load("adaptive")


def positions(rules, moves=80):
    envs, views = AllSeatsEnv(8, rules=rules), []
    envs.reset(seed=0)
    for _ in range(moves):
        views += envs.views()
        envs.step(load("expert").act_batch(envs.views()))
    return ViewBatch.of(views)


def view_after(rival, hands, seed=0):
    """Seat 0's first view after so many hands against the rival."""
    game, agents = Game(SERIES, seed), (load("expert"), load(rival))
    while game.view(0).hands < hands or game.to_move != 0:
        game.step(agents[game.to_move].act(game.view(game.to_move)))
    return game.view(0)


def test_habits_follow_the_usual_features_and_are_blank_at_first():
    assert HABITS_SIZE % RIVAL_SIZE, "or a row's width would not show whether it has habits"
    views = positions(Rules(num_players=3, episode="series"))
    rows, first = feature_rows(views.observations("last-hand")), np.array([view.hands == 0 for view in views])
    assert np.array_equal(rows[:, :-HABITS_SIZE], feature_rows(views.observations()))
    assert np.array_equal(rows[:, -HABITS_SIZE:].any(axis=1), ~first) and 0 < first.mean() < 1


def test_habits_are_the_rivals_and_not_the_observers():
    def habits(rival):
        row = feature_rows(view_after(rival, 30).observation("last-hand")[None])[0]
        return Habits(*row[-len(Habits._fields) :])

    hasty, never = habits("greedy:knock_at=17"), habits("greedy:knock_at=31")
    assert hasty.hands_seen == never.hands_seen == pytest.approx(30 / 40)
    assert (never.has_knocked, never.mean_knock, never.knock_rate) == (0, 0, pytest.approx(0.75 * 5 * -0.4))
    assert hasty.has_knocked and hasty.knock_rate > 0 > hasty.mean_knock


@pytest.mark.parametrize("kind", [SuitPolicy, SuitQPolicy])
@pytest.mark.parametrize("players", [2, 5])
def test_a_network_that_reads_habits_plays_as_in_torch(kind, players):
    policy = random_policy(memory="last-hand", kind=kind)
    agent = stored_agent(policy)
    assert agent.compiled_network() is not None and compiled_policy_of(agent) is None
    assert_plays_as_torch(agent, policy, positions(Rules(num_players=players, episode="series")))


def test_it_loads_without_pickle(monkeypatch):
    for module, name in ((pickle, "load"), (pickle, "loads"), (torch, "load")):
        monkeypatch.delattr(module, name)
    assert load("adaptive").name == "adaptive"


@pytest.mark.slow
@pytest.mark.parametrize("rival", ["greedy:knock_at=18,knock_drift=0.5", "greedy:knock_at=29"])
def test_it_wins_more_as_it_learns_its_rival(adaptive, rival):
    ours, champions = (evaluate(agent, rival, SERIES, games=600).by_hand for agent in (adaptive, "champion"))
    gains = np.subtract(ours, champions)
    assert gains[10:].mean() > max(0.1, gains[:2].mean())


def test_it_knocks_less_against_a_rival_that_never_does(adaptive):
    seen = positions(Rules(episode="hand")).observations()

    def knocks(rival):
        past = view_after(rival, 30).observation("last-hand")[: -seen.shape[1]]
        return np.mean(adaptive.logits_with_past(past, seen).argmax(axis=1) == KNOCK)

    assert knocks("greedy:knock_at=31") < 0.7 * knocks("expert")


def test_it_can_say_what_it_learned_by_either_route(adaptive):
    seen = positions(Rules(episode="hand"), moves=5).observations()
    past = view_after("reckless", 5).observation("last-hand")[: -seen.shape[1]]
    compiled = adaptive.logits_with_past(past, seen)
    taken = load("adaptive")
    taken.policy.eval()
    in_torch = taken.logits_with_past(past, seen)
    assert softmax(in_torch, axis=1) == pytest.approx(softmax(compiled, axis=1), abs=1e-4)


@pytest.mark.parametrize(
    "rules",
    [Rules(episode="hand"), Rules(num_players=4, episode="series"), Rules(episode="series", knock_penalty=1)],
    ids=["one hand", "four players", "a variant"],
)
def test_where_it_does_not_adapt_it_plays_as_grandmaster(adaptive, rules):
    views = positions(rules)
    ours, theirs = (each.action_probabilities_batch(views) for each in (adaptive, load("grandmaster")))
    assert np.array_equal(ours, theirs)


def test_nothing_is_carried_from_one_rival_or_table_to_another(adaptive):
    view = view_after("greedy:knock_at=19", 12)
    alone = load("adaptive").action_probabilities(view)
    evaluate(adaptive, "cautious", SERIES, games=4)
    others = [view_after("cautious", 3, seed) for seed in range(3)]
    assert np.array_equal(adaptive.action_probabilities_batch(ViewBatch.of([*others, view]))[-1], alone)


def test_a_network_can_go_on_to_learn_habits_and_be_exported(tmp_path):
    run, file = tmp_path / "run", tmp_path / "mine.safetensors"
    settings = ["ppo.num_envs=16", "extra_games=[]", "evaluation.games=2", "evaluation.final_games=2"]
    words = [word for setting in settings for word in ("--set", setting)]
    assert main(["train", "adaptive", "--steps", "2000", "--out", str(run), *words]) == 0
    assert main(["export", str(run), str(file)]) == 0
    views, policy = positions(SERIES), load(run).policy
    assert policy.mlp_extractor.habits.weight.any()
    assert_plays_as_torch(load(file), policy, views)
    assert np.mean(load(file).act_batch(views) == load("grandmaster:temperature=0").act_batch(views)) > 0.8


def test_training_can_start_from_it(adaptive, tmp_path):
    settings = [
        "network.start_from=adaptive",
        "ppo.learning_rate=[1e-9,0]",
        "ppo.num_envs=16",
        "extra_games=[]",
    ]
    settings += ["evaluation.games=2", "evaluation.final_games=2"]
    words = [word for setting in settings for word in ("--set", setting)]
    assert main(["train", "adaptive", "--steps", "200", "--out", str(tmp_path / "run"), *words]) == 0
    views = positions(SERIES)
    assert load(tmp_path / "run").logits(views) == pytest.approx(adaptive.logits(views), abs=1e-3)


@pytest.mark.slow
def test_the_bayesian_baseline_finds_out_who_it_is_playing():
    agent, rivals = load(BAYESIAN), ["greedy:knock_at=19", "greedy:knock_at=30"]
    views = ViewBatch.of([view_after(rivals[0], 0), *(view_after(rival, 45) for rival in rivals)])
    prior, *posteriors = agent.posterior(views)
    assert prior == pytest.approx(1 / len(MEMBERS["train"]))
    assert [MEMBERS["train"][each.argmax()] for each in posteriors] == rivals
    assert views.masks()[range(3), agent.act_batch(views)].all()
