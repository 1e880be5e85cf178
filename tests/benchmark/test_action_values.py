"""The learner in benchmarks/ whose result on `small` the manual gives."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from scat_agents.exact import exploitability
from scat_agents.learners.task import Task
from scat_agents.training.config import Config
from scat_env import NUM_ACTIONS, AllSeatsEnv
from scat_env.small_games import SMALL_GAMES

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))

from action_values import Outcome, mmd_q, retrace
from sorted_cards import SortedCards

SMALL = SMALL_GAMES["small"]


def task_on(game, **changes):
    return Task(Config.model_validate({"game": game, "opponents": ["self"], **changes}))


def first_features(deck):
    turns = AllSeatsEnv(1, rules=SMALL).reset(0, {"deck": deck.split(), "dealer": 0})
    return SortedCards(SMALL)(torch.from_numpy(turns.observations)).features


def test_deals_that_differ_only_in_suits_or_in_ranks_of_equal_points_look_alike():
    features = first_features("AS AD 10S 9D 9H KD 9S")
    assert torch.equal(features, first_features("AH AS KH 9S 9D 10S 9H"))
    assert not torch.equal(features, first_features("AS AD 10S 9D 9H KD KH"))


def test_the_legal_slots_stand_for_the_legal_actions():
    envs, cards, rng = AllSeatsEnv(64, rules=SMALL), SortedCards(SMALL), np.random.default_rng(0)
    turns = envs.reset(0)
    for _ in range(12):
        _, legal, actions = cards(torch.from_numpy(turns.observations))
        masks = torch.zeros(64, NUM_ACTIONS, dtype=torch.bool).scatter(1, actions, legal)
        assert np.array_equal(masks, turns.masks)
        turns = envs.step((turns.masks * rng.random(turns.masks.shape)).argmax(1))


def test_a_target_takes_the_next_movers_value_in_the_sign_of_its_own_seat():
    # Seat 0 moves, seat 1 ends the hand and wins 1, and seat 0 starts a hand that the rollout cuts off.
    steps = [(1, 0.0, False, 0.0, 0.0, 1.0), (-1, 1.0, True, 0.2, 0.6, 0.5), (1, 0.0, False, 9.0, 9.0, 1.0)]
    targets = retrace(tuple(Outcome(*(torch.tensor([part]) for part in step)) for step in steps))
    assert targets.tolist() == pytest.approx([-(0.2 + 0.3 * 0.5 * (1 - 0.6)), 1, np.nan], nan_ok=True)


def test_it_learns_tiny_within_its_budget():
    torch.manual_seed(0)
    task = task_on("tiny")
    agent = mmd_q(task, 80_000, 0, print, step_size=3)
    assert 79_000 < task.steps_taken <= 80_000
    assert exploitability(agent, "tiny") < 0.2


@pytest.mark.parametrize(
    ("game", "changes", "cause"),
    [
        ("tiny", {"network": {"kind": "mlp", "memory": "recall"}}, "memory=True"),
        ({"episode": "match"}, {}, "single hands"),
        ({"episode": "hand", "straight_flush": True}, {}, "straight_flush"),
    ],
)
def test_a_task_that_its_features_do_not_describe_is_refused(game, changes, cause):
    with pytest.raises(ValueError, match=cause):
        mmd_q(task_on(game, **changes), 10_000, 0, print)
