"""A suit network's weights as one flat array, which starts with a plan of where everything lies.

Each layer is stored transposed, with its outputs padded to whole vectors, and its bias as one more row.
The plan also lays out a row of working memory, in which each layer's outputs have columns of their own.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, NUM_SUITS
from scat_env.rules import MAX_PLAYERS
from scat_env.surface import rule, struct

from ..features.descriptors import RIVAL_SIZE, SUIT_SIZE
from ..features.habits import HABITS_SIZE
from ..features.pointers import POINTER
from ..features.position import CHOICE_SIZE, STAKES_SIZE, TABLE_SIZE
from .matrices import LANES

MAX_WIDTH, MAX_DEPTH = 4096, 32
STAKES_WIDTH = 32
_LINE = 16  # numbers in a cache line

LAYER = struct(
    start="i8",
    inputs="i8",
    outputs="i8",
    step="i8",
    has_bias="i8",
    flipped_start="i8",  # in a second array, which holds it as torch does, for the backward pass
    flipped_step="i8",  # 0 for a layer that reads features, as they need no gradient
)
_LAYERS = (
    *("suit", "rival", "table", "from_suits", "from_rivals", "moves_and_value"),
    *("context", "discard", "discard_logit", "stakes", "stakes_value", "habits"),
)
_COLUMNS = (
    *("suits_at", "suit_pool_at", "rival_pool_at", "trunk_at", "heads_at", "context_at", "discards_at"),
    *("discard_logits_at", "stakes_at", "standing_at", "rivals_at"),
    *("trunk_gradient_at", "spare_at", "features_at"),
)
PLAN = struct(
    width="i8",  # this and `narrow` are padded
    narrow="i8",
    depth="i8",
    **dict.fromkeys(_COLUMNS, "i8"),
    **dict.fromkeys(_LAYERS, LAYER),
    deeper=(LAYER, MAX_DEPTH),
    withdrawn="i8",  # these weights are out of date
)
_PLAN_TYPE = numba.from_dtype(PLAN)


@intrinsic
def plan_of(typing: Any, weights: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(_PLAN_TYPE))

    return _PLAN_TYPE(POINTER), emit


@rule
def padded(count: int) -> int:
    return -(-count // LANES) * LANES


@rule
def row_step(count: int) -> int:
    """An odd number of cache lines, as rows a power of two apart would push each other out of the cache."""
    return count if count <= 2 * _LINE else (-(-count // _LINE) | 1) * _LINE


def aligned_zeros(count: int) -> Array:
    """Float32 numbers that start at a cache line."""
    room = np.zeros(count + _LINE, np.float32)
    first = -room.ctypes.data // room.itemsize % _LINE
    return room[first : first + count]


FIRST_WEIGHT = row_step(PLAN.itemsize // 4)


class Layer(NamedTuple):
    name: str
    outputs: int
    inputs: int
    reads_features: bool = False
    has_bias: bool = False


def _layers(width: int, depth: int, habits: bool) -> Iterator[Layer]:
    """In the order of the plan's layers."""
    narrow = width // 4
    yield Layer("suit", narrow, SUIT_SIZE, True)
    yield Layer("rival", narrow, RIVAL_SIZE, True)
    yield Layer("table", width, TABLE_SIZE, True)
    yield Layer("from_suits", width, narrow)
    yield Layer("from_rivals", width, narrow)
    yield Layer("moves_and_value", MAX_CHOICES + 1, width)
    yield Layer("context", narrow, width)
    yield Layer("discard", narrow, CHOICE_SIZE, True)
    yield Layer("discard_logit", 1, narrow)
    yield Layer("stakes", STAKES_WIDTH, STAKES_SIZE, True)
    yield Layer("stakes_value", 2, STAKES_WIDTH)
    yield Layer("habits", width, HABITS_SIZE if habits else 0, True)
    for place in range(depth):
        yield Layer(f"deeper.{place}", width, width, has_bias=True)


