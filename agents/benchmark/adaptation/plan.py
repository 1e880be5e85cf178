"""Which runs and which ready agents a sweep of the track is made of."""

import dataclasses
import functools
from collections.abc import Sequence

from scat_env import Population
from scat_env.runtime.seating import check_can_play

from ...registry import load_with_sources
from ...utils.jobs import Job
from ...utils.jobs.entrants import Entrant, enter
from ...utils.jobs.store import folder_name
from ..plan import Algorithm
from ..suite2 import plan
from ..suite2.tasks import Task
from .measuring import measure_agent, train_and_measure
from .track import RULES, TASK, VERSION


class Plan(plan.Plan):
    def __init__(
        self,
        algorithms: Sequence[str],
        agents: Sequence[str],
        series: int,
        steps: int,
        seeds: int,
        first_seed: int,
        network_class: str,
        device: str | None = None,
        agents_seed: int | None = None,
    ) -> None:
        """Agents play the deals of a run with `agents_seed`, or else those of the published figures."""
        self.series, self.entrants, self.agents_seed = series, _entered(agents), agents_seed
        self._settings = {"task": TASK.name, "track_version": VERSION, "series": series}
        super().__init__(algorithms, [TASK], steps, seeds, first_seed, network_class, device)
        self.measured = {entrant.name: self._agents_job(entrant) for entrant in self.entrants}

    def jobs(self) -> list[Job]:
        return [*self.measured.values(), *super().jobs()]

    def _agents_job(self, entrant: Entrant) -> Job:
        settings = self._settings | {"agent": dataclasses.asdict(entrant)}
        if self.agents_seed:
            settings["seed"] = self.agents_seed
        return Job(entrant.name, f"agents/{folder_name(entrant.name)}", measure_agent, settings)

    def job_for(self, algorithm: Algorithm, task: Task, seed: int) -> Job:
        job = super().job_for(algorithm, task, seed)
        work = functools.partial(train_and_measure, device=algorithm.config.device)
        return dataclasses.replace(job, work=work, settings=job.settings | self._settings)


def _entered(specs: Sequence[str]) -> list[Entrant]:
    if not specs:
        return []
    agents, sources = zip(*map(load_with_sources, specs), strict=True)
    for spec, agent in zip(specs, agents, strict=True):
        if isinstance(agent, Population):
            raise ValueError(f"--agents takes single agents, and {spec} is a population")
        check_can_play(agent, RULES)
    return enter(specs, agents, sources)
