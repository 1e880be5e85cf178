"""A task's envs. They are the usual ones, but count their decisions and deal from the run's own streams.

They are subclasses and not wrappers, so there is no `unwrapped` env beneath them that does neither.
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from scat_env import AllSeatsEnv, View, ViewBatch
from scat_env.arrays import Array
from scat_env.checks import whole_number
from scat_env.envs.all_seats import Turns
from scat_env.envs.single import ScatEnv
from scat_env.envs.vector import ScatVectorEnv
from scat_env.runtime.buffers import Snapshot
from scat_env.runtime.steps import steps_told_to
from scat_env.runtime.tables import Tables

from ..utils.seeds import first_stream
from .meter import Meter
from .opponents import Rivals

_TASK_ENV = 0  # where the parts of a group of tables have its number, which is never 0


class Streams:
    """Turns the seeds that one env is given into streams that no other env, run or evaluation has."""

    def __init__(self, *parts: int) -> None:
        self._parts, self._fresh = parts, True

    def seed_for(self, seed: Any) -> Any:
        """None plays on, as ever, but for an env's first reset."""
        fresh, self._fresh = self._fresh, False
        if np.ndim(seed):
            return [self._stream(each, place + 1, fresh) for place, each in enumerate(seed)]
        return self._stream(seed, 0, fresh)

    def _stream(self, seed: Any, place: int, fresh: bool) -> int | None:
        if seed is None and not fresh:
            return None
        run_seed, start, env = self._parts
        asked = 0 if seed is None else whole_number("seed", seed, 0) + 1
        return first_stream("training", run_seed, start, _TASK_ENV, env, place, asked)


class Counted:
    """Comes before an env or tables among a class's bases. The run is told if their `states()` is read."""

    def __init__(self, meter: Meter, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._meter = meter

    def reset(self, *args: Any, **options: Any) -> Any:
        with steps_told_to(None):  # a rival may search for its first move
            return super().reset(*args, **options)  # type: ignore[misc]

    def states(self) -> Array:
        states = super().states()  # type: ignore[misc]
        self._meter.used_states = True
        return states


class _OneRival(Counted, ScatEnv):
    pass


class TaskEnv(gymnasium.Env[Array, Any]):
    """One table. The opponents take turns at it, by episodes and in their shares."""

    def __init__(self, meter: Meter, streams: Streams, rivals: Rivals, turn: int, **options: Any) -> None:
        self._meter, self._streams, self._seated = meter, streams, rivals.seated
        self._names = list(rivals.shares)
        self._envs = [_OneRival(meter, opponents=rivals.agents[name], **options) for name in self._names]
        shares = np.array(list(rivals.shares.values()))
        self._shares, self._turn = shares / shares.sum(), turn
        self._env = self._envs[0]
        self.rules, self.single_state_space = self._env.rules, self._env.single_state_space
        self.observation_space, self.action_space = self._env.observation_space, self._env.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        stream = self._streams.seed_for(seed)
        if stream is not None:
            super().reset(seed=stream)
            self._seeds: list[int | None] = [stream + place for place in range(len(self._envs))]
            self._owed = np.zeros(len(self._envs))  # episodes, by opponent
            self._owed[self._turn % len(self._envs)] = 1 / 2  # so that several envs do not go in step
        self._owed += self._shares
        place = int(self._owed.argmax())
        self._owed[place] -= 1
        self._seated.add(self._names[place])
        self._env, stream, self._seeds[place] = self._envs[place], self._seeds[place], None
        return self._env.reset(seed=stream, options=options)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        with self._meter.counting(1, 1):
            return self._env.step(action)

    def action_masks(self) -> Array:
        return self._env.action_masks()

    def view(self) -> View:
        return self._env.view()

    def states(self) -> Array:
        return self._env.states()


class FewTaskEnvs(SyncVectorEnv):
    """For fewer tables than there are opponents, so that each table has to meet several."""

    def __init__(self, makers: list[Callable[[], Any]], **options: Any) -> None:
        super().__init__(makers, **options)
        self.rules, self.single_state_space = (
            self.get_attr(name)[0] for name in ("rules", "single_state_space")
        )

    def action_masks(self) -> Array:
        return np.array(self.call("action_masks"))

    def views(self) -> ViewBatch:
        return ViewBatch.of(list(self.call("view")))

    def states(self) -> Array:
        return np.concatenate(self.call("states"))


class TaskVectorEnv(Counted, ScatVectorEnv):
    def __init__(self, meter: Meter, streams: Streams, num_envs: int, **options: Any) -> None:
        super().__init__(meter, num_envs, **options)
        self._streams = streams
        self._only_dealing = np.zeros(self.num_envs, bool)  # at the next step

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        outcome = super().reset(seed=self._streams.seed_for(seed), options=options)
        only = (options or {}).get("reset_mask")
        self._only_dealing[slice(None) if only is None else only] = False
        return outcome

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        decisions = self.num_envs - int(np.count_nonzero(self._only_dealing))
        with self._meter.counting(decisions, self.num_envs):
            outcome = super().step(actions)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._only_dealing = outcome[2] | outcome[3]
        return outcome


class TaskAllSeatsEnv(Counted, AllSeatsEnv):
    def __init__(self, meter: Meter, streams: Streams, num_envs: int, **options: Any) -> None:
        super().__init__(meter, num_envs, **options)
        self._streams = streams

    def reset(self, seed: Any = None, options: Any = None) -> Any:
        return super().reset(self._streams.seed_for(seed), options)

    def step(self, actions: Any) -> Any:
        with self._meter.counting(self.num_envs, self.num_envs):
            return super().step(actions)

    def restore(self, snapshot: Snapshot, rows: Any = None, seed: int | None = None) -> Turns:
        turns = super().restore(snapshot, rows, seed)
        self._meter.used_branching = True
        return turns


class TaskTables(Counted, Tables):
    """For learners whose rollouts are compiled. Step them with `step_and_restart`."""

    def step_and_restart(self, *args: Any, **kwargs: Any) -> None:
        with self._meter.counting(self.count, self.count):
            super().step_and_restart(*args, **kwargs)
