"""What a worker does: it trains a run, classes and exports its agent, and measures that."""

import copy
import functools
import hashlib
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ..evaluation import evaluate
from ..evaluation.players import Entrant
from ..exact.response import estimated_exploitability, exploitability
from ..learners.contract import SelfPlayRequired
from ..learners.settings import BUILT_IN
from ..networks.weights import MixedWeights, Mlp, Weights, networks_in, write_weights
from ..registry import load
from ..training import curve
from ..training.config import Config
from ..training.folder import CONFIG_FILE, describe_run, library_versions
from ..utils.files import require_format
from ..utils.jobs import JsonObject, Output
from . import adaptation
from .algorithms import file_digest
from .runs import Aid, Measurement, Point, Record
from .suite import ADAPTATION, AGENT, MOST_PLAIN_WEIGHTS, OPEN, PLAIN, SUITE, TASKS, Task

if TYPE_CHECKING:
    from ..training.checkpoints import Progress

WEIGHTS_FILE = "weights.safetensors"
_CURVE_SHARE = 20  # a point of the curve has this many times fewer games


def measure(
    agent: object, task: Task, seed: int, games: int, purpose: str = "evaluation", attack: bool = True
) -> Measurement:
    """The one way in which an agent gets its figure on a task, from `games` against each rival."""
    if task.exact:
        walk = exploitability if purpose == "evaluation" else estimated_exploitability
        return Measurement(value=walk(agent, task.rules))
    if task.track == ADAPTATION:
        figures = adaptation.measure(agent, games, seed, purpose)
        return Measurement(value=figures.mean_return.value, adaptation=figures)

    def against(rivals: tuple[str, ...], games: int) -> dict[str, float]:
        play = functools.partial(evaluate, rules=task.rules, games=games, seed=seed, purpose=purpose)
        return {rival: play(agent, rival).mean_reward for rival in rivals}

    rewards = against(task.rivals, games)
    found = Measurement(value=fmean(rewards.values()), against=rewards)
    if not (task.bluffers and attack and purpose == "evaluation"):
        return found
    from .attack import exploited  # loads torch

    bluffed = against(task.bluffers, games // 2)
    # A best response wins at least what a fixed rival does, and at least the 0 of the agent itself.
    most = max(exploited(agent, task.rules, seed), -min((rewards | bluffed).values()), 0.0)
    return found.model_copy(update={"against_bluffers": bluffed, "exploited": most})


def why_not_plain(weights: Weights | MixedWeights, task: Task) -> str | None:
    """The critic may be anything, as it has no part in play. A mixture is plain if its networks are."""
    for each in networks_in(weights):
        if not isinstance(each.network, Mlp):
            return "its network is no MLP"
        if each.played_size > MOST_PLAIN_WEIGHTS:
            return f"its MLP plays with {each.played_size:,} weights, more than {MOST_PLAIN_WEIGHTS:,}"
        if not each.inputs.plain:
            return "its observations are normalised or stacked, and so are not the env's own vector"
        if each.inputs.layout.memory != task.memory:
            return f"its network reads {each.inputs.layout.id}, which is not the task's observation"
    return None


def train_and_measure(
    settings: JsonObject, scratch: Path, config: Config, code: Callable[..., Any] | None, tuning: bool = False
) -> Output:
    """The job of one run. Its record is a `Record`, or has only the reason why it was `skipped`.

    A run for `tuning` has no curve, and is measured on deals that no report uses.
    """
    from ..networks.files import FINAL_MODEL  # these load torch
    from ..training.run import Run

    require_format("this sweep's suite", settings["suite"], SUITE)  # a node may have another release
    if code is None and file_digest(config.algorithm) != settings["file_digest"]:
        raise ValueError(f"the file of {config.algorithm} has changed since the start")
    task, games = _task_and_games(settings)
    plain_asked, folder = settings["class"] == PLAIN, scratch / "run"
    folder.mkdir()
    watcher = _Watcher(task, config, 1 if tuning else task.curve_points, plain_asked)
    try:
        run = Run(config, folder, measure=watcher.measure, code=code)
        describe_run(folder, config)
        start = time.process_time()
        run.learn()
    except SelfPlayRequired:
        return Output({"skipped": "it plays every seat, and this track has fixed rivals"})
    cpu_seconds = time.process_time() - start - watcher.cpu_seconds
    agent, summary = _as_scored(run.agent(), task), run.summary()
    weights, not_plain = _exported(agent, task)
    # Where there are weights, it is they that are scored, so that anyone can get the same figure from them.
    agent, sha256 = _reloaded(weights, folder) if weights else (agent, None)
    found = measure(agent, task, config.seed, games, "tuning" if tuning else "evaluation")
    aids: dict[Aid, bool] = {"branching": summary.used_branching, "states": summary.used_states}
    notes = [f"it is in the open class, as {not_plain}"] if plain_asked and not_plain else []
    earlier = [point for point in watcher.points if point.steps < summary.steps]
    record = Record(
        **vars(found),
        network_class=PLAIN if plain_asked and not not_plain else OPEN,
        steps=summary.steps,
        outside_steps=summary.outside_steps,
        used=[aid for aid, used in aids.items() if used],
        curve=[*earlier, Point(steps=summary.steps, value=found.value)],
        cpu_seconds=round(cpu_seconds, 2),
        sha256=sha256,
        notes=[*summary.notes, *notes],
        versions=library_versions(),
    )
    patterns = (CONFIG_FILE, FINAL_MODEL, WEIGHTS_FILE, "tensorboard/*")
    kept = (file for pattern in patterns for file in folder.glob(pattern))
    files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in kept}
    return Output(record.model_dump(mode="json"), files)


