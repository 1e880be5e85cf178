"""Beliefs against the exact solver, against brute force under the variants, and for calibration."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pytest

from scat_agents import load, sample_state, sample_states
from scat_agents.beliefs import RivalModel, belief, move_values
from scat_agents.beliefs.endgame import solve_endgame
from scat_agents.exact.queries import CheckedPolicy
from scat_agents.exact.response import play_out
from scat_agents.exact.tree import PublicTree
from scat_env import DRAW_STOCK, KNOCK, PASS, SMALL_GAMES, THROW_DOWN, AgentError, Game, Rules, score
from scat_env.cards import members
from scat_env.surface import log_of


def positions(rules, agent, seed, knock_from=0):
    """The game before each move of one hand."""
    game, agent = Game(rules, seed), load(agent)
    agent.reset(np.random.default_rng(seed))
    while game.to_move is not None and (view := game.view(game.to_move)).hands == 0:
        yield game
        action = agent.act(view)
        if action in (KNOCK, THROW_DOWN) and view.turn < knock_from:
            action = DRAW_STOCK if action == KNOCK else PASS
        game.step(action)


@pytest.mark.parametrize(
    ("game", "agent"),
    [("tiny", "random"), ("small", "expert"), pytest.param("small", "random", marks=pytest.mark.slow)],
)
def test_beliefs_and_values_are_the_exact_solvers(game, agent):
    rules, model, rng = SMALL_GAMES[game], RivalModel(agent, noise=0), np.random.default_rng(0)
    tree = PublicTree(rules, 0, rules.deck[1])
    walker, nodes, compared = play_out(tree, CheckedPolicy(model.agent, rules)), tree.vectors.nodes, 0
    player, playable = model.player(rules), np.flatnonzero(tree.vectors.legal)
    policy = np.zeros((tree.views, 4))
    policy[playable] = player.policy(tree.view_batch(playable))
    for seat in range(2):
        walker.value(seat, policy)
        by_policy = walker.action_values.copy()
        walker.value(seat)
        for node in nodes[rng.permutation(np.flatnonzero(nodes["mover"] == seat))[:200]]:
            number = node["first_view"] + rng.integers(node["size"][seat])
            view, other = tree.view_batch(np.array([number]))[0], 1 - seat
            if view.phase == "show" or (len(view.hand) == 3 and score(view.hand) == 31):
                continue
            unseen, expected = members(int(node["unseen"])), {}
            for place in range(node["size"][other]):
                pattern = int(tree.vectors.order.patterns[node["hidden"][other], place])
                hand = tuple(sorted([*view.known[other], *(unseen[bit] for bit in members(pattern))]))
                reach = walker.reach[node["start"][other] + place]
                if reach and score(hand) != 31 and not set(hand) & set(view.hand):
                    expected[hand] = reach
            if expected and view.legal_actions and compared < 12 * (seat + 1):
                compared += 1
                found = move_values(view, model)
                total = sum(expected.values())
                assert found.belief.hands() == pytest.approx(
                    {key: at / total for key, at in expected.items()}
                )
                assert found.exact and not found.errors.any()
                solved = walker.action_values[number, : len(found.moves)]  # times the chance of being here
                scale = abs(solved).sum() / max(abs(found.values).sum(), 1e-9)
                assert found.values * scale == pytest.approx(solved, abs=1e-12)
                usual = solve_endgame(found.belief, player, player).usual
                scale = scale or abs(by_policy[number]).sum() / max(abs(usual).sum(), 1e-9)
                assert usual * scale == pytest.approx(by_policy[number, : len(usual)], abs=1e-12)
    assert compared >= 10


def every_deal(game):
    """The game with each way to deal the cards but the upcard."""
    view = game.view(0)

    def hands(cards, count):
        if not count:
            yield []
        for hand in combinations(sorted(cards), 3) if count else ():
            yield from ([hand, *rest] for rest in hands(cards - set(hand), count - 1))

    for dealt in hands(set(game.rules.deck) - {view.upcard}, game.rules.num_players):
        deck = [*(card for lap in zip(*dealt, strict=True) for card in lap), view.upcard]
        yield Game(game.rules, 0, {"dealer": view.dealer, "deck": deck})


def after(worlds, action, agent, noise):
    """Each world that can make this move, weighted by its chance. Those with the same cards are one."""
    merged = {}
    for world, weight in worlds:
        legal = world.legal_actions
        if action in legal:
            chance = (1 - noise) * agent.action_probabilities(world.view(world.to_move))[action]
            for card in (cards := world.stock if action == DRAW_STOCK else [None]):
                child = world.copy()
                if card is not None:
                    child.draw_next(card)
                child.step(action)
                share = weight * (chance + noise / len(legal)) / len(cards)
                merged[child.cards] = child, merged.get(child.cards, (None, 0))[1] + share
    return list(merged.values())


@pytest.mark.parametrize(
    ("options", "seed"),
    [
        ({"stock_out": "reshuffle", "ranks": "A 9 K", "suits": 3}, 1),
        ({"stock_out": "reshuffle", "ranks": "A 5 Q K", "suits": 2, "throw_down": True}, 2),
        ({"stock_out": "redeal", "ranks": "8 9 10", "suits": 3, "straight_flush": True, "min_knock": 17}, 3),
        ({"ranks": "A Q K", "suits": 3, "three_of_a_kind": 30.5, "stand_pat": True, "throw_down": True}, 4),
    ],
)
def test_heads_up_beliefs_are_those_of_brute_force(options, seed):
    model, worlds, agent = RivalModel("greedy:knock_at=20", 0.3), None, load("greedy:knock_at=20")
    for game in positions(Rules(**options, max_turns=12), "random", seed, knock_from=8):
        view = game.view(game.to_move)
        if worlds is None:
            worlds = [(world, 1.0) for world in every_deal(game)]
        else:
            worlds = after(worlds, int(log_of(view)[-1]), agent, model.noise)
        worlds = [
            (world, weight)
            for world, weight in worlds
            if (seen := world.view(0)).hands == 0 and (seen.phase, seen.to_move) == (view.phase, view.to_move)
        ]
        for seat in range(2):
            expected = defaultdict(float)
            for world, weight in worlds:
                if view.phase == "throw_down" or world.cards[seat] == game.cards[seat]:
                    expected[world.cards[1 - seat]] += weight
            total = sum(expected.values())
            found = belief(game.view(seat), model).hands()
            assert found == pytest.approx({hand: weight / total for hand, weight in expected.items()})


def test_a_dealt_31_is_known_when_it_is_shown():
    deck = ["2S", "AH", "3S", "KH", "4D", "QH", "9C"]
    game = Game(Rules(episode="hand"), 0, {"dealer": 1, "deck": deck})
    assert belief(game.view(0), "expert").scores() == pytest.approx({31: 1})
    assert 31 not in belief(game.view(1), "expert").scores()
    assert move_values(game.view(1), "expert").values.tolist() == pytest.approx([1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "agent", "hands"),
    [
        (Rules(), "expert", 25),
        (Rules(num_players=3, ranks="A 7 8 9 K", stock_out="reshuffle", min_knock=27), "greedy", 60),
        (Rules(num_players=5, ranks="A 7 8 9 K", stock_out="reshuffle", min_knock=27), "expert", 30),
    ],
)
def test_beliefs_are_calibrated(rules, agent, hands):
    """Cards are held as often as was said, and that is better than a guess that ignores the moves."""
    model, blind, said, guessed, held = RivalModel(agent, 0), RivalModel(agent, 1), [], [], []
    for seed in range(hands):
        games = [game.copy() for game in positions(rules, agent, seed)]
        game = games[min(len(games) - 1, 7 * rules.num_players)]
        view = game.view(game.to_move)
        found, guess = belief(view, model, samples=400), belief(view, blind, samples=400)
        assert not found.exact or game.cards[found.rivals[0]] in found.hands()
        for seat in found.rivals:
            said.append(found.cards(seat))
            guessed.append(guess.cards(seat))
            held.append(np.isin(np.arange(52), game.cards[seat]))
    said, guessed, held = np.array(said), np.array(guessed), np.array(held)
    assert said.sum(axis=1) == pytest.approx(3)
    for low, high in ((0, 0.03), (0.03, 0.1), (0.1, 0.3), (0.3, 1.01)):
        chances = said[(low <= said) & (said < high)]
        surplus = held[(low <= said) & (said < high)].sum() - chances.sum()
        assert abs(surplus) < 3.5 * np.sqrt((chances * (1 - chances)).sum()) + 1
    assert ((said - held) ** 2).sum() < 0.95 * ((guessed - held) ** 2).sum()


def test_noise_keeps_a_surprising_move_from_ruling_out_every_hand():
    game = Game(Rules(), 0, {"dealer": 0})
    game.step(KNOCK)
    with pytest.raises(ValueError, match=r"no cards fit .* raise the noise"):
        belief(game.view(0), RivalModel("greedy:knock_at=31", noise=0))
    assert game.cards[1] in belief(game.view(0), "greedy:knock_at=31").hands()


def test_a_card_that_one_rival_must_hold_is_kept_from_another_that_is_likely_to():
    options = {"three_of_a_kind": 30.5, "straight_flush": True, "min_knock": 30, "knock_penalty": 3}
    rules = Rules(num_players=3, ranks="A 9 10 K", suits=3, stock_out="reshuffle", max_turns=12, **options)
    game = Game(rules, 412719)
    for action in (52, 0, 52, 13, 53, 21, 52, 0, 52, 8, 53, 12):
        game.step(action)
    found = belief(game.view(1), "expert")
    assert found.hands(0, most=1) == {game.cards[0]: pytest.approx(0.99, abs=0.01)}
    assert found.cards(2)[25] == pytest.approx(1)


@pytest.mark.parametrize("players", [2, 4])
def test_nothing_follows_from_the_hidden_cards_or_from_the_cache(players):
    warm, rng = RivalModel("greedy"), np.random.default_rng(0)
    for game in positions(Rules(num_players=players, ranks="A 5 6 7 8 K"), "greedy", 5):
        view = game.view(game.to_move)
        found = move_values(view, warm, budget=20)
    again = move_values(sample_state(view, rng).view(view.seat), "greedy", budget=20)
    assert np.array_equal(found.values, again.values)
    assert np.array_equal(found.belief.deals, again.belief.deals)


@pytest.mark.parametrize(
    "options",
    [
        {"episode": "series", "hands": 3},
        {"num_players": 3, "episode": "match", "reward": "win"},
        {"throw_down": True, "episode": "hand", "knock_penalty": 3},
        {"stock_out": "reshuffle", "ranks": "A 5 Q K", "suits": 2, "episode": "hand"},
    ],
)
def test_rollouts_agree_with_games_on_the_engines_own_stock(options):
    rules, agent, rng = Rules(**options), load("greedy"), np.random.default_rng(0)
    view = (game := Game(rules, 3)).view(game.to_move)
    found = move_values([view], agent, budget=4000)[0]
    assert not found.exact
    for move, value, error in zip(found.moves, found.values, found.errors, strict=True):
        lives = []
        for world in sample_states(view, rng, 250):
            world.step(move)
            while not (result := world.view(world.to_move or 0)).hands:
                world.step(agent.act(result))
            losses = result.last_hand.losses
            lives.append((sum(losses) - losses[view.seat]) / (len(losses) - 1) - losses[view.seat])
        assert abs(np.mean(lives) - value) <= 3.5 * np.std(lives) / np.sqrt(250) + 0.02
        assert error == pytest.approx(np.std(lives) / np.sqrt(4000), rel=0.3, abs=0.003)


def test_a_plain_agent_serves_as_a_model():
    class FirstMove:
        def act(self, view):
            return view.legal_actions[0]

    view = (game := Game("tiny", 0)).view(game.to_move)
    assert move_values(view, FirstMove()).exact
    view = (game := Game(Rules(ranks="A 5 6 K", suits=3), 0)).view(game.to_move)
    assert np.isfinite(move_values(view, FirstMove(), budget=10).values).all()


def test_bad_input_is_refused_by_name():
    game = Game(Rules(num_players=3, ranks="A 5 6 K", episode="hand"), 0, {"dealer": 2})
    with pytest.raises(ValueError, match="seat 1 is not to move"):
        move_values(game.view(1), "greedy")
    with pytest.raises(ValueError, match="a View is needed"):
        belief(game, "greedy")
    with pytest.raises(ValueError, match="noise must be a number from 0 to 1"):
        RivalModel("greedy", float("nan"))
    with pytest.raises(ValueError, match=r"one of \(1, 2\), not None"):
        belief(game.view(0), "greedy").cards()
    with pytest.raises(AgentError, match="greedy' cannot serve as a model"):
        move_values(game.view(0), "search:prior=greedy")
    while game.to_move is not None:
        game.step(game.legal_actions[-1])
    with pytest.raises(ValueError, match="the game is over"):
        belief(game.view(0), "greedy")
