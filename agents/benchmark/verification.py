"""Checks a submitted result by measuring its exported weights again. Nothing in it is unpickled or run."""

import hashlib
import math
from collections.abc import Iterator
from pathlib import Path

from ..networks.weights import networks_in, read_weights
from ..registry import BY_NAME, load
from .adaptation import HANDS
from .figures import compare
from .results import Results, read_results
from .runs import Run, by_figure, digest, published
from .suite import AGENT, PLAIN, TASKS
from .worker import measure, why_not_plain

# Another processor rounds otherwise, which may change a close choice and so a game or two.
_REWARD_OF_CHANGED_GAMES = 4
_TRAINING_NOISE = 0.05  # and there the best response's training takes another course
_EXACT_ROUNDING = 1e-5
_SUMMARY_ROUNDING = 1e-9


def verify(path: Path) -> Iterator[tuple[str, str | None]]:
    """Each thing checked, with what is wrong with it or None. Raises ValueError for an unreadable file."""
    results = read_results(path)
    if not results.runs:
        raise ValueError(f"{path} has no runs of its own to check")
    yield "the tables in the result file", _tables_fault(results)
    if results.baselines:
        yield "the published runs that it shows", _baselines_fault(results.baselines)
    first_seeds: dict[object, int] = {}
    for run in results.runs:
        first = first_seeds.setdefault((run.algorithm, run.task, run.sha256), run.seed)
        try:
            if run.uncounted:
                raise ValueError(run.uncounted)
            if run.sha256 and first != run.seed:
                raise ValueError(f"it has the same weights as seed {first}, so it is no run of its own")
            _check_figures(run, _agent_of(run, results.folder), results.format)
        except (ValueError, OSError) as error:
            yield run.title, str(error)
        else:
            yield run.title, None


def _tables_fault(results: Results) -> str | None:
    trained = [run for run in (*results.runs, *results.baselines) if run.network_class != AGENT]
    if any(run.budget != results.steps for run in trained):
        return "its steps are not the budget of its runs"
    tasks = [TASKS[task.name] for task in results.tasks if task.name in TASKS]
    stated = results.model_dump(include={"tasks", "figures", "tracks", "pairs", "curves"})
    found = compare(results.runs, results.baselines, tasks, results.steps).model_dump(include=set(stated))
    if results.format == 1:  # it has no pairs, gave a track's score another interval, and put agents last
        del stated["pairs"]
        for each in (stated, found):
            each["tracks"] = [score | {"ci95": None} for score in each["tracks"]]
            each["figures"].sort(key=lambda figure: figure["class"] == AGENT)
    for part in stated:
        if _first_difference(stated[part], found[part], _SUMMARY_ROUNDING):
            return f"its {part} " + (
                "are not the suite's" if part == "tasks" else "do not follow from its runs"
            )
    return None


def _baselines_fault(shown: list[Run]) -> str | None:
    """A baseline needs all its seeds, as this release or an earlier one published them."""
    ours = published()
    known = {*map(digest, by_figure(ours.runs)), *ours.withdrawn}
    for runs in by_figure(shown):
        if digest(runs) not in known:
            return (
                f"{runs[0].algorithm} on {runs[0].task} is not as we publish it; "
                "the same `scat benchmark` command makes the report again, and trains nothing"
            )
    return None


def _agent_of(run: Run, folder: Path) -> object:
    """From the run's weights, once they are found to be what it claims."""
    if run.network_class == AGENT and not run.weights and run.algorithm in BY_NAME:
        return load(run.algorithm)
    if not run.weights:
        raise ValueError("it has no exported weights, so its figure cannot be checked")
    file, task = (folder / run.weights).resolve(), TASKS[run.task]
    if not file.is_relative_to(folder.resolve()) or not file.is_file():
        raise ValueError(f"there is no file {run.weights} within {folder}")
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != run.sha256:
            raise ValueError(f"{run.weights} is not the file that was scored")
    weights = read_weights(file)
    if run.network_class == PLAIN and (reason := why_not_plain(weights, task)):
        raise ValueError(f"it claims the plain class, but {reason}")
    for layout in (each.inputs.layout for each in networks_in(weights)):
        if layout.memory != task.memory and run.network_class != AGENT:
            raise ValueError(f"its network reads {layout.id}, which is not the task's observation")
    from ..networks.agent import agent_from_weights  # loads torch

    return agent_from_weights(weights, run.algorithm)


def _check_figures(run: Run, agent: object, version: int) -> None:
    task = TASKS[run.task]
    games = run.adaptation.series if run.adaptation else task.games
    found = measure(agent, task, run.seed, games, attack=run.exploited is not None).model_dump()
    found["curve"] = [{}] * (len(run.curve) - 1) + [{"value": found["value"]}] * bool(run.curve)
    leeway = _EXACT_ROUNDING if task.exact else _REWARD_OF_CHANGED_GAMES / games
    stated = run.model_dump()
    for key, own in found.items():
        in_one_game = HANDS if run.adaptation and key != "by_hand" else 1  # these figures are in lives a hand
        allowed = _TRAINING_NOISE if key == "exploited" else leeway / in_one_game
        if difference := _first_difference(stated[key], own, allowed, intervals=version > 1):
            raise ValueError(f"it states {key} {difference[0]}, but its weights get {difference[1]}")


def _first_difference(
    stated: object, found: object, leeway: float, intervals: bool = True
) -> tuple[object, object] | None:
    """The first part of `found` that is not as stated, after what is stated there."""
    if isinstance(stated, dict) and isinstance(found, dict):
        parts = [(stated.get(key), own) for key, own in found.items() if intervals or key != "ci95"]
    elif isinstance(stated, list | tuple) and isinstance(found, list | tuple) and len(stated) == len(found):
        parts = list(zip(stated, found, strict=True))
    elif isinstance(stated, float) and isinstance(found, float):
        return None if math.isclose(stated, found, abs_tol=leeway) else (f"{stated:.6f}", f"{found:.6f}")
    else:
        return None if stated == found else (stated, found)
    return next(filter(None, (_first_difference(*pair, leeway, intervals) for pair in parts)), None)
