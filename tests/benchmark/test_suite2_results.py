"""Suite 2's figures, result files and tools, mostly from made-up runs."""

import json
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from scat_agents.benchmark.charts import styled
from scat_agents.benchmark.plan import Algorithm
from scat_agents.benchmark.suite2 import entries, paper, results
from scat_agents.benchmark.suite2.figures import comparison
from scat_agents.benchmark.suite2.paper import latex
from scat_agents.benchmark.suite2.plan import Plan
from scat_agents.benchmark.suite2.presenting import scoreboard_page
from scat_agents.benchmark.suite2.report import build_report
from scat_agents.benchmark.suite2.tables import tables_of
from scat_agents.benchmark.suite2.tasks import FIRST_SEED, TASKS, references
from scat_agents.benchmark.suite2.verifying import verify
from scat_agents.learners.registry import learner_class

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


def test_exploitabilities_rank_by_their_ratios():
    small, figures = TASKS["small"], {"larger": (0.02, 0.05), "smaller": (0.01, 0.07)}
    runs = [
        run
        for name, values in figures.items()
        for task, value in zip((TINY, small), values, strict=True)
        for run in made_up(name, task, [value])
    ]
    (table,) = tables_of(board_of([]) | comparison(runs, [], [TINY, small]))
    assert [row.label for row in table.rows] == ["smaller", "larger"]


def test_a_name_stays_text():
    board = board_of(made_up(r"<b>_$\input{x}$%&", TINY, [0.1, 0.2]))
    assert r"\textless{}b\textgreater{}\_\$\textbackslash{}input\{x\}\$\% & 2 &" in latex(board)
    assert "<b>" not in scoreboard_page([board])
    assert paper.tex_text('&é--þ"') == r"\&é-{}-{}\textbackslash{}xfe\texttt{\char34}"


def test_a_name_cannot_pass_for_a_published_baselines():
    board = board_of([]) | comparison(
        made_up("a (published)", TINY, [0.1]), made_up("a", TINY, [0.2]), [TINY]
    )
    assert [row.label for row in next(tables_of(board)).rows] == ['"a (published)"', "a (published)"]


def crowded_board(tasks):
    names = [f"a_long_name_with_rate_{rate}_in_the_middle_of_it" for rate in (1, 2)]
    names += ["強化", "学習", r"""_[*]$x^2$ \end{table} &%#~<|>"'`--þÐéß×""", "W" * 80]
    runs, published = (
        [run for name in own for task in tasks for run in made_up(name, task, [0.1, 0.2])]
        for own in (names, ["selfplay_ppo", "maskable_ppo", "recurrent_ppo", "mmd"])
    )
    return board_of([]) | comparison(runs, published, tasks)


def test_the_legend_fits_the_figure_and_tells_ten_algorithms_apart():
    board = crowded_board([TINY])
    with styled():
        figure = paper._figure(board, board["curves"])
        figure.draw_without_rendering()
        (legend,) = figure.legends
        assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())
    labels = {text.get_text() for text in legend.get_texts()}
    assert len(labels) == len({(line.get_color(), line.get_marker()) for line in legend.get_lines()}) == 10
    assert all(map(str.isascii, labels - {label for label in labels if "é" in label}))


def test_an_interval_in_latex_cannot_be_read_as_offsets():
    tables = latex(board_of(made_up("a", TINY, [0.1, 0.11]) + made_up("a", HAND, [-0.1, -0.11])))
    assert "$[0.0572, 0.1922]$" in tables
    assert r"$\pm0.064$" in tables


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile_and_fit_a_plain_article(tmp_path):
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    tables = latex(crowded_board(list(TASKS.values())))
    (tmp_path / "paper.tex").write_text(f"{head}\n{tables}\\end{{document}}\n", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


def faults_in(file, runs, baselines, alter=lambda report: None):
    report = json.loads(json.dumps(comparison(runs, baselines, [HAND])))
    alter(report)
    return "\n".join(
        fault or "" for _, fault in verify(written(file, runs, steps=STEPS, baselines=baselines, **report))
    )


@pytest.mark.parametrize(
    ("shown", "alter", "words"),
    [
        ([0.1, 0.2], lambda report: None, None),
        ([0.1, 0.2], lambda report: report["figures"][-1].update(value=0.0), "figures do not follow"),
        ([0.1, 0.2], lambda report: report["tasks"][0]["references"].pop("expert"), "not the suite's"),
        ([0.1, 0.2], lambda report: report["tasks"][0]["rules"].update(min_knock=21), "not the suite's"),
        ([0.1, 0.15], lambda report: None, "seed 32001 is not as this release publishes it"),
        ([0.1], lambda report: None, "seed 32001 is not as this release publishes it"),
    ],
)
def test_verify_checks_what_a_result_is_set_beside(shown, alter, words, tmp_path):
    written(results.PUBLISHED_FILE, made_up("ppo", HAND, [0.1, 0.2]) + made_up("newer", HAND, [0.3]))
    faults = faults_in(
        tmp_path / "report.json", made_up("a", HAND, [0.1]), made_up("ppo", HAND, shown), alter
    )
    assert words in faults if words else faults.strip().startswith("it has no exported weights")


def test_verify_refuses_one_run_given_as_two_seeds(tmp_path):
    runs = made_up("a", HAND, [0.1, 0.1], sha256="0" * 64)
    assert faults_in(tmp_path / "report.json", runs, []).count("the same weights as seed 32000") == 1


def test_a_report_says_which_runs_verify_cannot_check():
    plan = Plan(["dqn"], [HAND], STEPS, 1, FIRST_SEED, "open")
    (record,) = made_up("dqn", HAND, [0.1], sha256=None, notes=[], versions={})
    notes = build_report(plan, {plan.runs[0].job.place: record})["notes"]
    assert any("without exported weights" in note["note"] for note in notes)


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
