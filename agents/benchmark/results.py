"""A sweep's results, the files that hold them, and the scoreboard of several such files."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from ..reports.page import Block, Heading, Note, Page, Picture
from ..reports.table import Cell, Column, Table
from ..reports.text import printable
from ..utils.files import require_format, write_atomically
from ..utils.games import game_text
from . import adaptation
from .figures import Comparison, Figure, compare
from .runs import Run, by_figure, digest, published
from .suite import ADAPTATION, AGENT, OPEN, PLAIN, SUITE, SUITE_1_IS_GONE, TASKS, Model, budget_text
from .tables import notes_of, pair_tables, tables_of

__all__ = ["Results"]

RESULTS_FORMAT = 2
REPORT_FILE, PAGE_FILE = "report.json", "report.html"
_LARGEST = 64_000_000  # bytes
_CHART_FILES = {PLAIN: "figure", OPEN: "figure-open"}
_CSV_COLUMNS = "figure algorithm class published task track against seed runs value note steps hand used"
_HELP = (
    "Intervals are 95%: over the seeds, or for a ready agent over the deals. A score is the interquartile "
    "mean on a scale from greedy (0) to the best reference (1). Under ties there are letters for each task: "
    "two algorithms that share one cannot be told apart there."
)


class Failed(Model):
    """A run that gave no figure. Its `folder`, within the sweep's, has the traceback in failure.txt."""

    algorithm: str
    task: str
    seed: int
    title: str
    folder: str
    message: str


class Results(Comparison):
    """What a sweep found, as its report.json holds it. `print` shows its tables.

    Attributes:
        figures (list[Figure]): One for each algorithm and task, with its `value` and `ci95`.
        tracks (list[TrackScore]): Each algorithm's score on each track.
        pairs (list[Pair]): The difference of each two algorithms on each task, and whether they `tie`.
        curves (list[Curve]): The figures as training went on.
        runs (list[Run]): One for each algorithm, task and seed.
        baselines (list[Run]): The published runs that are shown beside them.
        failures (list[Failed]): The runs that raised an error.
        unfinished (int): How many runs were still to come when the sweep was stopped.
        folder (Path): Where the report and the runs are.
    """

    format: int = RESULTS_FORMAT
    suite: int = SUITE
    track_version: int = adaptation.VERSION
    command: str = ""
    seeds: list[int] = []
    algorithms: list[str] = []
    versions: dict[str, list[str]] = {}
    runs: list[Run]
    baselines: list[Run] = []
    failures: list[Failed] = []
    unfinished: int = 0
    folder: Path = Field(default=Path(), exclude=True)

    @model_validator(mode="after")
    def _check_runs(self) -> Self:
        for runs in (self.runs, self.baselines):
            if len({run.key for run in runs}) < len(runs):
                raise ValueError("it lists a run twice")
            for own in by_figure(runs):
                if len({run.fingerprint for run in own}) > 1:
                    raise ValueError(f"it lists different algorithms as {own[0].algorithm}")
        return self

    def __str__(self) -> str:
        return Page("", self.format, [*tables_of(self), *notes_of(self), *self._failure_notes()]).text()

    def write(self) -> None:
        """Write the report's files into `folder`."""
        charts = _charts(self, ("svg", "pdf"))
        blocks = [*self._failure_notes(), *_blocks(self, charts), Note(f"Made by: {self.command}", "help")]
        curves: list[list[Cell]] = [
            [curve.algorithm, curve.network_class, curve.published, curve.task, point.steps, point.estimate]
            for curve in self.curves
            for point in curve.points
        ]
        files: dict[str, str | bytes] = {
            REPORT_FILE: json.dumps(self.model_dump(mode="json"), indent=1) + "\n",
            PAGE_FILE: Page("Scat benchmark", self.format, blocks).html(),
            "report.csv": _csv(_CSV_COLUMNS, list(_csv_rows(self))),
            "curves.csv": _csv("algorithm class published task steps value", curves),
            "table.tex": Page("", self.format, list(tables_of(self))).latex(),
        }
        for name, own in zip(_CHART_FILES.values(), charts.values(), strict=False):
            files |= {f"{name}.{suffix}": content for suffix, content in own.items()}
        for name, content in files.items():
            write_atomically(self.folder / name, content)
        charted = {f"{name}.{suffix}" for name in _CHART_FILES.values() for suffix in ("svg", "pdf")}
        for name in charted - files.keys():  # an earlier command's would pass for this one's
            (self.folder / name).unlink(missing_ok=True)

    def _failure_notes(self) -> Iterator[Note]:
        yield from (Note(f"FAILED: {each.title}: {each.message}", "failure") for each in self.failures)


