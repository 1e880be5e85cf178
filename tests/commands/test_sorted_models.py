"""A model of the sorted encoding needs no argument in any command."""

import io
import json
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

from scat_agents.commands import main
from scat_env.records import read_records


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    file = tmp_path_factory.mktemp("sorted") / "model.zip"
    env = gym.make("scat_env:ScatHand-v1")
    assert env.action_space.n == 9
    MaskablePPO("MlpPolicy", env, n_steps=64, seed=0).save(file)
    return str(file)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(command, file):
    assert main(command.split()) == 0
    return json.loads(Path(file).read_text())


def test_a_tournament_an_evaluation_and_a_comparison_agree(model):
    (cell,) = written(f"tournament {model} greedy --games 100 --workers 0 --out t", "t/report.json")[
        "results"
    ]
    a, b, options = cell["agent"], cell["against"], f"--games 100 --seed {cell['seed']} --json out.json"
    (result,) = written(f"evaluate {a} --against {b} {options}", "out.json")["results"]
    assert (
        cell["value"]
        == result["mean_reward"]
        == written(f"compare {a} {b} {options}", "out.json")["difference"]
    )


def test_it_is_reviewed_and_serves_as_the_model_of_a_rival(model):
    report = written(
        f"review {model} --against {model} --model {model} --game tiny --size 6 --out r", "r/report.json"
    )
    assert report["decisions"] and report["judges"][0]["model"] == report["player"]


def test_it_plays_a_person(model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("k\n" * 99))
    assert main(["play", "--against", model, "--seed", "1", "--record", "game.jsonl"]) == 0
    (record,) = read_records("game.jsonl")
    assert any(move.seat == 1 for hand in record.hands for move in hand.moves)
