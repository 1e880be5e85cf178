"""A series of hands, and what a seat is shown of the hands that have ended."""

import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from driving import aec_sights, gym_sights, native_sights, picks, play, sb3_sights, stacked

from scat_agents import load
from scat_env import DRAW_STOCK, KNOCK, AllSeatsEnv, Game, Rules, ViewBatch, parse_card, scat_v0
from scat_env.observation import observation_layout
from scat_env.records import read_records, trajectory
from scat_env.records.files import RecordFile
from scat_env.records.record import record_of
from scat_env.sb3 import ScatVecEnv

SERIES = {"episode": "series", "hands": 4}


def test_the_options():
    assert (Rules(episode="series").hands, Rules(episode="series").reward, Rules().hands) == (
        50,
        "lives",
        None,
    )
    assert gym.make("ScatSeries-v0", hands=7).unwrapped.rules == Rules(episode="series", hands=7)
    assert AllSeatsEnv(1, rules=Rules(**SERIES), episode="match").rules == Rules()
    for options, complaint in [
        ({"hands": 5}, "needs episode='series'"),
        ({"episode": "series", "hands": 0}, "from 1 to 10000"),
        ({"episode": "series", "reward": "win"}, "a series has no winner"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            Rules(**options)


def test_nobody_goes_out_and_the_deal_moves_left():
    game, dealers = Game(Rules(num_players=3, episode="series", hands=30, lives=1, free_ride=False), 0), {}
    while game.to_move is not None:
        view = game.view(game.to_move)
        dealers[view.hands] = view.dealer
        game.step(KNOCK if KNOCK in view.legal_actions else view.legal_actions[0])
    view = game.view(0)
    assert list(dealers.values()) == [(dealers[0] + hand) % 3 for hand in range(30)]
    assert (view.hands, view.in_game, view.lives) == (30, (True,) * 3, (1,) * 3)
    assert min(view.lives_lost) > 1
    assert game.returns == pytest.approx([(sum(view.lives_lost) - own) / 2 - own for own in view.lives_lost])


def test_the_learner_is_shown_a_rivals_closing_moves():
    env = gym.make("ScatSeries-v0", opponents="greedy").unwrapped
    env.reset(seed=0, options=stacked("KS QS 9S", "2H 3H 4C", top="10H"))
    observation, reward, *_ = env.step(KNOCK)
    last, at = env.view().last_hand, observation_layout(2, "last-hand")
    took, threw = parse_card("10H"), parse_card("4C")
    assert last.history == ((0, KNOCK, None), (1, 53, took), (1, threw, threw))
    assert (reward, last.scores, last.dealer, last.upcard) == (1, (29, 15), 1, took)
    assert observation[at["seat_1.last_turn_0_points"]] == pytest.approx([10 / 11, 4 / 11])
    assert observation[at["seat_0.lowest_knock"]] == pytest.approx(29 / 31)
    assert len(last) == 5 and pickle.loads(pickle.dumps(last)).history == last._replace().history


@pytest.mark.parametrize("options", [SERIES, {"num_players": 3, "lives": 1, "memory": "last-hand"}], ids=str)
def test_every_front_plays_the_same_games(options):
    expected = [aec_sights(seed, 60, load("greedy"), **options) for seed in (5, 6)]
    assert sum(sight.ended for sight in expected[0]) > 1
    assert gym_sights(5, 60, **options) == expected[0]
    for mode in ("next_step", "same_step", "disabled"):
        assert native_sights(2, 5, 60, autoreset_mode=mode, **options) == expected
    assert sb3_sights(ScatVecEnv(2, **options), 5, 60) == expected


def test_the_old_vector_is_that_of_a_single_hand_and_ends_the_new_one():
    env, rng = scat_v0.raw_env(num_players=3, episode="series", hands=6), random.Random(0)
    env.reset(1)
    while (view := env.view(env.agent_selection)).phase != "over":
        if not view.history:
            cards = env._game.cards
            order = [cards[(view.dealer + 1 + place) % 3][lap] for lap in range(3) for place in range(3)]
            single = Game(
                Rules(num_players=3, episode="hand"),
                0,
                {"deck": [*order, view.upcard], "dealer": view.dealer},
            )
        old = single.view(view.seat).observation()
        assert np.array_equal(view.observation(), old)
        assert np.array_equal(env.observe(env.agent_selection)["observation"][-len(old) :], old)
        env.step(action := rng.choice(view.legal_actions))
        if action == DRAW_STOCK:
            single.draw_next(*set(env._game.cards[view.seat]).difference(view.hand))
        single.step(action)


def test_a_past_hand_keeps_its_secrets():
    """Whether a discard was the card drawn, and what was drawn and when, stay hidden after the showdown."""

    def shown(hand, stock):
        game = Game(Rules(**SERIES), 0, stacked("KH QH 9S", hand, stock=stock))
        return play(game, DRAW_STOCK, "5C", DRAW_STOCK, "7D", KNOCK, DRAW_STOCK, "4D").view(0)

    views = [shown("2S 3H 7D", "5C 8C 4D"), shown("2S 3H 4D", "5C 7D 8C"), shown("8C 4D 7D", "5C 2S 3H")]
    assert views[0].hands == 1 and len(views[0].last_hand.history) == 7
    assert views[0] == views[1] == views[2]
    assert len({row.tobytes() for row in ViewBatch.of(views).observations("last-hand")}) == 1


@pytest.mark.parametrize("options", [SERIES, {"lives": 1, "memory": "last-hand"}], ids=str)
def test_an_episode_shows_nothing_of_the_one_before(options):
    used, new = AllSeatsEnv(8, **options), AllSeatsEnv(8, **options)
    turns = used.reset(seed=1)
    for _ in range(50):
        turns = used.step(picks(turns.observations))
    turns, expected = used.reset(seed=2), new.reset(seed=2)
    assert not turns.observations[:, :-435].any()
    for _ in range(50):
        assert np.array_equal(turns.observations, expected.observations)
        assert np.array_equal(turns.observations, used.views().observations("last-hand"))
        turns, expected = (env.step(picks(turns.observations)) for env in (used, new))


def test_a_forfeit_costs_every_hand_that_is_left():
    env = scat_v0.env(**SERIES)
    env.reset(0, stacked("KS QS 9S", "2H 3H 4C"))
    with pytest.warns(UserWarning, match="forfeits"):
        env.step(0)
    assert env.rewards == {"player_0": -8, "player_1": 8}


def test_a_record_gives_back_what_the_env_showed(tmp_path):
    env, actions, seen = scat_v0.raw_env(**SERIES), [], []
    env.reset(3)
    while not env.terminations["player_0"]:
        observation = env.observe(env.agent_selection)["observation"]
        seen += [observation] * (env.agent_selection == "player_0")
        actions.append(int(picks([observation])[0]))
        env.step(actions[-1])
    RecordFile(tmp_path / "games.jsonl").add([record_of(env.rules, 3, actions, "ab")])
    (record,) = read_records(tmp_path / "games.jsonl")
    assert (record.rules, len(record.hands), record.finished) == (env.rules, 4, True)
    assert np.array_equal(trajectory(record, 0).observations, seen)
