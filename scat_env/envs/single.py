"""The Gymnasium front: one learner at seat 0, with opponents in the other seats."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from ..arrays import Array
from ..cards import parse_action
from ..checks import flag
from ..observation import Memory, memory_asked
from ..render import RENDER_FPS, RENDER_MODES, Renderer
from ..runtime.buffers import Feedback, writable
from ..runtime.seating import Seating
from ..runtime.starting import STREAMS, stream_from
from ..runtime.tables import Tables
from ..runtime.view import View
from ..small_games import rules_asked
from .naming import opponent_infos
from .spaces import action_space, observation_space


class ScatEnv(gymnasium.Env[Array, Any]):
    """`Scat-v0`, `ScatHand-v0` and `ScatSeries-v0`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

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
        self.rules = rules_asked(
            options,
            "opponents",
            "name_opponents",
            "encoding",
            "memory",
            "illegal",
            "render_mode",
            "render_seat",
        )
        self._renderer = Renderer(self.rules, render_mode, render_seat, learner=0)
        self.render_mode = self._renderer.mode
        self.name_opponents = flag("name_opponents", name_opponents)
        seating, memory = Seating.around_learner(self.rules, opponents), memory_asked(memory, self.rules)
        self._tables = Tables(self.rules, 1, seating, memory, illegal=illegal, encoding=encoding)
        self.opponent_names = tuple(self._tables.names)
        self.observation_space = observation_space(self._tables.layout, self.rules.num_players)
        self.action_space = action_space(self._tables.layout)
        self._observed, self._feedback = self._tables.new_observed(), Feedback.empty(1, 1)
        self._action = np.zeros(1, np.int64)
        self._followed: np.random.Generator | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=stream_from(seed))
            self._tables.seed(seed)
        elif self.np_random is not self._followed:  # never seeded, or handed a generator
            self._tables.seed(int(self.np_random.integers(STREAMS, dtype=np.uint64)))
        self._followed = self.np_random
        self._tables.reset(self._observed, options)
        return self._report(False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        tables, feedback = self._started("step"), self._feedback
        self._action[0] = parse_action(action, tables.layout.num_actions)
        if tables.strict:
            tables.checked(self._action)
        tables.step(self._action, self._observed, feedback)
        observation, info = self._report(feedback.replaced.item())
        return observation, feedback.rewards.item(), feedback.ended.item(), False, info

    def _report(self, replaced: bool) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks, _, hands, losses, _ = self._observed
        info = {
            "action_mask": masks.flatten(),
            "hands": hands.item(),
            "losses": losses.flatten(),
            "illegal_action": replaced,
        }
        if self.name_opponents:
            info |= opponent_infos(self._tables)[0]
        return observations.flatten(), info

    def action_masks(self) -> Array:
        """The legal actions, as sb3-contrib asks for them."""
        self._started("action_masks")
        return self._observed.masks[0].astype(bool)

    def view(self) -> View:
        """What the learner may know, as an agent's `act` takes it."""
        return self._started("view").views()[0]

    def render(self) -> Any:
        return self._renderer.render(self._started("render").game(0))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _action=writable(state["_action"]))

    def close(self) -> None:
        self._renderer.close()

    def _started(self, method: str) -> Tables:
        if not self._tables.started:
            raise ResetNeeded(f"call reset() before {method}()")
        return self._tables
