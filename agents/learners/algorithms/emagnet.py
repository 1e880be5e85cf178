"""PPO with a magnet that is a moving average, after EMAgnet (Maidment et al., 2026, arXiv:2606.23995).

An entropy bonus pulls toward every action, however bad. This pulls toward a network whose weights are an
exponential moving average of the policy's, and which so forgets the actions that the policy has given up.
"""

from pathlib import Path
from typing import Any

from ..model import move_toward
from ..settings import Amount, Positive
from ..task import Task
from .nashpg import ReferencePPO


class EMAgnet(ReferencePPO):
    """The magnet averages over about the last `window` of the budget."""

    compiled = True

    def __init__(self, task: Task, kl_coef: Amount = 0.2, window: Positive = 0.04) -> None:
        super().__init__(task, kl_coef)
        self.window = window

    def advance(self) -> None:
        task, before = self.task, self.task.steps_taken
        super().advance()
        move_toward(self.reference, self.policy, (task.steps_taken - before) / (self.window * task.budget))

    def start_from(self, spec: str) -> None:
        super().start_from(spec)
        self.reference.load_state_dict(self.policy.state_dict())

    def restore_model(self, file: Path) -> bool:
        whole = super().restore_model(file)
        self.reference.load_state_dict(self.policy.state_dict())
        return whole

    def save(self) -> Any:
        return self.reference.state_dict()

    def restore(self, state: Any) -> None:
        self.reference.load_state_dict(state)
