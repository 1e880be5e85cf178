"""Which runs a sweep of suite 2 is made of."""

import functools
from collections.abc import Iterator, Sequence

from ...learners.devices import device_named
from ...reports.text import message_text
from ...utils.jobs import Job
from ...utils.jobs.store import folder_name
from ..plan import Algorithm, Run, checked_steps, job_settings, seed_range, told_apart
from .entries import config_for
from .measuring import train_and_measure
from .tasks import PLAIN, SUITE, Task, chosen_tasks


class Plan:
    def __init__(
        self,
        algorithms: Sequence[str],
        tasks: Sequence[Task],
        steps: int,
        seeds: int,
        first_seed: int,
        network_class: str = PLAIN,
        device: str | None = None,
    ) -> None:
        self.tasks, self.network_class, self.device = list(tasks), network_class, device
        self.steps, self.seeds = checked_steps(steps), seed_range(first_seed, seeds)
        self.algorithms = (
            told_apart([Algorithm.read(spec, device) for spec in algorithms]) if algorithms else []
        )
        self.skipped: dict[tuple[str, str], str] = {}
        for algorithm in self.algorithms:
            reason = functools.partial(
                reason_to_skip, algorithm, network_class=network_class, steps=self.steps
            )
            reasons = {task.name: reason(task) for task in self.tasks}
            if all(reasons.values()) and all(map(reason, chosen_tasks())):  # then the fault is in its config
                raise ValueError(f"{algorithm.name} can play no task: {reasons[self.tasks[0].name]}")
            self.skipped |= {(algorithm.name, task): why for task, why in reasons.items() if why}
        self.runs = list(self._runs())
        if self.algorithms and not self.runs:
            (name, task), why = next(iter(self.skipped.items()))
            raise ValueError(f"there is nothing to run: {name} skips {task}: {why}")

    def require_devices(self) -> None:
        for name in {algorithm.config.device for algorithm in self.algorithms}:
            device_named(name)

    def jobs(self) -> list[Job]:
        return [run.job for run in self.runs]

    def _runs(self) -> Iterator[Run]:
        """Seed by seed, so that a sweep that is cut short can be reported with fewer seeds."""
        for seed in self.seeds:
            for task in self.tasks:
                for algorithm in self.algorithms:
                    if (algorithm.name, task.name) not in self.skipped:
                        yield Run(algorithm.name, task.name, seed, self.job_for(algorithm, task, seed))

    def job_for(self, algorithm: Algorithm, task: Task, seed: int) -> Job:
        config = config_for(algorithm, task, self.network_class, self.steps, seed)
        settings = job_settings(SUITE, task.name, config) | {"class": self.network_class}
        place = f"runs/{folder_name(algorithm.name)}/{task.name}/seed-{seed}"
        work = functools.partial(train_and_measure, device=config.device)
        return Job(f"{algorithm.name} on {task.name} with seed {seed}", place, work, settings)


def reason_to_skip(algorithm: Algorithm, task: Task, network_class: str, steps: int) -> str | None:
    """Why the algorithm cannot play the task, mostly in its learner's own words."""
    from ...learners.registry import learner_class  # loads torch

    try:
        learner = learner_class(config_for(algorithm, task, network_class, steps, 0))
    except ValueError as error:
        return message_text(str(error).removeprefix(f"{algorithm.source}: "))
    if task.exact and learner.recurrent:
        return "it is recurrent, and an exact best response needs an agent without state"
    return None
