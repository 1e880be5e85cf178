"""Finds out what a live model's wrappers do, by playing some moves through copies of them.

The copies stand on a new env of ours, so the model's own env is left as it is.
"""

import copy
import warnings
from typing import Any
from unittest.mock import MagicMock

import gymnasium as gym
import numpy as np
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from scat_env import Rules, ViewBatch, replace_illegal
from scat_env.arrays import Array
from scat_env.envs.single import ScatEnv
from scat_env.runtime.steps import steps_told_to
from scat_env.sb3 import ScatVecEnv

from .inference import vector_in
from .inputs import Inputs

_STEPS = 40
# These only watch, and their copies would write files or open windows.
_WATCHERS = (
    *(Monitor, vec_env.VecMonitor, vec_env.VecVideoRecorder, gym.wrappers.OrderEnforcing),
    *(gym.wrappers.PassiveEnvChecker, gym.wrappers.RecordVideo, gym.wrappers.HumanRendering),
)
_OURS = ("scat_env.", "scat_agents.")


def layers_of(env: Any, table: int = 0) -> list[Any]:
    """An env's wrappers from the outside in, and the env; Gymnasium's too, if they are in this process."""
    if isinstance(env, VecEnvWrapper):
        return [env, *layers_of(env.venv, table)]
    if isinstance(env, DummyVecEnv):
        return [env, *layers_of(env.envs[table])]
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def change_made_by(env: VecEnv, inputs: Inputs) -> str | None:
    """How the wrappers depart from showing the `inputs` and passing on the actions. None if they do not."""
    *wrappers, base = layers_of(env)
    for kind, what in ((gym.ActionWrapper, "actions"), (gym.ObservationWrapper, "observations")):
        if isinstance(base, vec_env.SubprocVecEnv) and any(base.env_is_wrapped(kind)):
            return f"a wrapper in another process, where it cannot be tried, may change its {what}"
    wrappers += [base] * isinstance(base, ScatEnv | ScatVecEnv)  # which may be a user's subclass
    followed = (DummyVecEnv, VecNormalize, VecFrameStack)
    suspects = [type(each).__name__ for each in wrappers if not (_watches(each) or type(each) in followed)]
    if not suspects:
        return None
    who = " or ".join(suspects)
    with warnings.catch_warnings(), steps_told_to(None):  # a run must not take them for training
        warnings.simplefilter("ignore")  # of the illegal actions that are sent on purpose
        try:
            changed = _Probe(env, inputs).changed()
        except Exception as error:
            if not isinstance(base, ScatEnv | ScatVecEnv):
                return None  # they need the user's own env, so only the last observations can tell
            return f"{who} could not be tried on a copy, to see what it changes ({error!r})"
    return changed and f"{who} changes its {changed}"


def _watches(wrapper: Any) -> bool:
    return type(wrapper) in _WATCHERS or type(wrapper).__module__.startswith(_OURS)


