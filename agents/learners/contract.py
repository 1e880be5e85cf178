"""What a learner is, and the ways in which one fails."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from scat_env.contracts import BatchedAgent, PlainAgent, StatefulAgent

from ..utils.pickles import agent_file, pickled, unpickled
from .checks import checked_keywords
from .settings import LearnerConfig

if TYPE_CHECKING:
    from .task import Task

AnyAgent = PlainAgent | BatchedAgent | StatefulAgent[Any]


class Misconduct(ValueError):
    """The algorithm broke a rule of the run: it overran its budget, say, or gave no agent."""


class AlgorithmError(ValueError):
    """A user's algorithm raised the error that is this one's `__cause__`."""


class SelfPlayRequired(ValueError):
    """The algorithm plays every seat, and its task has fixed rivals."""


class Diverged(ValueError):
    """The loss or the weights are no longer finite."""

    @classmethod
    def because(cls, sign: str) -> "Diverged":
        return cls(f"training diverged: {sign}; try a lower learning_rate")


class Learner(ABC):
    """An algorithm that a run can drive. Only `advance`, `agent`, `save` and `restore` must be written.

    The constructor is given the task, and the config's `custom.arguments` as keywords.
    """

    recurrent: ClassVar[bool] = False  # its agent keeps state, so has no exact exploitability
    plays_extra_games: ClassVar[bool] = False  # it asks for tables of each of `config.all_rules`
    finished = False  # set it to end the run before the budget is spent
    route: str | None = None  # how it works out its gradients, if it has a choice; the run reports it

    def __init__(self, task: "Task") -> None:
        self.task = task

    @abstractmethod
    def advance(self) -> None:
        """Take some steps on the task's envs, and learn from them.

        The run evaluates, saves and stops between two calls. A learner that cannot return so often
        calls `task.pause()` between its updates, and returns when that gives False.
        """

    @abstractmethod
    def agent(self) -> AnyAgent | None:
        """The agent to evaluate and to save, as it plays now."""

    @abstractmethod
    def save(self) -> Any:
        """All that `restore` needs, as any object that can be pickled."""

    @abstractmethod
    def restore(self, state: Any) -> None:
        """Called on a new learner when a run is resumed. The state's tensors are on the CPU."""

    def rival(self) -> AnyAgent | None:
        """The agent that fills the seats of the opponent `self`. It must have `act_batch`."""
        return self.agent()

    def snapshot(self) -> bytes:
        """The rival as it is now, for the pool."""
        return pickled(self.rival())

    def from_snapshot(self, snapshot: bytes) -> BatchedAgent:
        """The agent of a `snapshot`."""
        return unpickled(snapshot)

    def model_file(self) -> bytes:
        """A zip file that `scat_agents.load` makes the agent of. A checkpoint adds `save()` to it."""
        return agent_file(self.agent(), self.task.steps_taken, self.task.rules)

    def restore_model(self, file: Path) -> bool:
        """Take what a model file has to give, before `restore`. Returns whether that is enough to go on."""
        return False

    def start_from(self, spec: str) -> None:
        """Take the first weights from the agent that `network.start_from` names."""
        raise ValueError(f"{self.task.config.algorithm} does not take network.start_from")

    def require_sound(self) -> None:  # noqa: B027
        """Raise Diverged if it has, so that no good checkpoint gives way to a bad one."""

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        """The constructor's keywords. Raises ValueError for a config that this learner cannot use."""
        return checked_keywords(cls, 1, config)
