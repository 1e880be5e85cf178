"""Finds out what an SB3 model was shown in training, so that it is never scored on anything else.

A live model has its env. A saved one has only its last observations, which betray most wrappers.
"""

import os
import pickle
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from scat_env.arrays import Array
from scat_env.checks import whole_number

from ..utils.sources import note_source
from .inputs import Inputs, Normaliser, could_be_ours, flag_places
from .sb3_private import GAMES_IN_PROGRESS

Statistics = str | os.PathLike[str] | VecNormalize | bool | None

_KEEP_THE_NUMBERS = (gym.wrappers.FlattenObservation, gym.wrappers.DtypeObservation)
_MOST_MISFIT = 0.05  # between a model's last observation, with the normalising undone, and 0 or 1
_OWN_INPUTS = "to play it, apply the same change in a function, and give that to scat_agents.PolicyAgent"


def trained_inputs(
    inputs: Inputs,
    attributes: dict[str, Any],
    origin: VecEnv | Path | None,
    vecnormalize: Statistics,
    frames: int | None,
) -> Inputs:
    """`inputs` with the normaliser that the model needs. ValueError if its inputs cannot be made again.

    `attributes` are the model's, `origin` is its env or its file, and the last two are the user's settings.
    """
    layers = list(_layers(origin)) if isinstance(origin, VecEnv) else []
    _refuse_observation_wrappers(layers)
    _require_known_stacking(inputs, attributes["observation_space"], layers, frames)
    shown, unnormalised = _last_observations(attributes)
    looks_plain = None if shown is None else _are_ours(shown, inputs)
    if unnormalised is not None and not _are_ours(unnormalised, inputs):
        raise ValueError(f"a wrapper changed the observations that it was trained on; {_OWN_INPUTS}")

    wrapper = _named_wrapper(vecnormalize) or _live_wrapper(layers, attributes)
    if wrapper is None and vecnormalize is not False and _under_vecnormalize(attributes, looks_plain):
        wrapper = _wrapper_beside(origin, shown, inputs) if isinstance(origin, Path) else None
        if wrapper is None:
            raise ValueError(
                "it was trained under VecNormalize, and its statistics were not found; name the file that "
                "VecNormalize.save wrote with the setting vecnormalize=FILE"
                + ("" if looks_plain is False else ", or say vecnormalize=False if norm_obs was False")
            )
    if wrapper is not None and wrapper.norm_obs:
        if looks_plain:
            raise ValueError("it was trained on plain observations, so VecNormalize would spoil its play")
        return replace(inputs, normaliser=_normaliser_of(wrapper))
    space = attributes["observation_space"]
    if looks_plain is False or (looks_plain is None and not ((space.low == 0) & (space.high == 1)).all()):
        raise ValueError(
            f"it was trained on observations that had been normalised or changed by a wrapper; {_OWN_INPUTS}"
        )
    return inputs


def _last_observations(attributes: dict[str, Any]) -> tuple[Array | None, Array | None]:
    """What the model was last shown, and a recent observation from before any VecNormalize."""
    shown, unnormalised, *_ = map(attributes.get, GAMES_IN_PROGRESS)
    return shown, unnormalised


def _layers(env: Any) -> Iterator[Any]:
    """An env's wrappers from the outside in, and the env; Gymnasium's too, if they are in this process."""
    while isinstance(env, VecEnvWrapper):
        yield env
        env = env.venv
    if isinstance(env, DummyVecEnv):
        env = env.envs[0]
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def _refuse_observation_wrappers(layers: list[Any]) -> None:
    for layer in layers:
        # One that picks our vector out of PettingZoo's dict changes nothing.
        changes = isinstance(layer, gym.ObservationWrapper) and isinstance(
            layer.env.observation_space, gym.spaces.Box
        )
        if (changes and not isinstance(layer, _KEEP_THE_NUMBERS)) or isinstance(
            layer, gym.wrappers.FrameStackObservation
        ):
            raise ValueError(f"{type(layer).__name__} changes its observations; {_OWN_INPUTS}")


def _require_known_stacking(inputs: Inputs, space: gym.Space, layers: list[Any], frames: int | None) -> None:
    """Libraries pad an episode's first frames differently, so the length alone does not say what to do."""
    if frames is not None and whole_number("frames", frames, 1) != inputs.frames:
        raise ValueError(f"its observations have the length of {inputs.frames} stacked frames, not {frames}")
    if inputs.frames == 1:
        return
    stacked = f"it was trained on {inputs.frames} stacked frames"
    stacks = sum(isinstance(layer, VecFrameStack) for layer in layers)
    if space.shape != (inputs.size,) or stacks > 1:
        raise ValueError(f"{stacked}, and only those of one VecFrameStack can be made again")
    if not stacks and frames is None:
        raise ValueError(
            f"{stacked}; if VecFrameStack stacked them, say so with the setting frames={inputs.frames}"
        )


