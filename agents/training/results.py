"""What a training run hands back."""

from dataclasses import dataclass
from pathlib import Path

from ..evaluation import Result
from ..learners.contract import AnyAgent
from .config import Config
from .curve import Point


@dataclass(frozen=True)
class Summary:
    """What really ran. `evaluation.json` holds it under `training`.

    Attributes:
        steps (int): The decisions taken on the task's envs.
        outside_steps (int): Those that the algorithm took on envs or games of its own, on its own thread.
        budget (int): The config's `steps`.
        opponents (list[str]): Those of the config that were given a table.
        device (str): Where the network trained.
        route (str | None): For the table PPO, whether its update was `"compiled"` or by `"torch"`.
        used_states (bool): Whether it read the hidden cards through `states()`.
        used_branching (bool): Whether it restored a snapshot of a table.
        notes (list[str]): Anything else that a reader of its figures should know.
    """

    steps: int
    outside_steps: int
    budget: int
    opponents: list[str]
    device: str
    route: str | None
    used_states: bool
    used_branching: bool
    notes: list[str]


@dataclass(frozen=True)
class TrainingResult:
    """A finished run.

    Attributes:
        agent: The trained agent.
        results (list[Result]): Its final evaluation, against each of `evaluation.final_against`.
        curve (list[Point]): The learning curve.
        summary (Summary): What really ran.
        config (Config): The settings, with every default filled in.
        folder (Path): Where all this is stored. It also names the agent.
    """

    agent: AnyAgent
    results: list[Result]
    curve: list[Point]
    summary: Summary
    config: Config
    folder: Path


class NotSaved(OSError):
    """A run finished, but could not write all of its files. Its `result` is whole."""

    def __init__(self, result: TrainingResult, cause: OSError) -> None:
        super().__init__(f"the run finished, but {result.folder} lacks some of its files: {cause}")
        self.result, self.errno = result, cause.errno
