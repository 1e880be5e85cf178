"""The scripted opponents: what each does, and that each rung beats the one below."""

import numpy as np
import pytest

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_env import DRAW_STOCK, KNOCK, TAKE_DISCARD, Game, Rules, parse_card

VARIANTS = [
    {},
    {"three_of_a_kind": 30.5},
    {"straight_flush": True},
    {"min_knock": 21},
    {"throw_down": True},
    {"stock_out": "reshuffle"},
    {"stock_out": "redeal"},
    {"max_turns": 20},
    {"knock_penalty": 1},
    {"knock_penalty": 4},
    {"stand_pat": True},
    {"episode": "match"},
    {"episode": "match", "lives": 1, "free_ride": False},
]


def first_view(own, rivals, top, **options):
    """Seat 0's view at its first turn."""
    deck = [card for pair in zip(own.split(), rivals.split(), strict=True) for card in pair]
    return Game(Rules(episode="hand", **options), 0, {"deck": [*deck, top], "dealer": 1}).view(0)


@pytest.mark.parametrize("players", [2, *(pytest.param(each, marks=pytest.mark.slow) for each in (4, 9))])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_each_rung_beats_the_one_below(players, variant):
    rules = Rules(**{"episode": "hand", "num_players": players, **variant})
    games = 3_000 if rules.episode == "match" else 20_000
    assert evaluate("expert", "greedy", rules, games=games).ci95[0] > 0
    low, high = evaluate("greedy", "random", rules, games=games).ci95
    if rules.throw_down and players == 9:
        # One of eight random rivals throws down in 255 hands of 256, which leaves no room for skill.
        assert -0.01 < low < high < 0.01
    else:
        assert low > 0


def test_expert_beats_greedy_by_a_wide_margin():
    assert evaluate("expert", "greedy", games=40_000).ci95[0] > 0.2


def test_the_styles_differ_in_how_often_they_knock():
    rates = [evaluate(name, "expert", games=4_000).knock_rate for name in ("cautious", "expert", "reckless")]
    assert rates[0] + 0.1 < rates[1] < rates[2] - 0.1


@pytest.mark.parametrize(
    ("spec", "own", "top", "action"),
    [
        ("greedy", "KS 10S 5S", "2H", KNOCK),
        ("greedy", "KS 10S 4S", "2H", DRAW_STOCK),
        ("greedy", "KS 10S 4S", "5S", TAKE_DISCARD),
        ("greedy", "KS 10S 4S", "3S", DRAW_STOCK),
        ("greedy:knock_at=20", "KS 10S 4H", "2H", KNOCK),
        ("expert", "KS 10S 9S", "AS", TAKE_DISCARD),
        ("expert", "KS 10S 9S", "2H", KNOCK),
        ("expert", "2S 3H 4D", "2C", DRAW_STOCK),
    ],
)
def test_first_move(spec, own, top, action):
    assert load(spec).act(first_view(own, "6C 7D 8H", top)) == action


@pytest.mark.parametrize("name", ["greedy", "expert"])
def test_three_of_a_kind_is_completed_only_where_it_scores(name):
    cards = ("2S 2H KD", "6C 7D 8H", "2C")
    assert load(name).act(first_view(*cards)) == DRAW_STOCK
    assert load(name).act(first_view(*cards, three_of_a_kind=30)) == TAKE_DISCARD


@pytest.mark.parametrize(("taken", "thrown"), [("AH", "10D"), ("AD", "10H")])
def test_expert_does_not_feed_the_suit_that_the_next_seat_collects(taken, thrown):
    deck = ["2C", "KS", "3C", "10H", "4S", "10D", taken, "QS"]
    game = Game(Rules(episode="hand"), 0, {"deck": deck, "dealer": 0})
    for action in (TAKE_DISCARD, parse_card("2C"), DRAW_STOCK):
        game.step(action)
    assert load("expert").act(game.view(0)) == parse_card(thrown)


def test_random_plays_each_legal_move_about_equally():
    agent, view = load("random"), first_view("2S 3H 4D", "6C 7D 8H", "2C")
    agent.reset(np.random.default_rng(0))
    actions, counts = np.unique([agent.act(view) for _ in range(900)], return_counts=True)
    assert tuple(actions) == view.legal_actions
    assert counts.min() > 250
