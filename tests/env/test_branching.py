"""What a researcher's loop may ask of the batched envs: the true state, and snapshots to go back to."""

import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from driving import picks, stacked
from scipy import stats
from sorted_oracle import Position

from scat_env import DRAW_STOCK, AllSeatsEnv, Game, Rules, View, ViewBatch, score
from scat_env.sb3 import ScatVecEnv

GAMES = {
    "hand": Rules(episode="hand", throw_down=True, ranks="A 9 10 K", stock_out="reshuffle", min_knock=21),
    "match": Rules(num_players=4, lives=1, three_of_a_kind=30.5),
    "series": Rules(num_players=3, episode="series", hands=4, max_turns=999),
}
each_game = pytest.mark.parametrize("rules", GAMES.values(), ids=GAMES)
each_encoding = pytest.mark.parametrize("encoding", ["cards", "sorted"])


def played(env, turns, steps):
    """All that the env shows over so many moves, each of which follows from the observation."""
    shown = []
    for _ in range(steps):
        turns = env.step(picks(turns.observations, turns.masks.shape[1]))
        shown.append(np.column_stack([*turns, turns.hand_ended, turns.in_game, env.states()]))
    return turns, np.stack(shown, axis=1)


def under_way(count, rules, steps=25, **options):
    env = AllSeatsEnv(count, rules=rules, **options)
    return env, played(env, env.reset(seed=0), steps)[0]


@each_game
@each_encoding
def test_a_state_has_every_card_from_the_side_of_the_seat_to_move(rules, encoding):
    env, game, players = AllSeatsEnv(1, rules=rules, encoding=encoding), Game(rules, 4), rules.num_players
    turns = env.reset(seed=4)
    for _ in range(100):
        view, (state,) = game.view(game.to_move), env.states()
        hands = [game.cards[(view.seat + place) % players] for place in range(players)]
        planes = np.array([np.isin(range(52), cards).reshape(4, 13) for cards in (*hands, game.stock)])
        order, plain = range(4), Position(view)
        if encoding == "sorted":
            order = sorted(
                order, key=lambda s: (plain.strength(s), planes[:, s, ::-1].tolist()), reverse=True
            )
        scores = [score(cards, rules=rules) / 31 if cards else 0 for cards in hands[1:]]
        np.testing.assert_allclose(state, [*planes[:, order].ravel(), *scores], atol=1e-6)
        assert state in env.single_state_space
        actions = picks(turns.observations, turns.masks.shape[1])
        game.step(env.views().actions(actions, encoding)[0])
        turns = env.step(actions)
        if game.to_move is None:
            game.reset()


