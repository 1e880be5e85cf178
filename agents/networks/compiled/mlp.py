"""An MLP of ReLU units without torch: its forward and backward passes, on weights in one flat array."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scat_env.arrays import Array

from .matrices import LANES
from .packing import FIRST_WEIGHT, aligned_zeros
from .sparse import NO_FLOOR, add_layer_gradients, keep_where_positive, layer_outputs, transpose, transposed

_CACHE_LINE = 16  # numbers


class Layer(NamedTuple):
    weights: Array  # [input, output]
    bias: Array


class PackedMlps:
    """Some MLPs, or numbers that go with their weights. An MLP's sizes run from its inputs to its outputs.

    Outputs are padded with zeros to a multiple of LANES, so the hidden layers must need no padding.
    """

    def __init__(self, sizes: Sequence[Sequence[int]], flat: Array | None = None) -> None:
        shapes = [
            [(inputs + 1, -(-outputs // LANES) * LANES) for inputs, outputs in itertools.pairwise(each)]
            for each in sizes
        ]
        rooms = [-(-rows * columns // _CACHE_LINE) * _CACHE_LINE for each in shapes for rows, columns in each]
        self.sizes, self.flat = sizes, aligned_zeros(FIRST_WEIGHT + sum(rooms)) if flat is None else flat
        starts = itertools.accumulate(rooms, initial=FIRST_WEIGHT)
        self.mlps = [[self._layer_at(next(starts), *shape) for shape in each] for each in shapes]

    def _layer_at(self, start: int, rows: int, columns: int) -> Layer:
        block = self.flat[start : start + rows * columns].reshape(rows, columns)
        return Layer(block[:-1], block[-1])

    def fill(self, arrays: Sequence[Array]) -> "PackedMlps":
        """From each layer's weights and bias in turn, shaped as torch has them."""
        for layer, weights, bias in self._beside(arrays):
            transpose(np.ascontiguousarray(weights), layer.weights)
            layer.bias[: len(bias)] = bias
        return self

    def copy_to(self, arrays: Sequence[Array]) -> None:
        for layer, weights, bias in self._beside(arrays):
            weights[:], bias[:] = transposed(layer.weights)[: len(bias)], layer.bias[: len(bias)]

    def _beside(self, arrays: Sequence[Array]) -> Iterator[tuple[Layer, Array, Array]]:
        return zip(itertools.chain(*self.mlps), arrays[::2], arrays[1::2], strict=True)


class Pass:
    """An MLP at work on `inputs[rows]`. `usual` is their `usual_row`, and `outputs` are padded."""

    def __init__(self, layers: list[Layer], inputs: Array, rows: Array, usual: Array) -> None:
        self._layers, self._inputs = layers, []
        for layer in layers:
            self._inputs.append((inputs, rows, usual))
            inputs = layer_outputs(inputs, rows, usual, *layer, NO_FLOOR if layer is layers[-1] else 0.0)
            rows, usual = in_order(len(rows)), zeros(inputs.shape[1])
        self.outputs = inputs

    def add_gradients(self, by_output: Array, gradients: list[Layer]) -> None:
        for place in reversed(range(len(self._layers))):
            add_layer_gradients(*self._inputs[place], by_output, *gradients[place])
            if place:
                by_output = times(by_output, transposed(self._layers[place].weights))
                keep_where_positive(by_output, self._inputs[place][0])


def times(left: Array, right: Array) -> Array:
    """`left @ right`, where most of `left` is 0."""
    return layer_outputs(left, in_order(len(left)), zeros(len(right)), right, zeros(right.shape[1]), NO_FLOOR)


@functools.lru_cache(maxsize=64)
def in_order(count: int) -> Array:
    return np.arange(count)


@functools.cache
def zeros(count: int) -> Array:
    return np.zeros(count, np.float32)
