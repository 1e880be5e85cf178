"""Nash policy gradient (Yu et al., 2025, arXiv:2510.18183).

PPO with a KL pull toward a reference policy. The pull stays strong, so that each round has one solution
and is stable, and the reference then moves to where the round ended.
"""

import copy
from typing import Any

from torch import Tensor

from ..settings import Amount, Count
from ..table_ppo.learner import SelfPlayPPO
from ..table_ppo.loss import Minibatch, Pulls
from ..task import Task


class ReferencePPO(SelfPlayPPO):
    """Adds `kl_coef` times KL(policy || reference) to the loss. A subclass moves the reference."""

    def __init__(self, task: Task, kl_coef: float) -> None:
        super().__init__(task)
        self.kl_coef, self.reference = kl_coef, copy.deepcopy(self.policy)

    def loss(self, batch: Minibatch) -> Tensor:
        now, reference = batch.log_probs(), batch.log_probs(self.reference)
        divergence = batch.logged["reference_kl"] = (now.exp() * (now - reference)).sum(dim=1)
        return super().loss(batch) + self.kl_coef * divergence

    def pulls(self) -> Pulls:
        return Pulls(reference_kl=self.kl_coef, reference=self.reference)


class NashPG(ReferencePPO):
    compiled = True  # `pulls` tells the fused update what `loss` adds

    def __init__(self, task: Task, kl_coef: Amount = 0.2, rounds: Count = 25) -> None:
        super().__init__(task, kl_coef)
        self.rounds = rounds
        self.round: int | None = None  # in which the reference was taken

    def advance(self) -> None:
        due = self.task.steps_taken * self.rounds // self.task.budget
        if due != self.round:
            self.reference.load_state_dict(self.policy.state_dict())
            self.round = due
        super().advance()

    def save(self) -> Any:
        return self.round, self.reference.state_dict()

    def restore(self, state: Any) -> None:
        self.round, weights = state
        self.reference.load_state_dict(weights)
