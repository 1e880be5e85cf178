"""Scores are comparable only while the tasks and their opponents stay as they were."""

import hashlib
import json
import runpy
from pathlib import Path

from scat_agents.benchmark.suite import SUITE, SUITE_VERSION
from scat_agents.evaluation import evaluate
from scat_agents.reports.text import estimate_text

DOCS = Path(__file__).parents[2] / "docs"

# If this fails, the suite has changed: give it a new version, and publish new baselines.
FINGERPRINTS = {1: "34670edd52799c13"}


def test_the_suite_plays_as_its_version_always_has():
    tasks = [
        [
            [task.name, task.trains_against, task.scored_against, task.memory, task.games],
            [round(evaluate("greedy", rival, task.rules, games=200).mean_reward, 9) for rival in task.rivals],
        ]
        for task in SUITE.values()
    ]
    assert hashlib.sha256(json.dumps(tasks).encode()).hexdigest()[:16] == FINGERPRINTS[SUITE_VERSION]


def test_the_manual_quotes_the_published_report_of_this_suite():
    report = json.loads((DOCS / "baselines" / "report.json").read_text())
    manual = (DOCS / "benchmarking.md").read_text("utf-8")
    assert (report["suite"], report["failures"]) == (SUITE_VERSION, [])
    for quoted in (report["command"], *(estimate_text(score, ".3f") for score in report["scores"])):
        assert quoted in manual


def test_the_manual_quotes_the_published_runs_and_settings_of_suite_2(monkeypatch):
    monkeypatch.syspath_prepend(DOCS.parent / "benchmarks")
    script = runpy.run_path(str(DOCS.parent / "benchmarks" / "published.py"))
    for page, text in (
        ("benchmarking.md", script["results_text"]()),
        ("baselines.md", script["settings_text"]()),
    ):
        assert f"-->\n{text}\n<!--" in (DOCS / page).read_text("utf-8"), "run benchmarks/published.py"
