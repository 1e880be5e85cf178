"""DQN at tables where the learner plays every seat: the best responses of NFSP and PSRO."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN

from scat_env.arrays import Array
from scat_env.envs.all_seats import Turns
from scat_env.envs.spaces import action_space, observation_space

from ..base import sample_actions
from ..networks.agent import agent_for, frozen
from ..networks.serialization import copied
from ..networks.standardizer import fit_standardizers
from .buffers import Replay, descend, row_of, tensor_of
from .contract import AnyAgent
from .model import adam_on, policy_for
from .task import Task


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
        fit_standardizers(self.policy, task.rules, task.config.network.layout)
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
