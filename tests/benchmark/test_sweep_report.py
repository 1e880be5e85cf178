"""The report's figures and forms, from made-up runs."""

import csv
import io
import re

import pytest

from scat_agents.benchmark.plan import Plan
from scat_agents.benchmark.presenting import curves_table, page, summary, table
from scat_agents.benchmark.report import build_report
from scat_agents.utils.jobs import Failure

REFERENCES = {"random": -1.0, "greedy": -0.25, "expert": 0.0}


def made_up(run, result, steps=100):
    result += run.seed / 100
    times = {"seconds": 4.0, "cpu_seconds": 2.0}
    return {
        "result": result,
        "against": {"random": result + 1, "greedy": result + 0.2, "expert": result},
        "curve": [{"steps": 50, "result": -0.9} | times, {"steps": steps, "result": result} | times],
        "versions": {"torch": "2"},
    }


def report_of(results, failing=lambda run: False, tasks=("heads-up-hand", "no-memory"), seeds=3):
    """`results` gives, for each config, the result of its first seed on every task."""
    plan = Plan(list(results), tasks, 100, seeds, 0)
    by_name = {algorithm.name: results[algorithm.spec] for algorithm in plan.algorithms}
    outcomes = {job.place: REFERENCES for job in plan.references.values()}
    for run in plan.runs:
        outcomes[run.job.place] = (
            Failure("<i>broke</i>") if failing(run) else made_up(run, by_name[run.algorithm])
        )
    return build_report(plan, outcomes)


def scores_in(report):
    return {(score["algorithm"], score["task"]): score for score in report["scores"]}


def test_scores_run_from_random_to_expert_and_verdicts_follow_the_intervals():
    report = report_of({"ppo": -0.11, "dqn": -0.21})
    assert scores_in(report)["ppo", "all"]["value"] == pytest.approx(0.9)
    assert [(each["algorithm"], each["value"]) for each in report["improvements"]] == [("ppo", 1), ("dqn", 0)]
    verdicts = [each["verdict"] for each in report["results"] if each["task"] == "no-memory"]
    assert verdicts == ["beats", "beats", "loses", "beats", "unclear", "loses"]
    assert [point["value"] for point in report["curves"][0]["points"]] == pytest.approx([0.1, 0.9])
    assert re.search(r"dqn .* 2 of 2 tasks +0 of 2 tasks +0 of 2 tasks", summary(report))


def test_an_algorithm_without_memory_is_compared_on_that_task_alone():
    report = report_of({"ppo": -0.1, "recurrent_ppo": -0.2})
    assert [task for name, task in scores_in(report) if name == "recurrent_ppo"] == ["no-memory"]
    assert [skipped["task"] for skipped in report["skipped"]] == ["heads-up-hand"]
    assert report["improvements"][0]["tasks"] == 1


def test_failed_runs_are_counted_and_a_lost_task_costs_the_overall_score():
    def failing(run):
        return run.task == "no-memory" and (run.algorithm == "dqn" or run.seed == 1)

    report = report_of({"ppo": -0.1, "dqn": -0.2}, failing)
    assert scores_in(report)["ppo", "all"]["runs"] == 5
    assert ("dqn", "all") not in scores_in(report)
    assert len(report["failures"]) == 4
    assert all("dqn on no-memory with seed 2" in form(report) for form in (summary, page))


def test_a_run_far_over_its_budget_is_shown_as_that_and_not_ranked():
    plan = Plan(["ppo", "dqn", "a2c"], ["no-memory"], 100, 2, 0)
    took = {"ppo": (0.5, 13_072), "dqn": (-0.3, 100), "a2c": (-0.2, 112)}
    outcomes = {job.place: REFERENCES for job in plan.references.values()}
    report = build_report(
        plan, outcomes | {run.job.place: made_up(run, *took[run.algorithm]) for run in plan.runs}
    )
    assert [scores_in(report)[name, "all"]["over_budget"] for name in took] == [True, False, False]
    assert {each["algorithm"] for each in report["improvements"]} == {"dqn", "a2c"}
    rows = [line.split()[:2] for line in summary(report).splitlines()[2:5]]
    assert rows == [["a2c", "112"], ["dqn", "100"], ["ppo", "13,072"]]
    assert all("13,072 steps a run, far over the budget" in form(report) for form in (summary, table, page))
    figures = [
        row
        for row in csv.DictReader(io.StringIO(table(report)))
        if row["value"] and row["algorithm"] == "ppo"
    ]
    assert {(row["steps"], row["over_budget"]) for row in figures} == {("13072", "True")}


def test_a_self_play_config_is_said_never_to_have_played_itself():
    report = report_of({"selfplay": -0.1, "ppo": -0.1})
    assert [note["algorithm"] for note in report["notes"]] == ["selfplay"]
    assert all("never played itself" in form(report) for form in (summary, table, page))


def test_a_sweep_with_no_finished_run_still_has_a_page():
    assert "Failed runs: 6" in page(report_of({"ppo": -0.1}, lambda run: True))


def test_one_seed_claims_nothing():
    report = report_of({"ppo": 0.5}, tasks=["exploitability"], seeds=1)
    assert {result["verdict"] for result in report["results"]} == {"unclear"}
    assert "One seed gives no intervals" in page(report)


def test_the_overall_curve_begins_where_every_task_has_been_measured():
    plan = Plan(["ppo"], ["no-memory", "exploitability"], 100, 1, 0)
    outcomes = {job.place: REFERENCES for job in plan.references.values()}
    outcomes |= {run.job.place: made_up(run, -0.1) for run in plan.runs}
    del outcomes[plan.runs[-1].job.place]["curve"][0]
    overall = build_report(plan, outcomes)["curves"][0]
    assert (overall["task"], [point["steps"] for point in overall["points"]]) == ("all", [100])


def test_names_stay_text_and_the_page_stands_alone(tmp_path):
    configs = [tmp_path / f"{name}.toml" for name in ("=1+1", "<b>x", '"><u>$\\x$')]
    for config in configs:
        config.write_text("format = 1")
    report = report_of(dict.fromkeys(map(str, configs), -0.1), lambda run: run.seed == 2, ["no-memory"])
    text = page(report)
    assert "&lt;b&gt;x" in text and "This is a short budget" in text
    assert not re.search("<(b|i|u|script|link)[ >]", text)
    assert {address[:5] for address in re.findall('(?:src|href)="(.*?)"', text)} == {"data:"}
    for form in (table, curves_table):
        names = {row["algorithm"] for row in csv.DictReader(io.StringIO(form(report)))}
        assert names == {"'=1+1", "<b>x", '"><u>$\\x$'}
