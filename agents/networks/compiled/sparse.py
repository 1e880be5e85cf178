"""A linear layer and its gradients, for inputs that are mostly alike or mostly 0.

An observation differs from the usual one in about a sixth of its numbers, and most ReLU units are off.
Only the rest is multiplied. Weights are `[input, output]`, with a multiple of LANES outputs.
"""

import numpy as np

from scat_env.arrays import Array
from scat_env.surface import kernel, rule

from ..features.pointers import Pointer, at, clear, copy
from .matrices import (
    LANES,
    Product,
    add_vectors,
    as_places,
    list_columns_in_use,
    list_lanes_in_use,
    multiply,
    subtract_vectors,
    transpose_square,
)
from .packing import row_step

NO_FLOOR = -np.inf
_VOTERS = 16
_BLOCK = 128  # rows whose gradients stay in cache
_FIRST_ROW = as_places([0])


def usual_row(inputs: Array) -> Array:
    """For each column, the value that most of some rows have. Any row would do, but more slowly."""
    usual = np.zeros(inputs.shape[1], np.float32)
    _vote(inputs, np.zeros_like(usual), usual)
    return usual


def layer_outputs(
    inputs: Array, rows: Array, usual: Array, weights: Array, bias: Array, floor: float
) -> Array:
    """`max(inputs[rows] @ weights + bias, floor)`."""
    outputs = np.empty((len(rows), weights.shape[1]), np.float32)
    _forward(inputs, rows, usual, weights, bias, floor, _work(3, weights), outputs)
    return outputs


def add_layer_gradients(
    inputs: Array, rows: Array, usual: Array, by_output: Array, by_weight: Array, by_bias: Array
) -> None:
    """Add `inputs[rows].T @ by_output` to `by_weight`, and the sum of its rows to `by_bias`."""
    work, users = _work(_BLOCK + 3, by_weight), np.empty((len(by_weight), row_step(_BLOCK)), np.float32)
    integers = tuple(each.view(np.uint32) for each in (work[_BLOCK], work[_BLOCK + 1], users))
    _backward(inputs, rows, usual, by_output, work, users, integers, by_weight, by_bias)


def _work(rows: int, weights: Array) -> Array:
    return np.empty((rows, row_step(max(weights.shape) + LANES)), np.float32)


def transposed(matrix: Array) -> Array:
    out = np.empty(matrix.shape[::-1], np.float32)
    transpose(matrix, out)
    return out


@kernel
def transpose(matrix: Array, out: Array) -> None:
    """As much as both have room for. NumPy's own way is slow where a side is a power of two."""
    rows, columns = min(matrix.shape[0], out.shape[1]), min(matrix.shape[1], out.shape[0])
    whole_rows, whole_columns = rows - rows % LANES, columns - columns % LANES
    for row in range(0, whole_rows, LANES):
        for column in range(0, whole_columns, LANES):
            transpose_square(at(out[column], row), out.shape[1], at(matrix[row], column), matrix.shape[1])
    for row in range(rows):
        for column in range(whole_columns if row < whole_rows else 0, columns):
            out[column, row] = matrix[row, column]


@kernel
def keep_where_positive(gradients: Array, outputs: Array) -> None:
    """The way back through a ReLU."""
    for row in range(len(gradients)):
        for column in range(gradients.shape[1]):
            gradients[row, column] = gradients[row, column] if outputs[row, column] > 0 else 0


@kernel
def _vote(inputs: Array, leads: Array, usual: Array) -> None:
    """Boyer and Moore's majority vote."""
    for row in range(0, len(inputs), len(inputs) // _VOTERS + 1):
        for column in range(len(usual)):
            usual[column] = inputs[row, column] if leads[column] == 0 else usual[column]
            leads[column] += np.float32(1 if inputs[row, column] == usual[column] else -1)


@rule
def _list_differences(out: Pointer, places: Pointer, row: Pointer, usual: Array) -> int:
    whole, count = len(usual) - len(usual) % LANES, 0
    for column in range(0, whole, LANES):
        subtract_vectors(at(out, column), at(row, column), at(usual, column))
        count += list_lanes_in_use(at(places, count), out, 0, 1, column, LANES)
    for column in range(whole, len(usual)):
        out[column] = row[column] - usual[column]
    return count + list_lanes_in_use(at(places, count), out, 0, 1, whole, len(usual) - whole)


@rule
def _add_rows(
    out: Pointer, start: Pointer, factors: tuple, matrix: Array, listed: tuple, floor: float
) -> None:
    """`start` plus the listed rows of the matrix, each times its factor.

    One row of the result at a time: tiles of four have too few zeros in common to be any faster.
    """
    (first, step), (places, count), width = factors, listed, matrix.shape[1]
    rows, right = at(_FIRST_ROW, 0), at(matrix, 0)
    multiply(Product(out, 0, start, 0, first, 0, step, right, width, rows, places, count, floor), 1, width)


@kernel
def _forward(
    inputs: Array,
    rows: Array,
    usual: Array,
    weights: Array,
    bias: Array,
    floor: float,
    work: Array,
    out: Array,
) -> None:
    row, places, start = at(work[0], 0), at(work[1], 0), at(work[2], 0)
    copy(row, at(usual, 0), len(usual))
    count = list_columns_in_use(places, row, 0, 1, len(usual))
    _add_rows(start, at(bias, 0), (row, 1), weights, (places, count), NO_FLOOR)
    for place in range(len(rows)):
        count = _list_differences(row, places, at(inputs[rows[place]], 0), usual)
        _add_rows(at(out[place], 0), start, (row, 1), weights, (places, count), floor)


@kernel
def _backward(
    inputs: Array,
    rows: Array,
    usual: Array,
    by_output: Array,
    work: Array,
    users: Array,
    integers: tuple[Array, ...],
    by_weight: Array,
    by_bias: Array,
) -> None:
    """For each column, `users` lists the rows of a block that differ there."""
    (columns, counts, user_numbers), total, width = integers, work[_BLOCK + 2], len(by_bias)
    clear(at(total, 0), width)
    for first in range(0, len(rows), _BLOCK):
        block = by_output[first : first + _BLOCK]
        clear(at(work[_BLOCK + 1], 0), len(usual))
        for row in range(len(block)):
            source = at(inputs[rows[first + row]], 0)
            for place in range(_list_differences(at(work[row], 0), at(work[_BLOCK], 0), source, usual)):
                changed = columns[np.uint64(place)]
                user_numbers[changed, counts[changed]] = row
                counts[changed] += 1
            for output in range(0, width, LANES):
                add_vectors(at(total, output), at(total, output), at(block[row], output))
        for column in range(len(usual)):
            if counts[column]:
                out, listed = at(by_weight[column], 0), (at(users[column], 0), np.int64(counts[column]))
                _add_rows(out, out, (at(work, column), work.shape[1]), block, listed, NO_FLOOR)
    for output in range(width):
        by_bias[output] += total[output]
    for column in range(len(usual)):
        common = usual[column]
        if common:
            for output in range(width):
                by_weight[column, output] += common * total[output]
