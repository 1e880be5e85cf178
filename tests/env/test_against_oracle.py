"""The engine agrees with the oracle, move for move."""

import math
import random
from collections import Counter
from itertools import chain, combinations

import numpy as np
import oracle
import pytest
from driving import stacked
from oracle import DRAW, KNOCK, PASS, TAKE, THROW_DOWN

import scat_env
from scat_env import Game, Rules, View, scat_v0

VIEW_FIELDS = {name for name, member in vars(View).items() if isinstance(member, property)} - {"rules"}
CHOICES = {
    "lives": [1, 1, 2, 3, 5],
    "free_ride": [True, False],
    "three_of_a_kind": [None, 30, 30.5],
    "straight_flush": [True, False],
    "min_knock": [0, 0, 17, 21, 31],
    "throw_down": [True, False],
    "stock_out": ["showdown", "reshuffle", "redeal"],
    "max_turns": [1, 3, 20, 60, 100],
    "knock_penalty": [1, 2, 2, 3],
    "stand_pat": [True, False],
}
EPISODES = [{"episode": "hand"}, {"episode": "match"}, {"episode": "match", "reward": "lives"}]
MOST_MOVES = 400  # a match of redeals need never end


def any_move(table, rng):
    return rng.choice(table.legal_actions())


def improving_move(table, rng):
    legal, held = table.legal_actions(), table.cards[table.to_move]
    if table.phase == "discard":
        return max(legal, key=lambda card: table.score(set(held) - {card}))
    if table.phase == "draw" and table.score(held) >= 27 and KNOCK in legal:
        return KNOCK
    if table.phase == "draw" and any(
        table.score([*kept, table.pile[-1]]) > table.score(held) for kept in combinations(held, 2)
    ):
        return TAKE
    return DRAW if DRAW in legal else PASS


def drawing_move(table, rng):
    """Runs the stock down, and knocks, if at all, when it will not last the lap."""
    legal = table.legal_actions()
    if KNOCK in legal and len(table.stock) <= 2 and rng.random() < 0.3:
        return KNOCK
    return DRAW if DRAW in legal else PASS if THROW_DOWN in legal else rng.choice(legal)


def stacked_deck(rng, players):
    """A deck of any length, which often deals a 31 to one seat or two."""
    deck = rng.sample(range(52), 52)
    for suit, place in enumerate(rng.sample(range(players), rng.choice([0, 0, 1, 2]))):
        for lap, card in enumerate([13 * suit, 13 * suit + 12, 13 * suit + 10]):
            here, there = deck.index(card), lap * players + place
            deck[here], deck[there] = deck[there], deck[here]
    return deck[: rng.choice([52, 3 * players, rng.randrange(52)])]


def told_by(game):
    """Chance, as the engine dealt it. A card that the oracle's stock lacks is not found."""

    def chance(stock, seat):
        return game.view(0).upcard if seat is None else min(stock.intersection(game.cards[seat]))

    return chance


def close(ours, theirs, tolerance):
    """As `np.allclose`, which is several times slower."""
    return np.abs(np.subtract(ours, theirs)).max() <= tolerance


def assert_same_sight(env, table, seat):
    agent = f"player_{seat}"
    view, seen = env.view(agent), env.observe(agent)
    assert {name: getattr(view, name) for name in VIEW_FIELDS} == table.view(seat)
    if table.ended:
        for name in ("history", "dealer", "upcard"):
            assert getattr(view.last_hand, name) == getattr(table.ended[-1], name)
    pieces = table.observation(seat, env.memory)
    assert seen["action_mask"].tolist() == pieces["action_mask"]
    vector = np.fromiter(chain(*pieces.values()), float)
    if not close(seen["observation"], vector, 1e-6):
        for name, where in scat_env.observation_layout(len(table.seats), env.memory).items():
            assert seen["observation"][where].tolist() == pytest.approx(vector[where].tolist(), abs=1e-6), (
                name
            )
    assert 0 <= seen["observation"].min() <= seen["observation"].max() <= 1


def small_deck(rng, players):
    """Options for a deck that leaves a stock of a few cards at most."""
    fewest = 3 * players + 2
    suits = rng.choice([suits for suits in (1, 2, 3, 4) if 13 * suits >= fewest])
    ranks = rng.sample(oracle.RANK_NAMES, min(13, math.ceil(fewest / suits) + rng.choice([0, 0, 1, 2])))
    return {"suits": suits, "ranks": rng.choice([ranks, " ".join(ranks)])}