class _Probe:
    def __init__(self, env: VecEnv, inputs: Inputs) -> None:
        self._inputs, self._encoding, base = inputs, inputs.layout.encoding, layers_of(env)[-1]
        rules = getattr(base, "rules", None)
        rules = rules if isinstance(rules, Rules) else Rules(num_players=inputs.num_players, episode="hand")
        self._options: dict[str, Any] = {
            "rules": rules,
            "memory": inputs.layout.memory,
            "encoding": self._encoding,
        }
        self._options |= {"opponents": "random", "name_opponents": getattr(base, "name_opponents", False)}
        self._memo: dict[int, Any] = {}
        self._bases: list[Any] = []
        self._received: list[list[tuple[int, Array]]] = [[] for _ in range(env.num_envs)]  # with the masks
        self._env = self._copy(env)

    def changed(self) -> str | None:
        inputs, env, rng = self._inputs, self._env, np.random.default_rng(0)
        for base in self._bases:
            base.seed(0) if isinstance(base, VecEnv) else base.reset(seed=int(rng.integers(2**31)))
        seen, newest = env.reset(), slice(-inputs.frame_size, None)
        for step in range(_STEPS):
            views = self._views()
            masks, shown = views.masks(self._encoding), vector_in(seen).reshape(len(views), -1)
            expected = inputs.stacked(np.tile(inputs.frame(views), inputs.frames))
            if shown.shape != expected.shape or not np.allclose(
                shown[:, newest], expected[:, newest], atol=1e-3
            ):
                return "observations"
            if inputs.masked and is_masking_supported(env) and (get_action_masks(env) != masks).any():
                return "action masks"
            careless = not inputs.masked and step >= _STEPS // 2
            actions = (rng.random(masks.shape) + masks * (not careless)).argmax(axis=1)
            try:
                seen = env.step(actions.copy())[0]
            except Exception:
                if careless:  # so the model never chose an illegal action
                    return None
                raise
            if not all(map(_arrived, actions, masks, self._received)):
                return "actions"
            for received in self._received:
                received.clear()
        return None

    def _views(self) -> ViewBatch:
        first = self._bases[0]
        return (
            first.views()
            if isinstance(first, ScatVecEnv)
            else ViewBatch.of(each.view() for each in self._bases)
        )

    def _copy(self, layer: Any) -> Any:
        twin: Any
        if isinstance(layer, DummyVecEnv):
            twin = DummyVecEnv([lambda each=each: self._copy(each) for each in layer.envs])  # type: ignore[misc]
        elif isinstance(layer, VecEnvWrapper | gym.Wrapper):
            inner = self._copy(layer.venv if isinstance(layer, VecEnvWrapper) else layer.env)
            twin = self._memo[id(layer)] = inner if _watches(layer) else object.__new__(type(layer))
            if twin is not inner:
                vars(twin).update({name: self._copied(value) for name, value in vars(layer).items()})
            if isinstance(twin, VecNormalize):
                twin.training = False
        else:
            twin = self._new_base(layer)
        self._memo[id(layer)] = twin
        return twin

    def _copied(self, value: Any) -> Any:
        if isinstance(value, BaseAlgorithm):
            return value
        try:
            return copy.deepcopy(value, self._memo)
        except Exception:  # an open file, say, to which nothing should be written
            return MagicMock()

    def _new_base(self, old: Any) -> Any:
        first, received = len(self._bases), self._received
        kind: Any = ScatVecEnv if isinstance(old, VecEnv) else ScatEnv
        method = "step_async" if kind is ScatVecEnv else "step"

        def noted(env: Any, actions: Any) -> Any:
            pairs = zip(np.ravel(actions), np.atleast_2d(kind.action_masks(env)), strict=True)
            for table, pair in enumerate(pairs, first):
                received[table].append(pair)
            return getattr(kind, method)(env, actions)

        base = self._memo[id(old)] = kind(*[old.num_envs] if kind is ScatVecEnv else [], **self._options)
        base.__class__ = type("Noting", (kind,), {method: noted})
        if isinstance(old, kind) and not _watches(old):  # a subclass's methods run before the note is made
            own = {name: self._copied(value) for name, value in vars(old).items() if name not in vars(base)}
            base.__class__ = type("Tried", (type(old), type(base)), {})
            vars(base).update(own)
        self._bases.append(base)
        if isinstance(old.observation_space, gym.spaces.Dict):
            actions = base.action_space.n
            return gym.wrappers.TransformObservation(
                base,
                lambda seen: {"observation": seen, "action_mask": seen[-actions:]},
                old.observation_space,
            )
        return base


def _arrived(action: int, mask: Array, received: list[tuple[int, Array]]) -> bool:
    """Whether the env got the action, and after it only forced moves. An illegal one may end the episode."""
    if not received:
        return not mask[action]
    (first, _), *others = received
    meant = action, replace_illegal(np.array([action]), mask[None])[0]
    return first in meant and all(later.sum() == 1 for _, later in others)