def suit_shapes(width: int, depth: int, habits: bool) -> dict[str, tuple[int, ...]]:
    """The shape of each array in `SuitNetwork.state_dict`."""
    layers = (layer for layer in _layers(width, depth, habits) if habits or layer.name != "habits")
    weights = {f"{layer.name}.weight": (layer.outputs, layer.inputs) for layer in layers}
    return {**weights, **{f"deeper.{place}.bias": (width,) for place in range(depth)}}


def _column_counts(width: int, narrow: int, depth: int) -> tuple[int, ...]:
    """In the order of the plan's columns. The trunk is followed by each deeper layer's output and sum."""
    return (
        *(NUM_SUITS * narrow, narrow, narrow, (1 + 2 * depth) * width, LANES, narrow, MAX_CHOICES * narrow),
        *(MAX_CHOICES * LANES, STAKES_WIDTH, LANES, (MAX_PLAYERS - 1) * narrow),
        *(width, max(narrow, STAKES_WIDTH)),
    )


class Packing:
    """Where some layers' weights lie, by their names in a `state_dict`. `layers` has a LAYER for each."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.size, self.flipped_size = FIRST_WEIGHT, 0
        self._pieces: dict[str, tuple[slice, int]] = {}  # by name, the place and the step
        self.layers = [self._place(layer) for layer in layers]
        self.plan = np.zeros(1, PLAN)

    def _place(self, layer: Layer) -> tuple[int, ...]:
        if not layer.inputs:
            return (0,) * len(LAYER.names or ())
        inputs = layer.inputs if layer.reads_features else padded(layer.inputs)
        outputs = padded(layer.outputs)
        start, step, has_bias = self.size, row_step(outputs), layer.has_bias
        flipped_start, flipped_step = self.flipped_size, 0 if layer.reads_features else row_step(inputs)
        self.size += row_step((inputs + 1) * step)
        self.flipped_size += row_step(outputs * flipped_step)
        self._pieces[f"{layer.name}.weight"] = slice(start, start + layer.inputs * step), step
        if has_bias:
            bias = start + inputs * step
            self._pieces[f"{layer.name}.bias"] = slice(bias, bias + step), step
        return start, inputs, outputs, step, has_bias, flipped_start, flipped_step

    def _pairs(self, named: Mapping[str, Array], packed: Array) -> Iterator[tuple[Array, Array]]:
        """Views of the same numbers in both."""
        for name, (place, step) in self._pieces.items():
            yield named[name].T, packed[place].reshape(-1, step)[:, : len(named[name])]

    def pack(self, named: Mapping[str, Array]) -> Array:
        packed = aligned_zeros(self.size)
        packed.view(np.uint8)[: PLAN.itemsize] = self.plan.view(np.uint8)
        for theirs, ours in self._pairs(named, packed):
            ours[:] = theirs
        return packed

    def unpack(self, packed: Array, named: Mapping[str, Array]) -> None:
        """Write into the named arrays."""
        for theirs, ours in self._pairs(named, packed):
            theirs[:] = ours.reshape(theirs.shape)


class SuitPacking(Packing):
    """For a suit network of one shape, with its plan."""

    def __init__(self, width: int, depth: int, habits: bool = False) -> None:
        super().__init__(_layers(width, depth, habits))
        self.width, self.depth, self.habits = width, depth, habits
        self.shapes = suit_shapes(width, depth, habits)
        sizes = padded(width), padded(width // 4), depth
        columns = itertools.accumulate(_column_counts(*sizes), initial=0)
        fields = [*sizes, *columns, *itertools.chain(*self.layers)]
        self.plan.view(np.int64)[: len(fields)] = fields
        self.features_at = int(self.plan["features_at"][0])

    def fits(self, named: Mapping[str, Array]) -> bool:
        single_precision = all(array.dtype == np.float32 for array in named.values())
        return single_precision and {name: array.shape for name, array in named.items()} == self.shapes


packing_for = functools.lru_cache(maxsize=32)(SuitPacking)
