"""A faulty agent is reported with enough to play the game again."""

import ast
import pickle
import re
import sys

import gymnasium as gym
import pytest

from scat_agents.evaluation import evaluate
from scat_agents.evaluation.results import replay_game
from scat_env import THROW_DOWN, AgentError, Game, Rules, parse_card

CURSED = parse_card("QS")
HAND, MATCH = Rules(episode="hand"), Rules(num_players=3)


def is_cursed(view):
    late = view.rules.episode == "hand" or view.hands >= 2
    return late and view.turn >= 2 and CURSED in view.hand


class Raises:
    name = "faulty"

    def reset(self, rng):
        self.rng = rng

    def act(self, view):
        return self.go_wrong() if is_cursed(view) else int(self.rng.choice(view.legal_actions))

    def go_wrong(self):
        raise KeyError("cursed")


class Cheats(Raises):
    def go_wrong(self):
        return THROW_DOWN


class Exits(Raises):
    def go_wrong(self):
        sys.exit(0)


class RaisesInABatch(Raises):
    def act_batch(self, views):
        return [self.go_wrong() if is_cursed(view) else view.legal_actions[0] for view in views]


def fault_of(play, *arguments, **options):
    with pytest.raises(AgentError) as caught:
        play(*arguments, **options)
    return caught.value


def listed_after(words, error):
    return ast.literal_eval(re.search(rf"{words} (\[.*?\])", str(error))[1])


@pytest.mark.parametrize("rules", [HAND, MATCH], ids=["hand", "match"])
@pytest.mark.parametrize("kind", [Raises, Cheats, Exits, RaisesInABatch])
def test_the_message_is_enough_to_replay_the_fault(kind, rules):
    error = fault_of(evaluate, kind(), "random", rules, games=300, seed=41)
    assert error.agent == "faulty"
    assert f"on move {error.move} of the game with seed {error.seed}" in str(error)
    seats = [kind() if name == "faulty" else name for name in listed_after("seats", error)]
    again = fault_of(replay_game, seats, rules, error.seed)
    assert str(error) == f"{again}, in the evaluation with seed 41"


def test_the_seed_and_the_actions_lead_to_the_position():
    error = fault_of(evaluate, Cheats(), "expert", HAND, games=300)
    game, actions = Game(HAND, error.seed), listed_after("hand 1:", error)
    for action in actions:
        game.step(action)
    assert error.move == len(actions) + 1
    assert "illegal action 55 (throw down)" in str(error)
    assert f"at {game.view(game.to_move)}" in str(error)


def test_a_fault_in_a_later_episode_of_an_env_names_that_episode():
    env, episode = gym.make("scat_env:ScatHand-v0", opponents=Raises()), 0
    with pytest.raises(AgentError) as caught:
        while True:
            episode += 1
            _, info = env.reset(seed=3 if episode == 1 else None)
            over = False
            while not over:
                _, _, over, _, info = env.step(info["action_mask"].argmax())
    assert f"episode {episode} with seed 3 (seats ['the learner', 'faulty']" in str(caught.value)


def test_the_error_keeps_its_cause_and_survives_pickling():
    error = fault_of(evaluate, Raises(), "random", HAND, games=300)
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(error.__cause__, KeyError)
    assert (str(copy), copy.agent, copy.seed, copy.move) == (str(error), "faulty", error.seed, error.move)


def test_a_replay_needs_an_agent_for_each_seat():
    assert replay_game(["greedy", "expert"], HAND, 5).to_move is None
    with pytest.raises(ValueError, match="each of the 3 seats"):
        replay_game(["greedy", "expert"], MATCH, 5)
