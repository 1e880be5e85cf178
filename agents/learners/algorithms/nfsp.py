"""Neural fictitious self-play (Heinrich and Silver, 2016, arXiv:1603.01121).

A Q-network learns a best response, and a second network learns to imitate all the best responses so
far. That average policy is the result. For each episode a seat plays the best response with the chance
`anticipatory`, and otherwise the average policy.
"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from sb3_contrib import MaskablePPO
from torch import Tensor

from scat_env.arrays import Array

from ...base import sample_actions
from ...networks.policy import actor_logits, masked
from ..buffers import Reservoir, descend, row_of, tensor_of
from ..checks import require_plain_self_play
from ..model import ModelLearner
from ..q_learning import QLearning
from ..settings import DISCOUNT, Count, Fraction, FractionRamp, LearnerConfig, Ramp, along
from ..task import Task

_STEPS_PER_ADVANCE = 16


class NFSP(ModelLearner):
    algorithm = MaskablePPO  # its model only holds the average policy, so that it loads like any other
    temperature = 1.0

    def __init__(
        self,
        task: Task,
        anticipatory: Annotated[Fraction, Field(gt=0)] = 0.1,
        epsilon: FractionRamp = (0.1, 0.0),
        q_learning_rate: Ramp = (0.001, 0.001),
        average_learning_rate: Ramp = (0.002, 0.0),
        batch_size: Count = 256,
        replay_size: Count = 50_000,
        reservoir_size: Count = 500_000,
        target_every: Count = 50,
        gamma: Fraction = DISCOUNT,
    ) -> None:
        super().__init__(task)
        self.anticipatory, self.epsilon, self.batch_size = anticipatory, epsilon, batch_size
        self.q_learning_rate, self.average_learning_rate = q_learning_rate, average_learning_rate
        self.hold_network(1, n_steps=2, batch_size=2)
        self.response = QLearning(task, gamma, replay_size, batch_size, target_every)
        row = row_of(task, "reservoir_size", reservoir_size, "seen", action="i8")
        self.reservoir = Reservoir(reservoir_size, row, task.rng)
        self.envs = task.all_seats(task.config.num_envs, compact=True)
        self.turns = self.envs.reset()
        self.responding = self._draw_policies(self.envs.num_envs)

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        require_plain_self_play(config)
        return super().arguments(config)

    def advance(self) -> None:
        task, figures = self.task, {}
        for _ in range(_STEPS_PER_ADVANCE):
            if (steps := task.steps_taken) >= task.budget:
                break
            self._play(along(self.epsilon, steps, task.budget))
            figures = self.response.update(along(self.q_learning_rate, steps, task.budget))
            figures |= self._imitate(along(self.average_learning_rate, steps, task.budget))
        task.log(figures)

    def _draw_policies(self, tables: int) -> Array:
        """[table, seat]: who plays the best response in this episode."""
        return self.task.rng.random((tables, self.task.rules.num_players)) < self.anticipatory

    def _play(self, epsilon: float) -> None:
        turns, tables = self.turns, np.arange(self.envs.num_envs)
        responding = self.responding[tables, turns.seats]
        with torch.inference_mode():
            probabilities = self._average_logits(turns.observations).softmax(dim=1).cpu().numpy()
        actions = sample_actions(probabilities * turns.masks, self.task.rng.random(len(tables)))
        actions[responding] = self.response.choose(turns, tables[responding], epsilon)

        examples: Array = np.zeros(np.count_nonzero(responding), self.reservoir.rows.dtype)
        examples["seen"], examples["action"] = turns.observations[responding], actions[responding]
        self.reservoir.add(examples)

        self.turns = self.envs.step(actions)
        self.response.remember(turns, actions, self.turns, tables)  # off-policy, so from both policies
        self.responding[self.turns.terminated] = self._draw_policies(int(self.turns.terminated.sum()))

    def _average_logits(self, compact: Array) -> Tensor:
        observations = tensor_of(self.task, compact)
        return masked(actor_logits(self.model.policy, observations), observations)

    def _imitate(self, learning_rate: float) -> dict[str, float]:
        if len(self.reservoir) < min(self.batch_size, len(self.reservoir.rows)):
            return {}
        rows = self.reservoir.sample(self.batch_size)
        logits, actions = self._average_logits(rows["seen"]), tensor_of(self.task, rows["action"])
        loss = torch.nn.functional.cross_entropy(logits, actions)
        return {"train/average_loss": descend(self.model.policy, loss, learning_rate)}

    def save(self) -> Any:
        return self.response.save(), self.reservoir.save()

    def restore(self, state: Any) -> None:
        self.response.restore(state[0])
        self.reservoir.restore(state[1])

    def restore_model(self, file: Path) -> bool:
        super().restore_model(file)
        return False  # without the reservoir, further training would wipe out the average
