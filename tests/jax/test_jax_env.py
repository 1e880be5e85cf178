"""The JAX env as a Pgx env: its interface, its chance and its wall."""

import importlib
import itertools
import operator
import pickle
import subprocess
import sys
import typing

import numpy as np
import pytest
from scipy.stats import chisquare

pytest.importorskip("pgx")

import jax
import pgx
from pgx.experimental import auto_reset

from scat_env import DRAW_STOCK, KNOCK, NUM_ACTIONS, PASS, SMALL_GAMES, AllSeatsEnv, Rules, replace_illegal
from scat_env.cards import NUM_CARDS
from scat_env.engine.state import NO_CARD, THROWING
from scat_env.jax import make
from scat_env.jax.cards import deal_places, draw_card, fixed_set, random_words
from scat_env.runtime.steps import steps_told_to

ENV = make(num_players=3, throw_down=True, lives=1)
TABLES = 128


def keys(seed, count=TABLES):
    return jax.random.split(jax.random.key(seed), count)


def random_actions(masks, rng):
    return (rng.random(masks.shape) * np.asarray(masks)).argmax(axis=-1)


@pytest.fixture(scope="module")
def step(quick_jit):
    return quick_jit(jax.vmap(ENV.step))


@pytest.fixture(scope="module")
def states(step, quick_jit):
    """A batch of matches in random play, step by step until all are over."""
    rng, played = np.random.default_rng(0), [jax.device_get(quick_jit(jax.vmap(ENV.init))(keys(0)))]
    while not played[-1].terminated.all():
        played.append(jax.device_get(step(played[-1], random_actions(played[-1].legal_action_mask, rng))))
    return played


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cards", "sorted"])
def test_it_passes_the_api_test_of_pgx(encoding, monkeypatch, quick_jit):
    checks = sys.modules[pgx.api_test.__module__]
    monkeypatch.setattr(checks, "EnvId", typing.Literal["scat"])
    # Pgx 2.6's sampler takes only batches, so its test of one table fails on its own games too.
    rng = np.random.default_rng(0)
    monkeypatch.setattr(checks, "act_randomly", lambda _, masks: random_actions(masks, rng))
    monkeypatch.setattr(pgx.State, "save_svg", lambda *_: None)
    monkeypatch.setattr("os.remove", lambda _: None)  # it would remove the picture from a shared folder
    monkeypatch.setattr(jax, "jit", quick_jit)
    env = make(lives=1, encoding=encoding)
    assert isinstance(env, pgx.Env)
    pgx.api_test(env, 3, use_key=False)


def test_under_auto_reset_the_sorted_env_replaces_an_illegal_action(quick_jit):
    """With XLA's usual optimisations, which the other tests turn off."""
    env, rng = make(rules="small", encoding="sorted"), np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    old_keys = jax.random.split(jax.random.PRNGKey(0), TABLES)
    blank = jax.tree.map(
        lambda field: np.zeros(field.shape, field.dtype), jax.eval_shape(jax.vmap(env.init), old_keys)
    )
    state, episodes, paid = jax.device_get(step(blank, np.full(TABLES, -1), old_keys)), 0, 0
    for _ in range(20):
        actions, keys = rng.integers(9, size=TABLES), rng.integers(2**32, size=(TABLES, 2), dtype=np.uint32)
        refused = step(state, np.where(actions % 2, 9, -1), keys)  # no action at all
        assert (
            refused.terminated.all()
            and (np.take_along_axis(refused.rewards, state.current_player[:, None], 1) == -1).all()
        )
        expected = step(state, replace_illegal(actions, state.legal_action_mask), keys)
        state = jax.device_get(step(state, actions, keys))
        assert jax.tree.all(jax.tree.map(np.array_equal, state, expected))
        assert (state._step_count[state.terminated] == 0).all()
        assert (state.legal_action_mask == state.observation[:, -9:]).all()
        assert not state.rewards[~state.terminated].any()
        episodes, paid = episodes + state.terminated.sum(), paid + state.rewards.any(axis=1).sum()
    assert episodes >= paid > 2 * TABLES
    np.testing.assert_array_equal(state.observation, quick_jit(jax.vmap(env.observe))(state))


def test_a_trainer_hears_of_each_new_function_that_steps_the_env(states):
    heard = []
    with steps_told_to(heard.append):
        for _ in range(2):
            jax.eval_shape(lambda state: jax.vmap(ENV.step)(state, state.current_player), states[0])
    assert heard == [1, 1]


