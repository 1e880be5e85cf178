"""Which runs a sweep is made of."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from scat_env.checks import one_of, whole_number

from ..jobs import Job
from ..jobs.inputs import file_digest
from ..jobs.store import folder_name
from ..reports.text import printable
from ..training.config import Config
from ..training.config_file import find_config, read_config
from .measuring import measure_references, train_and_measure
from .suite import SUITE, SUITE_VERSION, Task

_FEWEST_STEPS = 100
_MOST_SEEDS = 1_000
_NEVER = 1e9  # seconds to a checkpoint: a resumed run would get other deals, so one that is cut off restarts


@dataclass(frozen=True)
class Algorithm:
    name: str
    spec: str  # as the user gave it
    source: Path
    config: Config

    @classmethod
    def read(cls, spec: str) -> "Algorithm":
        source = find_config(spec)
        config = read_config(source)
        if config.network.start_from:
            raise ValueError(f"{source} has network.start_from, but a benchmark's runs start from nothing")
        return cls(printable(source.stem), spec, source, config)

    def reason_to_skip(self, task: Task) -> str | None:
        if task.memory and not self.config.network.memory:
            return "its config has network.memory = false, so it enters only the task without memory"
        if task.exact and self.is_recurrent():
            return "it is recurrent, and an exact best response needs an agent without state"
        return None

    def is_recurrent(self) -> bool:
        from sb3_contrib import RecurrentPPO  # loads torch

        from ..training.algorithms import algorithm_class

        return issubclass(algorithm_class(self.config), RecurrentPPO)

    def require_usable(self) -> None:
        """A class that cannot be found, or takes other arguments, would fail every run."""
        from ..training.algorithms import algorithm_class, arguments_for

        try:
            arguments_for(algorithm_class(self.config), self.config)
        except ValueError as error:
            raise ValueError(f"{self.source}: {error}") from error


@dataclass(frozen=True)
class Run:
    algorithm: str
    task: str
    seed: int
    job: Job


class Plan:
    def __init__(
        self, algorithms: Sequence[str], tasks: Sequence[str], steps: int, seeds: int, first_seed: int
    ) -> None:
        chosen = {one_of("task", name, tuple(SUITE)) for name in tasks}
        self.tasks = [task for task in SUITE.values() if task.name in chosen]
        self.steps = whole_number("--steps", steps, _FEWEST_STEPS)
        first_seed = whole_number("--seed", first_seed, 0)
        self.seeds = range(first_seed, first_seed + whole_number("--seeds", seeds, 1, _MOST_SEEDS))
        self.algorithms = [Algorithm.read(spec) for spec in algorithms]
        ((name, times),) = Counter(algorithm.name for algorithm in self.algorithms).most_common(1)
        if times > 1:
            raise ValueError(f"{times} algorithms are called {name}; each goes by its config's file name")
        for algorithm in self.algorithms:
            algorithm.require_usable()
        self.skipped = {
            (algorithm.name, task.name): reason
            for algorithm in self.algorithms
            for task in self.tasks
            if (reason := algorithm.reason_to_skip(task))
        }
        self.references = {task.name: _reference_job(task) for task in self.tasks}
        self.runs = list(self._runs())
        if not self.runs:
            (name, task), reason = next(iter(self.skipped.items()))
            raise ValueError(f"there is nothing to run: {name} skips {task}, as {reason}")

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
            "game": asdict(task.rules),
            "extra_games": [],
            "opponents": list(task.trains_against),
            "network.memory": task.memory,
            "steps": self.steps,
            "seed": seed,
            "threads": 1,
            "checkpoint_seconds": _NEVER,
            "evaluation": {
                "against": list(task.scored_against or task.rivals[:1]),
                "every": self.steps // task.curve_points,
                "games": task.curve_games,
                "final_against": task.rivals,
                "final_games": task.games,
                "exploitability": task.exact,
            },
        }
        settings = {
            "suite": SUITE_VERSION,
            "task": task.name,
            "config": read_config(algorithm.source, overrides).model_dump(exclude_none=True),
            "file_digest": file_digest(algorithm.config.algorithm),
        }
        place = f"runs/{folder_name(algorithm.name)}/{task.name}/seed-{seed}"
        return Job(f"{algorithm.name} on {task.name} with seed {seed}", place, train_and_measure, settings)


def _reference_job(task: Task) -> Job:
    settings = {"suite": SUITE_VERSION, "task": task.name}
    return Job(f"the scripted agents on {task.name}", f"references/{task.name}", measure_references, settings)
