"""A comparison as tables and notes, which the terminal, the page and the paper share."""

import math
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from ..reports.page import Note
from ..reports.table import Cell, Column, Table
from .adaptation import EARLY_HANDS, HANDS, UNSEEN, Adaptation, references
from .figures import Comparison, Entry, Figure
from .statistics import groups_that_tie
from .suite import ADAPTATION, AGENT, EQUILIBRIUM, NEVER_KNOCKS, OPEN, PLAIN, SUITE, TRACKS, Task, budget_text

_AIDS = {"states": "sees states", "branching": "branches"}


def tables_of(comparison: Comparison) -> Iterator[Table]:
    """One for each track and class that has runs, and for each task with attacks, and two for adaptation."""
    for network_class in (PLAIN, OPEN):
        for track in TRACKS:
            tasks = [task for task in comparison.tasks if task.track == track != ADAPTATION]
            if rows := _ranking(comparison, tasks, network_class):
                yield _track_table(comparison, tasks, rows)
            for task in tasks:
                yield from _attack_table(comparison, task.name, network_class)
    if any(task.track == ADAPTATION for task in comparison.tasks):
        yield from _adaptation_tables(comparison)


def pair_tables(comparison: Comparison) -> Iterator[Table]:
    """For each task and class, each row's figure set against each column's."""
    for network_class in (PLAIN, OPEN):
        for task in comparison.tasks:
            cells: dict[tuple[str, str], Cell] = {
                (
                    pair.entry.label,
                    Entry(pair.against, network_class, pair.against_published).label,
                ): pair.estimate
                for pair in comparison.pairs
                if (pair.task, pair.network_class) == (task.name, network_class)
            }
            order = (entry.label for entry in _ranking(comparison, [task], network_class))
            names = [name for name in order if any(name == first for first, _ in cells)]
            style, relation = (".2f", "divided by") if task.exact else ("+.3f", "less")
            if names:
                columns = [Column(""), *(Column(name, style) for name in names)]
                rows = [[name, *(cells.get((name, other)) for other in names)] for name in names]
                title = f"{task.name}, {network_class} class: the row's figure {relation} the column's"
                yield Table(columns, rows, title)


def notes_of(comparison: Comparison) -> Iterator[Note]:
    skipped = defaultdict(list)
    for each in comparison.skipped:
        skipped[each.algorithm, each.reason].append(each.task)
    for (name, reason), tasks in skipped.items():
        yield Note(f"SKIPPED: {name} on {', '.join(tasks)}: {reason}", "notice")
    for remark in comparison.notes:
        yield Note(": ".join(filter(None, ("NOTE", remark.algorithm, remark.note))), "notice")


def _ranking(
    comparison: Comparison, tasks: Sequence[Task], network_class: str
) -> dict[Entry, dict[str, Figure]]:
    """Each entry's figures by task. The best come first, then those that lack a task, then the unranked."""
    rows: dict[Entry, dict[str, Figure]] = defaultdict(dict)
    for figure in comparison.figures:
        if figure.network_class == network_class and any(figure.task == task.name for task in tasks):
            rows[figure.entry][figure.task] = figure
    scores = {each.entry: each.value for each in comparison.tracks if tasks and each.track == tasks[0].track}

    def place(entry: Entry) -> tuple[bool, int, float]:
        values = [figure.value for figure in rows[entry].values()]
        # Exploitabilities count by their ratios, or the largest game alone would decide.
        merit = -math.prod(values) if tasks[0].exact else scores.get(entry, fmean(values))
        return not all(figure.ranked for figure in rows[entry].values()), -len(values), -merit

    return {entry: rows[entry] for entry in sorted(rows, key=place)}


def _track_table(comparison: Comparison, tasks: list[Task], ranking: dict[Entry, dict[str, Figure]]) -> Table:
    track, network_class = tasks[0].track, next(iter(ranking)).network_class
    if track == EQUILIBRIUM:
        style, measure = ".4f", "exact exploitability in lives a hand; lower is better"
    else:
        style, measure = "+.3f", "mean reward against the task's rivals; higher is better"
    skipped = {(each.algorithm, each.task): "skipped" for each in comparison.skipped}
    scores = {each.entry: each.estimate for each in comparison.tracks if each.track == track}
    letters = [_letters(comparison, task, network_class) for task in tasks]

    def row(entry: Entry, figures: dict[str, Figure]) -> list[Cell]:
        own = list(figures.values())
        cells = [
            figures[task.name].estimate if task.name in figures else skipped.get((entry.algorithm, task.name))
            for task in tasks
        ]
        ties = " / ".join(each.get(entry, "-") for each in letters) if any(letters) else None
        return [_label(entry, own), *cells, scores.get(entry), ties, *_effort(own)]

    columns = [Column("algorithm"), *(Column(task.name, style) for task in tasks)]
    columns += [Column("score", ".2f"), Column("ties"), Column("seeds"), Column("steps taken")]
    known: list[list[Cell]] = [
        ["never knocks" if spec == NEVER_KNOCKS else spec, *(task.references.get(spec) for task in tasks)]
        for spec in dict.fromkeys(spec for task in tasks for spec in task.references)
    ]
    title = f"suite {SUITE}, {track}, {network_class} class, {budget_text(comparison.steps)}: {measure}"
    return _table(columns, [row(*each) for each in ranking.items()], title, known, optional=4)