@pytest.mark.parametrize("action", [0, KNOCK, DRAW_STOCK, -1, NUM_ACTIONS, 2**31 - 1])
def test_an_illegal_action_ends_the_episode_with_the_penalty_of_pgx(states, step, action):
    before = states[0]
    assert before.legal_action_mask[:, PASS].all()  # which is where -1 and 57 would be looked up
    after = jax.device_get(step(before, np.full(TABLES, action)))
    assert after.terminated.all() and after.legal_action_mask.all()
    assert (after.rewards == np.where(np.arange(3) == before.current_player[:, None], -1, 2)).all()
    assert (after._table.hands == before._table.hands).all()


@pytest.mark.parametrize("action", [0, KNOCK, -1, NUM_ACTIONS])
def test_a_finished_episode_stays_as_it_is_and_pays_nothing(states, step, action):
    after = step(states[-1], np.full(TABLES, action))
    expected = states[-1].replace(rewards=np.zeros((TABLES, 3)))
    assert jax.tree.all(jax.tree.map(np.array_equal, after, expected))


def test_a_match_pays_one_winner(states):
    returns = np.sort(sum(state.rewards for state in states), axis=1)
    assert (returns == [-0.5, -0.5, 1]).all()


def with_unseen_cards_swapped(table, seat, rng):
    """One table, with the cards that this seat cannot place moved at random among their places."""
    public = table.public

    def cards_in(bits):
        return [card for card in range(NUM_CARDS) if (bits & fixed_set([card])).any()]

    held = [set(hand) for hand in table.hands.tolist()]
    held[public.to_move].add(int(table.picked_up))
    if public.phase != THROWING:
        held[seat] = set()
    stock, shown = cards_in(table.stock), cards_in(np.bitwise_or.reduce(public.seats.took))
    unseen = sorted(set(stock).union(*held).difference([NO_CARD, *shown]))
    swap = np.array([*range(NUM_CARDS), NO_CARD], np.int32)
    swap[unseen] = rng.permutation(unseen)
    legal = [int(swap[card]) for card in cards_in(table.legal)]
    return table._replace(
        hands=swap[table.hands],
        picked_up=swap[table.picked_up],
        stock=fixed_set(swap[stock].tolist()),
        legal=fixed_set(legal) if legal else table.legal,
    )


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cards", "sorted"])
def test_swapping_unseen_cards_changes_no_observation(encoding, states, quick_jit):
    observe, rng = (
        quick_jit(jax.vmap(make(rules=ENV.rules, encoding=encoding).observe)),
        np.random.default_rng(0),
    )
    for state in states[:16:2]:
        seats = rng.integers(3, size=TABLES)
        rows = [jax.tree.map(operator.itemgetter(row), state._table) for row in range(TABLES)]
        rows = [with_unseen_cards_swapped(table, seat, rng) for table, seat in zip(rows, seats, strict=True)]
        swapped = state.replace(_table=jax.tree.map(lambda *fields: np.stack(fields), *rows))
        np.testing.assert_array_equal(observe(swapped, seats), observe(state, seats))
    others = (seats + 1) % 3
    assert (observe(swapped, others) != observe(state, others)).any(axis=1).mean() > 0.5


def test_each_order_of_cards_comes_from_exactly_one_list_of_words(quick_jit):
    words = np.array(list(itertools.product(*map(range, (8, 7, 6, 5, 4, 3, 2)))), np.uint32)
    places = quick_jit(jax.vmap(lambda words: deal_places(words, 8)))(words)
    assert sorted(map(tuple, places.tolist())) == list(itertools.permutations(range(8), 7))


def test_each_card_of_a_stock_comes_from_exactly_one_word(quick_jit):
    draw, rng = quick_jit(jax.vmap(draw_card, (None, 0))), np.random.default_rng(0)
    for size in range(1, NUM_CARDS + 1):
        stock = sorted(rng.choice(NUM_CARDS, size, replace=False).tolist())
        assert draw(fixed_set(stock), np.arange(NUM_CARDS, dtype=np.uint32)).tolist()[:size] == stock


def assert_uniform(values, size):
    assert chisquare(np.bincount(values, minlength=size)).pvalue > 1e-5


