"""The sampler gives games that fit a view, and the search agent cannot peek."""

import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from scat_agents import load, sample_state, sample_states
from scat_agents.beliefs import RivalModel
from scat_agents.beliefs.filter import HandFilter
from scat_agents.beliefs.posterior import belief_from
from scat_agents.evaluation import evaluate
from scat_agents.search import SearchAgent
from scat_env import (
    DRAW_STOCK,
    KNOCK,
    PASS,
    TAKE_DISCARD,
    Game,
    Rules,
    ViewBatch,
    parse_card,
    score,
)

VARIANTS = [
    {},
    {"num_players": 9, "lives": 1, "free_ride": False},
    {"num_players": 3, "throw_down": True, "min_knock": 19, "stand_pat": True},
    {"num_players": 3, "ranks": "A 2 9 10", "stock_out": "reshuffle", "max_turns": 40},
    {"ranks": "A 2 9 10", "suits": 3, "stock_out": "redeal", "episode": "series", "hands": 2},
]


def views_of_random_games(rules, games, knock_chance=0.05):
    rng = np.random.default_rng(0)
    for seed in range(games):
        game = Game(rules, seed)
        while game.to_move is not None and game.view(0).hands < 2:
            if rng.random() < 0.15:
                yield game, game.view(int(rng.integers(rules.num_players)))
            quiet = [action for action in game.legal_actions if action not in (KNOCK, KNOCK + 1)]
            game.step(rng.choice(game.legal_actions if rng.random() < knock_chance else quiet))


@pytest.mark.parametrize("model", [None, "greedy"])
@pytest.mark.parametrize("options", VARIANTS)
def test_a_sampled_game_shows_the_same_view_and_plays_on(options, model):
    rules, rng, checked = Rules(**options), np.random.default_rng(1), 0
    model = model and RivalModel(model)
    for _, view in itertools.islice(views_of_random_games(rules, 2), 12):
        sampled = sample_state(view, rng, model)
        assert sampled.view(view.seat) == view
        cards = [*sum(sampled.cards, ()), *sampled.stock, *view.buried, view.top]
        assert sorted(card for card in cards if card is not None) == sorted(rules.deck)
        for seat, hand in enumerate(sampled.cards):
            assert set(view.known[seat]) <= set(hand)
            if len(hand) == 3 and view.phase in ("draw", "discard"):
                assert (rules.min_knock if seat == view.knocker else 0) <= score(hand) < 31
        sampled.step(sampled.legal_actions[0])
        checked += 1
    assert checked >= 10


def test_after_a_reshuffle_the_stock_holds_only_the_cards_that_were_shuffled():
    game = Game(Rules(ranks="2 3 4", stock_out="reshuffle"), seed=0)
    while True:
        size = game.view(0).stock_size
        game.step(DRAW_STOCK)
        game.step(game.legal_actions[0])
        if game.view(0).stock_size > size:
            break
    for sampled in sample_states(game.view(0), np.random.default_rng(0), 20):
        assert (sampled.stock, sampled.cards) == (game.stock, game.cards)


def test_without_a_model_every_possible_hand_is_equally_likely():
    game = Game(Rules(ranks="2 3 4 5 6", suits=2), seed=3)
    game.step(DRAW_STOCK)
    game.step(game.legal_actions[0])
    seat = game.to_move
    counts = Counter(
        g.cards[1 - seat] for g in sample_states(game.view(seat), np.random.default_rng(0), 3000)
    )
    assert len(counts) == 10  # three of the five unseen cards
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_among_several_rivals_each_unseen_card_is_as_likely_in_any_hand():
    view = Game(Rules(num_players=4, ranks="2 3 4 5"), seed=0).view(0)
    games = sample_states(view, np.random.default_rng(0), 1200)
    for seat in (1, 3):
        counts = Counter(card for game in games for card in game.cards[seat])
        assert len(counts) == 12 and chisquare(list(counts.values())).pvalue > 0.001


def test_the_quick_sampler_agrees_with_the_belief_where_the_rules_make_hands_unequal():
    """Many hands would have been 31 on the way, or too low for the knock."""
    rules, rng = Rules(ranks="A 2 9 10 Q K", suits=2, min_knock=12, episode="hand"), np.random.default_rng(0)
    by_the_rules, uneven = HandFilter(), 0
    for _, view in views_of_random_games(rules, 60):
        chances = belief_from(view, by_the_rules, 1, rng).hands()
        if np.ptp(list(chances.values())) > 0.01 and uneven < 5:
            counts = Counter(game.cards[1 - view.seat] for game in sample_states(view, rng, 1000))
            assert counts.keys() <= chances.keys()
            seen, expected = [counts[hand] for hand in chances], 1000 * np.array(list(chances.values()))
            assert chisquare(seen, expected).pvalue > 0.001
            uneven += 1
    assert uneven == 5


