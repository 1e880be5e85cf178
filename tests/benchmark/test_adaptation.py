"""The adaptation track, with very short runs."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from scat_agents import load
from scat_agents.benchmark.adaptation import measuring, track
from scat_agents.benchmark.adaptation.presenting import tables_of
from scat_agents.benchmark.adaptation.report import reference_rows, with_gaps
from scat_agents.commands import main
from scat_agents.zoo.populations import MEMBERS

MINE = """
from scat_agents import load

def train(task, steps, seed, report):
    envs = task.make_vec(8)
    observations, infos = envs.reset()
    assert observations.shape == (8, 961) and "opponents" not in infos
    while task.steps_taken < steps - 8:
        observations, _, _, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
    return load("greedy")

class Odd(type(load("greedy"))):
    name = "=<b>_$x$"
"""
COMMAND = ["benchmark", "--suite", "2", "--track", "Adaptation", "--quick", "--workers", "0"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(track, "QUICK_SERIES", 4)
    Path("mine.py").write_text(MINE)


def test_algorithms_and_agents_are_reported_between_the_marks(capsys):
    command = [*COMMAND, "--algorithms", "mine.py:train", "maskable_ppo", "nfsp", "--agents", "mine.py:Odd"]
    command += ["--steps", "300", "--seeds", "2", "--class", "open", "--out", "sweep"]
    assert main(command) == 0
    stored = Path("sweep/report.json").read_bytes()
    report = json.loads(stored)
    assert (report["suite"], report["track"], report["track_version"]) == (2, "adaptation", 1)
    assert {(run["algorithm"], run["task"]) for run in report["runs"]} >= {("train", "series")}
    rows = {row["name"]: row for row in report["figures"] if row["kind"] != "published"}
    assert rows["train"]["seeds"] == 2 and rows["train"]["steps"] <= 300
    assert [rows[mark]["gap_closed"]["test"]["value"] for mark in track.MARKS] == [0, 1]
    odd = rows["=<b>_$x$"]
    assert odd["mean_return"]["value"] == pytest.approx(np.mean(odd["by_hand"]["test"]))
    assert odd["late"]["new"]["value"] == pytest.approx(np.mean(odd["by_hand"]["new"][10:]))
    assert odd["difference"]["value"] == pytest.approx(odd["mean_return"]["value"] - odd["most_won"]["value"])
    assert "<b>" not in Path("sweep/report.html").read_text("utf-8")
    names = {row["name"] for row in csv.DictReader(Path("sweep/report.csv").read_text("utf-8").splitlines())}
    assert "'=<b>_$x$" in names and "gap closed" in capsys.readouterr().out
    assert main(command) == 0 and Path("sweep/report.json").read_bytes() == stored
    assert main(["verify", "sweep"]) == 2 and "adaptation track" in capsys.readouterr().err


def test_a_runs_weights_and_seed_give_its_figures_again():
    def report(out, *words):
        assert main([*COMMAND, "--seed", "7", "--out", out, *words]) == 0
        return json.loads(Path(out, "report.json").read_bytes())

    (run,) = report("sweep", "--algorithms", "maskable_ppo", "--steps", "300", "--seeds", "1")["runs"]
    again = report("again", "--agents", f"sweep/{run['weights']}")
    assert again["figures"][0]["members"] == run["members"] and "--seed 7" in again["command"]


def test_the_most_that_a_member_wins_is_measured_on_deals_that_did_not_pick_it(monkeypatch):
    def rewards(agent, member, series, seed, purpose, look=0):
        return np.full((series // 2, 50), {"cautious": [-0.5, -0.4, -0.1]}.get(member, [0.2] * 3)[look])

    monkeypatch.setattr(measuring, "rewards_by_hand", rewards)
    figures = measuring.measure(None, 4)
    assert figures["most_won_by"] == "cautious"
    assert [figures[name]["value"] for name in ("most_won", "difference")] == pytest.approx([0.1, 0.1])


def test_the_frozen_figures_are_those_of_the_shipped_agent():
    frozen = track.references()["adaptive"]
    assert frozen["members"].keys() == {*MEMBERS["train"], *MEMBERS["test"], *MEMBERS["new"]}
    agent = load("adaptive")
    found = measuring.returns_of(lambda member: agent, 40, seed=1)["mean_return"]
    assert found["value"] == pytest.approx(frozen["mean_return"]["value"], abs=0.03)


def test_the_manual_has_the_frozen_figures():
    page = (Path(__file__).parents[2] / "docs/adaptation.md").read_text("utf-8")
    for _, *rows in tables_of(list(map(with_gaps, reference_rows()))).values():
        assert [row for row in rows if " | ".join(row[1:]) not in page] == []


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([*COMMAND, "--track", "full-game"], "no other track"),
        ([*COMMAND, "--agents", "population:test"], "is a population"),
        ([*COMMAND, "--agents", "nash"], "nash"),
        (["benchmark", "--suite", "2", "--agents", "adaptive"], "--agents needs --track adaptation"),
        (["benchmark", "--suite", "2", "--track", "adaption"], "did you mean 'adaptation'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, complaint, capsys):
    assert main(words) == 2
    assert complaint in capsys.readouterr().err and not Path("runs").exists()