def read_results(path: Path) -> Results:
    """Read a result file, or a sweep's folder. Raises ValueError unless it has sound runs of this suite."""
    file = path / REPORT_FILE if path.is_dir() else path
    if not file.is_file():
        raise ValueError(f"there is no result file at {file}")
    if file.stat().st_size > _LARGEST:
        raise ValueError(f"{file} is too large to be a result file")
    damaged = ValueError(f"{file} is damaged, or is no report of `scat benchmark`")
    try:
        stored = json.loads(file.read_bytes())
        version, suite = stored["format"], stored["suite"]
        if (version, suite) == (1, SUITE):
            stored = _from_format_1(stored)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged from None
    if suite != SUITE:
        advice = SUITE_1_IS_GONE if suite == 1 else f"this scat-env has suite {SUITE}"
        raise ValueError(f"{file} has results of suite {suite!r}, but {advice}")
    if version != 1:
        require_format(file, version, RESULTS_FORMAT)
    require_format(f"the adaptation track of {file}", stored.get("track_version", 1), adaptation.VERSION)
    try:
        return Results.model_validate(stored | {"folder": file.parent})
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise ValueError(": ".join(filter(None, (str(file), where, problem["msg"])))) from None


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """There the adaptation track had rows of its own, and its ready agents were not among the runs."""
    if stored.get("track") != ADAPTATION:
        gone = ("unit", "best_known", "games")
        tasks = [{key: task[key] for key in task if key not in gone} for task in stored.get("tasks", ())]
        return stored | {"tasks": [task | {"games": TASKS[task["name"]].games} for task in tasks]}
    rows = [
        {"steps": 0, "seeds": 1, **row, "algorithm": row["name"], "class": row["kind"], "task": "series"}
        for row in stored["figures"]
        if row["kind"] in (PLAIN, OPEN, AGENT)
    ]
    # The agents played the deals of --seed if it was given, and else those of seed 0.
    seed = stored["seeds"][0] if "--seed" in stored["command"].split() else 0
    return stored | {
        "tasks": [TASKS["series"]],
        "figures": [row | row["mean_return"] | {"runs": row["seeds"]} for row in rows],
        "runs": [
            *stored["runs"],
            *(row | {"seed": seed, "budget": 0} for row in rows if row["class"] == AGENT),
        ],
    }


def boards_of(paths: Sequence[Path]) -> list[Comparison]:
    """For each budget, the longest first: the runs of these result files beside the published ones."""
    submitted = {path: read_results(path).runs for path in paths}
    baselines, boards = published().runs, []
    for steps in sorted(
        {run.budget for own in (baselines, *submitted.values()) for run in own}, reverse=True
    ):
        runs = _merged({path: [run for run in own if run.budget == steps] for path, own in submitted.items()})
        shown = [run for run in baselines if run.budget == steps]
        played = {run.task for run in (*runs, *shown)}
        boards.append(compare(runs, shown, [task for task in TASKS.values() if task.name in played], steps))
    return boards


def scoreboard(paths: Sequence[Path]) -> Page:
    """One page of the published runs and of these result files, with a section for each budget."""
    blocks: list[Block] = []
    for board in boards_of(paths):
        blocks.append(Heading(budget_text(board.steps) if board.steps else "Ready agents"))
        blocks += _blocks(board, _charts(board, ("svg",)))
    return Page("Scat scoreboard", RESULTS_FORMAT, blocks)


def _merged(submitted: dict[Path, list[Run]]) -> list[Run]:
    """Each run once. Runs share a row only if they have one name and one fingerprint.

    Those from a file that has no fingerprints share a row with no other file's. Where a name stands for
    several algorithms, each has the path of its first file added.
    """
    entries: dict[tuple[str, str, str], tuple[Path, list[Run]]] = {}  # by name, class and fingerprint
    for path, runs in submitted.items():
        of_the_file = digest(runs)
        for run in runs:
            key = run.algorithm, run.network_class, run.fingerprint or of_the_file
            entries.setdefault(key, (path, []))[1].append(run)
    namesakes = Counter(key[:2] for key in entries)
    labels: set[tuple[str, str]] = set()
    kept: dict[object, Run] = {}
    for (name, network_class, _), (path, runs) in entries.items():
        label = name if namesakes[name, network_class] == 1 else printable(f"{name} ({path})")
        if (label, network_class) in labels:
            raise ValueError(f"two different algorithms are called {label}; rename one")
        labels.add((label, network_class))
        for run in (each.model_copy(update={"algorithm": label}) for each in runs):
            if not math.isclose(kept.setdefault(run.key, run).value, run.value, abs_tol=1e-6):
                raise ValueError(f"there are two different results for {run.title}; leave one file out")
    return list(kept.values())


