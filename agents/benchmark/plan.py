"""Which jobs a sweep is made of."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from scat_env import Population
from scat_env.checks import whole_number
from scat_env.runtime.seating import check_can_play

from ..evaluation.players import Entrant, enter
from ..registry import load_with_sources
from ..training.config import Config, stored_config
from ..utils.jobs import Job, JsonObject, Stored, folder_name
from . import adaptation
from .algorithms import Algorithm
from .figures import Skipped
from .suite import ADAPTATION, SUITE, TASKS, Task
from .worker import measure_agent, train_and_measure

FEWEST_STEPS = 100


@dataclass(frozen=True)
class PlannedRun:
    """A job that trains an algorithm, or that measures a ready agent."""

    who: Algorithm | Entrant
    task: Task
    seed: int
    job: Job


class Plan:
    """The `runs` of a sweep, and what is `skipped`. Raises ValueError, before any work, if nothing can run.

    Args:
        algorithms: Each is trained on each task that it can play, with each of the `seeds`.
        tasks: In the suite's order.
        steps: The budget of a run.
        seeds: For training, and for the deals on which a run is measured.
        network_class: `plain` or `open`.
        series: How many the adaptation track plays against each member.
    """

    def __init__(
        self,
        algorithms: Sequence[Algorithm],
        tasks: Sequence[Task],
        steps: int,
        seeds: range,
        network_class: str,
        series: int,
    ) -> None:
        self.algorithms, self.tasks, self.seeds = algorithms, tasks, seeds
        self.steps = whole_number("--steps", steps, FEWEST_STEPS)
        self.network_class, self.series = network_class, series
        self.skipped = [skipped for algorithm in algorithms for skipped in self._skipped_by(algorithm)]
        left_out = {(each.algorithm, each.task) for each in self.skipped}
        # Seed by seed, so that a sweep that is cut short has every figure, with fewer seeds.
        self.runs = [
            PlannedRun(algorithm, task, seed, self.job_for(algorithm, task, seed))
            for seed in seeds
            for task in tasks
            for algorithm in algorithms
            if (algorithm.name, task.name) not in left_out
        ]
        if algorithms and not self.runs:
            first = self.skipped[0]
            raise ValueError(f"there is nothing to run: {first.algorithm} skips {first.task}: {first.reason}")

    def job_for(self, algorithm: Algorithm, task: Task, seed: int) -> Job:
        config = algorithm.config_for(task, self.network_class, self.steps, seed)
        settings = {"suite": SUITE, "task": task.name, "config": _compared(config)}
        settings |= {"file_digest": algorithm.digest, "class": self.network_class, **self._of_track(task)}
        return Job(
            f"{algorithm.name} on {task.name} with seed {seed}",
            f"runs/{folder_name(algorithm.name)}/{task.name}/seed-{seed}",
            functools.partial(train_and_measure, config=config, code=algorithm.source.code),
            settings,
            gpu=config.device.startswith("cuda"),
        )

    def add_agents(self, specs: Sequence[str], seed: int) -> None:
        """Have these ready agents measured first, on the deals of a run with this seed."""
        if (task := TASKS["series"]) not in self.tasks:
            raise ValueError(f"--agents needs --track {ADAPTATION}; the other tracks train --algorithms")
        agents, sources = zip(*map(load_with_sources, specs), strict=True)
        for spec, agent in zip(specs, agents, strict=True):
            if isinstance(agent, Population):
                raise ValueError(f"--agents takes single agents, and {spec} is a population")
            check_can_play(agent, task.rules)
        for place, entrant in enumerate(enter(specs, agents, sources)):
            settings = {"task": task.name, **self._of_track(task), "agent": dataclasses.asdict(entrant)}
            settings |= {"seed": seed} if seed else {}
            job = Job(entrant.name, f"agents/{folder_name(entrant.name)}", measure_agent, settings)
            self.runs.insert(place, PlannedRun(entrant, task, seed, job))

    def _of_track(self, task: Task) -> JsonObject:
        return (
            {"track_version": adaptation.VERSION, "series": self.series} if task.track == ADAPTATION else {}
        )

    def _skipped_by(self, algorithm: Algorithm) -> list[Skipped]:
        reason = functools.partial(
            algorithm.reason_to_skip, network_class=self.network_class, steps=self.steps
        )
        skipped = [
            Skipped(algorithm=algorithm.name, task=task.name, reason=why)
            for task in self.tasks
            if (why := reason(task))
        ]
        if len(skipped) == len(self.tasks) and all(map(reason, TASKS.values())):  # the fault is in its config
            raise ValueError(f"{algorithm.name} can play no task: {skipped[0].reason}")
        return skipped


def up_to_date(job: Job, stored: Stored) -> Stored:
    """A stored run's config as this release writes it, so that a key added since is no difference."""
    if "config" not in stored.settings:
        return stored
    settings = stored.settings | {"config": _compared(stored_config(stored.settings["config"]))}
    if settings.get("file_digest") is None:  # earlier releases kept none for an installed module
        settings["file_digest"] = job.settings["file_digest"]
    return Stored(settings, stored.record)


def _compared(config: Config) -> JsonObject:
    """What decides a run's result. The device does not count, so that a sweep can go on with another."""
    return config.model_dump(mode="json", exclude={"device", "evaluation"}, exclude_none=True)
