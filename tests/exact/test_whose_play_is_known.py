"""Users' own agents get an exact figure if their play follows from the view, and are refused if not."""

import random

import numpy as np
import pytest

from scat_agents import Agent, load
from scat_agents.exact import exploitability
from scat_agents.scripted import RandomAgent
from scat_env import KNOCK, NUM_ACTIONS, THROW_DOWN, Rules

ONE_TURN = Rules(ranks="A 3 7 9", suits=2, max_turns=1, episode="hand")
GREEDY = load("greedy")
CALLS = []


class OnlyActs:
    helper = None

    def act(self, view):
        self.helper = self.helper or load("greedy")
        return self.helper.act(view)


class RandomNoMore(RandomAgent):
    """The probabilities that it inherits no longer say how it plays."""

    def act_batch(self, views):
        return GREEDY.act_batch(views)


class StatesItsDice:
    def reset(self, rng):
        self.rng = rng

    def act(self, view):
        return self.rng.choice(view.legal_actions)

    def action_probabilities(self, view):
        return np.bincount(view.legal_actions, minlength=NUM_ACTIONS) / len(view.legal_actions)


@pytest.mark.parametrize(
    ("agent", "plays_as"), [(OnlyActs, "greedy"), (RandomNoMore, "greedy"), (StatesItsDice, "random")]
)
def test_an_agent_is_measured_by_how_it_really_plays(agent, plays_as):
    assert exploitability(agent(), ONE_TURN) == pytest.approx(exploitability(plays_as, ONE_TURN), abs=1e-12)


class HidesItsDice:
    def __init__(self):
        self.rng = random.Random(0)

    def act(self, view):
        return self.rng.choice(view.legal_actions) if self.rng.random() < 0.02 else GREEDY.act(view)


class SamplesInBatches(Agent):
    name = "SamplesInBatches"

    def act_batch(self, views):
        return load("random").act_batch(views)


class Remembers(StatesItsDice):
    def act(self, view):
        self.last_hand = view.hand
        return super().act(view)


class HasMoods(OnlyActs):
    def reset(self, rng):
        self.mood = int(rng.integers(2))


class RemembersElsewhere:
    def act(self, view):
        CALLS.append(view.seat)
        return view.legal_actions[len(CALLS) // 50 % len(view.legal_actions)]


class Misstates(StatesItsDice):
    def action_probabilities(self, view):
        return GREEDY.action_probabilities(view)


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (HidesItsDice, r"two answers.*action_probabilities\(view\)"),
        (SamplesInBatches, "two answers"),
        (Remembers, "keeps state"),
        (HasMoods, "keeps state"),
        (RemembersElsewhere, "two answers"),
        (Misstates, "gives that no chance"),
    ],
)
def test_an_agent_whose_probabilities_cannot_be_known_is_refused_by_name(agent, reason):
    with pytest.raises(ValueError, match=f"'{agent.__name__}' has no exact best response.*{reason}"):
        exploitability(agent(), ONE_TURN)


class Answers(Agent):
    name = "broken"

    def __init__(self, answer):
        self.answer = answer

    def act_batch(self, views):
        return GREEDY.act_batch(views)

    def action_probabilities_batch(self, views):
        return self.answer(views.masks())


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda masks: masks * 1.0, "no distribution"),
        (lambda masks: masks * np.nan, "no distribution"),
        (lambda masks: np.eye(NUM_ACTIONS)[[THROW_DOWN] * len(masks)], "no distribution"),
        (
            lambda masks: 2 * np.eye(NUM_ACTIONS)[masks.argmax(1)] - np.eye(NUM_ACTIONS)[KNOCK],
            "no distribution",
        ),
        (lambda masks: np.ones((len(masks), 3)) / 3, "shape"),
        (lambda masks: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_broken_answer_is_reported(answer, message):
    with pytest.raises(ValueError, match=f"'broken'.*{message}"):
        exploitability(Answers(answer), ONE_TURN)
