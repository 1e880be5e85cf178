"""From the same cards, the JAX engine and the numba engine agree move for move."""

import dataclasses
import random
from itertools import combinations, islice

import numpy as np
import pytest

pytest.importorskip("pgx")

import jax

from scat_env import DRAW_STOCK, KNOCK, PASS, SMALL_GAMES, THROW_DOWN, Game, Rules, ViewBatch
from scat_env.cards import HAND_SIZE, NUM_CARDS, NUM_RANKS
from scat_env.engine.single import encode_states, score_cards
from scat_env.engine.state import new_tables
from scat_env.jax import Scat, game, make
from scat_env.jax.cards import scores
from scat_env.observation import ENCODINGS, layout_for
from scat_env.rules import MAX_PLAYERS

# Each game costs a compile, so the options are mixed. Short decks make 31s, ties and empty stocks common.
# With each game: whether it has memory, and the endings and rare moves that must come up.
# A `free_` ending costs nobody a life.
GAMES = {
    "usual": (Rules(), True, "knock thirty_one stock_out"),
    "small": (SMALL_GAMES["small"], False, "knock thirty_one max_turns pass_show"),
    "three": (
        Rules(
            num_players=3,
            ranks="A 2 3 J Q K",
            suits=2,
            stock_out="reshuffle",
            max_turns=12,
            straight_flush=True,
            lives=2,
            reward="lives",
        ),
        True,
        "knock thirty_one max_turns reshuffle pass_show",
    ),
    "four": (
        Rules(
            num_players=4,
            ranks="A 9 10 K",
            three_of_a_kind=30.5,
            min_knock=21,
            throw_down=True,
            stock_out="redeal",
            lives=2,
            free_ride=False,
        ),
        True,
        "knock thirty_one throw_down free_redeal pass_throw_down pass_show",
    ),
    "five": (
        Rules(num_players=5, ranks="2 3 4 5 6", three_of_a_kind=30, knock_penalty=3, stand_pat=True, lives=1),
        True,
        "knock stock_out pass_draw",
    ),
    "six": (
        Rules(num_players=6, ranks="7 8 9 10 J Q K", suits=3, lives=1, free_ride=False, knock_penalty=1),
        False,
        "knock stock_out free_stock_out pass_draw",
    ),
    "seven": (
        Rules(num_players=7, episode="hand", throw_down=True, max_turns=9, min_knock=17),
        True,
        "knock thirty_one throw_down max_turns",
    ),
    "eight": (
        Rules(num_players=8, episode="hand", stock_out="reshuffle", straight_flush=True, three_of_a_kind=30),
        True,
        "knock max_turns reshuffle",
    ),
    "nine": (
        Rules(num_players=9, lives=1, free_ride=False, reward="lives"),
        True,
        "knock thirty_one stock_out",
    ),
}
TABLES, STEPS = 16, 220
# Each is played with one encoding's actions, and seen in both. Those of the first line run by default.
PLAYED = [("usual", "sorted"), ("four", "cards")]
PLAYED += [pytest.param(name, "sorted", marks=pytest.mark.slow) for name in GAMES if name != "usual"]
PLAYED += [pytest.param("usual", "cards", marks=pytest.mark.slow)]


class Stacked(Scat):
    """The env with its random words handed in as the seed."""

    def _new_seed(self, key):
        return key

    def _words(self, seed, step):
        return seed


def words_that_deal(table):
    """The random words that give the cards and the dealer of this numba game's new hand."""
    view, deck = table.view(0), list(table.rules.deck)
    spare = iter(table.stock)  # for the seats that are out
    cards = [view.upcard, *(card for hand in table.cards for card in hand or islice(spare, HAND_SIZE))]
    words = []
    for card in cards:
        words.append(deck.index(card))
        deck.remove(card)
    return [*words, view.dealer]


