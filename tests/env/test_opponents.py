"""Users' own Python agents in the other seats."""

import copy
import threading
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from driving import gym_sights, native_sights, picks, stacked
from gymnasium.error import ResetNeeded

import scat_agents
from scat_env import DRAW_STOCK, KNOCK, AgentError


class Dice:
    """Has state: its generator."""

    def reset(self, rng):
        self.rng = rng

    def act(self, view):
        return self.rng.choice(view.legal_actions)


class Answers:
    name = "answers"

    def __init__(self, answer):
        self.answer = answer

    def act(self, view):
        return self.answer()


def knock_against(opponent):
    env = gym.make("Scat-v0", opponents=opponent)
    env.reset(seed=0, options=stacked("2S 3H 5D", "KH QH 9S"))
    return env, lambda: env.step(KNOCK)


def test_python_opponent_plays_the_same_games_as_its_compiled_twin():
    greedy = scat_agents.load("greedy")

    class Relay:
        def act(self, view):
            return greedy.act(view)

    options = {"num_players": 4, "lives": 1, "throw_down": True}
    mixed = native_sights(3, 0, 50, opponents=[Relay(), "greedy", Relay], **options)
    assert mixed == native_sights(3, 0, 50, opponents="greedy", **options)


def test_a_subclass_of_a_compiled_agent_has_its_own_act_called():
    class Fussy(type(scat_agents.load("greedy"))):
        def act(self, view):
            raise KeyError("mine")

    with pytest.raises(AgentError, match="mine"):
        knock_against(Fussy())[1]()


def test_opponents_are_seated_clockwise():
    seats = defaultdict(set)

    class Named(Dice):
        def __init__(self, name):
            self.name = name

        def act(self, view):
            seats[self.name].add(view.seat)
            return super().act(view)

    gym_sights(0, 20, num_players=4, opponents=[Named("left"), "random", Named("right")])
    assert seats == {"left": {1}, "right": {3}}


@pytest.mark.parametrize("mode", ["next_step", "same_step", "disabled"])
def test_each_table_and_seat_has_its_own_copy_which_is_reset_for_each_episode(mode):
    hands_seen = defaultdict(set)

    class Spy(Dice):
        episodes = 0

        def reset(self, rng):
            super().reset(rng)
            self.episodes += 1

        def act(self, view):
            hands_seen[id(self), self.episodes].add((view.seat, view.upcard, view.dealer))
            return super().act(view)

    spy = Spy()
    native_sights(4, 0, 30, opponents=spy, num_players=3, episode="hand", autoreset_mode=mode)
    assert len({agent for agent, _ in hands_seen}) == 4 * 2
    assert len(hands_seen) > 4 * 2 * 3
    assert all(len(hands) == 1 for hands in hands_seen.values())
    assert spy.episodes == 0


def test_the_generator_given_to_an_opponent_follows_from_its_tables_seed():
    options = {"opponents": Dice(), "num_players": 3, "episode": "hand"}
    assert native_sights(3, 5, 40, **options) == [gym_sights(5 + row, 40, **options) for row in range(3)]


def test_a_copied_env_has_its_own_opponents():
    def go_on(envs, observations):
        return [(observations := envs.step(picks(observations))[0]) for _ in range(20)]

    envs = gym.make_vec("Scat-v0", 2, opponents=Dice())
    observations, _ = envs.reset(seed=0)
    assert np.array_equal(go_on(copy.deepcopy(envs), observations), go_on(envs, observations))


def test_an_agent_with_act_batch_is_asked_for_all_tables_at_once():
    sizes = []

    class Batched:
        def act_batch(self, views):
            sizes.append(len(views))
            return views.masks().argmax(1)

        def act(self, view):
            raise AssertionError("act_batch should serve")

    envs = gym.make_vec("ScatHand-v0", 64, opponents=Batched())
    envs.reset(seed=0, options=stacked("2S 3H 5D", "KH QH 9S"))
    envs.step(np.full(64, KNOCK))
    assert sizes == [64, 64]  # a draw, then a discard


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: KNOCK, r"chose an illegal action 54 \(knock\); the legal ones are 52"),
        (lambda: None, "gave no action"),
        (lambda: 57, "gave no action"),
    ],
)
def test_an_opponents_fault_names_it(answer, message):
    with pytest.raises(AgentError, match=f"agent 'answers' {message}"):
        knock_against(Answers(answer))[1]()


def test_an_opponent_that_cannot_be_copied_is_named():
    with pytest.raises(AgentError, match="'answers' cannot be copied"):
        knock_against(Answers(threading.Lock()))[1]()


@pytest.mark.parametrize(
    ("fault", "seen"), [(RuntimeError, AgentError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_after_an_opponents_fault_the_learner_does_not_play_that_seat(fault, seen):
    faults = [fault]

    class FailsOnce:
        def act(self, view):
            if faults:
                raise faults.pop()
            return view.legal_actions[0]

    env, knock = knock_against(FailsOnce())
    with pytest.raises(seen):
        knock()
    with pytest.raises(ResetNeeded):
        env.step(DRAW_STOCK)
    env.reset(seed=0)
    env.step(DRAW_STOCK)


def test_an_opponents_generator_does_not_hold_the_key_to_the_cards():
    seeds = []

    class Curious:
        def reset(self, rng):
            seeds.append(rng.bit_generator.seed_seq.entropy)

        def act(self, view):
            return view.legal_actions[0]

    env = gym.make("ScatHand-v0", opponents=Curious())
    env.reset(seed=0)
    assert seeds
    assert str(env.unwrapped._tables.state["episode_key"][0]) not in str(seeds)
