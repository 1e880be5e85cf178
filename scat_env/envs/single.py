"""The Gymnasium env: one learner at seat 0, with opponents in the other seats."""

from typing import Any

import gymnasium
import numpy as np

from ..arrays import Array
from ..cards import parse_action
from ..observation import Memory
from ..render import RENDER_FPS, RENDER_MODES
from ..runtime.buffers import Feedback, writable
from ..runtime.game import stream_from
from ..runtime.view import View
from .base import TablesEnv


class ScatEnv(TablesEnv, gymnasium.Env[Array, Any]):
    """What `gymnasium.make` gives for each of our ids. docs/environment.md has its arguments."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012
    np_random = gymnasium.Env.np_random

    def __init__(
        self,
        *,
        opponents: Any = "greedy",
        name_opponents: bool = False,
        encoding: str = "cards",
        memory: Memory | None = None,
        illegal: str = "replace",
        render_mode: str | None = None,
        render_seat: int | None = None,
        **options: Any,
    ) -> None:
        self._set_up(
            1, options, opponents=opponents, name_opponents=name_opponents, encoding=encoding, memory=memory,
            illegal=illegal, render_mode=render_mode, render_seat=render_seat,
        )  # fmt: skip
        self.observation_space, self.action_space = self._spaces
        self._observed, self._feedback = self._tables.new_observed(), Feedback.empty(1, 1)
        self._action = np.zeros(1, np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=stream_from(seed))
            self._tables.seed(seed)
            self._followed = self.np_random
        self._follow(self.np_random)
        self._tables.reset(self._observed, options)
        return self._report(False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        tables, feedback = self._tables, self._feedback
        if not tables.started:
            self._started("step")
        self._action[0] = parse_action(action, tables.layout.num_actions)
        if tables.strict:
            tables.checked(self._action)
        tables.step(self._action, self._observed, feedback)
        observation, info = self._report(feedback.replaced.item())
        return observation, feedback.rewards.item(), feedback.ended.item(), False, info

    def _report(self, replaced: bool) -> tuple[Array, dict[str, Any]]:
        if self._renderer.mode == "human":
            self.render()
        observations, masks, _, hands, losses, _ = self._observed
        info = {
            "action_mask": masks.flatten(),
            "hands": hands.item(),
            "losses": losses.flatten(),
            "illegal_action": replaced,
        }
        if self._names_opponents:
            info |= {key: rows[0] for key, rows in self._opponent_arrays().items()}
        return observations.flatten(), info

    def action_masks(self) -> Array:
        """Return booleans that mark the legal actions, as sb3-contrib asks for them."""
        self._started("action_masks")
        return self._observed.masks[0].astype(bool)

    def view(self) -> View:
        """Return what the learner may know, as an agent's `act` takes it."""
        return self._started("view").views()[0]

    def render(self) -> Any:
        return self._renderer.render(self._started("render").game(0))

    def close(self) -> None:
        self._renderer.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _action=writable(state["_action"]))
