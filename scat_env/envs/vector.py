"""The native Gymnasium vector front."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..arrays import Array
from ..checks import flag, unknown, whole_number
from ..observation import Memory, memory_asked
from ..render import RENDER_FPS, Renderer
from ..rules import RULE_NAMES
from ..runtime.buffers import Feedback, Observed
from ..runtime.seating import Seating
from ..runtime.tables import Tables
from ..runtime.view import ViewBatch
from ..small_games import rules_asked
from .gymnasium_private import boxes_like
from .naming import opponent_arrays
from .spaces import action_space, observation_space

_NO_LIMIT = -1  # as `gymnasium.make` spells it
_OWN_OPTIONS = (
    "opponents",
    "name_opponents",
    "encoding",
    "memory",
    "compact",
    "illegal",
    "autoreset_mode",
    "copy",
    "max_episode_steps",
    "threads",
    "render_mode",
    "render_seat",
)
_SHARED_ATTRIBUTES = (
    "observation_space",
    "action_space",
    "rules",
    "metadata",
    "render_mode",
    "spec",
    "opponent_names",
)


class ScatVectorEnv(VectorEnv):
    """Many tables of `Scat-v0`. With `copy=False`, each step overwrites the arrays of the last."""

    metadata = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponents: Any = "greedy",
        name_opponents: bool = False,
        encoding: str = "cards",
        memory: Memory | None = None,
        compact: bool = False,
        illegal: str = "replace",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        threads: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        render_seat: int | None = None,
        **options: Any,
    ) -> None:
        self.rules = rules_asked(options, *_OWN_OPTIONS)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.copy = flag("copy", copy)
        self._renderer = Renderer(
            self.rules, render_mode, render_seat, self.metadata["render_modes"], learner=0
        )
        self.render_mode = self._renderer.mode
        self.name_opponents = flag("name_opponents", name_opponents)
        seating, memory = Seating.around_learner(self.rules, opponents), memory_asked(memory, self.rules)
        limit = (
            None
            if max_episode_steps in (None, _NO_LIMIT)
            else whole_number("max_episode_steps", max_episode_steps, 1)
        )
        self._tables = Tables(
            self.rules,
            num_envs,
            seating,
            memory,
            threads,
            illegal,
            encoding=encoding,
            compact=compact,
            time_limit=limit,
        )
        self.num_envs, self.opponent_names = self._tables.count, tuple(self._tables.names)
        self.single_observation_space = observation_space(
            self._tables.layout, self.rules.num_players, compact
        )
        self.single_action_space = action_space(self._tables.layout)
        self.observation_space = boxes_like(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._observed, self._feedback = self._tables.new_observed(), Feedback.empty(self.num_envs, 1)
        self._set_attributes: dict[str, list[Any]] = {}
        self._final: Observed | None = None
        self._always = np.ones(self.num_envs, bool)
        self._always.flags.writeable = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        only = None if options is None else options.get("reset_mask")
        if only is not None:
            only = np.asarray(only)
            if only.shape != (self.num_envs,) or only.dtype != bool:
                raise ValueError(f"reset_mask must be {self.num_envs} booleans, one for each env")
            self._started("reset with a reset_mask")
        if seed is not None:
            self._tables.seed(seed, only)
            if np.ndim(seed) == 0:  # type: ignore[arg-type]
                super().reset(seed=int(seed))  # type: ignore[arg-type]
        if self.copy:
            self._observed = self._tables.new_observed()
        self._tables.reset(self._observed, options, only)
        info = self._info(self._observed, np.zeros(self.num_envs, bool), self._always)
        return self._observed.observations, info | self._names(self._always)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        tables = self._started("step")
        actions = tables.checked(actions)
        if self.copy:
            self._observed, self._feedback = tables.new_observed(), Feedback.empty(self.num_envs, 1)
        observed, feedback = self._observed, self._feedback
        info = self._info(observed, feedback.replaced, self._always)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info.update(self._step_and_restart(actions))
        else:
            tables.step(actions, observed, feedback, restart=self.autoreset_mode is AutoresetMode.NEXT_STEP)
        if self.name_opponents:
            info |= self._names(self._always)
        return observed.observations, feedback.rewards[:, 0], feedback.ended, feedback.truncated, info

    def _step_and_restart(self, actions: Array) -> dict[str, Any]:
        if self.copy or self._final is None:
            self._final = Observed(*(np.zeros(array.shape, array.dtype) for array in self._observed))
        leaving = opponent_arrays(self._tables) if self.name_opponents else {}
        self._tables.step_and_restart(actions, self._observed, self._feedback, self._final)
        ended = self._feedback.ended | self._feedback.truncated
        if not ended.any():
            return {}
        final_info = self._info(self._final, self._feedback.replaced, ended) | _marked(leaving, ended)
        return {
            "final_obs": self._final.observations,
            "_final_obs": ended,
            "final_info": final_info,
            "_final_info": ended,
        }

    def _names(self, present: Array) -> dict[str, Any]:
        return _marked(opponent_arrays(self._tables), present) if self.name_opponents else {}

    @staticmethod
    def _info(observed: Observed, replaced: Array, present: Array) -> dict[str, Any]:
        return {
            "action_mask": observed.masks,
            "hands": observed.hands,
            "losses": observed.losses,
            "illegal_action": replaced,
            **dict.fromkeys(("_action_mask", "_hands", "_losses", "_illegal_action"), present),
        }

    def action_masks(self) -> Array:
        self._started("action_masks")
        return self._observed.masks.astype(bool)

    def views(self) -> ViewBatch:
        """For each table, the view of the seat to move, as an agent's `act_batch` takes them."""
        return self._started("views").views()

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each table, what a single env's method of this name returns, or its attribute holds."""
        by_table = {"action_masks": self.action_masks, "view": self.views, "render": self.render}
        if name in by_table:
            return tuple(by_table[name](*args, **kwargs))
        if name in self._set_attributes:
            values = self._set_attributes[name]
            return tuple(value(*args, **kwargs) if callable(value) else value for value in values)
        if name not in _SHARED_ATTRIBUTES:
            raise AttributeError(unknown("attribute of a table", name, [*by_table, *_SHARED_ATTRIBUTES]))
        return (getattr(self, f"single_{name}" if name.endswith("_space") else name),) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as `call(name)`, as in Gymnasium's own vector envs."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep a value, or a list of one for each table, for `get_attr`. The env's own options are fixed."""
        if name in (*_SHARED_ATTRIBUTES, *_OWN_OPTIONS, *RULE_NAMES) or hasattr(self, name):
            raise AttributeError(f"cannot set {name!r}: the env's options are fixed when it is made")
        values = list(values) if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"{len(values)} values were given for {self.num_envs} envs")
        self._set_attributes[name] = values

    def render(self) -> Any:
        tables = self._started("render")
        return tuple(self._renderer.render(tables.game(row)) for row in range(self.num_envs))

    def _started(self, method: str) -> Tables:
        if not self._tables.started:
            raise ResetNeeded(f"call reset() before {method}()")
        return self._tables


def _marked(arrays: dict[str, Array], present: Array) -> dict[str, Array]:
    return arrays | {f"_{key}": present for key in arrays}


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or str(mode).lower() in (known.name.lower(), known.value.lower()):
            return known
    raise ValueError(unknown("autoreset_mode", mode, [known.name.lower() for known in AutoresetMode]))
