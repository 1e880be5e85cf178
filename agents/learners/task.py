"""What a learner is given: envs that count its steps, and a line to the run that drives it."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from scat_env import AllSeatsEnv, Rules
from scat_env.checks import whole_number
from scat_env.observation import Layout, Memory, layout_for
from scat_env.runtime.seating import Seating
from scat_env.runtime.tables import Tables
from scat_env.runtime.threads import available_cores

from ..utils.seeds import first_stream
from .checks import device_named
from .contract import SelfPlayRequired
from .envs import FewTaskEnvs, Streams, TaskAllSeatsEnv, TaskEnv, TaskTables, TaskVectorEnv
from .meter import Meter
from .opponents import Rivals
from .settings import SELF, LearnerConfig

if TYPE_CHECKING:
    import torch

# Threads share out whole groups of tables, so their number changes no result.
_GROUP_SIZE = 512
_MOST_SINGLE_ENVS = 64  # that count as one batch


class Host(Protocol):
    """The run, as its task sees it."""

    def pause(self) -> bool: ...

    def tick(self) -> bool: ...

    def report(self) -> object: ...

    def log(self, figures: Mapping[str, Any]) -> None: ...


class Task:
    """One game with its opponents, a seed, and a budget of decisions. A run makes it for its algorithm.

    Attributes:
        rules (Rules): The game.
        memory (Memory): The option that its envs' observations follow.
        encoding (str): `"cards"` or `"sorted"`: that of its envs, unless one is made with another.
        self_play (bool): Whether `self` is among the opponents.
        budget (int): The decisions that the run may take. A resumed run has already taken some.
        device (torch.device): Where networks should train.
        rng (np.random.Generator): A generator that follows from the run's seed.
        config (LearnerConfig): The run's whole config.
    """

    def __init__(self, config: LearnerConfig, steps_taken: int = 0, host: Host | None = None) -> None:
        self.config, self.host = config, host
        self.rules: Rules = config.all_rules[0]
        self.memory: Memory = config.network.memory
        self.encoding: str = config.network.encoding
        self.layouts: set[Layout] = set()  # of the envs that it has made
        self.self_play: bool = SELF in config.opponents
        self.budget: int = config.steps
        self.device: torch.device = device_named(config.device)
        self.threads: int = config.threads or available_cores()
        self.stream = first_stream("training", config.seed, steps_taken)
        self.rng = np.random.default_rng(self.stream)
        self.meter = Meter(steps_taken)
        self.rivals = Rivals(config, self.rng)
        self._start, self._envs_made, self._groups_made = steps_taken, 0, 0

    @property
    def steps_taken(self) -> int:
        """The decisions made on all of this task's envs. A step that only deals again is none."""
        return self.meter.steps

    def make(self, *, encoding: str | None = None, illegal: str = "replace") -> gymnasium.Env[Any, Any]:
        """Return a Gymnasium env: the learner at seat 0, against each of the opponents in turn.

        `encoding` replaces the task's. `illegal` is `"replace"` or `"raise"`, for an illegal action.
        """
        # Several of these are often stepped together, in a library's own vector env.
        self.meter.widest_batch = max(self.meter.widest_batch, min(self._envs_made + 1, _MOST_SINGLE_ENVS))
        env = TaskEnv(
            self.meter,
            self._new_streams(),
            self.rivals,
            self._envs_made,
            illegal=illegal,
            **self._game(encoding),
        )
        return self._with_seeded_actions(env)

    def make_vec(
        self,
        num_envs: int,
        *,
        encoding: str | None = None,
        illegal: str = "replace",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
    ) -> VectorEnv:
        """Return a Gymnasium vector env: the learner at seat 0 of `num_envs` tables, which the rivals share.

        `encoding` replaces the task's. The other options are those of `gym.make_vec("Scat-v0")`.
        """
        count, opponents = whole_number("num_envs", num_envs, 1), len(self.rivals.shares)
        seating = self.rivals.seating(self.rules, max(count, opponents))
        options = {"opponents": seating, "illegal": illegal, "autoreset_mode": autoreset_mode, "copy": copy}
        envs: Any = TaskVectorEnv(
            self.meter, self._new_streams(), len(seating.plan), **options, **self._game(encoding)
        )
        if count < opponents:  # then that one has only served to check the options
            makers: Any = [functools.partial(self.make, encoding=encoding, illegal=illegal)] * count
            envs = FewTaskEnvs(makers, autoreset_mode=envs.autoreset_mode, copy=copy)
        return self._with_seeded_actions(envs)

    def all_seats(
        self, num_envs: int, *, encoding: str | None = None, copy: bool = True, compact: bool = False
    ) -> AllSeatsEnv:
        """Return an `AllSeatsEnv` of `num_envs` tables, with its options `encoding`, `copy` and `compact`.

        Raises SelfPlayRequired, a ValueError, unless `self_play`.
        """
        if not self.self_play:
            raise SelfPlayRequired(
                f"this task is played against {', '.join(self.rivals.shares)}, so it has no all_seats; "
                f"use make_vec where task.self_play is False, or train with --set opponents={SELF}"
            )
        self.rivals.seated.add(SELF)
        return TaskAllSeatsEnv(
            self.meter, self._new_streams(), num_envs, copy=copy, compact=compact, **self._game(encoding)
        )

    def tables(self, count: int, rules: Rules) -> list[Tables]:
        """For compiled rollouts: seeded tables, in groups. The learner has every seat at those of `self`."""
        seating = self.rivals.seating(rules, count, all_seats=True)
        groups: list[Tables] = []
        stride = -(-count // _GROUP_SIZE)
        for first in range(stride):
            plan = seating.plan[first::stride]
            seats = Seating(seating.agents, plan)
            groups.append(
                TaskTables(self.meter, rules, len(plan), seats, self.memory, encoding=self.encoding)
            )
            self._groups_made += 1
            groups[-1].seed(first_stream("training", self.config.seed, self._start, self._groups_made))
        return groups

    def log(self, figures: Mapping[str, Any]) -> None:
        """Write figures, by name, to the run's TensorBoard log."""
        if self.host:
            self.host.log(figures)

    def pause(self) -> bool:
        """Let the run evaluate, save and refresh the rivals, as they fall due. Returns whether to go on."""
        return self.host.pause() if self.host else self.steps_taken < self.budget

    def _game(self, encoding: str | None) -> dict[str, Any]:
        self.layouts.add(layout := layout_for(self.memory, self.encoding if encoding is None else encoding))
        return {"rules": self.rules, "memory": self.memory, "encoding": layout.encoding}

    def _new_streams(self) -> Streams:
        self._envs_made += 1
        return Streams(self.config.seed, self._start, self._envs_made)

    def _with_seeded_actions(self, env: Any) -> Any:
        for space in ("action_space", "single_action_space"):
            if hasattr(env, space):
                getattr(env, space).seed(int(self.rng.integers(2**32)))
        return env

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self

    def __getstate__(self) -> dict[str, Any]:
        """An agent that holds the task is saved without the run."""
        return vars(self) | {"host": None}
