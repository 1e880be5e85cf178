"""A run: what one algorithm got on one task with one seed. The package publishes its baselines' runs."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_serializer, model_validator

from scat_env.checks import unknown

from ..reports.text import printable
from .adaptation import Adaptation
from .suite import ADAPTATION, AGENT, TASKS, Model, NetworkClass

PUBLISHED_FILE = Path(__file__).with_name("published.json")
LEEWAY = 1.25  # a run is far from its budget if it took more than this many times the steps, or as many fewer

Whole = Annotated[int, Field(ge=0, lt=2**63)]
Value = Annotated[float, Field(ge=-100, le=100)]  # far beyond any reward
Name = Annotated[str, Field(min_length=1), AfterValidator(printable)]
Aid = Literal["states", "branching"]


class WithAdaptation(Model):
    """On the adaptation track there are further figures. In a file they stand beside the other keys."""

    adaptation: Adaptation | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(headline := given.get("mean_return"), dict):
            return {"value": headline.get("value"), **given, "adaptation": given}
        return given

    @model_serializer(mode="wrap")
    def _spread(self, serialize: Any) -> dict[str, Any]:
        fields = serialize(self)
        further = fields.pop("adaptation", None) or {}
        return fields | further


class Measurement(WithAdaptation):
    """What an agent gets on a task.

    Attributes:
        value: Its raw figure.
        against: Its mean reward against each rival.
        against_bluffers: And against each of the task's bluffers, which do not count towards `value`.
        exploited: On a task with bluffers, what the benchmark's best response wins from it.
    """

    value: Value
    against: dict[str, Value] = {}
    against_bluffers: dict[str, Value] = {}
    exploited: Value | None = None


class Point(Model):
    steps: Whole
    value: Value


class Record(Measurement):
    """What a worker finds. A run's result.json holds it.

    Attributes:
        network_class: `plain` or `open`, by the agent that the run ended with, or `agent` for a ready one.
        steps: The decisions taken on the task's envs.
        outside_steps: Those taken on any other env, which no budget holds.
        used: Which of `states()` and branching the training used.
        curve: The figure as training went on. The last point is `value`.
        cpu_seconds: Spent on training, and by a worker's first run on loading code too.
        sha256: Of the exported weights, if there are any.
    """

    network_class: NetworkClass = Field(validation_alias="class", serialization_alias="class")
    steps: Whole
    outside_steps: Whole = 0
    used: list[Aid] = []
    curve: list[Point] = []
    cpu_seconds: float = 0.0
    sha256: str | None = None
    notes: list[str] = []
    versions: dict[str, str] = {}


class Run(Record):
    """A record, and whose it is.

    Attributes:
        algorithm: The name of its row.
        fingerprint: Of the algorithm's code and settings, which tells two of one name apart.
        budget: The steps that it was given. A ready agent has none.
        trials: How many settings were tried in tuning a baseline. None for any other algorithm.
        weights: The exported weights' path within the result's folder.
    """

    algorithm: Name
    task: str
    seed: Whole
    budget: Whole
    fingerprint: str | None = None
    trials: Whole | None = None
    weights: str | None = None

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        if self.task not in TASKS:
            raise ValueError(unknown("task", self.task, TASKS))
        task = TASKS[self.task]
        in_series = task.track == ADAPTATION
        if in_series != bool(self.adaptation) or (self.network_class == AGENT and not in_series):
            raise ValueError(f"its figures are not those of the {task.track} track")
        if not in_series and (self.against.keys() != set(task.rivals) or not self.curve):
            raise ValueError(f"its rivals are not those of {self.task}, or it has no curve")
        if self.against_bluffers.keys() != set(() if self.exploited is None else task.bluffers):
            raise ValueError(f"its bluffers are not those of {self.task}")
        return self

    @property
    def key(self) -> tuple[int, str, str, str, int]:
        """All but the last part are shared by the runs of one figure."""
        return self.budget, self.task, self.network_class, self.algorithm, self.seed

    @property
    def title(self) -> str:
        return f"{self.algorithm} on {self.task} with seed {self.seed}"

    @property
    def over_budget(self) -> bool:
        return self.steps > LEEWAY * self.budget

    @property
    def uncounted(self) -> str | None:
        """Why the budget cannot be said to have held this run's training, if so."""
        if self.outside_steps:
            return "it took steps on an env or a Game that is not its task's, and no budget holds those"
        if not self.steps and self.network_class != AGENT:
            return "it took no step on its task's envs, so its agent learned nothing or learned elsewhere"
        return None


class Published(Model):
    """The baselines' runs. `withdrawn` has the `digests` of earlier ones, which users' results may show."""

    format: Literal[1] = 1
    suite: Literal[2] = 2
    withdrawn: list[str] = []
    runs: list[Run]


def published() -> Published:
    return Published.model_validate(json.loads(PUBLISHED_FILE.read_bytes()))


def by_figure(runs: Iterable[Run]) -> list[list[Run]]:
    """The runs in groups that differ only by seed."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.key[:-1]].append(run)
    return [sorted(group, key=lambda run: run.seed) for group in groups.values()]


def digest(runs: Sequence[Run]) -> str:
    """Of what these runs claim."""
    claims = [
        (run.key, run.steps, run.value, run.against, [(point.steps, point.value) for point in run.curve])
        + (() if run.exploited is None else (run.exploited, run.against_bluffers))
        for run in runs
    ]
    return hashlib.sha256(json.dumps(claims, sort_keys=True).encode()).hexdigest()[:16]
