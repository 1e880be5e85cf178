"""The sorted encoding: its vector, its symmetry and its nine actions."""

import copy
import random

import gymnasium as gym
import numpy as np
import pytest
from driving import play, stacked
from sorted_oracle import Position

from scat_env import (
    DRAW_STOCK,
    AllSeatsEnv,
    Game,
    Rules,
    ViewBatch,
    expand_observations,
    parse_card,
    replace_illegal,
    scat_v0,
    scat_v1,
)

MEMORIES = (True, False, "recall", "last-hand")
GAMES = {
    "hand": Rules(episode="hand"),
    "match": Rules(num_players=4, lives=1, min_knock=20, throw_down=True, stand_pat=True),
    "nine": Rules(num_players=9, episode="hand", stock_out="reshuffle", min_knock=24, knock_penalty=3),
    "series": Rules(num_players=3, episode="series", hands=3, three_of_a_kind=30, stock_out="redeal"),
    "ties": Rules(ranks="10 J Q K", episode="hand", min_knock=21, max_turns=9, stock_out="reshuffle"),
    "ranks": Rules(ranks="9 10 J Q K", suits=3, lives=2, three_of_a_kind=30.5, straight_flush=True),
    "two suits": Rules(ranks="A 2 3 4 K", suits=2, free_ride=False, straight_flush=True, reward="lives"),
}
each_game = pytest.mark.parametrize("rules", GAMES.values(), ids=GAMES)


def positions(rules, count):
    """Games at each of their moves, and at their ends. Knocks are rare, so that hands grow long."""
    rng, game = random.Random(0), Game(rules, 0)
    for _ in range(count):
        yield game
        if game.to_move is None:
            game.reset()
        else:
            legal = game.legal_actions
            game.step(rng.choices(legal, [0.2 if action in (54, 55) else 1 for action in legal])[0])


@each_game
def test_a_plain_version_gives_the_same_vectors_and_actions(rules):
    for move, game in enumerate(positions(rules, 200)):
        view = game.view(move % rules.num_players if move % 3 == 0 else game.to_move or 0)
        plain, views = Position(view), ViewBatch.of([view])
        for memory in MEMORIES:
            np.testing.assert_allclose(view.observation(memory, "sorted"), plain.vector(memory), atol=1e-6)
        assert views.masks("sorted")[0].tolist() == plain.mask
        assert views.card_actions("sorted")[0].tolist() == [-1 if a is None else a for a in plain.actions]


