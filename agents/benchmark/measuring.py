"""The work that a sweep hands to its workers."""

import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from ..evaluation import evaluate
from ..exact import exploitability
from ..training.config import Config
from ..training.folder import CONFIG_FILE, EVALUATION_FILE, library_versions
from ..utils.files import require_format
from ..utils.jobs import JsonObject, Output
from ..utils.jobs.inputs import require_unchanged
from .suite import LADDER, SUITE, SUITE_VERSION, Task

if TYPE_CHECKING:
    from ..training.checkpoints import Progress

_warmed_up: set[str] = set()  # the algorithms that this process has run


def measure_references(settings: JsonObject, scratch: Path) -> Output:
    """The result of each scripted agent. Higher is better, so an exploitability has its sign turned."""
    task = _task(settings)

    def result(agent: str) -> float:
        if task.exact:
            return -exploitability(agent, task.rules)
        games = task.reference_games
        return fmean(
            evaluate(agent, rival, task.rules, games=games).mean_reward for rival in task.scored_against
        )

    return Output({agent: result(agent) for agent in LADDER})


def train_and_measure(settings: JsonObject, scratch: Path, device: str = "cpu") -> Output:
    from ..networks.files import FINAL_MODEL  # these load torch
    from ..training.curve import read_curve
    from ..training.run import BEST_RESPONSE, train

    task, config = _task(settings), Config.model_validate(settings["config"] | {"device": device})
    require_unchanged(config.algorithm, settings["file_digest"])
    warm_up(config, scratch)
    clock, folder = CpuClock(), scratch / "run"
    results = train(config, folder, watch=clock.watch)
    assert results is not None, "the clock never stops a run"
    against = {rival: result.mean_reward for rival, result in zip(task.rivals, results, strict=True)}

    scored, by_steps = task.scored_against or (BEST_RESPONSE,), defaultdict(list)
    for point in read_curve(folder):
        if point["against"] in scored:
            by_steps[point["steps"]].append(point)
    curve = [
        {
            "steps": steps,
            "result": fmean(point["mean_reward"] for point in points),
            "seconds": points[0]["seconds"],
            "cpu_seconds": round(clock.seconds_at[steps], 2),
        }
        for steps, points in by_steps.items()
    ]
    training = json.loads((folder / EVALUATION_FILE).read_bytes())["training"]
    record = {
        "result": curve[-1]["result"] if task.exact else fmean(against[rival] for rival in scored),
        "against": against,
        "curve": curve,
        "trained_against": training["opponents"],
        "device": training["device"],
        "notes": training["notes"],
        "versions": library_versions(),
    }
    return Output(record, {name: (folder / name).read_bytes() for name in (CONFIG_FILE, FINAL_MODEL)})


def warm_up(config: Config, scratch: Path) -> None:
    """One update that is thrown away, or the first run's times would include loading and compiling."""
    from ..learners.registry import learner_class  # these load torch
    from ..training.run import Run

    # A function is called once for each run, as it may do more than train.
    if config.algorithm not in _warmed_up and learner_class(config).resumable:
        folder = scratch / "warm-up"
        folder.mkdir()
        Run(config, folder, False, lambda progress: progress.steps == 0, lambda agent, progress: None).learn()
        _warmed_up.add(config.algorithm)


def _task(settings: JsonObject) -> Task:
    require_format("this sweep's suite", settings["suite"], SUITE_VERSION)  # a node may have another release
    return SUITE[settings["task"]]


class CpuClock:
    """CPU time spent training. Between two updates it is shared with evaluation as the wall time is."""

    def __init__(self) -> None:
        self.seconds_at: dict[int, float] = {}  # by steps
        self._seconds = 0.0
        self._last: tuple[float, float, float] | None = None

    def watch(self, progress: "Progress") -> bool:
        now = time.process_time(), time.perf_counter(), progress.seconds
        if self._last:
            cpu, wall, training = (after - before for after, before in zip(now, self._last, strict=True))
            self._seconds += cpu * min(training / wall, 1)
        self._last, self.seconds_at[progress.steps] = now, self._seconds
        return True