def play_beside_oracle(options, setup, choose, seed, moves=MOST_MOVES, memory=None):
    rng = random.Random(seed)
    env = scat_v0.raw_env(memory=memory or rng.random() < 0.7, **options)
    env.reset(seed, setup)
    game = Game(Rules(**options), seed, setup)
    dealer = setup.get("dealer", game.view(0).dealer)
    table = oracle.Oracle(options, dealer, told_by(game), setup.get("deck", ()), setup.get("lives"))
    returns = np.zeros(len(table.seats))
    for _ in range(moves):
        returns += table.rewards
        assert game.cards == tuple(tuple(sorted(held)) for held in table.cards)
        assert game.stock == tuple(sorted(table.stock))
        assert close([list(env.rewards.values()), game.returns], [table.rewards, returns], 1e-9)
        for agent in env.possible_agents:
            info = env.infos[agent]
            assert (info["hands"], info["losses"].tolist()) == (table.hands, table.losses)
            assert (env.terminations[agent], env.truncations[agent]) == (table.phase == "over", False)
        if (onlooker := rng.choice(table.seats)) != table.to_move:
            assert_same_sight(env, table, onlooker)
        if table.phase == "over":
            assert returns.sum() == pytest.approx(0, abs=1e-9)
            break
        assert env.agent_selection == f"player_{table.to_move}"
        assert_same_sight(env, table, table.to_move)
        action = choose(table, rng)
        env.step(action)
        game.step(action)
        table.step(action)
    return +table.events


@pytest.mark.parametrize("players", range(2, 10))
def test_random_games_under_random_options(players):
    events = Counter()
    for seed in range(1000 * players, 1000 * players + 26):
        rng = random.Random(seed)
        options = {name: rng.choice(values) for name, values in CHOICES.items()}
        options |= rng.choice(EPISODES) | {"num_players": players}
        setup = {
            "dealer": rng.randrange(players),
            "deck": stacked_deck(rng, players),
            "lives": [rng.randint(0 if options["free_ride"] else 1, 2) for _ in range(players)],
        }
        setup = {key: value for key, value in setup.items() if rng.random() < 0.6}
        choose = rng.choice([any_move, any_move, any_move, improving_move, drawing_move])
        events += play_beside_oracle(options, setup, choose, seed, moves=MOST_MOVES if seed % 4 == 0 else 60)
    for holder in range(players):
        hands = [f"{rank}H {rank}D {rank}C" for rank in range(2, players + 1)]
        hands.insert(holder, "AS KS QS")
        setup = stacked(*hands, top="2S")
        setup["deck"] = list(map(scat_env.parse_card, setup["deck"]))
        events += play_beside_oracle({"num_players": players, "episode": "hand"}, setup, any_move, holder)
    assert {"ended by knock", "ended by throw_down", "ended by max_turns", "dealt 31"} <= set(events)
    assert events["match won"]
    assert events["out mid-match"] or players == 2