def test_the_holder_of_a_dealt_31_has_it_in_every_sample():
    game = Game(seed=0, options={"deck": ["AS", "2H", "KS", "3H", "QS", "4H"], "dealer": 1})
    assert game.legal_actions == (PASS,)
    assert {score(g.cards[0]) for g in sample_states(game.view(1), np.random.default_rng(0), 5)} == {31}


def test_a_model_makes_a_knockers_hand_strong():
    game = Game(seed=0, options={"deck": ["AS", "2H", "KS", "3D", "7S", "4C", "2C"], "dealer": 1})
    game.step(KNOCK)

    def share_of_strong_hands(model):
        games = sample_states(game.view(1), np.random.default_rng(0), 400, model)
        return np.mean([score(sampled.cards[0]) >= 25 for sampled in games])

    assert share_of_strong_hands(None) < 0.06
    assert share_of_strong_hands("greedy") > 0.3


def test_neither_the_sampler_nor_search_can_peek():
    def after_a_take(rivals_cards, stock):
        deck = [rivals_cards[0], "9H", rivals_cards[1], "8H", "2C", "3D", "7S", *stock]
        game = Game(Rules(episode="hand"), seed=5, options={"deck": deck, "dealer": 1})
        game.step(TAKE_DISCARD)
        game.step(parse_card("2C"))
        return game.view(1)

    views = after_a_take(["AS", "KS"], ["AH"]), after_a_take(["3C", "4D"], ["2S"])
    assert views[0]._struct.tobytes() == views[1]._struct.tobytes()
    first, second = (sample_state(view, np.random.default_rng(0), "expert") for view in views)
    assert (first.cards, first.stock) == (second.cards, second.stock)
    for sampled in (first, second):
        sampled.step(DRAW_STOCK)
    assert first.cards == second.cards
    agent = SearchAgent("expert", budget=300)
    assert len(set(agent.act_batch(ViewBatch.of(views)))) == 1


@pytest.mark.parametrize("method", ["beliefs", "overrule"])
def test_search_beats_its_prior(method):
    assert evaluate(f"search:prior=greedy,method={method}", "greedy", "tiny", games=300).ci95[0] > 0.1


def test_rollouts_improve_a_weak_prior():
    rules = Rules(ranks="A 5 6 9 K", episode="hand")
    assert evaluate("search:prior=random,budget=48", "random", rules, games=80).ci95[0] > 0


@pytest.mark.parametrize("options", VARIANTS)
def test_search_finishes_any_game(options):
    rules = Rules(**options | {"lives": 1, "free_ride": False})
    agent, rival, game = load("search:prior=greedy,budget=8"), load("expert"), Game(rules, 0)
    while game.to_move is not None:
        game.step((rival if game.to_move else agent).act(game.view(game.to_move)))
    assert sum(game.returns) == pytest.approx(0)


def test_scripted_rivals_need_neither_search_nor_the_solver_and_those_need_no_torch():
    code = """
import sys, gymnasium, scat_env
gymnasium.make("ScatHand-v0", opponents="greedy").reset(seed=0)
assert not {"scat_agents.search", "scat_agents.beliefs", "scat_agents.exact"} & set(sys.modules)
import scat_agents.search, scat_agents.exact
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_heavy_damping_leaves_the_prior_as_it_is():
    rules, prior = Rules(ranks="A 5 6 9 K", episode="hand", throw_down=True, num_players=3), load("greedy")
    assert evaluate("search:prior=greedy,damping=10", prior, rules, games=9).mean_reward == (pytest.approx(0))
    view = (game := Game(Rules(ranks="A 5 6 9 K"), 0)).view(game.to_move)
    mixing = load("search:prior=random,damping=10,budget=8")
    assert {mixing.act(view) for _ in range(20)} == set(view.legal_actions)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("budget=0", "budget must be a whole number"),
        ("method=belief", "did you mean 'beliefs'"),
        ("method=overrule,damping=0.1", "only for method=beliefs"),
        ("damping=-1", "damping must be a number"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        load(f"search:prior=greedy,{settings}")


def test_a_finished_game_has_nothing_to_sample():
    game = Game(Rules(episode="hand"), seed=0)
    while game.to_move is not None:
        game.step(game.legal_actions[-1])
    with pytest.raises(ValueError, match="the game is over"):
        sample_state(game.view(0), np.random.default_rng(0))
