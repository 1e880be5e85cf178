"""Cards that a seat cannot see never change what it is shown."""

import random

import gymnasium as gym
import pytest
from driving import gym_sights, play, stacked

from scat_env import DRAW_STOCK, PASS, TAKE_DISCARD, THROW_DOWN, Game, Rules, ViewBatch, scat_v0, score

VARIANTS = {"throw_down": True, "stand_pat": True, "three_of_a_kind": 30}


def step(env, move):
    env.step(ViewBatch.of([env.view(env.agent_selection)]).encoded_actions([move], env.encoding)[0])


def shown_to(env, agent):
    seen, info = env.observe(agent), env.infos[agent]
    arrays = [array.tolist() for array in (*seen.values(), info["losses"])]
    return env.view(agent), arrays, info["hands"], env.rewards[agent], env.agent_selection


@pytest.mark.parametrize("players", [2, 3, 9])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"memory": False},
        VARIANTS,
        {"encoding": "sorted"},
        {"encoding": "sorted", "memory": "recall", **VARIANTS},
    ],
    ids=str,
)
def test_shuffling_the_unseen_cards_changes_nothing(players, options):
    compared = 0
    for seed in range(12):
        rng = random.Random(seed)
        seat, deck = rng.randrange(players), rng.sample(range(52), 52)
        agent = f"player_{seat}"
        env = scat_v0.raw_env(num_players=players, episode="hand", **options)
        env.reset(seed, {"deck": deck, "dealer": 0})
        moves, sights, seen = [], [], set()
        while (view := env.view(agent)).phase not in ("over", "show") and len(moves) < 30:
            sights.append(shown_to(env, agent))
            seen |= {*view.hand, view.top}
            legal = env.view(env.agent_selection).legal_actions
            moves.append(PASS if THROW_DOWN in legal else rng.choice([*legal, legal[0], legal[0]]))
            step(env, moves[-1])

        unseen = [card for card in deck if card not in seen]
        swap = dict(zip(unseen, rng.sample(unseen, len(unseen)), strict=True))
        env.reset(seed + 1, {"deck": [swap.get(card, card) for card in deck], "dealer": 0})
        for move, expected in zip(moves, sights, strict=True):
            if env.view(agent).phase in ("over", "show"):  # the swap gave somebody 31
                assert 31 in map(score, env._game.cards)
                break
            assert shown_to(env, agent) == expected
            compared += 1
            if expected is not sights[-1]:
                step(env, move)
    assert compared > 60


def test_rivals_cannot_tell_whether_the_discard_was_the_card_drawn():
    def rivals_view(hand, drawn):
        game = Game(Rules(), 0, stacked(hand, "KH QH 9S", stock=drawn))
        return play(game, DRAW_STOCK, "7D").view(1)

    kept, dropped = rivals_view("2S 3H 7D", "8C"), rivals_view("2S 3H 8C", "7D")
    assert kept == dropped
    assert kept.observation().tolist() == dropped.observation().tolist()


def test_a_card_taken_from_the_pile_is_public():
    game = play(Game(Rules(), 0, stacked("2S 3H 7D", "KH QH 9S", top="AS")), TAKE_DISCARD, "7D")
    assert game.view(1).known == ((0,), ())


def test_own_cards_are_hidden_until_all_have_passed_even_with_a_31():
    envs = [scat_v0.raw_env(throw_down=True) for _ in range(2)]
    envs[0].reset(0, stacked("AS KS QS", "2H 3D 4C"))
    envs[1].reset(0, stacked("2H 3D 4C", "5S 9H JD"))
    for _ in range(2):
        assert shown_to(envs[0], "player_0") == shown_to(envs[1], "player_0")
        for env in envs:
            env.step(PASS)
    assert envs[0].view("player_0").hand == (0, 11, 12)


def test_gymnasium_learner_sees_nothing_of_a_rivals_cards():
    one, other = (gym_sights(0, 1, stacked("2S 3H 7D", rival)) for rival in ("KH QH 9S", "4C 5C 6D"))
    assert one == other


def test_a_view_is_a_read_only_snapshot():
    env = gym.make("Scat-v0").unwrapped
    env.reset(seed=0, options=stacked("2S 3H 7D", "KH QH 9S"))
    view = env.view()
    env.step(DRAW_STOCK)
    assert (len(view.hand), view.history, len(env.view().hand)) == (3, (), 4)
    with pytest.raises(AttributeError):
        view.hand = ()


def test_state_shows_every_card():
    env = scat_v0.raw_env()
    env.reset(0, stacked("AS 2S 3S", "4S 5S 6S", top="7S"))
    planes = env.state()[-3 * 52 :].reshape(3, 52)
    assert [plane.nonzero()[0].tolist() for plane in planes] == [[0, 1, 2], [3, 4, 5], list(range(7, 52))]