def test_swapping_suits_changes_no_sorted_state():
    rng, env = random.Random(0), AllSeatsEnv(1, encoding="sorted", ranks="10 J Q K")
    for _ in range(100):
        deck, suits, states = rng.sample(env.rules.deck, 7), rng.sample(range(4), 4), []
        for cards in (deck, [13 * suits[card // 13] + card % 13 for card in deck]):
            env.reset(seed=0, options={"deck": cards})
            states.append(env.states())
        assert np.array_equal(*states)


def test_the_envs_with_opponents_give_the_learners_side():
    vector, sb3, setup = gym.make_vec("Scat-v0", 2), ScatVecEnv(2), stacked("AS 2S 3S", "4S 5S 6S", top="7S")
    with pytest.raises(gym.error.ResetNeeded, match=r"reset\(\) before states"):
        vector.states()
    vector.reset(options=setup)
    sb3.set_options(setup)
    sb3.reset()
    for env in (vector, sb3):
        planes, scores = np.split(env.states()[1], [3 * 52])
        held = [plane.nonzero()[0].tolist() for plane in planes.reshape(3, 52)]
        assert held == [[0, 1, 2], [3, 4, 5], list(range(7, 52))] and scores == pytest.approx([15 / 31])


def test_what_an_agent_is_handed_has_no_way_to_the_state():
    assert not {"states", "state", "snapshot"} & {*dir(View), *dir(ViewBatch)}
    pair = [AllSeatsEnv(1), AllSeatsEnv(1)]
    for env, rivals_cards in zip(pair, ("4S 5S 6S", "KH QH 2D"), strict=True):
        env.reset(seed=0, options=stacked("AS 2S 3S", rivals_cards))
    assert pair[0].views()[0] == pair[1].views()[0] and not np.array_equal(*(env.states() for env in pair))


@each_game
@each_encoding
def test_a_restored_table_plays_on_exactly_in_any_row_of_any_env(rules, encoding):
    options = {"encoding": encoding, "memory": "recall" if rules.episode == "hand" else "last-hand"}
    env, turns = under_way(6, rules, **options)
    other, _ = under_way(9, rules, 11, copy=False, **options)
    untouched, whole, some = copy.deepcopy(other), env.snapshot(), env.snapshot([4, 1, 4])
    _, expected = played(env, turns, 60)

    again = env.restore(whole)
    assert np.array_equal(again.observations, turns.observations) and not again.rewards.any()
    assert np.array_equal(played(env, again, 60)[1], expected)
    fresh = AllSeatsEnv(6, rules=rules, **options)
    assert np.array_equal(played(fresh, fresh.restore(whole), 60)[1], expected)

    _, mixed = played(other, other.restore(pickle.loads(pickle.dumps(some)), rows=[8, 0, 2]), 60)
    _, usual = played(untouched, untouched.restore(untouched.snapshot([]), rows=[]), 60)
    rest = [1, 3, 4, 5, 6, 7]
    assert np.array_equal(mixed[[8, 0, 2]], expected[[4, 1, 4]]) and np.array_equal(mixed[rest], usual[rest])


def test_with_a_seed_the_next_draws_are_uniform_over_the_stock():
    one, many = AllSeatsEnv(1, rules="medium"), AllSeatsEnv(4_400, rules="medium")
    before = one.reset(seed=0, options=stacked("AS 7H 8D", "9S KH 7D", top="8S", stock="KS"))
    stock, snapshot = one.states()[0, 104:156] > 0, one.snapshot([0] * many.num_envs)

    def drawn(seed):
        assert (many.restore(snapshot, seed=seed).observations == before.observations).all()
        return (many.step([DRAW_STOCK] * many.num_envs).masks - before.observations[:, :57])[:, :52].argmax(1)

    assert (drawn(None) == 12).all(), "the stacked king"
    first = drawn(0)
    counts = np.bincount(first, minlength=52)
    assert not counts[~stock].any() and stats.chisquare(counts[stock]).pvalue > 0.001
    assert np.array_equal(first, drawn(0))
    for shift in (0, 1):  # neighbouring seeds share no row's chance
        assert np.mean(np.roll(drawn(1), shift) == first) == pytest.approx(1 / stock.sum(), abs=0.02)


def test_no_seed_brings_the_old_cards_back():
    env = AllSeatsEnv(500, episode="hand")
    env.reset(seed=0)
    for _ in range(2):  # the second snapshot is of tables that were themselves restored with this seed
        snapshot, draws = env.snapshot(), [DRAW_STOCK] * 500
        if (env.restore(snapshot).masks[:, DRAW_STOCK] == 0).any():  # a dealt 31
            draws = env.restore(snapshot).masks.argmax(1)
        old = env.step(draws).masks
        env.restore(snapshot, seed=0)
        assert (env.step(draws).masks == old).all(axis=1).mean() < 0.1
        env.restore(snapshot, seed=0)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda env: under_way(4, "small", 1)[0].snapshot(), {}, "another game, with max_turns=3"),
        (lambda env: under_way(5, "tiny", 1)[0].snapshot(), {}, "size is 5, but 4 rows"),
        (lambda env: env.snapshot([0]), {"rows": [1, 2]}, "size is 1, but 2 rows"),
        (lambda env: env.snapshot([0, 1]), {"rows": [2, 4]}, "row 4 is out of range"),
        (lambda env: env.snapshot([0]), {"rows": [-1]}, "row -1 is out of range"),
        (lambda env: env.snapshot([0, 1]), {"rows": [3, 3]}, "3 twice"),
        (lambda env: env.snapshot([0]), {"rows": [1.0]}, "rows must be whole numbers"),
        (lambda env: env.snapshot([0]), {"rows": [True]}, "or 4 booleans"),
        (lambda env: env.snapshot([4]), {}, "row 4 is out of range"),
        (lambda env: env.snapshot([3, 2, 1, 0]), {"seed": -1}, "seed must be"),
        (lambda env: env.states(), {}, "not ndarray"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_restore_is_refused_and_changes_nothing(make, options, message):
    env, turns = under_way(4, "tiny", 3)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=message):
        env.restore(make(env), **options)
    assert np.array_equal(played(env, turns, 10)[1], played(twin, turns, 10)[1])


def test_only_a_whole_env_can_be_restored_before_a_reset():
    with pytest.raises(ValueError, match=r"call reset\(\)"):
        AllSeatsEnv(4, rules="tiny").restore(under_way(1, "tiny", 1)[0].snapshot(), rows=[2])