@each_game
def test_swapping_suits_changes_no_vector(rules):
    rng = random.Random(1)
    for _ in range(30):
        suits = rng.sample(range(rules.suits), rules.suits)
        swap = {card: 13 * suits[card // 13] + card % 13 for card in rules.deck}
        deck = rng.sample(rules.deck, len(rules.deck))
        game = Game(rules, 0, {"deck": deck})
        twin = Game(rules, 0, {"deck": [swap[card] for card in deck]})
        while True:
            over = game.to_move is None
            redealt = game.view(0).hands > 0 and not over  # then only the past is the same
            views = [ViewBatch.of(map(each.view, range(rules.num_players))) for each in (game, twin)]
            for memory in MEMORIES[-1:] if redealt else MEMORIES:
                same = np.equal(*(batch.observations(memory, "sorted") for batch in views))
                assert same[:, : -views[0].observations(True, "sorted").shape[1] if redealt else None].all()
            if over or redealt:
                break
            action = rng.choice(game.legal_actions)
            if action == DRAW_STOCK:
                game.draw_next(card := rng.choice(game.stock))
                twin.draw_next(swap[card])
            game.step(action)
            twin.step(swap.get(action, action))


def test_ranks_show_only_where_they_count():
    def vectors(**options):
        games = (Game(Rules(**options), 0, stacked(hand, "2S 3H 4D")) for hand in ("KS KH 9S", "10S KH 9S"))
        return [game.view(0).observation(encoding="sorted").tolist() for game in games]

    assert np.equal(*vectors()).all()
    assert not np.equal(*vectors(three_of_a_kind=30)).all()
    assert not np.equal(*vectors(straight_flush=True)).all()


def test_places_run_from_the_lowest_card_of_the_weakest_suit():
    game = play(Game("Medium", 0, stacked("AS 7S 10H", "7D 8D 9D", top="7H", stock="KS")), DRAW_STOCK)
    places = ViewBatch.of([game.view(0)]).card_actions("sorted")[0, :4]
    assert places.tolist() == [parse_card(card) for card in ("10H", "7S", "KS", "AS")]


@each_game
def test_the_same_moves_give_the_same_games_in_every_batch(rules):
    rng = np.random.default_rng(0)
    envs = [AllSeatsEnv(16, rules=rules, encoding=encoding) for encoding in ("cards", "sorted")]
    envs.append(AllSeatsEnv(16, rules=rules, encoding="sorted", compact=True))
    memory = "last-hand" if rules.episode == "series" else True
    cards, places, compact = (env.reset(seed=3) for env in envs)
    for _ in range(60):
        views = envs[0].views()
        assert np.array_equal(places.observations, views.observations(memory, "sorted"))
        assert np.array_equal(
            places.observations, expand_observations(compact.observations, memory, "sorted")
        )
        assert np.array_equal(places.masks, views.masks("sorted"))
        assert np.array_equal(places.rewards, cards.rewards) and np.array_equal(places.seats, cards.seats)
        chosen = (rng.random(places.masks.shape) * places.masks).argmax(axis=1)
        assert np.array_equal(views.encoded_actions(views.actions(chosen, "sorted"), "sorted"), chosen)
        cards, places, compact = (
            envs[0].step(views.actions(chosen, "sorted")),
            *(e.step(chosen) for e in envs[1:]),
        )


@each_game
def test_pettingzoo_plays_the_same_game_in_both_versions(rules):
    rng, old, new = random.Random(2), scat_v0.raw_env(rules=rules), scat_v1.raw_env(rules=rules)
    old.reset(seed=5)
    new.reset(seed=5)
    for agent in new.agent_iter(150):
        seen, *outcome, _ = new.last()
        assert (agent, *outcome) == (old.agent_selection, *old.last()[1:4])
        assert np.array_equal(seen["observation"], old.view(agent).observation(new.memory, "sorted"))
        action = None if outcome[1] else rng.choice(np.flatnonzero(seen["action_mask"]))
        old.step(None if action is None else Position(old.view(agent)).actions[action])
        new.step(action)


@pytest.mark.filterwarnings("ignore:an illegal action", "ignore:.*out of date")
@pytest.mark.parametrize("version", ["v0", "v1"])
def test_an_env_replaces_illegal_actions_as_replace_illegal_does(version):
    careless = gym.make_vec(f"Scat-{version}", 64, stand_pat=True, throw_down=True, num_players=3)
    careful = gym.make_vec(
        f"Scat-{version}", 64, stand_pat=True, throw_down=True, num_players=3, illegal="raise"
    )
    careful.reset(seed=0)
    careless.action_space.seed(0)
    masks, ended = careless.reset(seed=0)[1]["action_mask"], np.zeros(64, bool)
    for _ in range(100):
        actions = careless.action_space.sample()
        legal = replace_illegal(actions, masks)
        seen, _, now_ended, _, info = careless.step(actions)
        assert np.array_equal(seen, careful.step(legal)[0])
        assert np.array_equal(info["illegal_action"], (legal != actions) & ~ended)
        masks, ended = info["action_mask"], now_ended


def test_the_replacement_is_a_pass_or_else_the_lowest_legal_action():
    masks = [[0, 1, 1, 1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1, 1, 0, 0], [0, 0, 0, 0, 1, 1, 0, 0, 1]]
    assert replace_illegal([0, 0, 6], masks).tolist() == [1, 4, 8]
    assert replace_illegal(5, masks[1]) == 5
    for actions, bad_masks in (([9, 0, 0], masks), ([0, 0], masks), ([0.5] * 3, masks), (0, [1, 0])):
        with pytest.raises(ValueError, match="actions"):
            replace_illegal(actions, bad_masks)


def test_every_action_that_the_mask_forbids_is_refused_by_name():
    env = AllSeatsEnv(1, encoding="sorted")
    env.reset(seed=0, options=stacked("KS 4H 5H", "2S 3S 4D", top="2D"))
    with pytest.raises(ValueError, match=r"illegal action 0 \(discard from place 0\).* 4 \(draw from"):
        env.step([0])
    assert env.step([5]).masks[0].tolist() == [0, 1, 1, 1, 0, 0, 0, 0, 0]
    for action in (0, 4, 8):
        with pytest.raises(ValueError, match=f"illegal action {action}"):
            copy.deepcopy(env).step([action])
    with pytest.raises(ValueError, match="from 0 to 8, not 9"):
        env.step([9])
    with pytest.raises(ValueError, match="did you mean 'sorted'"):
        AllSeatsEnv(1, encoding="sort")
