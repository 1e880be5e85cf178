"""The best response is exact: it matches brute force, and earns its value at real tables."""

import dataclasses
import random

import numpy as np
import pytest
from plain_response import best_value, deals

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_agents.exact import best_response, exploitability
from scat_agents.exact.queries import CheckedPolicy
from scat_agents.exact.response import play_out
from scat_agents.exact.tree import PublicTree, count_information_states
from scat_env import NUM_ACTIONS, SMALL_GAMES, Rules, parse_card

TINY = SMALL_GAMES["tiny"]


class Arbitrary:
    """Its play hangs on everything that it is shown, in no pattern. Now and then it mixes."""

    def action_probabilities(self, view):
        rng = random.Random(
            repr((view.seat, view.hand, view.history)).encode() + view.observation().tobytes()
        )
        probabilities = np.zeros(NUM_ACTIONS)
        probabilities[rng.choice(view.legal_actions)] = share = rng.choice([1, 1, 0.7])
        probabilities[rng.choice(view.legal_actions)] += 1 - share
        return probabilities

    def act(self, view):
        return int(self.action_probabilities(view).argmax())


@pytest.mark.parametrize(
    ("options", "upcard", "dealer"),
    [
        ({"ranks": "A 10 K", "suits": 3, "max_turns": 2}, "10H", 0),
        ({"ranks": "A 2 Q K", "suits": 2, "max_turns": 3, "stock_out": "redeal", "stand_pat": True}, "2S", 1),
        ({"ranks": "5 K", "suits": 4, "max_turns": 3, "three_of_a_kind": 30.5, "min_knock": 15}, "KD", 1),
        (
            {"ranks": "A 2 3 4", "suits": 2, "max_turns": 2, "straight_flush": True, "knock_penalty": 3},
            "4S",
            0,
        ),
    ],
    ids=str,
)
def test_it_matches_a_brute_force_response_that_recalls_everything(options, upcard, dealer):
    rules, upcard, agent = Rules(episode="hand", **options), parse_card(upcard), Arbitrary()
    walker = play_out(PublicTree(rules, dealer, upcard), CheckedPolicy(agent, rules))
    for seat in (0, 1):
        expected = best_value(deals(rules, dealer, upcard), seat, agent, {})
        assert walker.value(seat) == pytest.approx(expected, abs=1e-12)


def test_a_showdown_among_many_hands_matches_a_count_of_all_pairs():
    rules = Rules(ranks="A 2 9 10 K", suits=4, max_turns=1, episode="hand")
    tree = PublicTree(rules, 1, parse_card("9H"))
    walker = play_out(tree, CheckedPolicy(load("random"), rules))
    nodes, order, standings = tree.vectors.nodes, tree.vectors.order, tree.vectors.standings
    walker.value(0)
    for node in nodes[nodes["mover"] < 0][::7]:
        own, rival = (
            slice(start, start + size) for start, size in zip(node["start"], node["size"], strict=True)
        )
        patterns = [order.patterns[node["hidden"][seat], : node["size"][seat]] for seat in (0, 1)]
        apart = patterns[1][:, None] & patterns[0] == 0
        rewards = tree.vectors.payoffs.rewards[node["ending"], node["knocker"], 0]
        expected = walker.reach[rival] @ (apart * rewards[standings[rival]][:, standings[own]])
        assert walker.values[own] / node["chance"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("game", "name"),
    [("tiny", "random"), ("tiny", "expert"), pytest.param("small", "greedy", marks=pytest.mark.slow)],
)
def test_it_earns_its_value_in_the_arena(game, name):
    response = best_response(name, game)
    low, high = evaluate(response, name, games=200_000).ci95
    assert response.value > 0.05
    assert low < response.value < high


class TwoFaced:
    """Plays as one agent when seat 0 deals, and as another when seat 1 does."""

    def __init__(self, *names):
        self.agents = [load(name) for name in names]

    def act_batch(self, views):
        dealers = [view.dealer for view in views]
        return np.choose(dealers, [agent.act_batch(views) for agent in self.agents])

    def act(self, view):
        return self.agents[view.dealer].act(view)


def test_both_dealers_count_alike():
    parts = [exploitability(name, TINY) for name in ("greedy:knock_at=0", "expert")]
    agent = TwoFaced("greedy:knock_at=0", "expert")
    response = best_response(agent, TINY)
    low, high = evaluate(response, agent, games=20_000).ci95
    assert parts[0] - parts[1] > 0.1
    assert response.value == pytest.approx(np.mean(parts), abs=1e-12)
    assert low < response.value < high


@pytest.mark.parametrize(
    ("ranks", "suits", "turns"), [("2 3 4 5", 2, 6), ("2 3 4", 3, 4), ("2 3 4 5 6", 2, 3)]
)
def test_the_size_is_known_without_building_the_tree(ranks, suits, turns):
    rules = Rules(ranks=ranks, suits=suits, max_turns=turns, episode="hand")
    assert count_information_states(rules) == PublicTree(rules, 0, rules.deck[0]).views * len(rules.deck)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ranks": Rules().ranks, "suits": 4, "max_turns": 100}, r"too large.*1\.1e\+138 information states"),
        ({"ranks": Rules().ranks, "suits": 4, "max_turns": 100_000}, r"too large.*over 1e\+200"),
        ({"ranks": Rules().ranks, "suits": 4, "max_turns": 1}, "too large.* 52 cards"),
        ({"suits": 3, "num_players": 3}, "num_players=3"),
        ({"episode": "match"}, "episode='match'"),
        ({"stock_out": "reshuffle"}, "stock_out='reshuffle'"),
        ({"throw_down": True}, "throw_down=True"),
    ],
)
def test_other_games_are_refused_with_a_pointer_to_the_exploiter(change, message):
    with pytest.raises(ValueError, match=f"{message}.*scat exploit"):
        exploitability("greedy", dataclasses.replace(TINY, **change))


def test_a_misspelt_game_is_named():
    with pytest.raises(ValueError, match="unknown game 'smal'; did you mean 'small'"):
        exploitability("greedy", "smal")
