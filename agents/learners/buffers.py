"""Stores of experience, and the gradient step that learns from one."""

import zlib
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor

from scat_env import expand_observations
from scat_env.arrays import Array

from .checks import require_room
from .contract import Diverged
from .task import Task

_MAX_GRAD_NORM = 10.0
_USUAL_CAPACITY = 100_000


def row_of(task: Task, key: str, capacity: int, *observations: str, **columns: str) -> np.dtype:
    """A buffer's struct, with these compact observations. Raises ValueError if the buffer cannot fit."""
    width = task.config.network.layout.compact_size(task.rules.num_players)
    row = np.dtype([*((name, "u1", width) for name in observations), *columns.items()])
    require_room(row.itemsize, {f"custom.arguments.{key}": (capacity, _USUAL_CAPACITY)})
    return row


def tensor_of(task: Task, column: Array) -> Tensor:
    """A column of a buffer, or an env's compact observations, as a network takes it."""
    compact = column.dtype == np.uint8
    array = expand_observations(column, task.memory, task.encoding) if compact else column.copy()
    return torch.from_numpy(array).to(task.device)


def descend(policy: Any, loss: Tensor, learning_rate: float) -> float:
    """One step of the policy's optimiser. Returns the loss."""
    if not loss.isfinite():
        raise Diverged.because("the loss is not finite")
    update_learning_rate(policy.optimizer, learning_rate)
    policy.optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(policy.parameters(), _MAX_GRAD_NORM)
    policy.optimizer.step()
    return loss.item()


class Replay:
    """A store of experience that keeps the latest rows. Each is a struct."""

    def __init__(self, capacity: int, row: np.dtype, rng: np.random.Generator) -> None:
        self.rows, self.rng = np.zeros(capacity, row), rng
        self.offered = 0

    def __len__(self) -> int:
        return min(self.offered, len(self.rows))

    def add(self, rows: Array) -> None:
        places = self.places_for(self.offered + np.arange(len(rows)))
        kept = places < len(self.rows)
        self.rows[places[kept]] = rows[kept]
        self.offered += len(rows)

    def places_for(self, numbers: Array) -> Array:
        """Where the rows with these running numbers go. A place beyond the end drops its row."""
        return numbers % len(self.rows)

    def sample(self, count: int) -> Array:
        return self.rows[self.rng.integers(len(self), size=count)]

    def clear(self) -> None:
        self.offered = 0

    def save(self) -> tuple[int, bytes]:
        return self.offered, zlib.compress(self.rows[: len(self)].tobytes(), level=1)

    def restore(self, state: tuple[int, bytes]) -> None:
        self.offered, packed = state
        self.rows[: len(self)] = np.frombuffer(zlib.decompress(packed), self.rows.dtype)


class Reservoir(Replay):
    """Keeps a uniform sample of all the rows that it was ever offered."""

    def places_for(self, numbers: Array) -> Array:
        return np.where(numbers < len(self.rows), numbers, self.rng.integers(numbers + 1))
