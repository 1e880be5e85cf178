"""Publishes the baselines' runs and tuned settings in the package, and writes their tables into the manual.

Each FOLDER is a finished `scat benchmark` or `scat tune` of baselines. A sweep's runs take the place of those
with the same algorithm, class, task and budget. With no arguments it only rewrites the manual.
"""

import argparse
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

import tomli_w
from pages import publish

from scat_agents.benchmark import algorithms, runs
from scat_agents.benchmark.results import boards_of, read_results
from scat_agents.benchmark.suite import BUDGETS, FIRST_SEED, TASKS
from scat_agents.benchmark.tables import tables_of
from scat_agents.benchmark.tuning import STUDY_FILE, Study
from scat_agents.training.config import Source
from scat_agents.utils.files import write_atomically

DIGITS = 6
FIRST_KEYS = ("algorithm", "class", "task", "seed", "budget", "steps", "value", "against")
NOT_PUBLISHED = {"weights", "sha256", "fingerprint", "notes", "versions"}


def publishable(sweep: Path) -> list[runs.Run]:
    """Raises ValueError unless every run is a baseline's, made as the manual says that they are."""
    results = read_results(sweep)
    if results.failures or results.unfinished:
        raise ValueError(f"{sweep} lacks some runs, and the rest alone might flatter their algorithm")
    for run in results.runs:
        if run.trials is None:
            raise ValueError(f"{run.title} is no baseline's run")
        if run.budget not in BUDGETS.values() or run.seed < FIRST_SEED:
            raise ValueError(f"{run.title} needs a named budget, and a seed from {FIRST_SEED} on")
    return results.runs


def publish_runs(new: Sequence[runs.Run], withdrawn: Sequence[str] = ()) -> None:
    """The digests of the runs that go are kept, so that a result which shows them still verifies."""
    before, renewed = runs.published(), {run.key[:-1] for run in new}
    gone = [run for run in before.runs if run.key[:-1] in renewed or run.algorithm in withdrawn]
    digests = sorted({*before.withdrawn, *map(runs.digest, runs.by_figure(gone))})
    kept = sorted([*(run for run in before.runs if run not in gone), *new], key=lambda run: run.key)
    head = before.model_copy(update={"withdrawn": digests}).model_dump_json(exclude={"runs"})
    lines = ",\n".join(map(_line, kept))
    write_atomically(runs.PUBLISHED_FILE, f'{head[:-1]},"runs":[\n{lines}\n]}}\n')


def _line(run: runs.Run) -> str:
    text = run.model_dump_json(exclude=NOT_PUBLISHED, exclude_defaults=True)
    rounded = json.loads(text, parse_float=lambda figure: float(f"{float(figure):.{DIGITS}g}"))
    return json.dumps({key: rounded.get(key, {}) for key in FIRST_KEYS} | rounded, separators=(",", ":"))


def publish_settings(folder: Path) -> None:
    study = Study.model_validate_json((folder / STUDY_FILE).read_bytes())
    tables = {name: each.model_dump(exclude_defaults=True) for name, each in algorithms.baselines().items()}
    if study.algorithm not in tables or study.best is None:
        raise ValueError(f"{folder} is no finished study of a baseline")
    source = Source.of(study.algorithm)
    settings = {source.key(key): value for key, value in study.trials[0].settings.items()}
    tuned = tables[study.algorithm].setdefault("tuned", {})
    tuned[TASKS[study.task].track] = {"trials": len(study.trials), "settings": settings}
    heading = algorithms.BASELINES_FILE.read_text("utf-8").partition("\n\n")[0]
    write_atomically(algorithms.BASELINES_FILE, f"{heading}\n\n{tomli_w.dumps(tables)}")
    algorithms.baselines.cache_clear()


def results_text() -> str:
    """The standard budget, and then the long. The scoreboard has the quick one too."""
    boards = {board.steps: board for board in boards_of([])}
    parts = []
    for board in filter(None, (boards.get(BUDGETS[name]) for name in ("standard", "long"))):
        for table in tables_of(board):
            rows = [row[:-1] for row in table.rows]  # every row took the budget's steps
            known = [row[:-1] for row in table.references if row[0] in ("greedy", "champion", "nash")]
            shown = dataclasses.replace(table, columns=table.columns[:-1], rows=rows, references=known)
            setting, _, measure = table.title.partition(", ")[2].partition(": ")
            parts.append(f"**{setting}:** {measure}.\n\n{shown.markdown().replace(' (published)', '')}")
    return "\n\n".join(parts)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--withdraw", nargs="+", default=[], metavar="ALGORITHM", help="drop its earlier runs"
    )
    arguments = parser.parse_args(argv)
    studies = [folder for folder in arguments.folders if (folder / STUDY_FILE).is_file()]
    try:
        new = [run for folder in arguments.folders if folder not in studies for run in publishable(folder)]
        if len({run.key for run in new}) < len(new):
            raise ValueError("two of the folders hold the same run")
        for folder in studies:
            publish_settings(folder)
    except ValueError as error:
        parser.error(str(error))
    publish_runs(new, arguments.withdraw)
    publish("results.md", "published", results_text())


if __name__ == "__main__":
    main()
