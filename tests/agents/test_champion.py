"""The shipped champion."""

import pickle
import subprocess
import sys
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import torch
from test_ladder import VARIANTS

from scat_agents import load
from scat_agents.evaluation import evaluate
from scat_env import KNOCK, SMALL_GAMES, Game, Rules, ViewBatch


@pytest.fixture(scope="module")
def champion():
    return load("champion")


def test_it_loads_without_pickle_and_is_small(champion, monkeypatch):
    for module, name in ((pickle, "load"), (pickle, "loads"), (torch, "load")):
        monkeypatch.delattr(module, name)
    assert load("champion").name == "champion"
    weights = Path(str(resources.files("scat_agents"))).rglob("*.safetensors")
    assert 0 < sum(file.stat().st_size for file in weights) < 5_000_000


@pytest.mark.slow
def test_it_beats_the_scripted_agents(champion):
    assert evaluate(champion, "greedy", games=20_000).ci95[0] > 0.22
    for rival in ("cautious", "reckless"):
        assert evaluate(champion, rival, games=20_000).ci95[0] > 0
    assert evaluate(champion, "expert", games=100_000).ci95[0] > 0


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_it_plays_soundly_under_every_variant(champion, variant):
    for players, least in ((2, 0.05), (5, -0.1), (9, -0.1)):
        rules = Rules(**{"episode": "hand", "num_players": players, **variant})
        games = 300 if rules.episode == "match" else 1_000
        assert evaluate(champion, "greedy", rules, games=games).mean_reward > least


@pytest.mark.parametrize("game", SMALL_GAMES)
def test_it_plays_the_small_games(champion, game):
    assert evaluate(champion, "random", SMALL_GAMES[game], games=1_000).ci95[0] > 0


def test_it_knocks_sooner_when_a_failed_knock_costs_no_more_than_any_loss(champion):
    def knocks(lives):
        setup = {"lives": lives, "dealer": 1}
        rules = Rules(free_ride=False)
        views = ViewBatch.of(Game(rules, seed, setup).view(0) for seed in range(3_000))
        return np.count_nonzero(champion.act_batch(views) == KNOCK)

    assert knocks([1, 3]) > 1.2 * knocks([2, 3])


@pytest.mark.slow
def test_the_knock_chart_finds_greedys_threshold(tmp_path):
    tool = Path(__file__).parents[2] / "benchmarks" / "knock_chart.py"
    command = [sys.executable, tool, "greedy:knock_at=22", "--hands", "4000", "--out", tmp_path / "chart.png"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "| 2 | 22 | 22 | 22 |" in printed
    assert "| 2 | 0% | 100% | 100% | 100% | 100% |" in printed
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
