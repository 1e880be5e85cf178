"""Deep DCFR+ (Xu et al., 2025, "Deep (Predictive) Discounted Counterfactual Regret Minimization").

One network holds the cumulative advantages, and regret matching on them is the current strategy. Each
iteration fits it to its own last outputs, discounted and clipped at 0, plus the new advantages. A second
network imitates all the strategies so far, and is the result. Where the paper samples one action and corrects
it by a learned baseline, this branches: it plays every action out on the same cards.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import nn

from scat_env.arrays import Array

from ...base import sample_actions
from ...networks.policy import actor_logits, masked
from ..buffers import Reservoir, descend, row_of, tensor_of
from ..checks import require_mlp, require_plain_self_play
from ..model import ModelLearner, adam_on, hidden_layers
from ..settings import Amount, Count, Fraction, LearnerConfig, Ramp, along
from ..task import Task


class DeepDCFR(ModelLearner):
    """In each hand one seat explores, and its advantages are measured. The others' play is imitated."""

    algorithm = MaskablePPO  # its model only holds the average strategy, so that it loads like any other
    temperature = 1.0

    def __init__(
        self,
        task: Task,
        iterations: Count = 60,
        learning_rate: Ramp = (0.002, 0.0),
        epsilon: Fraction = 0.6,
        alpha: Amount = 2.0,
        average_power: Amount = 2.0,
        batch_size: Count = 256,
        n_epochs: Count = 6,
        reservoir_size: Count = 500_000,
    ) -> None:
        super().__init__(task)
        self.iterations, self.learning_rate, self.epsilon = iterations, learning_rate, epsilon
        self.alpha, self.average_power = alpha, average_power
        self.batch_size, self.n_epochs = batch_size, n_epochs
        self.hold_network(1, n_steps=2, batch_size=2)
        network, policy = task.config.network, self.model.policy
        head = nn.Linear(network.width, network.layout.num_actions)
        layers: Any = nn.Sequential(
            policy.features_extractor, hidden_layers(network, policy.features_dim), head
        )
        self.regrets = layers.to(task.device, torch.float32)
        self.regrets.optimizer = torch.optim.Adam(layers.parameters(), **adam_on(task.device))
        strategy = f"{head.out_features}f4"
        row = row_of(task, "reservoir_size", reservoir_size, "seen", strategy=strategy, iteration="f4")
        self.reservoir, self.iteration = Reservoir(reservoir_size, row, task.rng), 0
        tables = task.config.num_envs
        # A table that waits for the longest branch still spends steps, so the branches queue for few.
        self.envs, self.branches = (task.all_seats(each, compact=True) for each in (tables, -(-tables // 8)))
        self.turns, _ = self.envs.reset(), self.branches.reset()
        self.explorers = task.rng.integers(task.rules.num_players, size=tables)

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        if (episode := config.all_rules[0].episode) != "hand":
            raise ValueError(
                f'{config.algorithm} plays each branch out, so it needs episode="hand", not "{episode}"'
            )
        require_plain_self_play(config)
        require_mlp(config)
        return super().arguments(config)

    def advance(self) -> None:
        """One iteration."""
        task, self.iteration = self.task, self.iteration + 1
        samples: list[tuple[Array, Array]] = []
        rate = along(self.learning_rate, task.steps_taken, task.budget)
        ends = min(self.iteration * task.budget / self.iterations, task.budget)
        while not samples or task.steps_taken < ends:
            samples.append(self._step())
        seen, advantages = map(np.concatenate, zip(*samples, strict=True))
        if len(seen) and len(self.reservoir):
            task.log({"train/regret_loss": self._fit_regrets(seen, advantages, rate)})
            task.log({"train/average_loss": self._imitate(len(seen), rate)})

    def _strategy(self, compact: Array, masks: Array) -> Array:
        """Regret matching. Where no advantage is above 0, it plays the action of the highest."""
        if self.iteration == 1:
            return masks / masks.sum(1, keepdims=True)
        with torch.inference_mode():
            regrets = np.where(masks, self.regrets(tensor_of(self.task, compact)).cpu().numpy(), -np.inf)
        positive, best = regrets.clip(min=0), regrets == regrets.max(1, keepdims=True)
        shares = np.where(positive.any(1, keepdims=True), positive, best)
        return shares / shares.sum(1, keepdims=True)

    def _step(self) -> tuple[Array, Array]:
        """One move at each table. Returns the explorers' observations, and their actions' advantages."""
        turns, rng = self.turns, self.task.rng
        strategy, exploring = self._strategy(turns.observations, turns.masks), turns.seats == self.explorers
        examples: Array = np.zeros(np.count_nonzero(~exploring), self.reservoir.rows.dtype)
        examples["seen"], examples["strategy"] = turns.observations[~exploring], strategy[~exploring]
        examples["iteration"] = self.iteration
        self.reservoir.add(examples)

        returns = self._play_out(*np.nonzero(turns.masks & exploring[:, None]))
        measured = exploring & np.isfinite(returns).all(1)
        advantages = turns.masks * (returns - (strategy * returns).sum(1, keepdims=True))
        if self.task.steps_taken < self.task.budget:
            share = self.epsilon * exploring[:, None]
            played = (1 - share) * strategy + share * turns.masks / turns.masks.sum(1, keepdims=True)
            self.turns = self.envs.step(sample_actions(played, rng.random(len(played))))
            ended = self.turns.terminated
            self.explorers[ended] = rng.integers(self.task.rules.num_players, size=np.count_nonzero(ended))
        return turns.observations[measured], advantages[measured]

    def _play_out(self, tables: Array, actions: Array) -> Array:
        """[table, action]: the mover's return after each of these moves, or NaN if the budget ran out.

        A table of `branches` takes the next move as soon as its last has been played out.
        """
        returns, count = np.zeros(self.turns.masks.shape, np.float32), self.branches.num_envs
        returns[tables, actions] = np.nan
        playing, begun = np.full(count, -1), 0  # at each table, a place in `tables`, or -1
        while (begun < len(tables) or playing.max() >= 0) and self.task.steps_taken < self.task.budget:
            if len(rows := np.flatnonzero(playing < 0)[: len(tables) - begun]):
                playing[rows], begun = begun + np.arange(len(rows)), begun + len(rows)
                turns = self.branches.restore(self.envs.snapshot(tables[playing[rows]]), rows)
            moves = sample_actions(
                self._strategy(turns.observations, turns.masks), self.task.rng.random(count)
            )
            moves[rows] = actions[playing[rows]]
            turns = self.branches.step(moves)
            ended = np.flatnonzero(turns.terminated & (playing >= 0))
            roots = tables[playing[ended]]
            returns[roots, actions[playing[ended]]] = turns.rewards[ended, self.turns.seats[roots]]
            playing[ended] = -1
        return returns

    def _fit_regrets(self, compact: Array, advantages: Array, rate: float) -> float:
        seen, age = tensor_of(self.task, compact), (self.iteration - 1) ** self.alpha
        legal = seen[:, -advantages.shape[1] :]
        with torch.no_grad():
            kept = self.regrets(seen).clamp(min=0) * (self.iteration > 1) * age / (age + 1)
        targets = kept + torch.from_numpy(advantages).to(kept)
        order = torch.cat([torch.randperm(len(seen)) for _ in range(self.n_epochs)])
        for rows in order.split(self.batch_size):
            errors = legal[rows] * (self.regrets(seen[rows]) - targets[rows])
            loss = descend(self.regrets, errors.square().sum(1).mean(), rate)
        return loss

    def _imitate(self, new: int, rate: float) -> float:
        policy = self.model.policy
        for _ in range(-(-self.n_epochs * new // self.batch_size)):
            rows = self.reservoir.sample(self.batch_size)
            seen, strategy, iteration = (tensor_of(self.task, rows[name]) for name in rows.dtype.names or ())
            logits = masked(actor_logits(policy, seen), seen)
            errors = nn.functional.cross_entropy(logits, strategy, reduction="none")
            loss = descend(policy, (errors * (iteration / self.iteration) ** self.average_power).mean(), rate)
        return loss

    def save(self) -> Any:
        optimizer = self.regrets.optimizer.state_dict()
        return self.regrets.state_dict(), optimizer, self.reservoir.save(), self.iteration

    def restore(self, state: Any) -> None:
        weights, optimizer, reservoir, self.iteration = state
        self.regrets.load_state_dict(weights)
        self.regrets.optimizer.load_state_dict(optimizer)
        self.reservoir.restore(reservoir)

    def restore_model(self, file: Path) -> bool:
        super().restore_model(file)
        return False  # without the reservoir, further training would wipe out the average
