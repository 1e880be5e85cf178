"""Suite 2's figures, result files and tools, mostly from made-up runs."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from scat_agents.benchmark.plan import Algorithm
from scat_agents.benchmark.suite2 import entries, results
from scat_agents.benchmark.suite2.figures import comparison
from scat_agents.benchmark.suite2.paper import latex
from scat_agents.benchmark.suite2.presenting import scoreboard_page
from scat_agents.benchmark.suite2.tables import tables_of
from scat_agents.benchmark.suite2.tasks import FIRST_SEED, TASKS, references
from scat_agents.learners.finding import learner_class

TOOLS = Path(__file__).parents[2] / "tools"
HAND, TINY = TASKS["versus-hand"], TASKS["tiny"]
STEPS = 1_000_000


@pytest.fixture(autouse=True)
def nothing_published(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "PUBLISHED_FILE", written(tmp_path / "published.json", []))


def tool(name):
    return runpy.run_path(str(TOOLS / f"{name}.py"))


def written(file, runs, **changes):
    file.write_text(json.dumps({"format": 1, "suite": 2, "runs": runs} | changes))
    return file


def made_up(algorithm, task, values, budget=STEPS, **changes):
    return [
        {"algorithm": algorithm, "class": "plain", "task": task.name, "seed": seed, "budget": budget}
        | {"steps": budget, "value": value, "against": dict.fromkeys(task.rivals, value), "trials": 0}
        | {"curve": [{"steps": budget, "value": value}], "cpu_seconds": 1.0}
        | changes
        for seed, value in enumerate(values, FIRST_SEED)
    ]


def scoring(*scores):
    zero, one = (references(HAND)[name]["value"] for name in ("greedy", "exploiter"))
    return [zero + score * (one - zero) for score in scores]


def board_of(runs):
    return {"steps": STEPS, "notes": [], "skipped": [], **comparison(runs, [], [TINY, HAND])}


def test_exploitability_has_a_geometric_mean_and_a_reward_a_score():
    exact, reward = board_of(made_up("a", TINY, [0.01, 1.0]) + made_up("a", HAND, scoring(0.2, 0.4)))[
        "figures"
    ]
    assert (exact["value"], exact["score"]) == (pytest.approx(0.1), None)
    assert exact["ci95"][0] > 0
    assert reward["score"]["value"] == pytest.approx(0.3)


def test_tables_keep_the_classes_apart_and_rank_only_those_within_the_budget():
    runs = [
        *made_up("spent", TINY, [0.01], steps=2 * STEPS),
        *made_up("worse", TINY, [0.3]),
        *made_up("better", TINY, [0.2]),
        *made_up("wide", TINY, [0.1], **{"class": "open"}),
    ]
    assert [[row.label for row in table.rows] for table in tables_of(board_of(runs))] == [
        ["better", "worse", "spent"],
        ["wide"],
    ]


def test_a_name_stays_text():
    board = board_of(made_up(r"<b>_$\input{x}$%&", TINY, [0.1, 0.2]))
    assert r"\textless{}b\textgreater{}\_\$\textbackslash{}input\{x\}\$\%\& & 2 &" in latex(board)
    assert "<b>" not in scoreboard_page([board])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"suite": 1}, "results of suite 1"),
        ({"format": 2}, "has format 2"),
        ({"runs": made_up("a", TINY, [float("nan")])}, "runs.0.value"),
        ({"runs": made_up("a", TINY, [0.1]) * 2}, "lists a run twice"),
        ({"runs": made_up("a", HAND, [0.1], against={"random": 0.1})}, "its rivals are not those"),
    ],
)
def test_a_faulty_result_file_is_refused(changes, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        results.read_results(written(tmp_path / "report.json", **{"runs": []} | changes))


def test_publishing_adds_runs_and_replaces_them_only_when_told(tmp_path):
    publish, file = tool("publish_baselines")["main"], tmp_path / "report.json"
    written(file, made_up("ppo", TINY, [0.123456789, 0.2]))
    for _ in range(2):
        publish([str(file)])
    assert [run["value"] for run in results.published_runs()] == [0.123457, 0.2]
    for runs in (made_up("ppo", TINY, [0.3]), made_up("mine", TINY, [0.3], trials=None)):
        with pytest.raises(SystemExit):
            publish([str(written(file, runs))])
    publish([str(written(file, made_up("ppo", TINY, [0.3]))), "--replace"])
    assert [run["value"] for run in results.published_runs()] == [0.3]


@pytest.mark.parametrize(
    ("best", "worst", "longer", "words"),
    [
        ((0.5, 0.51), (0.1, 0.11), (0.9, 0.91), ["holds", "holds", "holds"]),
        ((0.85, 0.9), (0.8, 0.9), (0.9, 0.91), ["FAILS", "FAILS", "FAILS"]),
        ((0.5, 0.51), (), (), ["not measured", "not measured", "holds"]),
    ],
)
def test_whether_a_task_earns_its_place(best, worst, longer, words):
    runs = made_up("a", HAND, scoring(*best)) + made_up("b", HAND, scoring(*worst))
    runs += made_up("a", HAND, scoring(*longer), 10 * STEPS)
    assert [word for _, (word, _) in tool("check_tasks")["verdicts"](runs, HAND, STEPS)] == [*words, "holds"]


def test_tuning_goes_on_where_it_stopped_and_its_settings_reach_the_sweep(tmp_path, monkeypatch, capsys):
    pytest.importorskip("optuna")
    monkeypatch.setattr(
        entries, "SETTINGS_FILE", shutil.copy(entries.SETTINGS_FILE, tmp_path / "settings.toml")
    )
    tuner, ppo = tool("tune_baselines"), Algorithm.read("maskable_ppo", None)
    assert tuner["SPACES"].keys() == entries.baseline_settings().keys()
    assert tuner["FIRST_SEED"] + tuner["MOST_TRIALS"] <= FIRST_SEED
    tuner["TUNED_ON"]["equilibrium"] = TINY
    arguments = [
        "--algorithms",
        "maskable_ppo",
        "--track",
        "equilibrium",
        "--steps",
        "100",
        "--out",
        str(tmp_path),
    ]
    elsewhere = entries.tuning_trials(ppo, HAND)
    tuner["main"]([*arguments, "--trials", "1"])
    tuner["main"]([*arguments, "--trials", "2", "--write"])
    assert capsys.readouterr().out.count("has the loss") == 2
    assert (entries.tuning_trials(ppo, TINY), entries.tuning_trials(ppo, HAND)) == (2, elsewhere)
    tuner["write_settings"]("maskable_ppo", "equilibrium", {"trials": 2, "tuned": {"ppo.n_epochs": 7}})
    assert [entries.config_for(ppo, task, "plain", 100, 0).ppo.n_epochs == 7 for task in (TINY, HAND)] == [
        True,
        False,
    ]


def test_every_baseline_takes_the_settings_that_its_tuning_suggests():
    optuna = pytest.importorskip("optuna")
    for name, space in tool("tune_baselines")["SPACES"].items():
        changes = space(optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).ask())
        algorithm, task = Algorithm.read(name, None), HAND if name == "recurrent_ppo" else TINY
        tried, usual = (entries.config_for(algorithm, task, "plain", STEPS, 0, own) for own in (changes, {}))
        learner_class(tried)  # raises for a setting that the learner does not take
        assert tried != usual
