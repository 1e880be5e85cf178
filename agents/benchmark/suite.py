"""The suite: its tracks, classes and budgets, and the tasks that tasks.toml lists."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from scat_env import SMALL_GAMES, Rules
from scat_env.checks import one_of

from ..reports.table import Estimate

SUITE = 2
SUITE_1_IS_GONE = (
    "suite 1 has been removed. Its stored runs still load as agents; to compare their algorithms, "
    "run them on suite 2 with `scat benchmark --algorithms NAME ... --out NEW_FOLDER`"
)
_SUITE_1_TASKS = {"heads-up-match", "four-player-hand", "no-memory", "held-out", "exploitability"}

Track = Literal["equilibrium", "full-game", "best-response", "adaptation"]
EQUILIBRIUM, FULL_GAME, BEST_RESPONSE, ADAPTATION = TRACKS = get_args(Track)
NetworkClass = Literal["plain", "open", "agent"]  # the last is for an agent that came ready to play
PLAIN, OPEN, AGENT = CLASSES = get_args(NetworkClass)
MOST_PLAIN_WEIGHTS = 150_000
BUDGETS = {"quick": 100_000, "standard": 1_000_000, "long": 10_000_000}
FIRST_SEED = 32_000  # tuning stays far below it
ZERO, NEVER_KNOCKS = "greedy", "greedy:knock_at=31"


class Model(BaseModel):
    """The base of all that the benchmark reads from a file or writes to one."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )


def _rules(given: Any) -> Rules:
    if isinstance(given, str):
        return SMALL_GAMES[one_of("game", given, tuple(SMALL_GAMES))]
    try:
        return given if isinstance(given, Rules) else Rules(**given)
    except TypeError as error:
        raise ValueError(str(error)) from None


class Task(Model):
    """A game to learn, and how the agent is then measured.

    Attributes:
        name: What `--tasks` calls it.
        track: On `equilibrium` and `full-game` the learner plays itself, and on the others the `rivals`.
        rules: In tasks.toml, the name of a small game or a table of rule options.
        memory: The envs' option of that name.
        rivals: The figure is the mean reward against these. With none, it is the exact exploitability.
        games: Played against each rival.
        references: The frozen figures of known agents, by their specs.
        bluffers: With these, a run also gets its worst result, and what a best response wins from it.
        curve_points: How often a run is measured, the end included.
        quick: Whether the quick budget runs it by default.
        on_request: Whether it runs only when it is named.
    """

    model_config = ConfigDict(extra="forbid")

    name: str
    track: Track
    rules: Annotated[Rules, PlainValidator(_rules), PlainSerializer(asdict)]
    memory: bool | Literal["recall", "last-hand"] = True
    rivals: tuple[str, ...] = ()
    games: int = 20_000
    references: dict[str, Estimate] = {}
    bluffers: tuple[str, ...] = Field(default=(), exclude=True)
    curve_points: int = Field(default=10, ge=1, exclude=True)
    quick: bool = Field(default=False, exclude=True)
    on_request: bool = Field(default=False, exclude=True)

    @model_validator(mode="after")
    def _check_rivals(self) -> "Task":
        if self.exact == bool(self.rivals):
            raise ValueError(f"a task needs rivals on every track but {EQUILIBRIUM}, and has none there")
        return self

    @property
    def exact(self) -> bool:
        return self.track == EQUILIBRIUM

    @property
    def self_play(self) -> bool:
        return self.track in (EQUILIBRIUM, FULL_GAME)

    @property
    def best_reference(self) -> str | None:
        """The reference whose figure is a score of 1, if the task has a scale."""
        if self.exact or ZERO not in self.references:
            return None
        best = max(self.references, key=lambda name: self.references[name].value)
        return None if best == ZERO else best

    def score(self, value: float) -> float:
        """A figure on the scale from `greedy` (0) to the best reference (1)."""
        assert self.best_reference
        zero, one = (self.references[name].value for name in (ZERO, self.best_reference))
        return (value - zero) / (one - zero)


TASKS = {
    name: Task(name=name, **table)
    for name, table in tomllib.loads(Path(__file__).with_name("tasks.toml").read_text("utf-8")).items()
}


def chosen_tasks(tracks: Sequence[str] = (), names: Sequence[str] = (), quick: bool = False) -> list[Task]:
    """The named tasks, or else the usual ones of the tracks. Raises ValueError if the two disagree."""
    tracks = [one_of("track", track.strip(), TRACKS) for track in tracks]
    if not names:
        return [
            task
            for task in TASKS.values()
            if (task.track in tracks if tracks else task.track != ADAPTATION)
            and (task.quick if quick else not task.on_request)
        ]
    for name in sorted(_SUITE_1_TASKS & {name.lower() for name in names} - TASKS.keys()):
        raise ValueError(f"{name} was a task of suite 1, but {SUITE_1_IS_GONE}")
    named = {one_of("task", name, tuple(TASKS)) for name in names}
    tasks = [task for task in TASKS.values() if task.name in named]
    for task in tasks:
        if tracks and task.track not in tracks:
            raise ValueError(f"the task {task.name} is on the track {task.track}, which --track leaves out")
    return tasks


def budget_text(steps: int) -> str:
    name = next((name for name, own in BUDGETS.items() if own == steps), None)
    return f"{steps:,} steps a run" + (f" (the {name} budget)" if name else "")
