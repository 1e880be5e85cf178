"""Which runs a sweep is made of."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from scat_env import Rules
from scat_env.checks import one_of, whole_number
from scat_env.observation import Memory

from ..learners import Learner
from ..learners.devices import device_named
from ..learners.settings import POOL, SELF
from ..reports.text import printable
from ..training.config import Config
from ..training.naming import Source
from ..utils.jobs import Job, JsonObject
from ..utils.jobs.inputs import file_digest
from ..utils.jobs.store import folder_name
from .measuring import measure_references, train_and_measure
from .suite import SUITE, SUITE_VERSION, Task

_FEWEST_STEPS = 100
_MOST_SEEDS = 1_000
_NEVER = 1e9  # seconds to a checkpoint: a resumed run would get other deals, so one that is cut off restarts


@dataclass(frozen=True)
class Algorithm:
    name: str
    spec: str  # as the user gave it
    source: Source
    config: Config

    @classmethod
    def read(cls, spec: str, device: str | None) -> "Algorithm":
        source = Source.of(spec)
        config = source.read({"device": device} if device else {})
        if config.network.start_from:
            raise ValueError(f"{source} has network.start_from, but a benchmark's runs start from nothing")
        return cls(printable(source.name), spec, source, config)

    def learner(self) -> type[Learner]:
        """Raises ValueError if it cannot be found or takes other arguments, as every run would fail."""
        from ..learners.registry import learner_class  # loads torch

        as_in_the_suite = self.config.model_copy(update={"opponents": {}, "extra_games": []})
        try:
            return learner_class(as_in_the_suite)
        except ValueError as error:
            raise ValueError(str(error) if self.source.member else f"{self.source}: {error}") from error

    def reason_to_skip(self, task: Task, recurrent: bool) -> str | None:
        if task.memory and not self.config.network.memory:
            return "its config has network.memory = false, so it enters only the task without memory"
        if task.exact and recurrent:
            return "it is recurrent, and an exact best response needs an agent without state"
        return None

    def notes(self) -> Iterator[str]:
        """What its config asks for and its runs do not do."""
        if not self.config.opponents.keys().isdisjoint((SELF, POOL)):
            yield "it never played itself: its config asks for self-play, but each task sets the opponents"
        if self.config.extra_games:
            yield "it trained on each task's game alone, without the extra_games of its config"


@dataclass(frozen=True)
class Run:
    algorithm: str
    task: str
    seed: int
    job: Job


class Plan:
    def __init__(
        self,
        algorithms: Sequence[str],
        tasks: Sequence[str],
        steps: int,
        seeds: int,
        first_seed: int,
        device: str | None = None,
    ) -> None:
        chosen = {one_of("task", name, tuple(SUITE)) for name in tasks}
        self.tasks = [task for task in SUITE.values() if task.name in chosen]
        self.steps, self.seeds = checked_steps(steps), seed_range(first_seed, seeds)
        self.device = device
        self.algorithms = told_apart([Algorithm.read(spec, device) for spec in algorithms])
        recurrent = {algorithm.name: algorithm.learner().recurrent for algorithm in self.algorithms}
        self.skipped = {
            (algorithm.name, task.name): reason
            for algorithm in self.algorithms
            for task in self.tasks
            if (reason := algorithm.reason_to_skip(task, recurrent[algorithm.name]))
        }
        self.references = {task.name: _reference_job(task) for task in self.tasks}
        self.runs = list(self._runs())
        if not self.runs:
            (name, task), reason = next(iter(self.skipped.items()))
            raise ValueError(f"there is nothing to run: {name} skips {task}, as {reason}")

    def require_devices(self) -> None:
        for name in {algorithm.config.device for algorithm in self.algorithms}:
            device_named(name)

    def jobs(self) -> list[Job]:
        return [*self.references.values(), *(run.job for run in self.runs)]

    def _runs(self) -> Iterator[Run]:
        """Seed by seed, so that a sweep that is cut short can be reported with fewer seeds."""
        for seed in self.seeds:
            for task in self.tasks:
                for algorithm in self.algorithms:
                    if (algorithm.name, task.name) not in self.skipped:
                        yield Run(algorithm.name, task.name, seed, self._training_job(algorithm, task, seed))

    def _training_job(self, algorithm: Algorithm, task: Task, seed: int) -> Job:
        overrides = {
            **run_settings(task.rules, task.memory, self.steps, seed),
            "opponents": list(task.trains_against),
            "evaluation": {
                "against": list(task.scored_against or task.rivals[:1]),
                "every": self.steps // task.curve_points,
                "games": task.curve_games,
                "final_against": task.rivals,
                "final_games": task.games,
                "exploitability": task.exact,
            },
        }
        settings = job_settings(SUITE_VERSION, task.name, algorithm.source.read(overrides))
        place = f"runs/{folder_name(algorithm.name)}/{task.name}/seed-{seed}"
        work = functools.partial(train_and_measure, device=algorithm.config.device)
        return Job(f"{algorithm.name} on {task.name} with seed {seed}", place, work, settings)


def checked_steps(steps: int) -> int:
    return whole_number("--steps", steps, _FEWEST_STEPS)


def seed_range(first: int, count: int) -> range:
    first = whole_number("--seed", first, 0)
    return range(first, first + whole_number("--seeds", count, 1, _MOST_SEEDS))


def run_settings(rules: Rules, memory: Memory, steps: int, seed: int) -> JsonObject:
    """What every suite sets in an algorithm's config."""
    return {
        "game": asdict(rules),
        "extra_games": [],
        "network.memory": memory,
        "steps": steps,
        "seed": seed,
        "threads": 1,
        "checkpoint_seconds": _NEVER,
    }


def job_settings(suite: int, task: str, config: Config) -> JsonObject:
    """The device is not among them, so that a sweep can go on with another."""
    return {
        "suite": suite,
        "task": task,
        "config": config.model_dump(exclude={"device"}, exclude_none=True),
        "file_digest": file_digest(config.algorithm),
    }


def told_apart(algorithms: list[Algorithm]) -> list[Algorithm]:
    """Many people call their function `train`, so those that share a name go by their whole specs."""
    times = Counter(algorithm.name for algorithm in algorithms)
    named = [
        replace(each, name=printable(each.source.member))
        if each.source.member and times[each.name] > 1
        else each
        for each in algorithms
    ]
    ((name, count),) = Counter(algorithm.name for algorithm in named).most_common(1)
    if count > 1:
        raise ValueError(f"{count} algorithms are called {name}; each goes by its config's file name")
    return named


def _reference_job(task: Task) -> Job:
    settings = {"suite": SUITE_VERSION, "task": task.name}
    return Job(f"the scripted agents on {task.name}", f"references/{task.name}", measure_references, settings)
