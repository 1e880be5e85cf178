"""Figures, tables and result files from made-up runs, and what the package publishes."""

import hashlib
import importlib
import json
import shutil
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from scat_agents import load
from scat_agents.benchmark import adaptation, runs
from scat_agents.benchmark.charts import figure_of
from scat_agents.benchmark.figures import compare
from scat_agents.benchmark.results import Results, boards_of, read_results
from scat_agents.benchmark.suite import FIRST_SEED, NEVER_KNOCKS, TASKS, chosen_tasks
from scat_agents.benchmark.tables import tables_of
from scat_agents.benchmark.verification import verify
from scat_agents.evaluation import evaluate

ROOT = Path(__file__).parents[2]
HAND, TINY, SMALL = TASKS["versus-hand"], TASKS["tiny"], TASKS["small"]
STEPS = 1_000_000
ODD_NAMES = ["強化", "学習", r"""_[*]$x^2$ \end{table} &%#~<|>"'`--þÐéß×""", "W" * 80, "<b>"]


def made_up(algorithm, task, values, **changes):
    return [
        runs.Run.model_validate(
            {"algorithm": algorithm, "class": "plain", "task": task.name, "seed": seed, "budget": STEPS}
            | {"steps": STEPS, "value": value, "against": dict.fromkeys(task.rivals, value)}
            | {"curve": [{"steps": STEPS, "value": value}]}
            | changes
        )
        for seed, value in enumerate(values, FIRST_SEED)
    ]


def results_of(own, baselines=(), folder=Path()):
    tasks = [task for task in TASKS.values() if any(run.task == task.name for run in (*own, *baselines))]
    return Results(
        **vars(compare(own, baselines, tasks, STEPS)), runs=own, baselines=baselines, folder=folder
    )


def written(folder, own, baselines=(), **changes):
    folder.mkdir(exist_ok=True)
    (folder / "report.json").write_text(json.dumps(results_of(own, baselines).model_dump() | changes))
    return folder


def names_in(results):
    return [[row[0] for row in table.rows] for table in tables_of(results)]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_exploitability_has_a_geometric_mean_and_a_reward_a_score():
    zero, one = (HAND.references[name].value for name in ("greedy", "exploiter"))
    rewards = [zero + score * (one - zero) for score in (0.2, 0.4)]
    exact, reward = results_of(made_up("a", TINY, [0.01, 1.0]) + made_up("a", HAND, rewards)).figures
    assert (exact.value, exact.score) == (pytest.approx(0.1), None) and exact.ci95[0] > 0
    assert reward.score.value == pytest.approx(0.3)


def test_tables_keep_the_classes_apart_and_rank_by_ratios_within_the_budget():
    own = made_up("wide", TINY, [0.1], **{"class": "open"})
    for name, tiny, small, steps in [
        ("spent", 0.001, 0.001, 2 * STEPS),
        ("worse", 0.02, 0.05, STEPS),
        ("better", 0.01, 0.07, STEPS),
    ]:
        own += made_up(name, TINY, [tiny], steps=steps) + made_up(name, SMALL, [small], steps=steps)
    assert names_in(results_of(own)) == [["better", "worse", "spent"], ["wide"]]


def test_those_that_tie_share_a_letter():
    values = {"first": [0.30, 0.31, 0.32], "erratic": [0.0, 0.2, 0.4], "third": [0.10, 0.11, 0.12]}
    results = results_of([run for name, own in values.items() for run in made_up(name, HAND, own)])
    (table,) = tables_of(results)
    place = [column.title for column in table.columns].index("ties")
    assert [row[place] for row in table.rows] == ["a", "ab", "b"]
    pair = next(each for each in results.pairs if (each.algorithm, each.against) == ("first", "third"))
    assert (pair.value, *pair.ci95, pair.tie) == pytest.approx((0.2, 0.1773, 0.2227, False), abs=1e-4)


def test_a_name_cannot_pass_for_a_published_baselines():
    results = results_of(made_up("a (published)", TINY, [0.1]), made_up("a", TINY, [0.2]))
    assert names_in(results) == [['"a (published)"', "a (published)"]]


def test_an_algorithm_keeps_its_look_and_the_legend_fits():
    def looks(names):
        figure = figure_of(results_of([run for name in names for run in made_up(name, TINY, [0.1])]), "plain")
        figure.draw_without_rendering()
        (legend,) = figure.legends
        assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())
        lines = zip(names, legend.get_lines(), strict=True)
        return {name: (matplotlib.colors.to_hex(line.get_color()), line.get_marker()) for name, line in lines}

    many = looks([*ODD_NAMES, "mine", "ppo", "mmd"])
    assert looks(["mmd", "mine"]).items() <= many.items() and len(set(many.values())) == len(many)