@pytest.mark.parametrize(
    ("options", "choose", "expected"),
    [
        ({"num_players": 6}, drawing_move, ["ended by stock_out", "empty stock in the last lap"]),
        ({"num_players": 9, "stock_out": "redeal"}, drawing_move, ["ended by redeal"]),
        (
            {"num_players": 9, "stock_out": "reshuffle", "max_turns": 60},
            drawing_move,
            ["reshuffle", "reshuffle in the last lap"],
        ),
        ({"num_players": 9, "max_turns": 24}, drawing_move, ["stock out at max_turns"]),
        (
            {"num_players": 9, "max_turns": 24, "stock_out": "redeal"},
            drawing_move,
            ["stock out at max_turns"],
        ),
        ({"num_players": 9, "max_turns": 24, "stock_out": "reshuffle"}, drawing_move, ["ended by max_turns"]),
        ({"num_players": 7}, improving_move, ["31 in play"]),
        ({"num_players": 5, "ranks": "A 7 8 9 10 J Q K", "suits": 3}, improving_move, ["31 after a knock"]),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_rare_endings(options, choose, expected):
    events = Counter()
    for seed in range(100):
        episode = {"episode": "hand"} if seed else {"lives": 1}
        events += play_beside_oracle(options | episode, {}, choose, seed, moves=130)
        if seed >= 2 and set(expected) <= set(events):
            break
    assert set(expected) <= set(events)


@pytest.mark.parametrize("episode", ["series", "match"])
def test_the_last_hand_and_the_habits(episode):
    events = Counter()
    for seed in range(40):
        rng = random.Random(seed)
        players = rng.choice([2, 2, 3, 4, 9])
        options = {name: rng.choice(values) for name, values in CHOICES.items()}
        options |= {"num_players": players, "episode": episode}
        options |= {"hands": rng.choice([1, 3, 8])} if episode == "series" else {}
        options |= small_deck(rng, players) if seed % 5 == 0 else {}
        setup = {} if "ranks" in options else {"deck": stacked_deck(rng, players)}
        choose = rng.choice([any_move, any_move, improving_move])
        events += play_beside_oracle(options, setup, choose, seed, 70, "last-hand")
    assert {"ended by knock", "ended by throw_down", "ended by max_turns", "dealt 31", "31 in play"} <= set(
        events
    )
    assert events["series played out" if episode == "series" else "out mid-match"]


@pytest.mark.parametrize("episode", EPISODES, ids=str)
def test_ties_on_the_last_life(episode):
    options = {"lives": 1, "free_ride": False, "max_turns": 1} | episode
    events = Counter()
    for seed in range(100):
        events += play_beside_oracle(options, {}, any_move, seed)
    assert {"all would go out", "knocker tied", "knocker alone lowest"} <= set(events)


def test_dealt_31s_with_and_without_a_throw_down():
    events = Counter()
    for seed in range(80):
        options = {"num_players": 3, "throw_down": seed % 4 > 0, "episode": "hand"}
        events += play_beside_oracle(options, {"deck": stacked_deck(random.Random(seed), 3)}, any_move, seed)
    assert {"dealt 31", "several dealt 31", "31 thrown down"} <= set(events)


@pytest.mark.parametrize(
    ("stock_out", "expected"),
    [
        ("showdown", ["ended by stock_out", "empty stock in the last lap"]),
        ("reshuffle", ["reshuffle", "reshuffle in the last lap"]),
        ("redeal", ["ended by redeal", "empty stock in the last lap"]),
    ],
)
def test_small_decks(stock_out, expected):
    events = Counter()
    for seed in range(32):
        rng, players = random.Random(seed), 2 + seed % 8
        deck = small_deck(rng, players)
        cards = oracle.cards_in_play(**deck)
        options = {name: rng.choice(values) for name, values in CHOICES.items()}
        options |= deck | rng.choice(EPISODES) | {"num_players": players, "stock_out": stock_out}
        assert Rules(**options).deck == tuple(cards)
        setup = {"deck": rng.sample(cards, rng.choice([0, 4, len(cards)]))}
        events += play_beside_oracle(options, setup, rng.choice([any_move, drawing_move]), seed, moves=36)
    assert set(expected) <= set(events)


@pytest.mark.parametrize("stock_out", CHOICES["stock_out"])
@pytest.mark.parametrize("deck", [{}, {"ranks": "A 9 10 K", "suits": 3}], ids=["full", "small"])
def test_draws_handed_in_by_the_oracle(deck, stock_out):
    options = {"num_players": 3, "episode": "hand", "stock_out": stock_out, "max_turns": 60} | deck
    for seed in range(6):
        rng = random.Random(seed)
        first = rng.sample(oracle.cards_in_play(**deck), 10)
        game = Game(Rules(**options), seed, {"deck": first, "dealer": 0})

        def chance(stock, seat, game=game, rng=rng):
            card = rng.choice(sorted(stock))
            game.draw_next(card)
            return card

        table = oracle.Oracle(options, 0, chance, first)
        while table.phase != "over":
            action = drawing_move(table, rng)
            table.step(action)
            game.step(action)
            assert game.cards == tuple(tuple(sorted(held)) for held in table.cards)
            assert game.stock == tuple(sorted(table.stock))
        assert game.returns == pytest.approx(table.rewards)


@pytest.mark.parametrize("straight_flush", [False, True])
@pytest.mark.parametrize("three_of_a_kind", [None, 30, 30.5])
def test_every_hand_scores_as_the_oracle_says(three_of_a_kind, straight_flush):
    variant = {"three_of_a_kind": three_of_a_kind, "straight_flush": straight_flush}
    hands = list(combinations(range(52), 3))
    scores = [scat_env.score(hand, **variant) for hand in hands]
    assert scores == [oracle.score(hand, **variant) for hand in hands]
    assert (len(scores), scores.count(31)) == (22_100, 24)
    assert scores.count(30.5) == (52 if three_of_a_kind == 30.5 else 0)
