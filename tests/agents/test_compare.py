"""`scat compare`: the paired difference, and stopping when it is decided."""

import json

import numpy as np
import pytest

from scat_agents.commands import main
from scat_agents.evaluation import compare, evaluate
from scat_agents.evaluation.arena import Duplicate
from scat_env import Rules


@pytest.mark.parametrize("rules", [Rules(episode="hand"), Rules(num_players=3)])
def test_the_difference_is_that_of_two_evaluations(rules):
    a, b = (evaluate(agent, "greedy", rules, games=600, seed=3) for agent in ("expert", "cautious"))
    paired = compare("expert", "cautious", "greedy", rules, games=600, seed=3)
    assert paired.difference == pytest.approx(a.mean_reward - b.mean_reward)
    assert np.ptp(paired.ci95) < np.hypot(np.ptp(a.ci95), np.ptp(b.ci95))
    assert compare("expert", "greedy", rules=rules, games=600, seed=3).ci95 == a.ci95
    turned = compare("greedy", "expert", "greedy", rules, games=600, seed=3)
    assert turned.ci95 == pytest.approx((-a.ci95[1], -a.ci95[0]))


def test_it_stops_when_decided_with_the_figure_of_the_games_played():
    looks = []
    found = compare("cautious", "expert", until_decided=True, on_look=looks.append)
    assert [look.verdict for look in looks] == ["undecided"] * (found.looks - 1) + ["b"] and found.looks > 1
    fixed = compare("cautious", "expert", games=found.games)
    assert found.difference == fixed.difference and np.ptp(found.ci95) > np.ptp(fixed.ci95)


def test_equal_agents_are_seldom_told_apart_at_any_look(monkeypatch):
    rng = np.random.default_rng(0)

    def even_play(games, deals=None):
        first = games.finished
        games._totals["reward"][first:deals] = rng.choice([-1.5, 0.0, 0.5], deals - first, p=[0.1, 0.6, 0.3])
        games._finished = deals

    monkeypatch.setattr(Duplicate, "play", even_play)
    runs = [compare("greedy", "expert", games=25_600, until_decided=True) for _ in range(300)]
    assert np.mean([run.verdict != "undecided" for run in runs]) <= 0.05


def test_agents_that_play_alike_are_even():
    assert compare("greedy", "greedy", "expert", until_decided=True).verdict == "even"
    alike = compare("greedy", "greedy:knock_at=25", "expert", until_decided=True, margin=0.01)
    assert alike.verdict == "even" and alike.ci95[0] < alike.difference == 0 < alike.ci95[1]


def test_the_command_writes_its_figures(tmp_path, capsys):
    file = tmp_path / "comparison.json"
    command = ["compare", "nash", "random", "--against", "greedy", "--game", "tiny", "--json", str(file)]
    assert main([*command, "--games", "2"]) == 0
    assert json.loads(file.read_text())["ci95"] == [None, None]
    assert main([*command, "--until-decided", "--reduce-variance"]) == 0
    written = json.loads(file.read_text())
    assert 0 < written["ci95"][0] < written["difference"] < written["ci95"][1]
    assert "A (nash) is better" in capsys.readouterr().out
    assert main([*command[:-2], "--margin", "nan"]) == 2 and "margin" in capsys.readouterr().err
