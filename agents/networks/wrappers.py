"""Finds out what an SB3 model was shown in training, so that it is never scored on anything else.

A live model's wrappers are tried. A saved one has only its last observations, which betray most wrappers.
"""

import os
import pickle
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack, VecNormalize

from scat_env import Rules
from scat_env.arrays import Array
from scat_env.cards import HAND_SIZE, NUM_CARDS, NUM_PLACES, NUM_RANKS, NUM_SUITS
from scat_env.observation import SCORE_STEPS
from scat_env.rules import MAX_SCORE

from ..utils.imports import note_source
from .inference import vector_in
from .inputs import Inputs, Normaliser
from .probes import change_made_by, layers_of
from .serialization import LAST_OBSERVATIONS

Statistics = str | os.PathLike[str] | VecNormalize | bool | None

_MOST_MISFIT = 0.05  # between a model's last observation, with the normalising undone, and 0 or 1
_ROUNDING = 0.1  # of a unit, which allows for half precision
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
    if not isinstance(origin, VecEnv):
        return _with_normaliser(inputs, attributes, [], origin, vecnormalize, frames)
    layers = layers_of(origin)
    # A wrapper that is caught in the act gives the clearest cause, so it is tried first.
    live = _live_wrapper(layers, attributes)
    shown = replace(inputs, normaliser=_normaliser_of(live)) if live and live.norm_obs else inputs
    if change := change_made_by(origin, shown):
        raise ValueError(f"{change}; {_OWN_INPUTS}")
    return _with_normaliser(inputs, attributes, layers, origin, vecnormalize, frames)


def frames_in(origin: VecEnv | Path | None) -> int | None:
    """How many frames a live model's one `VecFrameStack` stacks."""
    stacks = [layer for layer in layers_of(origin) if isinstance(layer, VecFrameStack)]
    return stacks[0].stacked_obs.n_stack if len(stacks) == 1 else None


def could_be_of(rules: Rules, attributes: dict[str, Any], inputs: Inputs) -> bool:
    """False if the model's last observations show a larger deck: it has gone on to train in another env."""
    shown, unnormalised = _last_observations(attributes)
    seen = shown if unnormalised is None else unnormalised
    if seen is None:
        return True
    stocks = _newest_frames(seen, inputs)[:, inputs.layout.slices(inputs.num_players)["stock"]]
    return round(stocks.max() * NUM_CARDS) < len(rules.deck) - 2 * HAND_SIZE


def _with_normaliser(
    inputs: Inputs,
    attributes: dict[str, Any],
    layers: list[Any],
    origin: VecEnv | Path | None,
    vecnormalize: Statistics,
    frames: int | None,
) -> Inputs:
    space = vector_in(attributes["observation_space"])
    _require_known_stacking(inputs, space, layers, frames)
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
    if looks_plain is False or (looks_plain is None and not ((space.low == 0) & (space.high == 1)).all()):
        raise ValueError(
            f"it was trained on observations that had been normalised or changed by a wrapper; {_OWN_INPUTS}"
        )
    return inputs


def _last_observations(attributes: dict[str, Any]) -> tuple[Array | None, Array | None]:
    """What the model was last shown, and a recent observation from before any VecNormalize."""
    shown, unnormalised = (vector_in(attributes.get(name)) for name in LAST_OBSERVATIONS)
    return shown, unnormalised


def _require_known_stacking(inputs: Inputs, space: gym.Space, layers: list[Any], frames: int | None) -> None:
    """Libraries pad an episode's first frames differently, so the length alone does not say what to do."""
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


def _newest_frames(observations: Array, inputs: Inputs) -> Array:
    return np.asarray(observations, float).reshape(len(observations), -1)[:, -inputs.frame_size :]


def _are_ours(observations: Array, inputs: Inputs) -> bool:
    """Whether an env could have given the newest frame of each row: its pieces must fit each other."""
    rows = _newest_frames(observations, inputs)
    if rows.shape[1] < inputs.frame_size:
        return False
    at, units = inputs.layout.slices(inputs.num_players), _units(inputs)
    counts = rows[:, units > 0] / units[units > 0]
    checks = [(rows >= 0) & (rows <= 1), abs(counts - counts.round()) < _ROUNDING]
    checks += [np.diff(rows[:, place]) <= 0 for name, place in at.items() if name.endswith("_steps")]
    checks += [rows[:, at[name]].sum(axis=1) <= 1 for name in ("phase", "top_suit", "top_rank") if name in at]
    held, mask = rows[:, at["hand" if "hand" in at else "points"]] > 0, rows[:, at["action_mask"]]
    suits = (rows[:, at["suit_counts"]] * NUM_PLACES).round()
    checks += [mask[:, : held.shape[1]] <= held, rows[:, at["score_without"]] <= held]
    checks += [suits.sum(axis=1) == held.sum(axis=1), (rows[:, at["suit_totals"]] > 0) == (suits > 0)]
    checks += _summaries_hold({name: rows[:, place] for name, place in at.items()})
    if "hand" in at:
        checks += [held.reshape(-1, NUM_SUITS, NUM_RANKS).sum(axis=2) == suits]
        checks += [rows[:, at["seat_0.to_move"]][:, 0] >= mask[:, :-1].any(axis=1)]  # anyone may have to pass
    return all(check.all() for check in checks)


def _summaries_hold(pieces: dict[str, Array]) -> list[Array]:
    """Whether the pieces that restate others agree with them."""
    score = (2 * MAX_SCORE * pieces["score"]).round() / 2
    steps = np.arange(MAX_SCORE - SCORE_STEPS, MAX_SCORE)
    reached = pieces["score_steps"] if "score_steps" in pieces else 1 - pieces["score_below"]
    checks = [reached.round() == (score >= steps), (score[:, 0] > 0) == pieces["suit_totals"].any(axis=1)]
    if "top" in pieces:
        checks += [abs(pieces["top"].sum(axis=1, keepdims=True) - pieces["top_points"]) < _MOST_MISFIT]
    return checks


def _units(inputs: Inputs) -> Array:
    """For each number of a frame, what it is a whole count of; 0 where it may be any fraction."""
    pieces = inputs.layout.pieces(inputs.num_players)
    units = np.repeat([piece.unit for piece in pieces], [piece.size for piece in pieces])
    return np.r_[units, np.ones(inputs.layout.num_actions)]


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
    newest, places = slice(-inputs.frame_size, None), _units(inputs) == 1
    scaled = _newest_frames(shown, inputs)[:, places]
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
        raise ValueError(f"VecNormalize normalises its dict of observations; {_OWN_INPUTS}")
    return wrapper.obs_rms


def _normaliser_of(wrapper: VecNormalize) -> Normaliser:
    normaliser = Normaliser(_moments_of(wrapper), wrapper.epsilon, wrapper.clip_obs)
    probe = np.full((1, *_moments_of(wrapper).mean.shape), 0.5, np.float32)
    if not np.allclose(np.reshape(wrapper.normalize_obs(probe), (1, -1)), normaliser(probe.reshape(1, -1))):  # type: ignore[arg-type]
        raise ValueError(f"{type(wrapper).__name__} does not normalise as VecNormalize does; {_OWN_INPUTS}")
    return normaliser