@pytest.mark.slow
def test_the_deal_is_uniform(quick_jit):
    def first_cards(key):
        table = make().init(key)._table
        return table.hands, table.public.top, table.public.dealer

    hands, top, dealer = jax.device_get(quick_jit(jax.vmap(first_cards))(keys(1, 100_000)))
    cards = [top, *hands.reshape(len(top), -1).T]
    for first, second in itertools.combinations(cards, 2):
        assert (first != second).all()
        assert_uniform(first * (NUM_CARDS - 1) + second - (second > first), NUM_CARDS * (NUM_CARDS - 1))
    for card in cards:
        assert_uniform(dealer * NUM_CARDS + card, 2 * NUM_CARDS)


def test_the_words_of_one_episode_are_unrelated(quick_jit):
    by_step = quick_jit(jax.vmap(lambda step: random_words(np.zeros(2, np.uint32), step, 8)))
    picks = np.asarray(by_step(np.arange(20_000))).ravel().astype(int) % NUM_CARDS
    for lag in range(1, 17):
        assert_uniform(picks[lag:] * NUM_CARDS + picks[:-lag], NUM_CARDS**2)


def test_each_hand_of_a_match_has_new_cards(states):
    tables = [state._table for state in states]
    for row in range(TABLES):
        opening = [table.hands[row].tobytes() for table in tables if table.public.phase[row] == THROWING]
        dealers = [table.public.dealer[row] for table in tables if table.public.phase[row] == THROWING]
        assert len(set(opening)) == len(list(itertools.groupby(dealers))) > 1


@pytest.mark.parametrize("encoding", ["cards", "sorted"])
def test_in_64_bit_mode_a_step_keeps_its_types_and_never_calls_the_host(encoding):
    env = make(stock_out="reshuffle", throw_down=True, min_knock=17, reward="lives", encoding=encoding)
    with jax.enable_x64(True):
        state = jax.eval_shape(env.init, jax.random.key(0))
        program, after = jax.make_jaxpr(env.step, return_shape=True)(state, 0)
        hidden = jax.eval_shape(env.states, state)
    assert jax.tree.leaves(after) == jax.tree.leaves(state)
    assert max(field.dtype.itemsize for field in jax.tree.leaves(state)) == 4
    assert state.observation.shape == env.observation_shape
    assert state.legal_action_mask.shape == (env.num_actions,)
    assert (hidden.shape, hidden.dtype) == (env.state_shape, np.float32)
    assert env.state_shape == AllSeatsEnv(1, encoding=encoding).single_state_space.shape
    assert "callback" not in str(program)


def test_make_takes_the_options_of_the_other_envs():
    assert make(rules="Small").rules == SMALL_GAMES["small"]
    assert make(rules=Rules(lives=5), num_players=4).rules == Rules(lives=5, num_players=4)
    assert make(memory=False).observation_shape == AllSeatsEnv(1, memory=False).single_observation_space.shape
    assert pickle.loads(pickle.dumps(ENV)) == ENV


@pytest.mark.parametrize(
    "options",
    [
        {"num_player": 3},
        {"num_players": 10},
        {"memory": "no"},
        {"encoding": "sortd"},
        {"memry": 1},
        {"rules": "smal"},
    ],
)
def test_a_wrong_option_gets_the_same_message_as_elsewhere(options):
    with pytest.raises(ValueError) as elsewhere:
        AllSeatsEnv(1, **options)
    with pytest.raises(ValueError) as here:
        make(**options)
    assert str(here.value) == str(elsewhere.value)


@pytest.mark.parametrize(("memory", "encoding"), [("recall", "cards"), ("last-hand", "sorted")])
def test_a_layout_that_needs_a_log_of_moves_is_refused(memory, encoding):
    with pytest.raises(ValueError, match=f'keeps no log of moves, so it has no memory="{memory}"'):
        make(memory=memory, encoding=encoding)


def test_a_seat_that_is_not_at_the_table_is_refused(states):
    with pytest.raises(ValueError, match="player_id must be a whole number from 0 to 2, not 3"):
        ENV.observe(states[0], 3)


@pytest.mark.parametrize("missing", ["jax", "pgx"])
def test_without_its_libraries_the_import_names_the_extra(monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.delitem(sys.modules, "scat_env.jax")
    with pytest.raises(ImportError, match=r"pip install 'scat-env\[jax\]'"):
        importlib.import_module("scat_env.jax")


def test_only_this_front_loads_jax_and_it_loads_no_torch():
    code = "import sys, scat_env\nprint('jax' in sys.modules)\n"
    code += "import scat_env.jax\nprint('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]
