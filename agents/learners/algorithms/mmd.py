"""Magnetic mirror descent (Sokota et al., 2023, arXiv:2206.05825), in its deep form.

Each update maximises the advantage less two KL divergences: one to the magnet, and one to the policy
that played the rollout. The magnet is uniform, so the first is PPO's entropy bonus. As in Rudolph et al.
(2025), the second is added to PPO's clipped loss.
"""

from torch import Tensor

from ..settings import Ramp, along
from ..table_ppo.learner import SelfPlayPPO
from ..table_ppo.loss import Minibatch, Pulls
from ..task import Task


class MMD(SelfPlayPPO):
    compiled = True  # `pulls` tells the fused update what `loss` adds

    def __init__(self, task: Task, kl_coef: Ramp = (0.1, 0.1)) -> None:
        super().__init__(task)
        self.kl_coef = kl_coef

    def loss(self, batch: Minibatch) -> Tensor:
        log_ratio = batch.log_probs().gather(1, batch.actions[:, None]).squeeze(1) - batch.old_log_probs
        ratio = log_ratio.exp()
        # Over the old policy's actions, the mean of this is KL(new || old).
        divergence = batch.logged["reverse_kl"] = ratio * log_ratio - (ratio - 1)
        return super().loss(batch) + self.pulls().reverse_kl * divergence

    def pulls(self) -> Pulls:
        steps = min(self.task.steps_taken, self.task.budget)
        return Pulls(reverse_kl=along(self.kl_coef, steps, self.task.budget))
