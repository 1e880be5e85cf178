"""Gradient clipping and a step of Adam, as torch takes them, on packed weights."""

import math
from typing import NamedTuple

import numpy as np

from scat_env.arrays import Array
from scat_env.surface import rule, stack_array

from .matrices import LANES
from .packing import FIRST_WEIGHT

_NORM_EPSILON = 1e-6  # that of `clip_grad_norm_`
_NEGLIGIBLE = np.float32(1e-30)


class Adam(NamedTuple):
    learning_rate: float
    beta1: float
    beta2: float
    epsilon: float
    max_grad_norm: float


@rule
def _norm(numbers: Array) -> float:
    sums = stack_array(LANES, np.float64)  # one running sum would not be worked out in vectors
    for lane in range(LANES):
        sums[lane] = 0
    for first in range(0, len(numbers), LANES):
        for lane in range(LANES):
            sums[lane] += np.float64(numbers[np.uint64(first + lane)]) ** 2
    total = 0.0
    for lane in range(LANES):
        total += sums[lane]
    return math.sqrt(total)


@rule
def _flushed(moment: np.float32) -> np.float32:
    """An idle weight's moments would decay to subnormal numbers, which are slow on Intel's processors."""
    return np.float32(0) if abs(moment) < _NEGLIGIBLE else moment


@rule
def adam_step(adam: Adam, step: int, weights: Array, moments: Array, gradients: Array) -> None:
    """Steps count from 1. The rows of `gradients` are added up and clipped, into the first."""
    total, means, squares = gradients[0, FIRST_WEIGHT:], moments[0, FIRST_WEIGHT:], moments[1, FIRST_WEIGHT:]
    for part in range(1, len(gradients)):
        more = gradients[part, FIRST_WEIGHT:]
        for place in range(len(total)):
            total[place] += more[place]
    shrink = adam.max_grad_norm / (_norm(total) + _NORM_EPSILON)
    scale = np.float32(1.0 if shrink > 1 else shrink)
    rate = np.float32(adam.learning_rate / (1 - adam.beta1**step))
    unbiased, epsilon = np.float32(1 / math.sqrt(1 - adam.beta2**step)), np.float32(adam.epsilon)
    new_mean, new_square, kept = (
        np.float32(1 - adam.beta1),
        np.float32(1 - adam.beta2),
        np.float32(adam.beta2),
    )
    learned = weights[FIRST_WEIGHT:]
    for place in range(len(total)):
        gradient = total[place] = scale * total[place]
        mean = means[place] = _flushed(means[place] + new_mean * (gradient - means[place]))
        square = squares[place] = _flushed(kept * squares[place] + new_square * gradient * gradient)
        learned[place] -= rate * mean / (np.sqrt(square) * unbiased + epsilon)