def _attack_table(comparison: Comparison, task: str, network_class: str) -> Iterator[Table]:
    """The least exploited first, if any runs were attacked."""
    attacked = [
        (figure.exploited.value, figure)
        for figure in comparison.figures
        if figure.exploited and (figure.task, figure.network_class) == (task, network_class)
    ]
    rows: list[list[Cell]] = [
        [_label(figure.entry, [figure]), figure.exploited, figure.worst, *_effort([figure])]
        for _, figure in sorted(attacked, key=lambda each: (not each[1].ranked, each[0]))
    ]
    columns = [Column("algorithm"), Column("a best response wins", ".3f"), Column("worst result", "+.3f")]
    title = (
        f"suite {SUITE}, {task} under attack, {network_class} class, {budget_text(comparison.steps)}: "
        "what a trained best response wins, and the worst result against the rivals and bluffers"
    )
    if rows:
        yield Table([*columns, Column("seeds"), Column("steps taken")], rows, title)


def _letters(comparison: Comparison, task: Task, network_class: str) -> dict[Entry, str]:
    """Two entries share a letter if, and only if, the interval of their difference allows a tie."""
    pairs = [
        pair for pair in comparison.pairs if (pair.task, pair.network_class) == (task.name, network_class)
    ]
    order = [
        each for each in _ranking(comparison, [task], network_class) if any(each == p.entry for p in pairs)
    ]
    apart = (
        (
            order.index(pair.entry),
            order.index(Entry(pair.against, pair.network_class, pair.against_published)),
        )
        for pair in pairs
        if not pair.tie
    )
    letters: dict[Entry, str] = defaultdict(str)
    for number, group in enumerate(groups_that_tie(len(order), apart)):
        lap, letter = divmod(number, len(string.ascii_lowercase))
        for place in group:
            letters[order[place]] += f"{string.ascii_lowercase[letter]}{lap or ''}"
    return letters


def _adaptation_tables(comparison: Comparison) -> Iterator[Table]:
    def whole(name: str, own: Adaptation) -> list[Cell]:
        return [name, own.mean_return, own.most_won, own.difference, own.most_won_by, own.series]

    def late(name: str, own: Adaptation) -> list[Cell]:
        return [name, *(cell for each in UNSEEN for cell in (own.late[each], own.gap_closed(each)))]

    tasks = [task for task in comparison.tasks if task.track == ADAPTATION]
    rows, late_rows = [], []
    for network_class in (PLAIN, OPEN, AGENT):
        letters = _letters(comparison, tasks[0], network_class)
        for entry, figures in _ranking(comparison, tasks, network_class).items():
            (figure,) = figures.values()
            assert figure.adaptation
            name = f"{_label(entry, [figure])} ({network_class})"
            effort = () if network_class == AGENT else _effort([figure])
            rows.append([*whole(name, figure.adaptation), letters.get(entry), *effort])
            late_rows.append(late(name, figure.adaptation))
    budget = f", {budget_text(comparison.steps)}" if comparison.steps else ""
    columns = [Column("agent"), *(Column(each, "+.3f") for each in ("mean return", "most won by a member"))]
    columns += [Column("difference", "+.3f"), Column("that member"), Column("series each", ",")]
    columns += [Column("ties"), Column("seeds"), Column("steps taken")]
    title = f"{ADAPTATION}{budget}: the whole series against population:test, in lives a hand"
    yield _table(columns, rows, title, [whole(*each) for each in references().items()], optional=3)
    columns = [Column("agent")]
    for population in UNSEEN:
        columns += [Column(f"population:{population}", "+.3f"), Column("gap closed", ".2f")]
    title = (
        f"{ADAPTATION}, hands {EARLY_HANDS + 1} to {HANDS}{budget}: "
        "in lives a hand, and as a share of the gap between the marks"
    )
    yield Table(columns, late_rows, title, [late(*each) for each in references().items()])


def _label(entry: Entry, figures: list[Figure]) -> str:
    aids = [words for aid, words in _AIDS.items() if any(aid in figure.used for figure in figures)]
    return f"{entry.label} [{', '.join(aids)}]" if aids else entry.label


def _effort(figures: list[Figure]) -> tuple[str, str]:
    """The cells for the seeds and the steps."""
    seeds, steps = [figure.runs for figure in figures], f"{max(figure.steps for figure in figures):,}"
    if not all(figure.ranked for figure in figures):
        steps += ", not ranked"
    return " to ".join(map(str, sorted({min(seeds), max(seeds)}))), steps


def _table(
    columns: list[Column], rows: list[list[Cell]], title: str, known: list[list[Cell]], optional: int
) -> Table:
    """Short rows are filled with blanks. Of the last `optional` columns, those with no cell are left out."""
    rows, known = ([[*row, *[""] * (len(columns) - len(row))] for row in own] for own in (rows, known))
    kept = [
        place
        for place in range(len(columns))
        if place < len(columns) - optional or any(row[place] for row in rows)
    ]
    rows, known = ([[row[place] for place in kept] for row in own] for own in (rows, known))
    return Table([columns[place] for place in kept], rows, title, known)
