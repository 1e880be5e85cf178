"""What each front promises besides the rules: illegal moves, endings, arrays and bad input."""

import copy
import functools
import warnings

import gymnasium as gym
import numpy as np
import pytest
from driving import aec_step, aec_to_the_end, picks, stacked
from gymnasium.error import ResetNeeded

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN, AllSeatsEnv, Game, scat_v0, score
from scat_env.engine.state import TABLE, log_size
from scat_env.rules import Rules
from scat_env.sb3 import ScatVecEnv

PLAIN_DEAL = stacked("2S 3H 5D", "KH QH 9S", stock="4C 6C")
MAKERS = {
    "env": scat_v0.env,
    "raw_env": scat_v0.raw_env,
    "gymnasium": lambda **options: gym.make("Scat-v0", **options),
    "vector": lambda **options: gym.make_vec("Scat-v0", 1, **options),
    "sb3": lambda **options: ScatVecEnv(1, **options),
    "all seats": lambda **options: AllSeatsEnv(1, **options),
}
FRONTS = pytest.mark.parametrize("front", MAKERS)
BATCHED = ("vector", "sb3", "all seats")


def started(front, setup=PLAIN_DEAL, **options):
    env = MAKERS[front](**options)
    if front == "sb3":
        env.seed(0)
        env.set_options(setup)
        env.reset()
    else:
        env.reset(seed=0, options=setup)
    return env


def step(front, env, action):
    """Make one move, and return the observation that follows."""
    returned = env.step([action] if front in BATCHED else action)
    if returned is None:
        return env.last()[0]["observation"].tolist()
    return np.ravel(returned[front == "all seats"]).tolist()


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return [value]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return [array for part in parts for array in arrays_in(part)]


@FRONTS
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_players": 10}, "num_players must be a whole number from 2 to 9, not 10"),
        ({"num_player": 3}, "did you mean 'num_players'"),
        ({"memroy": False}, "did you mean 'memory'"),
        ({"stock_out": "reshufle"}, "did you mean 'reshuffle'"),
        ({"lives": 0}, "lives must be"),
        ({"min_knock": 32}, "min_knock must be"),
        ({"max_turns": 2.5}, "max_turns must be"),
        ({"three_of_a_kind": True}, "None, 30 or 30.5"),
        ({"free_ride": "no"}, "True or False"),
        ({"suits": 5}, "suits must be a whole number from 1 to 4"),
        ({"ranks": "A 1 K"}, "ranks has '1'"),
        ({"ranks": "A T 10"}, "ranks has 10 twice"),
        ({"ranks": 13}, "ranks must list"),
        ({"ranks": ""}, "deck of 0 cards"),
        ({"ranks": "A 2 3 4 5 6 7", "suits": 1}, "deck of 7 cards, but num_players=2 needs at least 8"),
        ({"episode": "hand", "reward": "win"}, "needs episode='match'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_option(front, options, message):
    with pytest.raises(ValueError, match=message):
        MAKERS[front](**options)


@FRONTS
@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"deck": ["AS", 0]}, "AS twice"),
        ({"deck": ["1S"]}, "not a card"),
        ({"deck": [52]}, "from 0 to 51"),
        ({"dealer": 2}, "dealer must be"),
        ({"lives": [3]}, "each of the 2 seats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_reset_option(front, setup, message):
    with pytest.raises(ValueError, match=message):
        started(front, setup)


@FRONTS
def test_stacked_card_must_be_in_the_deck(front):
    with pytest.raises(ValueError, match="AC, which ranks and suits leave out"):
        started(front, {"deck": ["AS", "AC"]}, suits=3)


@FRONTS
def test_bad_action_is_refused_and_changes_nothing(front):
    env = started(front)
    for action in (57, -1, 2.5, None, "knock", True):
        with pytest.raises(ValueError, match="an action must be a whole number from 0 to 56"):
            step(front, env, action)
    assert step(front, env, DRAW_STOCK) == step(front, started(front), DRAW_STOCK)


@FRONTS
@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int32, np.int64, np.uint64, np.array])
def test_numpy_integers_and_0d_arrays_are_actions(front, kind):
    assert step(front, started(front), kind(TAKE_DISCARD)) == step(front, started(front), TAKE_DISCARD)


@FRONTS
def test_step_before_reset(front):
    with pytest.raises((RuntimeError, ResetNeeded), match=r"call reset\(\) before step"):
        step(front, MAKERS[front](), DRAW_STOCK)


def test_sb3_render_before_reset():
    with pytest.raises(ResetNeeded, match=r"call reset\(\) before render"):
        ScatVecEnv(1, render_mode="rgb_array").env_method("render")


