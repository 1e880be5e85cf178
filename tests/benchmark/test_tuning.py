"""`scat tune`, on a function whose best setting is known."""

import importlib
import json
import shlex
import shutil
from pathlib import Path

import pytest

from scat_agents.benchmark import algorithms
from scat_agents.benchmark.algorithms import Algorithm
from scat_agents.benchmark.suite import FIRST_SEED, TASKS
from scat_agents.benchmark.tuning import Tuner
from scat_agents.commands import main

optuna = pytest.importorskip("optuna")
pytestmark = pytest.mark.filterwarnings("ignore:.*open class")

MINE = """
import os
from scat_agents import Mixture, load

def train(task, steps, seed, report, noise: float = 0.9, tables: int = 10):
    with open("calls", "a") as calls:
        print(steps, seed, noise, file=calls)
    if len(open("calls").readlines()) == int(os.environ.get("STOP_AT_CALL", 0)):
        raise KeyboardInterrupt
    if tables == 50:
        raise ArithmeticError("it diverged")
    envs = task.all_seats(tables)
    envs.step(envs.reset().masks.argmax(axis=1))
    return load("expert", mistakes=noise)
"""
TUNE = "tune mine.py:train --task tiny --steps 900 --workers 0"
STUDY = f"{TUNE} --trials 10 --seeds 2 --space noise=0.0..1.0 tables=10,20,50"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)


WIDE = """
from torch import as_tensor, nn
from scat_agents import PolicyAgent

def train(task, steps, seed, report, width: int = 8):
    envs = task.all_seats(10, encoding="sorted")
    turns = envs.step(envs.reset().masks.argmax(axis=1))
    network = nn.Sequential(nn.Linear(turns.observations.shape[1], width), nn.Tanh(), nn.Linear(width, 9))
    return PolicyAgent(lambda seen: network(as_tensor(seen)), encoding="sorted")
"""


def test_settings_that_leave_the_plain_class_cannot_win_in_it():
    Path("mine.py").write_text(WIDE)
    assert main(f"{TUNE} --trials 2 --seeds 1 --space width=2000..2001 --out out".split()) == 0
    study = json.loads(Path("out/tuning.json").read_text())
    assert study["best"] == "mine.py:train" and "more than 150,000" in study["trials"][1]["failure"]


def calls():
    return [tuple(map(float, line.split())) for line in Path("calls").read_text().splitlines()]


@pytest.mark.slow
def test_a_study_halves_its_trials_and_goes_on_to_the_same_ones_after_a_stop(monkeypatch, capsys):
    told, tell = [], optuna.Study.tell
    monkeypatch.setattr(optuna.Study, "tell", lambda *given: told.append(given[1].params) or tell(*given))
    assert main([*STUDY.split(), "--out", "whole"]) == 0
    advice = shlex.split(capsys.readouterr().out.splitlines()[-1])
    study, made = json.loads(Path("whole/tuning.json").read_text()), calls()
    assert told[0] == {"noise": 0.9, "tables": 10}  # the untuned trial
    rounds = [(225, 1000)] * 10 + [(450, 1001)] * 5 + [(900, 1002), (900, 1003)] * 3
    assert [call[:2] for call in made] == rounds and made[-1][1] < FIRST_SEED
    sound = [trial["settings"].get("noise", 0.9) for trial in study["trials"] if not trial["failure"]]
    assert len(sound) < 10 and sound[0] == min(sound)

    Path("calls").unlink()
    monkeypatch.setenv("STOP_AT_CALL", "6")
    assert main([*STUDY.split(), "--out", "stopped"]) == 130 and "untuned" in capsys.readouterr().out
    assert main([*STUDY.split(), "--out", "stopped"]) == 0
    assert calls() == made[:6] + made[5:]
    assert json.loads(Path("stopped/tuning.json").read_text()) == study

    assert main([*advice[1:], "--seeds", "1", "--workers", "0"]) == 0
    assert calls()[-1] == (900, FIRST_SEED, sound[0])


def test_a_baselines_study_reaches_its_runs_once_it_is_published(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.setattr(algorithms, "BASELINES_FILE", Path(shutil.copy(algorithms.BASELINES_FILE, tmp_path)))
    trial = {"number": 5, "settings": {"learning_rate": [0.00123, 0.0]}}
    study = {"algorithm": "mmd", "task": "small", "exact": True, "steps": [], "space": {}, "best": "mmd"}
    Path("tuning.json").write_text(json.dumps(study | {"trials": [trial] * 24}))
    try:
        importlib.import_module("published").publish_settings(tmp_path)
        mmd = Algorithm.read("mmd", {})
    finally:
        algorithms.baselines.cache_clear()
    rates = [mmd.config_for(TASKS[name], "plain", 100, 0).ppo.learning_rate for name in ("tiny", "variant")]
    assert rates[0] == (0.00123, 0) != rates[1] and mmd.trials(TASKS["tiny"]) == 24


def test_a_baselines_long_settings_hold_only_past_the_standard_budget():
    def step_size(spec, steps):
        config = Algorithm.read(spec, {}).config_for(TASKS["small"], "plain", steps, 0)
        return config.custom.arguments["step_size"]

    assert step_size("mmd_q", 100_000) == step_size("mmd_q", 1_000_000) > step_size("mmd_q", 10_000_000)
    assert step_size("mmd_q:step_size=3", 10_000_000) == 3


@pytest.mark.parametrize("name", algorithms.baselines())
def test_every_baseline_takes_the_ends_of_its_space(name):
    task = TASKS["versus-hand" if name == "recurrent_ppo" else "tiny"]
    tuner = Tuner(Algorithm.read(name, {}), {}, task, 1_000_000, 24, 3, "plain")
    assert None not in tuner._untuned.values()  # so the sampler knows all of the untuned trial


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "say what to tune"),
        ("--space nois=0.0..1.0", "did you mean 'noise'"),
        ("--space noise=1.0..0.0", "--space noise=1.0..0.0"),
        ("--space noise=log:0..1.0", "--space noise=log:0..1.0"),
        ("--space noise=0.5", "give LOW..HIGH"),
        ("--space tables=0.5..2.5", "tables"),
        ("--space seed=1..9", "the suite sets seed"),
        ("--space noise=0..1 --trials 0", "--trials must be"),
        ("--space noise=0..1 --steps 100", "--steps must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, words, capsys):
    assert main(f"{TUNE} {options}".split()) == 2
    assert words in capsys.readouterr().err and not Path("runs").exists()