def _charts(comparison: Comparison, suffixes: Sequence[str]) -> dict[str, dict[str, bytes]]:
    """By class, then by suffix. A comparison with no trained runs has the first chart for its series."""
    from .charts import chart  # matplotlib loads slowly

    shown = {figure.network_class for figure in comparison.figures} & _CHART_FILES.keys()
    if not shown and any(task.track == ADAPTATION for task in comparison.tasks):
        shown = {PLAIN}
    return {name: chart(comparison, name, suffixes) if name in shown else {} for name in _CHART_FILES}


def _blocks(comparison: Comparison, charts: dict[str, dict[str, bytes]]) -> Iterator[Block]:
    yield Note(_HELP, "help")
    yield from tables_of(comparison)
    yield from notes_of(comparison)
    for name, files in charts.items():
        if files:
            yield Note(f"The curves of the {name} class:", "help")
            yield Picture(files["svg"], f"The curves of the {name} class")
    yield from pair_tables(comparison)
    columns = [Column(title) for title in ("task", "track", "game", "memory", "rivals", "games against each")]
    rows = [
        [task.name, task.track, game_text(task.rules), str(task.memory)]
        + ([", ".join(task.rivals), f"{task.games:,}"] if task.rivals else ["the exact best response", "-"])
        for task in comparison.tasks
    ]
    yield Table(columns, rows, "The tasks")


def _csv(titles: str, rows: Sequence[Sequence[Cell]]) -> str:
    return Table([Column(title) for title in titles.split()], rows).csv(RESULTS_FORMAT)


def _csv_rows(results: Results) -> Iterator[list[Cell]]:
    def row(kind: str, source: Model, **cells: Cell) -> list[Cell]:
        own = {key: " ".join(value) if key == "used" else value for key, value in source.model_dump().items()}
        own |= {"figure": kind, "against": None} | cells
        return [own.get(title) for title in _CSV_COLUMNS.split()]

    for figure in results.figures:
        note = None if figure.ranked else "over budget" if figure.over_budget else "not ranked"
        yield from (row(kind, figure, note=note, **cells) for kind, cells in _parts_of(figure))
    yield from (row("track_score", score, value=score.estimate) for score in results.tracks)
    for pair in results.pairs:
        other = pair.entry._replace(algorithm=pair.against, published=pair.against_published).label
        kind = "pair_ratio" if TASKS[pair.task].exact else "pair_difference"
        yield row(kind, pair, against=other, value=pair.estimate, note="tie" if pair.tie else None)
    yield from (row("run", run, published=False) for run in results.runs)
    yield from (row("note", remark) for remark in results.notes)
    yield from (row("skipped", each, note=each.reason) for each in results.skipped)
    yield from (row("failure", each, note=each.message) for each in results.failures)


def _parts_of(figure: Figure) -> Iterator[tuple[str, dict[str, Cell]]]:
    """The kind of each number in a figure, with its cells."""
    if own := figure.adaptation:
        yield "mean_return", {"value": own.mean_return}
        yield "most_won", {"value": own.most_won, "against": own.most_won_by}
        yield "difference", {"value": own.difference}
        for name in adaptation.UNSEEN:
            against = f"population:{name}"
            yield "late", {"value": own.late[name], "against": against}
            yield "gap_closed", {"value": own.gap_closed(name), "against": against}
            for hand, value in enumerate(own.by_hand[name], 1):
                yield "by_hand", {"value": value, "against": against, "hand": hand}
        for name, value in own.members.items():
            yield "member", {"value": value, "against": name}
        return
    yield "exploitability" if TASKS[figure.task].exact else "mean_reward", {"value": figure.estimate}
    if figure.score:
        yield "score", {"value": figure.score}
    if figure.exploited:
        yield "exploited", {"value": figure.exploited}
        yield "worst", {"value": figure.worst}
    for name, reward in figure.against.items():
        yield "mean_reward", {"value": reward, "against": name}
