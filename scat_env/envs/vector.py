"""The Gymnasium vector env, which steps all its tables in compiled code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..arrays import Array
from ..checks import unknown, whole_number
from ..observation import Memory
from ..render import RENDER_FPS
from ..runtime.buffers import Feedback, Observed, handed_out
from .base import OPTIONS, TablesEnv
from .gymnasium_private import boxes_like

_NO_LIMIT = -1  # as `gymnasium.make` spells it
_SHARED_ATTRIBUTES = ("observation_space", "action_space", "metadata", "spec", *OPTIONS)


class ScatVectorEnv(TablesEnv, VectorEnv):
    """What `gymnasium.make_vec` gives. With `copy=False`, each step overwrites the arrays of the last."""

    metadata = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    autoreset_mode: AutoresetMode
    np_random = VectorEnv.np_random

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
        mode, limit = _autoreset_mode(autoreset_mode), max_episode_steps
        limit = None if limit in (None, _NO_LIMIT) else whole_number("max_episode_steps", limit, 1)
        self._set_up(
            num_envs, options, opponents=opponents, name_opponents=name_opponents, encoding=encoding,
            memory=memory, compact=compact, illegal=illegal, autoreset_mode=mode, copy=copy, threads=threads,
            max_episode_steps=limit, render_mode=render_mode, render_seat=render_seat,
        )  # fmt: skip
        vars(self)["num_envs"], self.metadata = self._tables.count, {**self.metadata, "autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = self._spaces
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
        if seed is None or np.ndim(seed):  # type: ignore[arg-type]
            self._follow(self.np_random)
        if seed is not None:
            self._tables.seed(seed, only)
            if np.ndim(seed) == 0:  # type: ignore[arg-type]
                super().reset(seed=int(seed))  # type: ignore[arg-type]
                self._followed = self.np_random
        if self.copy:
            self._observed = self._tables.new_observed()
        self._tables.reset(self._observed, options, only)
        observed = handed_out(self._observed)
        info = self._info(observed, np.zeros(self.num_envs, bool), self._always.view())
        return observed.observations, info | _marked(self._opponent_arrays(), self._always.view())

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        tables, mode = self._started("step"), self.autoreset_mode
        actions = tables.checked(actions)
        self._follow(self.np_random)
        if self.copy:
            observed, feedback = tables.new_observed(), Feedback.empty(tables.count, 1)
            self._observed, self._feedback = observed, feedback
        else:
            observed, feedback = handed_out(self._observed), handed_out(self._feedback)
        info = self._info(observed, feedback.replaced, self._always.view())
        if mode is AutoresetMode.SAME_STEP:
            info.update(self._step_and_restart(actions, feedback))
        else:
            tables.step(actions, observed, feedback, restart=mode is AutoresetMode.NEXT_STEP)
        if self._names_opponents:
            info |= _marked(self._opponent_arrays(), self._always.view())
        return observed.observations, feedback.rewards[:, 0], feedback.ended, feedback.truncated, info

    def _step_and_restart(self, actions: Array, feedback: Feedback) -> dict[str, Any]:
        if self.copy or self._final is None:
            self._final = Observed(*(np.zeros(array.shape, array.dtype) for array in self._observed))
        leaving, final = self._opponent_arrays(), handed_out(self._final)
        self._tables.step_and_restart(actions, self._observed, feedback, final)
        ended = feedback.ended | feedback.truncated
        if not ended.any():
            return {}
        info = self._info(final, feedback.replaced, ended) | _marked(leaving, ended)
        return _marked({"final_obs": final.observations, "final_info": info}, ended)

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
        """Return a row of booleans for each table, which marks the learner's legal actions."""
        self._started("action_masks")
        return self._observed.masks.astype(bool)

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
        if name in _SHARED_ATTRIBUTES or hasattr(self, name):
            raise AttributeError(f"cannot set {name!r}: the env's options are fixed when it is made")
        values = list(values) if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"{len(values)} values were given for {self.num_envs} envs")
        self._set_attributes[name] = values

    def render(self) -> Any:
        tables = self._started("render")
        return tuple(self._renderer.render(tables.game(row)) for row in range(self.num_envs))


def _marked(arrays: dict[str, Any], present: Array) -> dict[str, Any]:
    return arrays | {f"_{key}": present for key in arrays}


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or str(mode).lower() in (known.name.lower(), known.value.lower()):
            return known
    raise ValueError(unknown("autoreset_mode", mode, [known.name.lower() for known in AutoresetMode]))