def choose_action(table, rng, eagerness):
    """Often keeps its longest suit, and knocks or throws down as eagerly as it is told to."""
    legal = table.legal_actions
    if legal[0] < NUM_CARDS and rng.random() < 0.5:
        suits = [card // NUM_RANKS for card in legal]
        return min(legal, key=lambda card: suits.count(card // NUM_RANKS))
    return rng.choices(legal, [eagerness if action in (KNOCK, THROW_DOWN) else 1 for action in legal])[0]


def move(table, action, seen):
    """Plays a numba game's move, noting rare events. Returns the rewards, and words for the same cards."""
    stock, returns, before = table.stock, table.returns, table.view(0)
    table.step(action)
    view, words = table.view(0), [0] * game.words_needed(table.rules)
    if action == PASS:
        seen.add(f"pass_{before.phase}")
    if view.hands > before.hands:
        result = view.last_hand
        seen.add(result.reason if any(result.losses) else f"free_{result.reason}")
        words = words if table.to_move is None else words_that_deal(table)
    elif action == DRAW_STOCK:
        words[0] = stock.index(*set(stock).difference(table.stock))
    elif view.stock_size > before.stock_size:
        seen.add("reshuffle")
    return np.subtract(table.returns, returns), words


def views_of(tables, seats):
    return ViewBatch.of([table.view(seat) for table, seat in zip(tables, seats, strict=True)])


def sent_and_played(views, actions, encoding, rng):
    """These moves in an encoding, some illegal if it replaces those, and what numba then plays."""
    if encoding == "cards":
        return np.array(actions), actions
    sent = (views.card_actions(encoding) == np.array(actions)[:, None]).argmax(1)
    for row, mask in enumerate(views.masks(encoding)):
        if rng.random() < 0.15:
            sent[row] = rng.choice(np.flatnonzero(mask == 0))
    return sent, views.actions(sent, encoding).tolist()


class Pair:
    """The same tables in both engines. Each encoder is compiled once, apart from `init` and `step`."""

    def __init__(self, rules, memory, encoding, jit):
        self.memory, self.encoding = memory, encoding
        envs = {name: Stacked(rules, layout_for(memory, name)) for name in ENCODINGS}
        self.tables, self.state = [Game(rules, seed) for seed in range(TABLES)], None

        def blind(method):
            compiled = jit(jax.vmap(lambda *arguments: method(*arguments).replace(observation=0.0)))
            return lambda *arguments: jax.device_get(compiled(*arguments))

        self.init, self.step = blind(envs[encoding].init), blind(envs[encoding].step)
        self.observe = jit(jax.vmap(lambda *seen: {name: env.observe(*seen) for name, env in envs.items()}))
        self.states = jit(lambda state: {name: env.states(state) for name, env in envs.items()})

    def start_again(self, rows):
        words = np.zeros((TABLES, game.words_needed(self.tables[0].rules)), np.uint32)
        for row in np.flatnonzero(rows):
            self.tables[row].reset()
            words[row] = words_that_deal(self.tables[row])
        fresh = self.init(words)
        self.state = jax.tree.map(lambda new, old: np.where(rows, new.T, old.T).T, fresh, self.state or fresh)

    def assert_seen_alike(self, seats):
        views = views_of(self.tables, seats)
        for encoding, vectors in self.observe(self.state, seats).items():
            np.testing.assert_array_equal(vectors, views.observations(self.memory, encoding))
        return views

    def assert_same(self):
        state = self.state
        movers = np.where(state.terminated, None, state.current_player)
        assert movers.tolist() == [table.to_move for table in self.tables]
        views = self.assert_seen_alike(state.current_player)
        assert (state.legal_action_mask == views.masks(self.encoding) | state.terminated[:, None]).all()
        playing = np.concatenate([table._tables for table in self.tables])[~state.terminated]
        for encoding, states in jax.device_get(self.states(state)).items():
            expected = np.empty_like(states[~state.terminated])
            encode_states(playing, encoding == "sorted", expected)
            np.testing.assert_array_equal(states[~state.terminated], expected)
        return views


@pytest.mark.parametrize(("name", "encoding"), PLAYED)
def test_the_engines_agree(name, encoding, quick_jit):
    rules, memory, expected = GAMES[name]
    jit = jax.jit if (name, encoding) == ("usual", "cards") else quick_jit  # once as users compile it
    pair, rng, seen = Pair(rules, memory, encoding, jit), random.Random(0), set()
    tables, eagerness, episodes = pair.tables, np.geomspace(0.003, 3, TABLES), 0
    for _ in range(STEPS):
        if pair.state is None or pair.state.terminated.any():
            pair.start_again(pair.state.terminated if pair.state else np.ones(TABLES, bool))
            views = pair.assert_same()
        actions = [choose_action(table, rng, eager) for table, eager in zip(tables, eagerness, strict=True)]
        sent, actions = sent_and_played(views, actions, encoding, rng)
        rewards, words = zip(*map(move, tables, actions, [seen] * TABLES), strict=True)
        pair.state = pair.step(pair.state.replace(_seed=np.array(words, np.uint32)), sent)
        views = pair.assert_same()
        np.testing.assert_allclose(pair.state.rewards, rewards, atol=1e-6)
        pair.assert_seen_alike(np.array(rng.choices(range(rules.num_players), k=TABLES), np.int32))
        episodes += pair.state.terminated.sum()
    assert episodes >= 5
    assert seen >= set(expected.split())


@pytest.mark.parametrize("variants", [{}, {"three_of_a_kind": 30.5, "straight_flush": True}])
def test_every_hand_scores_the_same(variants, quick_jit):
    hands, rules = list(combinations(range(NUM_CARDS), HAND_SIZE)), Rules(**variants)
    tables = new_tables(rules, 1)[0]
    expected = [score_cards(tables, sum(1 << card for card in hand)) for hand in hands]
    np.testing.assert_array_equal(quick_jit(lambda hands: scores(rules, hands))(np.array(hands)), expected)


@pytest.mark.parametrize("option", [field.name for field in dataclasses.fields(Rules)])
def test_every_option_is_played_both_ways(option):
    """A new option fails here until a game above plays it, and then fails there until JAX has it."""
    if option == "hands":
        with pytest.raises(ValueError, match="the JAX engine plays a hand or a match"):
            make(episode="series", hands=3)
    else:
        assert len({getattr(rules, option) for rules, *_ in GAMES.values()}) > 1


def test_every_table_size_and_choice_is_played():
    def played(option):
        return {getattr(rules, option) for rules, *_ in GAMES.values()}

    assert played("num_players") == set(range(2, MAX_PLAYERS + 1))
    assert played("three_of_a_kind") == {None, 30, 30.5}
    for option in ("stock_out", "episode", "reward"):
        with pytest.raises(ValueError, match="choose from ") as refusal:
            Rules(**{option: "?"})
        choices = set(str(refusal.value).split("choose from ")[1].split(", "))
        assert played(option) == choices - {"series"}  # which the test above sees refused
