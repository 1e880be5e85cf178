"""The work that a sweep of suite 2 hands to its workers, and the one way in which an agent is scored."""

import hashlib
import traceback
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ... import learners
from ...evaluation import evaluate
from ...exact import exploitability
from ...training.config import Config
from ...training.folder import CONFIG_FILE, describe_run, library_versions
from ...utils.files import require_format
from ...utils.jobs import JsonObject, Output
from ...utils.jobs.inputs import require_unchanged
from ..measuring import CpuClock, warm_up
from .tasks import OPEN, PLAIN, SUITE, TASKS, Task

if TYPE_CHECKING:
    from ...training.checkpoints import Progress

WEIGHTS_FILE = "weights.safetensors"


def measure(agent: Any, task: Task, seed: int, games: int, purpose: str = "evaluation") -> JsonObject:
    """The task's raw figure as `value`, and the mean reward `against` each rival."""
    if task.exact:
        return {"value": exploitability(agent, task.rules), "against": {}}
    against = {
        rival: evaluate(agent, rival, task.rules, games=games, seed=seed, purpose=purpose).mean_reward
        for rival in task.rivals
    }
    return {"value": fmean(against.values()), "against": against}


def train_and_measure(
    settings: JsonObject, scratch: Path, device: str = "cpu", tuning: bool = False
) -> Output:
    """A run for `tuning` has no curve, and is scored on deals that no report uses."""
    require_format("this sweep's suite", settings["suite"], SUITE)  # a node may have another release
    task = TASKS[settings["task"]]
    curve = _Curve(task, Config.model_validate(settings["config"]), 1 if tuning else task.curve_points)

    def score(agent: Any, seed: int) -> JsonObject:
        return measure(agent, task, seed, task.games, "tuning" if tuning else "evaluation")

    output = train_and_score(settings, scratch, task, score, device, curve.observe)
    if "skipped" not in (record := output.record):
        earlier = [point for point in curve.points if point["steps"] < record["steps"]]
        record["curve"] = [*earlier, {"steps": record["steps"], "value": record["value"]}]
    return output


def train_and_score(
    settings: JsonObject,
    scratch: Path,
    task: Task,
    score: Callable[[Any, int], JsonObject],
    device: str,
    observe: Callable[[Any, "Progress"], None] = lambda agent, progress: None,
) -> Output:
    """`score` gives the figures of the trained agent, on the deals of the run's seed."""
    from ...networks.files import FINAL_MODEL  # these load torch
    from ...training.run import Run

    config = Config.model_validate(settings["config"] | {"device": device})
    require_unchanged(config.algorithm, settings["file_digest"])
    clock, folder = CpuClock(), scratch / "run"
    folder.mkdir()
    try:
        warm_up(config, scratch)
        run = Run(config, folder, False, clock.watch, observe)
        describe_run(folder, config)
        run.learn()
    except ValueError as error:
        if not task.self_play and _asked_for_all_seats(error):
            return Output({"skipped": "it plays every seat, and this track has fixed rivals"})
        raise
    agent, network_class, files = _entry(run.agent(), task, folder)
    training, weights = run.what_ran(), files.get(WEIGHTS_FILE)
    notes = training["notes"]
    if network_class != settings["class"] == PLAIN:
        notes.append("it is in the open class, as its agent could not be shown to be the plain MLP")
    record = {
        "class": network_class if settings["class"] == PLAIN else OPEN,
        "steps": training["steps"],
        **score(agent, config.seed),
        "cpu_seconds": round(max(clock.seconds_at.values()), 2),
        "sha256": weights and hashlib.sha256(weights).hexdigest(),
        "notes": notes,
        "versions": library_versions(),
    }
    return Output(record, files | {name: (folder / name).read_bytes() for name in (CONFIG_FILE, FINAL_MODEL)})


def _entry(agent: Any, task: Task, folder: Path) -> tuple[Any, str, dict[str, bytes]]:
    """The agent to score, its class, and its weights. Where it has any, it is they that are scored."""
    from ...networks.weights import write_weights
    from ...registry import load  # these load torch
    from .classing import as_scored, exported, is_plain

    agent = as_scored(agent, task)
    if weights := exported(agent, task):
        write_weights(weights, file := folder / WEIGHTS_FILE)
        return load(file), PLAIN if is_plain(weights, task) else OPEN, {WEIGHTS_FILE: file.read_bytes()}
    return agent, OPEN, {}


def _asked_for_all_seats(error: BaseException | None) -> bool:
    while error and error.__cause__:
        error = error.__cause__
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)] if error else []
    return bool(frames) and frames[-1].f_code is learners.Task.all_seats.__code__


class _Curve:
    """At most one point in each equal share of the budget, however often a function reports."""

    def __init__(self, task: Task, config: Config, shares: int) -> None:
        self.points: list[JsonObject] = []
        self._task, self._seed, self._shares = task, config.seed, shares
        self._every, self._measured = config.steps // shares, 0

    def observe(self, agent: Any, progress: "Progress") -> None:
        from .classing import as_scored

        task, share = self._task, progress.steps // self._every
        if self._measured < share < self._shares:  # the last point is the run's own figure
            figures = measure(as_scored(agent, task), task, self._seed, task.curve_games, "tuning")
            self.points.append({"steps": progress.steps, "value": figures["value"]})
            self._measured = share
