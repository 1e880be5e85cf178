"""The Stable-Baselines3 `VecEnv`, which steps all its tables in compiled code."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from ..arrays import Array
from ..observation import Memory
from ..render import RENDER_FPS
from ..runtime.buffers import Feedback, Observed
from .base import TablesEnv


class ScatVecEnv(TablesEnv, VecEnv):
    """Many tables as an SB3 `VecEnv`, with action masks. The learner has seat 0.

    Args:
        num_envs: The number of tables.
        opponents: An agent, its name or a `Population` for all the other seats, or a list with one for each.
        name_opponents: Add `opponents` and `opponent_ids` to each info.
        encoding: `"cards"` as in the `-v0` ids, or `"sorted"` as in `-v1`.
        memory: What the observation remembers: False, True, `"recall"` or `"last-hand"`. None means the last
            of these for a series, and otherwise True.
        compact: Give observations as bytes, for `expand_observations`.
        illegal: `"replace"` an illegal action with a legal one, or `"raise"` ValueError.
        threads: How many threads share the tables. They change no game.
        render_mode: None or `"rgb_array"`.
        render_seat: The seat whose view is drawn. None shows every card.
        seed: Table i gets `seed + i`.
        **options: The fields of `Rules`, and `rules`: a `Rules` or a small game's name.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        *,
        opponents: Any = "greedy",
        name_opponents: bool = False,
        encoding: str = "cards",
        memory: Memory | None = None,
        compact: bool = False,
        illegal: str = "replace",
        threads: int = 1,
        render_mode: str | None = None,
        render_seat: int | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        self._set_up(
            num_envs, options, opponents=opponents, name_opponents=name_opponents, encoding=encoding,
            memory=memory, compact=compact, illegal=illegal, threads=threads, render_mode=render_mode,
            render_seat=render_seat,
        )  # fmt: skip
        self._tables.seed(seed)
        self._final = self._tables.new_observed()
        vars(self)["num_envs"] = self._tables.count
        super().__init__(self.num_envs, *self._spaces)
        self.metadata = {**type(self).metadata, **self.metadata}  # SB3 keeps only the render modes

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. SB3's own method would draw on NumPy's global state when given None."""
        return super().seed(int(np.random.default_rng().integers(2**32)) if seed is None else seed)

    def reset(self) -> Array:
        self._tables.seed(self._seeds)
        self._observed = self._tables.new_observed()
        # Compared by identity, as `==` fails on a deck that is an array.
        if not any(self._options) or all(options is self._options[0] for options in self._options):
            self._tables.reset(self._observed, self._options[0])
        else:
            for row, options in enumerate(self._options):
                last = row == self.num_envs - 1
                self._tables.reset(self._observed if last else None, options, np.arange(self.num_envs) == row)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._named(_infos(self._observed, np.zeros(self.num_envs, bool)))
        return self._observed.observations

    def step_async(self, actions: Array) -> None:
        self._actions = self._started("step").checked(actions)

    def step_wait(self) -> VecEnvStepReturn:
        self._observed, feedback = self._tables.new_observed(), Feedback.empty(self.num_envs, 1)
        leaving = self._opponent_arrays()
        self._tables.step_and_restart(self._actions, self._observed, feedback, self._final)
        infos = self._named(_infos(self._observed, feedback.replaced))
        rows = np.flatnonzero(feedback.ended)
        final = Observed(*(array[rows] for array in self._final))
        last_steps = zip(
            rows.tolist(), _infos(final, feedback.replaced[rows]), final.observations, strict=True
        )
        for row, info, observation in last_steps:
            self.reset_infos[row] = infos[row] | {"illegal_action": False}
            infos[row] = info | {"terminal_observation": observation}
            if leaving:
                infos[row] |= {key: array[row] for key, array in leaving.items()}
        return self._observed.observations, feedback.rewards[:, 0].astype(np.float32), feedback.ended, infos

    def _named(self, infos: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for key, rows in self._opponent_arrays().items():
            for info, own in zip(infos, rows, strict=True):
                info[key] = own
        return infos

    def action_masks(self) -> Array:
        """Return a row of booleans for each table, which marks the learner's legal actions."""
        self._started("action_masks")
        return self._observed.masks.astype(bool)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        rows = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[rows])
        if method_name == "render":
            self._started("render")
            return [self._renderer.render(self._tables.game(row)) for row in rows]
        raise AttributeError(f"the tables of a ScatVecEnv offer action_masks and render, not {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: a ScatVecEnv's options are fixed when it is made")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render")

    def close(self) -> None:
        self._renderer.close()


def _infos(observed: Observed, replaced: Array) -> list[dict[str, Any]]:
    columns = zip(observed.masks, observed.hands.tolist(), observed.losses, replaced.tolist(), strict=True)
    return [
        {"action_mask": mask, "hands": hands, "losses": losses, "illegal_action": illegal}
        for mask, hands, losses, illegal in columns
    ]
