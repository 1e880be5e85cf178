"""The examples that need no other framework. tools/run_examples.py runs the rest."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pettingzoo.test import parallel_api_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from scat_env import KNOCK, scat_v1

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))

import parallel_api
import pytorch_self_play as self_play

GAMES = pytest.mark.parametrize("options", parallel_api.GAMES.values(), ids=list(parallel_api.GAMES))


@pytest.fixture
def few_games(monkeypatch):
    monkeypatch.setattr(self_play, "GAMES", 1_000)


def run_self_play(monkeypatch, steps):
    monkeypatch.setattr(sys, "argv", ["pytorch_self_play.py", "--steps", str(steps), "--seed", "7"])
    self_play.train_and_measure(self_play.train, steps=1)


def test_self_play_learns(few_games, monkeypatch, capsys):
    run_self_play(monkeypatch, 40_000)
    lines = [line.split(": ") for line in capsys.readouterr().out.splitlines()]
    lives = {label: float(figures.split()[0]) for label, figures in lines}
    assert lives["before training, against greedy"] < -0.5
    assert lives["after training, against greedy"] > -0.15


def test_no_training_is_a_failure(few_games, monkeypatch):
    with pytest.raises(SystemExit, match="not learned"):
        run_self_play(monkeypatch, 0)


class RandomMover:
    def __init__(self, knocks):
        self.knocks, self.rng = knocks, np.random.default_rng(0)

    def act_batch(self, views):
        weights = views.masks() * (1 + self.rng.random(views.masks().shape))
        weights[:, KNOCK] *= self.knocks
        return weights.argmax(axis=1)

    def act(self, view):
        raise AssertionError("the arena asks for whole batches")


def test_only_giving_up_knocking_is_not_learning(few_games):
    before, after = (self_play.measure(RandomMover(knocks), "no") for knocks in (True, False))
    assert after["random"].ci95[0] > 0
    assert not self_play.has_learned(before, after)


@pytest.mark.parametrize(("lives", "passes"), [(-0.225, False), (-0.13, False), (-0.03, True)])
def test_a_run_far_below_the_published_ones_fails(lives, passes):
    def results(random, greedy):
        means = {"random": random, "greedy": greedy}
        return {rival: SimpleNamespace(ci95=(mean - 0.015, mean + 0.015)) for rival, mean in means.items()}

    assert self_play.has_learned(results(-0.2, -1.5), results(1.3, lives)) == passes


def test_a_move_is_credited_with_what_a_rivals_move_pays():
    # Seat 0 knocks; seat 1 draws, discards and loses; then seat 1 opens a hand that is still going.
    rewards = torch.zeros(4, 1, 2)
    rewards[2, 0] = torch.tensor([1, -1])
    rollout = self_play.Rollout(
        seats=torch.tensor([[0], [1], [1], [1]]),
        vectors=None,
        actions=None,
        log_probs=None,
        values=torch.tensor([[0.25], [0.0], [-0.5], [9.0]]),
        rewards=rewards,
        ended=torch.tensor([[False], [False], [True], [False]]),
    )
    advantages, settled = self_play.advantages_by_seat(rollout)
    assert settled.ravel().tolist() == [True, True, True, False]
    assert advantages[settled].tolist() == pytest.approx([0.75, -0.5 - 0.5 * self_play.GAE_LAMBDA, -0.5])


def test_the_parallel_wrapper_replays_every_game(capsys):
    parallel_api.main()
    assert capsys.readouterr().out.count("replayed exactly") == len(parallel_api.GAMES)


@GAMES
def test_a_replay_notices_another_game(options):
    env = turn_based_aec_to_parallel(scat_v1.raw_env(**options))
    with pytest.raises(AssertionError):
        parallel_api.replay_in_parallel(env, 1, parallel_api.record_game(options, 0))


def test_the_replayed_matches_go_on_after_a_seat_is_out():
    moves = parallel_api.record_game(parallel_api.GAMES["matches with seats going out"], 0)
    assert any(min(move.rewards.values()) < 0 for move in moves[:-1])


@GAMES
def test_pettingzoos_parallel_api_test(options):
    parallel_api_test(turn_based_aec_to_parallel(scat_v1.raw_env(**options)))
