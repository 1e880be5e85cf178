"""What a network is shown: a layout of the observation, which may be normalised and stacked."""

import copy
import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from scat_env import Game, Rules, View, ViewBatch
from scat_env.arrays import Array
from scat_env.observation import LAYOUTS, Layout
from scat_env.runtime.steps import steps_told_to

from .features import FEATURES

MAX_FRAMES = 1024
FEATURES_KEY = "scat_features"  # the attribute of an observation space that names a suit policy's features
_UNRECORDED_FEATURES = "suits-v0"  # what a file means if it records none
_TRIAL_VIEWS = 500


class Moments(Protocol):
    @property
    def mean(self) -> Array: ...
    @property
    def var(self) -> Array: ...


class FixedMoments(NamedTuple):
    mean: Array
    var: Array


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Does what SB3's `VecNormalize` does. A live model's `moments` move on as it trains."""

    moments: Moments
    epsilon: float
    clip: float

    def __post_init__(self) -> None:
        finite = np.isfinite(self.moments.mean).all() and np.isfinite(self.moments.var).all()
        if not (finite and (self.moments.var + self.epsilon > 0).all() and self.clip > 0):
            raise ValueError("its VecNormalize statistics are NaN, infinite or negative")

    @property
    def size(self) -> int:
        return self.moments.mean.size

    @property
    def deviation(self) -> Array:
        return np.sqrt(self.moments.var.ravel() + self.epsilon)

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.moments.mean.ravel()) / self.deviation
        return scaled.clip(-self.clip, self.clip).astype(np.float32)


@dataclass(frozen=True)
class Inputs:
    """A `normaliser` as long as one frame comes before the stacking, and a longer one after it.

    A network that was not `masked` in training has its illegal moves replaced, as the env replaces them.
    """

    layout: Layout
    num_players: int
    frames: int = 1
    normaliser: Normaliser | None = None
    masked: bool = True

    def __post_init__(self) -> None:
        if self.normaliser and self.normaliser.size not in (self.frame_size, self.size):
            raise ValueError(
                f"its VecNormalize statistics are for observations of length {self.normaliser.size}, "
                f"not {self.size}"
            )

    @property
    def frame_size(self) -> int:
        return self.layout.size(self.num_players)

    @property
    def size(self) -> int:
        return self.frames * self.frame_size

    @property
    def plain(self) -> bool:
        return self.frames == 1 and self.normaliser is None

    def frame(self, views: ViewBatch) -> Array:
        """A row for each view: all of the input, unless frames are stacked."""
        observations = views.encoded(self.layout)
        if self.normaliser and self.normaliser.size == self.frame_size:
            return self.normaliser(observations)
        return observations

    def stacked(self, frames: Array) -> Array:
        """The input for rows of frames, each oldest first."""
        if self.normaliser and self.normaliser.size != self.frame_size:
            return self.normaliser(frames)
        return frames

    def __deepcopy__(self, memo: dict[int, Any]) -> "Inputs":
        return replace(self, normaliser=copy.deepcopy(self.normaliser, memo))


def inputs_of_size(size: int, layouts: Sequence[Layout], frames: int | None, masked: bool) -> Inputs:
    """The layout and the table that give `size` numbers in so many `frames`, or else in as few as can be."""
    for count in [frames] if frames else range(1, MAX_FRAMES + 1):
        for layout in layouts:  # no two of one encoding have a length in common
            if size % count == 0 and (players := layout.players_for(size // count)):
                return Inputs(layout, players, count, masked=masked)
    raise ValueError(
        f"no Scat environment has observations of length {size}"
        + (f" in {frames} stacked frames" if frames and frames > 1 else "")
        + (f" in the layout {layouts[0].id}" if len(layouts) == 1 else "; a wrapper may have changed them")
    )


def known_layout(id: object) -> Layout:
    """The layout that a file records."""
    if not isinstance(id, str) or id not in LAYOUTS:
        raise ValueError(
            f"it was trained on the observation layout {id!r}, but this scat-env has only "
            f"{', '.join(LAYOUTS)}; try upgrading it"
        )
    return LAYOUTS[id]


def require_features(id: object) -> None:
    """Refuse a suit network whose file records other features than ours."""
    id = _UNRECORDED_FEATURES if id is None else id
    if id != FEATURES:
        raise ValueError(
            f"it was trained on the features {id!r}, but this scat-env has only {FEATURES}; try upgrading it"
        )


@functools.lru_cache(maxsize=4)
def trial_views(rules: Rules) -> ViewBatch:
    """Positions from random play, in which two agents can be seen to play alike."""
    rng, views, seeds = np.random.default_rng(0), list[View](), itertools.count()
    with steps_told_to(None):  # a run must not take them for training
        while len(views) < _TRIAL_VIEWS:
            game = Game(rules, next(seeds))
            while game.to_move is not None and len(views) < _TRIAL_VIEWS:
                views.append(game.view(game.to_move))
                game.step(rng.choice(views[-1].legal_actions))
    trials = ViewBatch.of(views)
    trials.chances[:] = rng.random(len(views))
    return trials