def _are_ours(observations: Array, inputs: Inputs) -> bool:
    observations = np.asarray(observations)
    whole_frames = observations.size % inputs.frame_size == 0
    return whole_frames and could_be_ours(observations.reshape(-1, inputs.frame_size))


def _under_vecnormalize(attributes: dict[str, Any], looks_plain: bool | None) -> bool:
    """Whether there is a sign of normalised observations. Off-policy models keep both kinds in any case."""
    if looks_plain or _last_observations(attributes)[1] is None:
        return False
    return looks_plain is False or "buffer_size" not in attributes


def _live_wrapper(layers: list[Any], attributes: dict[str, Any]) -> VecNormalize | None:
    wrappers = [layer for layer in layers if isinstance(layer, VecNormalize)]
    active = [wrapper for wrapper in wrappers if wrapper.norm_obs]
    if len(active) > 1:
        raise ValueError(f"VecNormalize normalises its observations {len(active)} times; {_OWN_INPUTS}")
    if active and attributes["num_timesteps"] and _moments_of(active[0]).count < 1:
        raise ValueError("its VecNormalize is a new one, without the statistics of its training")
    return next(iter(active or wrappers), None)


def _named_wrapper(setting: Statistics) -> VecNormalize | None:
    if isinstance(setting, VecNormalize):
        return setting
    if isinstance(setting, str | os.PathLike):
        file = Path(setting).expanduser()
        wrapper = _read_wrapper(file)
        note_source(file)
        return wrapper
    if setting is None or setting is False:
        return None
    raise ValueError(f"vecnormalize must be a file that VecNormalize.save wrote, or False, not {setting!r}")


def _wrapper_beside(model: Path, shown: Array | None, inputs: Inputs) -> VecNormalize | None:
    """From a file that is named for the model; or from one named for none, if its statistics fit."""
    own = [model.with_name(f"{model.stem}_{word}.pkl") for word in ("vecnormalize", "vec_normalize")]
    own.append(model.parent / model.stem / "vecnormalize.pkl")  # RL Zoo's
    if checkpoint := re.fullmatch(r"(.*)_(\d+_steps)", model.stem):
        own.append(model.with_name(f"{checkpoint[1]}_vecnormalize_{checkpoint[2]}.pkl"))
    shared = [model.with_name("vecnormalize.pkl"), model.with_name("vec_normalize.pkl")]
    if model.stem == "best_model":
        shared += sorted(model.parent.glob("*/vecnormalize.pkl"))
    files = [file for file in own + shared if file.is_file()]
    for file in files:
        wrapper = _read_wrapper(file)
        if file in own or _fits(wrapper, shown, inputs):
            note_source(file)
            return wrapper
    if files:
        raise ValueError(
            f"it was trained under VecNormalize, but {files[0]} seems to be from another model or another "
            "time; name the statistics to use with the setting vecnormalize=FILE"
        )
    return None


def _fits(wrapper: VecNormalize, shown: Array | None, inputs: Inputs) -> bool:
    if shown is None or not wrapper.norm_obs:
        return False
    normaliser = _normaliser_of(wrapper)
    if normaliser.size not in (inputs.frame_size, inputs.size):
        return False
    newest, places = slice(-inputs.frame_size, None), flag_places(inputs.frame_size)
    scaled = shown.reshape(len(shown), -1)[:, newest][:, places]
    flags = scaled * normaliser.deviation[newest][places] + normaliser.moments.mean.ravel()[newest][places]
    misfits = np.minimum(abs(flags), abs(flags - 1))
    return bool((misfits[abs(scaled) < normaliser.clip] < _MOST_MISFIT).all())


def _read_wrapper(file: Path) -> VecNormalize:
    if not file.is_file():
        raise ValueError(f"there is no file of VecNormalize statistics at {file}")
    try:
        with file.open("rb") as content:
            wrapper = pickle.load(content)  # VecNormalize.load would want an env
    except Exception as error:  # a damaged pickle fails in many ways
        raise ValueError(f"{file} could not be read as VecNormalize statistics: {error!r}") from error
    if not isinstance(wrapper, VecNormalize):
        raise ValueError(f"{file} was not written by VecNormalize.save")
    return wrapper


def _moments_of(wrapper: VecNormalize) -> Any:
    if isinstance(wrapper.obs_rms, dict):
        raise ValueError("its VecNormalize statistics are for a dict of observations")
    return wrapper.obs_rms


def _normaliser_of(wrapper: VecNormalize) -> Normaliser:
    normaliser = Normaliser(_moments_of(wrapper), wrapper.epsilon, wrapper.clip_obs)
    probe = np.full((1, *_moments_of(wrapper).mean.shape), 0.5, np.float32)
    if not np.allclose(np.reshape(wrapper.normalize_obs(probe), (1, -1)), normaliser(probe.reshape(1, -1))):  # type: ignore[arg-type]
        raise ValueError(f"{type(wrapper).__name__} does not normalise as VecNormalize does; {_OWN_INPUTS}")
    return normaliser