@pytest.mark.parametrize("front", BATCHED)
def test_wrong_number_of_actions(front):
    with pytest.raises(ValueError, match="one for each env"):
        started(front).step([DRAW_STOCK, DRAW_STOCK])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: score(["AS", "KS"]), "3 cards, not 2"),
        (lambda: score("AS KS QS"), "must be a list"),
        (lambda: Game(seed=-1), "seed must be"),
        (lambda: Game(3), "rules must be a Rules"),
        (lambda: Game().view(0).observation("no"), "memory must be True or False"),
        (lambda: Game().view(2), "seat must be"),
        (lambda: started("env").observe("player0"), "did you mean 'player_"),
        (lambda: scat_v0.env(render_mode="rgb"), "unknown render_mode"),
        (lambda: gym.make("Scat-v0", opponents="gready"), "did you mean 'greedy'"),
        (lambda: gym.make("Scat-v0", opponents=["greedy"] * 2), "needs 1"),
        (lambda: gym.make_vec("Scat-v0", 2, autoreset_mode="samestp"), "did you mean 'same_step'"),
        (lambda: gym.make_vec("Scat-v0", 2).reset(seed=[1]), "1 seeds"),
        (lambda: AllSeatsEnv(0), "num_envs must be"),
        (lambda: AllSeatsEnv(2, threads=0), "threads must be"),
        (lambda: AllSeatsEnv(10**11), "would need .* GiB"),
        (lambda: ScatVecEnv(10**11), "would need .* GiB"),
        (lambda: gym.make_vec("Scat-v0", 10**11), "would need .* GiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("front", [front for front in MAKERS if front != "env"])
def test_illegal_move_raises_and_changes_nothing(front):
    env = started(front, **({} if front in ("raw_env", "all seats") else {"illegal": "raise"}))
    with pytest.raises(ValueError, match=r"56 \(pass\); the legal ones are 52 .*53 .*54 \(knock\)"):
        step(front, env, PASS)
    assert step(front, env, DRAW_STOCK) == step(front, started(front), DRAW_STOCK)


@pytest.mark.parametrize("front", ["gymnasium", "vector", "sb3"])
@pytest.mark.parametrize(("options", "replacement"), [({}, DRAW_STOCK), ({"throw_down": True}, PASS)])
def test_illegal_move_is_replaced_by_pass_or_else_the_lowest_action(front, options, replacement):
    with pytest.warns(UserWarning, match="illegal action"):
        replaced = step(front, started(front, **options), 0)
    assert replaced == step(front, started(front, **options), replacement)


def test_replacement_is_flagged_each_time_and_warned_of_once():
    env = started("gymnasium")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        flags = [env.step(action)[4]["illegal_action"] for action in (0, 0, TAKE_DISCARD)]
    assert (flags, len(caught)) == ([True, True, False], 1)


@pytest.mark.parametrize(
    ("options", "worst"),
    [
        ({}, -1),
        ({"episode": "hand"}, -2),
        ({"reward": "lives"}, -5),
        ({"reward": "lives", "free_ride": False}, -4),
    ],
)
def test_illegal_move_forfeits_and_the_next_game_is_in_order(options, worst):
    env, fresh = (scat_v0.env(num_players=3, **options) for _ in range(2))
    env.reset(0, {"dealer": 0})
    with pytest.warns(UserWarning, match="player_1 forfeits"):
        env.step(THROW_DOWN)
    closing = [(agent, reward, ended) for agent, _, reward, ended, *_ in aec_to_the_end(env)]
    assert closing == [
        ("player_0", -worst / 2, True),
        ("player_1", worst, True),
        ("player_2", -worst / 2, True),
    ]
    env.reset(1)
    fresh.reset(1)
    assert aec_to_the_end(env) == aec_to_the_end(fresh)


@pytest.mark.parametrize("closing_steps", range(4))
def test_reset_among_the_closing_steps_leaves_the_turn_order_right(closing_steps):
    env, fresh = (scat_v0.env(num_players=3) for _ in range(2))
    env.reset(0)
    while not env.terminations["player_0"]:
        aec_step(env)
    for _ in range(closing_steps):
        env.step(None)
    env.reset(1)
    fresh.reset(1)
    assert aec_to_the_end(env) == aec_to_the_end(fresh)


def test_last_gives_each_agent_its_own_rewards_once():
    env = scat_v0.env(num_players=4)
    env.reset(0)
    totals = dict.fromkeys(env.agents, 0.0)
    for agent, _, reward, *_ in aec_to_the_end(env):
        totals[agent] += reward
    in_game = env.view("player_0").in_game
    assert list(totals.values()) == [1 if winner else -1 / 3 for winner in in_game]


@pytest.mark.parametrize("options", [{"episode": "hand"}, {"lives": 1, "free_ride": False}], ids=str)
def test_learner_gets_a_forced_pass_when_a_rival_is_dealt_31(options):
    env = gym.make("Scat-v0", **options)
    _, info = env.reset(seed=0, options=stacked("2S 3H 5D", "AH KH QH"))
    assert info["action_mask"].nonzero()[0].tolist() == [PASS]
    assert env.unwrapped.view().legal_actions == (PASS,)
    _, reward, ended, _, info = env.step(PASS)
    assert (reward, ended, info["losses"].tolist(), info["action_mask"].sum()) == (-1, True, [1, 0], 1)


def test_learner_is_paid_for_a_hand_that_ended_before_its_first_move():
    env = started("gymnasium", stacked("2S 3H 5D", "AH KH QH"), reward="lives")
    assert env.step(DRAW_STOCK)[1:3] == (-1, False)


def test_episode_ends_when_the_learner_goes_out():
    setup = stacked("2S 3H 5D", "KH QH 9S", "KD QD 8S") | {"lives": [1, 3, 3]}
    _, reward, ended, _, info = started("gymnasium", setup, num_players=3).step(KNOCK)
    assert (reward, ended, info["losses"].tolist()) == (-0.5, True, [2, 0, 0])


@FRONTS
def test_returned_arrays_never_change_later(front):
    options = {"autoreset_mode": "same_step"} if front == "vector" else {}
    env, returned, copies = started(front, episode="hand", **options), [], []
    action = DRAW_STOCK
    for _ in range(60):
        result = env.step([action] if front in BATCHED else action) or env.last()
        returned += (arrays := arrays_in(result))
        copies += copy.deepcopy(arrays)
        if front not in BATCHED and result[2]:
            result = env.reset() or env.last()
        action = picks([next(array.ravel() for array in arrays_in(result) if array.dtype == np.float32)])[0]
    assert all(map(np.array_equal, returned, copies))


@pytest.mark.parametrize("front", ["vector", "all seats"])
def test_copy_false_reuses_its_arrays(front):
    env = started(front, copy=False)
    first, second = arrays_in(env.step([DRAW_STOCK])), arrays_in(env.step([1]))
    assert all(map(np.shares_memory, first, second))


def test_a_table_takes_under_a_kilobyte():
    assert TABLE.itemsize < 1024
    assert log_size(Rules(num_players=9)) < 256


def test_text_and_picture_show_the_table():
    text = started("env", render_mode="ansi").render()
    assert "2S 3H 5D" in text and "top discard 2C" in text
    env = started("env", render_mode="rgb_array")
    before = env.render()
    env.step(TAKE_DISCARD)
    assert (before.dtype, before.shape[2]) == (np.uint8, 3)
    assert not np.array_equal(before, env.render())


@FRONTS
def test_an_option_can_be_read_but_setting_it_is_refused(front):
    env = started(front, lives=5)
    assert (getattr(env, "unwrapped", env).lives, env.encoding) == (5, "cards")
    changes = {"opponents": "expert", "lives": 1, "rules": Rules(), "memory": False, "encoding": "sorted"}
    for name, value in (changes | {"illegal": "x", "render_mode": "ansi", "threads": 2, "copy": 0}).items():
        with pytest.raises(AttributeError, match=f"cannot set '{name}'.* fixed when it is made"):
            setattr(env, name, value)


def test_a_wrapper_does_not_take_an_option_for_its_own():
    env = gym.wrappers.TimeLimit(gym.make("Scat-v1", opponents="random"), 10)
    with pytest.raises(AttributeError, match="cannot set 'opponents'"):
        env.set_wrapper_attr("opponents", "expert")
    assert env.get_wrapper_attr("opponents") == ("random",)


@pytest.mark.parametrize("front", ["gymnasium", "vector"])
def test_equal_generators_in_np_random_give_equal_deals(front):
    def deals(seed, env):
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tolist() for _ in range(2)]

    assert deals(5, MAKERS[front]()) == deals(5, started(front)) != deals(6, MAKERS[front]())