def measure_agent(settings: JsonObject, scratch: Path) -> Output:
    """The job of one ready agent."""
    (task, games), agent = _task_and_games(settings), Entrant(**settings["agent"]).load()
    weights, _ = _exported(agent, task)
    agent, sha256 = _reloaded(weights, scratch) if weights else (agent, None)
    found = measure(agent, task, settings.get("seed", 0), games)
    record = Record(**vars(found), network_class=AGENT, steps=0, sha256=sha256, versions=library_versions())
    files = {file.name: file.read_bytes() for file in scratch.glob(WEIGHTS_FILE)}
    return Output(record.model_dump(mode="json"), files)


def _task_and_games(settings: JsonObject) -> tuple[Task, int]:
    task = TASKS[settings["task"]]
    if task.track == ADAPTATION:
        require_format("this sweep's adaptation track", settings["track_version"], adaptation.VERSION)
    return task, settings.get("series", task.games)


def _as_scored(agent: object, task: Task) -> object:
    """An actor-critic samples where it faces a best response, and elsewhere plays its likeliest move."""
    from ..networks.agent import NetworkAgent

    if isinstance(agent, NetworkAgent) and agent.has_critic:
        agent = copy.copy(agent)
        agent.temperature = float(task.exact)
    return agent


def _exported(agent: object, task: Task) -> tuple[Weights | MixedWeights | None, str | None]:
    """Weights that play as the agent does, if there are such, and why it is not plain, if it is not."""
    from ..networks.exports import weights_of

    try:
        weights = weights_of(agent, task.rules)
    except ValueError as error:
        return None, str(error)
    return weights, why_not_plain(weights, task)


def _reloaded(weights: Weights | MixedWeights, folder: Path) -> tuple[object, str]:
    """The agent of the weights' file, and the file's digest."""
    write_weights(weights, file := folder / WEIGHTS_FILE)
    return load(file), hashlib.sha256(file.read_bytes()).hexdigest()


class _Watcher:
    """Measures a run's curve, and warns if its first agent is not plain."""

    def __init__(self, task: Task, config: Config, shares: int, plain_asked: bool) -> None:
        self.points: list[Point] = []
        self.cpu_seconds = 0.0  # spent on measuring
        self._task, self._config, self._shares, self._plain_asked = task, config, shares, plain_asked
        self._share, self._reported = 0, False
        self._newest: curve.Point | None = None

    def measure(self, agent: object, progress: "Progress") -> curve.Point | None:
        """Adds to the curve once in each equal share of the budget but the last. Returns the newest point.

        A user's first report is measured too, so that `report` always has figures to return.
        """
        task, config, first, start = self._task, self._config, not self._reported, time.process_time()
        self._reported, share = True, progress.steps // (config.steps // self._shares)
        if first and self._plain_asked and (reason := _exported(agent, task)[1]):
            warnings.warn(
                f"{config.algorithm} will be in the open class on {task.name}, as {reason}", stacklevel=1
            )
        due = self._share < share < self._shares
        awaited = first and config.algorithm not in BUILT_IN and task.track != ADAPTATION
        if due or awaited:
            games = max(task.games // _CURVE_SHARE, 1)
            found = measure(_as_scored(agent, task), task, config.seed, games, "tuning")
            against = {name: curve.Score(games, own, (None, None)) for name, own in found.against.items()}
            exact = found.value if task.exact else None
            self._newest = curve.Point(progress.steps, round(progress.seconds, 2), against, exact)
        if due:
            self.points.append(Point(steps=progress.steps, value=found.value))
            self._share = share
        self.cpu_seconds += time.process_time() - start
        return self._newest
