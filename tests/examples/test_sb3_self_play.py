"""The self-play recipe of docs/frameworks.md, run as it stands there."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

from scat_agents.evaluation import evaluate

PAGE = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text("utf-8")
RECIPE = next(code for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "set_env" in code)
KNOCK = 6


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_after(steps):
    names = {}
    torch.manual_seed(0)
    exec(re.sub(r"learn\(.*\)", f"set_random_seed(0); model.learn({steps})", RECIPE), names)
    return names["model"]


def test_the_opponent_follows_the_weights_of_the_model():
    model = model_after(0)

    def knocks_met(bias):
        model.policy.action_net.bias.data[KNOCK] = bias
        tables = model.get_env()
        tables.reset()
        return np.mean([view.knocker == 1 for view in tables.views()])

    assert knocks_met(-50) == 0
    assert knocks_met(50) > 0.3  # it opens about half of the hands


@pytest.mark.slow
def test_it_learns_more_than_any_constant_policy():
    assert evaluate(model_after(100_000), "greedy", games=4_000).ci95[0] > -0.15