def test_names_stay_text_and_the_tables_compile(tmp_path):
    tasks = chosen_tasks()
    own = [run for name in ODD_NAMES for task in tasks[:3] for run in made_up(name, task, [0.1, 0.2])]
    results_of(own, folder=tmp_path).write()
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")
    tables = (tmp_path / "table.tex").read_text("utf-8")
    assert tables.count(r"\end{table}") == 2
    if shutil.which("pdflatex"):
        head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        (tmp_path / "paper.tex").write_text(f"{head}\n{tables}\\end{{document}}\n", "utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        assert b"Overfull" not in subprocess.check_output(command, cwd=tmp_path)


def test_files_without_fingerprints_share_no_row(tmp_path):
    first = written(tmp_path / "first", made_up("train", TINY, [0.1]))
    second = written(tmp_path / "second", made_up("train", SMALL, [0.2]))
    (board,) = (each for each in boards_of([first, second, first / "report.json"]) if each.steps == STEPS)
    rows = [(figure.algorithm, figure.runs) for figure in board.figures if not figure.published]
    assert rows == [(f"train ({first})", 1), (f"train ({second})", 1)]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"suite": 1}, "suite 1 has been removed"),
        ({"format": 3}, "has format 3"),
        ({"track_version": 2}, "adaptation track"),
        ({"format": 1, "tasks": [3]}, "is damaged"),
        ({"value": float("nan")}, "runs.1.value"),
        ({}, "lists a run twice"),
        ({"seed": 1, "fingerprint": "other"}, "different algorithms as a"),
        ({"against": {"random": 0.1}}, "its rivals are not those"),
    ],
)
def test_a_faulty_result_file_is_refused(changes, words, tmp_path):
    run = made_up("a", HAND, [0.1])[0].model_dump()
    stored = {"format": 2, "suite": 2, "runs": [run, run | changes]} | changes
    (tmp_path / "report.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=words):
        read_results(tmp_path)


def test_a_result_may_show_baselines_as_they_are_or_were_published(script, tmp_path, monkeypatch):
    def fault(shown):
        return dict(verify(written(tmp_path, made_up("a", TINY, [0.1]), shown)))[
            "the published runs that it shows"
        ]

    monkeypatch.setattr(runs, "PUBLISHED_FILE", Path(shutil.copy(runs.PUBLISHED_FILE, tmp_path)))
    old = made_up("ppo", TINY, [0.3, 0.4])
    script("published").publish_runs(old)
    new = made_up("ppo", TINY, [0.123456789, 0.2], trials=24)
    script("published").publish_runs(script("published").publishable(written(tmp_path / "new", new)))
    now = [run for run in runs.published().runs if run.key[:-1] == old[0].key[:-1]]
    assert [run.value for run in now] == [0.123457, 0.2]
    assert fault(old) is None and fault(now) is None
    assert all(
        "not as we publish it" in fault(shown) for shown in (old[1:], made_up("ppo", TINY, [0.5, 0.2]))
    )
    with pytest.raises(ValueError, match="no baseline's run"):
        script("published").publishable(written(tmp_path / "mine", made_up("mine", TINY, [0.3])))


@pytest.mark.parametrize("name", ["published", "adaptation"])
def test_the_manual_has_the_packages_figures(script, name):
    text = (ROOT / "docs" / "results.md").read_text("utf-8")
    assert f"-->\n{script(name).results_text()}\n<!--" in text, f"run python benchmarks {name}"


def test_the_suite_plays_as_it_always_has():
    """If this fails, a task has changed: give the suite a new number, and publish new baselines."""
    played = [
        [task.name, task.memory, task.model_dump(mode="json")["references"]]
        + [round(evaluate("greedy", rival, task.rules, games=24).mean_reward, 9) for rival in task.rivals]
        for task in list(TASKS.values())[:13]
    ]
    assert hashlib.sha256(json.dumps(played).encode()).hexdigest()[:16] == "697175e40f04db84"


def test_no_scale_can_be_won_by_never_knocking():
    scaled = [task for task in TASKS.values() if task.best_reference and NEVER_KNOCKS in task.references]
    assert len(scaled) >= 7 and all(task.score(task.references[NEVER_KNOCKS].value) <= 0 for task in scaled)


def test_the_most_that_a_member_wins_is_measured_on_deals_that_did_not_pick_it(monkeypatch):
    def rewards(agent, member, series, seed, purpose, look=0):
        return np.full((series // 2, 50), {"cautious": [-0.5, -0.4, -0.1]}.get(member, [0.2] * 3)[look])

    monkeypatch.setattr(adaptation, "rewards_by_hand", rewards)
    figures = adaptation.measure(None, 4)
    assert figures.most_won_by == "cautious"
    assert (figures.most_won.value, figures.difference.value) == pytest.approx((0.1, 0.1))


@pytest.mark.slow
def test_the_frozen_figures_are_those_of_the_shipped_agent():
    agent = load("adaptive")
    found = adaptation.returns_of(lambda member: agent, 40, seed=1).mean_return
    assert found.value == pytest.approx(adaptation.references()["adaptive"].mean_return.value, abs=0.03)
