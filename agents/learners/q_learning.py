"""DQN at tables where the learner plays every seat: the best responses of NFSP and PSRO."""

import zlib
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor

from scat_env import expand_observations
from scat_env.arrays import Array
from scat_env.envs.all_seats import Turns
from scat_env.envs.spaces import action_space, observation_space

from ..base import sample_actions
from ..networks.agent import agent_for, frozen
from ..networks.serialization import copied
from .checks import require_room
from .contract import AnyAgent, Diverged
from .model import adam_on, policy_for
from .settings import SELF, LearnerConfig
from .task import Task

_MAX_GRAD_NORM = 10.0
_USUAL_CAPACITY = 100_000


def require_plain_self_play(config: LearnerConfig) -> None:
    """Refuses the parts of a config that these learners would otherwise ignore."""
    name = config.algorithm
    if list(config.opponents) != [SELF]:
        raise ValueError(f'{name} learns from self-play alone; set opponents = "{SELF}"')
    if config.section:
        raise ValueError(f"{name} does not use [{config.section}]; its settings are under [custom.arguments]")
    if config.custom.policy:
        raise ValueError(f"{name} takes its networks from [network], and no custom.policy")


def row_of(task: Task, key: str, capacity: int, *observations: str, **columns: str) -> np.dtype:
    """A buffer's struct, with these compact observations. Raises ValueError if the buffer cannot fit."""
    width = task.config.network.layout.compact_size(task.rules.num_players)
    row = np.dtype([*((name, "u1", width) for name in observations), *columns.items()])
    require_room(row.itemsize, {f"custom.arguments.{key}": (capacity, _USUAL_CAPACITY)})
    return row


def tensor_of(task: Task, column: Array) -> Tensor:
    """A column of a buffer, or an env's compact observations, as a network takes it."""
    array = expand_observations(column, task.memory, task.encoding) if column.ndim == 2 else column.copy()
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


class QLearning:
    """One Q-network for all seats. A transition runs from a seat's decision to the same seat's next one."""

    def __init__(
        self, task: Task, gamma: float, replay_size: int, batch_size: int, target_every: int
    ) -> None:
        self.task, self.gamma, self.batch_size, self.target_every = task, gamma, batch_size, target_every
        kind, settings = policy_for(DQN, task.config, adam_on(task.device))
        seen = observation_space(task.config.network.layout, task.rules.num_players)
        self.policy = kind(seen, action_space(task.config.network.layout), lambda _: 0.0, **settings).to(
            task.device
        )
        row = row_of(task, "replay_size", replay_size, "seen", "next", action="i8", reward="f4", going_on="?")
        self.replay, self.updates = Replay(replay_size, row, task.rng), 0
        self._latest = np.zeros((task.config.num_envs, task.rules.num_players), row)
        self._open = np.zeros(self._latest.shape, bool)

    def choose(self, turns: Turns, rows: Array, epsilon: float) -> Array:
        """An epsilon-greedy move at each of these tables."""
        if not len(rows):
            return rows
        with torch.inference_mode():
            values = self.policy.q_net(tensor_of(self.task, turns.observations[rows])).cpu().numpy()
        masks, (exploring, chances) = turns.masks[rows], self.task.rng.random((2, len(rows)))
        best = np.where(masks, values, -np.inf).argmax(axis=1)
        return np.where(exploring < epsilon, sample_actions(masks, chances), best)

    def remember(self, before: Turns, actions: Array, after: Turns, rows: Array) -> None:
        """Open a transition for the move at each of these tables, and store those that the step completed."""
        latest, movers = self._latest, (rows, before.seats[rows])
        latest["seen"][movers], latest["action"][movers] = before.observations[rows], actions[rows]
        latest["reward"][movers], self._open[movers] = 0, True
        latest["reward"] += after.rewards
        latest["going_on"] = after.in_game & ~after.terminated[:, None]
        to_move = after.seats[:, None] == np.arange(latest.shape[1])
        complete = self._open & (to_move | ~latest["going_on"])
        transitions = latest[complete]
        transitions["next"] = after.observations[complete.nonzero()[0]]
        self.replay.add(transitions)
        self._open &= ~complete

    def forget(self) -> None:
        """For when the rival changes, and what was seen of the last one would mislead."""
        self.replay.clear()
        self._open[:] = False

    def update(self, learning_rate: float) -> dict[str, float]:
        """One gradient step, once there is a batch to learn from. Returns figures to log."""
        if len(self.replay) < min(self.batch_size, len(self.replay.rows)):
            return {}
        rows = self.replay.sample(self.batch_size)
        batch = {name: tensor_of(self.task, rows[name]) for name in rows.dtype.names or ()}
        with torch.no_grad():
            ahead = batch["going_on"] * self.policy.q_net_target(batch["next"]).amax(1)
        targets = batch["reward"] + self.gamma * ahead
        values = self.policy.q_net(batch["seen"]).gather(1, batch["action"][:, None]).squeeze(1)
        loss = descend(self.policy, torch.nn.functional.mse_loss(values, targets), learning_rate)
        self.updates += 1
        if self.updates % self.target_every == 0:
            self.policy.q_net_target.load_state_dict(self.policy.q_net.state_dict())
        return {"train/q_loss": loss}

    def greedy_agent(self, name: str) -> AnyAgent:
        """A copy of the network as it is now, which plays its best move."""
        policy = copied(self.policy)
        policy.zero_grad()
        policy.optimizer.state.clear()  # which would triple the size of each member of a population
        return agent_for(frozen(policy), name, self.task.rules, masked=True)

    def save(self) -> Any:
        return self.policy.state_dict(), self.policy.optimizer.state_dict(), self.replay.save(), self.updates

    def restore(self, state: Any) -> None:
        weights, optimizer, replay, self.updates = state
        self.policy.load_state_dict(weights)
        self.policy.optimizer.load_state_dict(optimizer)
        self.replay.restore(replay)