@pytest.mark.parametrize("front", ["env", "sb3", "all seats"])
def test_the_other_envs_refuse_a_generator(front):
    with pytest.raises(AttributeError, match="cannot set 'np_random'"):
        MAKERS[front]().np_random = np.random.default_rng(0)


@pytest.mark.parametrize("mode", ["next_step", "same_step", None])
def test_reshaping_what_copy_false_returned_does_no_harm(mode):
    make = functools.partial(gym.make_vec, "Scat-v0", autoreset_mode=mode) if mode else AllSeatsEnv
    reused, fresh = (make(8, episode="hand", copy=copied) for copied in (False, True))
    ours, theirs = reused.reset(seed=0), fresh.reset(seed=0)
    for _ in range(20):
        assert np.array_equal(ours[mode is None], theirs[mode is None])
        for array in arrays_in(ours):
            array.shape = (1, *array.shape)
        actions = picks(theirs[mode is None])
        ours, theirs = reused.step(actions), fresh.step(actions)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_env_comes_back_from_its_specs_json(make):
    rules = Rules(num_players=3, ranks="A 9 10 K", three_of_a_kind=30.5, episode="series", hands=4)
    spec = gym.envs.registration.EnvSpec.from_json(make("Scat-v1", rules=rules).spec.to_json())
    assert make(spec).unwrapped.rules == rules
