"""Checks a submitted result by evaluating its exported weights again. Nothing in it is unpickled or run."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from scat_env import Rules
from scat_env.observation import layout_for

from ...networks.agent import agent_from_weights
from ...networks.weights import networks_in, read_weights
from ...utils.jobs import JsonObject
from .classing import is_plain
from .figures import comparison
from .measuring import measure
from .results import published_runs, read_results, results_file, run_key, run_title
from .tasks import PLAIN, TASKS

# Another processor rounds otherwise, which may change a close choice and so a game or two.
_REWARD_OF_CHANGED_GAMES = 4
_EXACT_ROUNDING = 1e-5
_SUMMARY_ROUNDING = 1e-9


def verify(path: Path) -> Iterator[tuple[str, str | None]]:
    """Each thing checked, with what is wrong with it or None. Raises ValueError for an unreadable file."""
    report, folder = read_results(path), results_file(path).parent
    if not report["runs"]:
        raise ValueError(f"{results_file(path)} has no runs of its own to check")
    yield "the tables in the result file", _summary_fault(report)
    if report.get("baselines"):
        yield "the published runs that it shows", _baselines_fault(report)
    first_seeds: dict[tuple[str, str, str | None], int] = {}
    for run in report["runs"]:
        first = first_seeds.setdefault((run["algorithm"], run["task"], run["sha256"]), run["seed"])
        try:
            if run["sha256"] and first != run["seed"]:
                raise ValueError(f"it has the same weights as seed {first}, so it is no run of its own")
            _check_run(run, folder)
        except (ValueError, OSError) as error:
            yield run_title(run), str(error)
        else:
            yield run_title(run), None


def _summary_fault(report: JsonObject) -> str | None:
    if any(run["budget"] != report.get("steps") for run in (*report["runs"], *report["baselines"])):
        return "its steps are not the budget of its runs"
    try:
        # Through `Rules`, as JSON has no tuples, and an older file may lack a newer option.
        tasks = [task | {"rules": asdict(Rules(**task["rules"]))} for task in report["tasks"]]
        again = comparison(report["runs"], report["baselines"], [TASKS[task["name"]] for task in tasks])
        if not _alike(tasks, again["tasks"]):
            return "its tasks or their references are not the suite's"
        for part in ("figures", "tracks", "curves"):
            if not _alike(report[part], again[part]):
                return f"its {part} do not follow from its runs"
    except (LookupError, TypeError, ValueError):
        return "they are missing or damaged"
    return None


def _baselines_fault(report: JsonObject) -> str | None:
    """A baseline that it shows on a task needs all its seeds. One that it lacks may be newer than it."""
    stated = {run_key(run): run for run in report["baselines"]}
    shown = {key[:-1] for key in stated}
    published = {run_key(run): run for run in published_runs() if run_key(run)[:-1] in shown}
    for key, run in (published | stated).items():
        if stated.get(key) != published.get(key):
            return (
                f"{run_title(run)} is not as this release publishes it; "
                "the same `scat benchmark` command makes the report again, and trains nothing"
            )
    return None


def _alike(stated: Any, found: Any) -> bool:
    if isinstance(found, dict):
        return isinstance(stated, dict) and all(_alike(stated.get(key), own) for key, own in found.items())
    if isinstance(found, list):
        return isinstance(stated, list) and len(stated) == len(found) and all(map(_alike, stated, found))
    if isinstance(found, float) and isinstance(stated, int | float):
        return math.isclose(stated, found, rel_tol=_SUMMARY_ROUNDING, abs_tol=_SUMMARY_ROUNDING)
    return stated == found


def _check_run(run: JsonObject, folder: Path) -> None:
    task = TASKS[run["task"]]
    if not run["weights"]:
        raise ValueError("it has no exported weights, so its figure cannot be checked")
    file = (folder / run["weights"]).resolve()
    if not file.is_relative_to(folder.resolve()) or not file.is_file():
        raise ValueError(f"there is no file {run['weights']} within {folder}")
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != run["sha256"]:
            raise ValueError(f"{run['weights']} is not the file that was scored")
    weights = read_weights(file)
    if run["class"] == PLAIN and not is_plain(weights, task):
        raise ValueError("it claims the plain class, but its network is another")
    for layout in {each.inputs.layout for each in networks_in(weights)} - {layout_for(task.memory)}:
        raise ValueError(f"its network reads {layout.id}, which is not the task's observation")
    found = measure(agent_from_weights(weights, run["algorithm"]), task, run["seed"], task.games)
    claims = [(run["value"], found["value"]), (run["curve"][-1]["value"], found["value"])]
    claims += [(run["against"][rival], found["against"][rival]) for rival in task.rivals]
    leeway = _EXACT_ROUNDING if task.exact else _REWARD_OF_CHANGED_GAMES / task.games
    for stated, measured in claims:
        if abs(stated - measured) > leeway:
            raise ValueError(f"it states {stated:.6f}, but its weights get {measured:.6f}")
