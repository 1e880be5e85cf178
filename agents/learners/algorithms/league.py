"""League training (Vinyals et al., 2019): self-play, with exploiters that are trained and then seated.

Self-play alone never meets the bluffs that it has stopped making. So each round begins by training an
exploiter against the main agent as it then is, in the main game. That joins the past selves in the pool.
"""

from typing import Any

import safetensors.torch

from ..settings import POOL, Count, Fraction, LearnerConfig, PPOConfig, Ramp
from ..table_ppo.learner import SelfPlayPPO, TablePPO
from ..task import Task


class League(SelfPlayPPO):
    """The exploiters' steps count towards the budget. One that a stop cuts short is trained again."""

    compiled = True
    temperature = 0.5  # drops the rare bad moves that the entropy bonus leaves; close choices stay mixed

    def __init__(
        self,
        task: Task,
        rounds: Count = 10,
        exploiter_share: Fraction = 0.3,
        exploiter_envs: Count = 1024,
        exploiter_ent_coef: Ramp = (0.1, 0.0),
    ) -> None:
        super().__init__(task)
        self.rounds = rounds
        ppo = PPOConfig(num_envs=exploiter_envs, batch_size=2048, ent_coef=exploiter_ent_coef)
        steps = max(round(exploiter_share * task.budget / rounds), 1)
        changes = {"ppo": ppo, "steps": steps, "opponents": {POOL: 1.0}, "extra_games": []}
        self._exploiter_config = task.config.model_copy(update=changes)
        self.exploiter: TablePPO | None = None
        self.seated = 0
        self.outsider: bytes | None = None  # the weights of the line of exploiters that began from nothing

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        if POOL not in config.opponents:
            raise ValueError(f'league seats its exploiters in the pool, so "{POOL}" must be an opponent')
        return super().arguments(config)

    def advance(self) -> None:
        if self.seated > self.task.steps_taken * self.rounds // self.task.budget:
            super().advance()
            return
        exploiter = self.exploiter = self.exploiter or self._new_exploiter()
        before = exploiter.task.steps_taken
        exploiter.advance()
        self.task.meter.steps += exploiter.task.steps_taken - before
        if exploiter.task.steps_taken >= exploiter.task.budget:
            self._seat(exploiter)

    def _new_exploiter(self) -> TablePPO:
        """In turn, one that owes nothing to the main agent and one that starts from its weights."""
        task = Task(self._exploiter_config.model_copy(update={"seed": int(self.task.rng.integers(2**31))}))
        exploiter = task.rivals.learner = TablePPO(task)
        target = self.snapshot()
        start = target if self.seated % 2 else self.outsider
        if start:
            exploiter.policy.load_state_dict(safetensors.torch.load(start))
        task.rivals.add_to_pool(target)
        task.rivals.refresh(snapshot_due=False)
        return exploiter

    def _seat(self, exploiter: TablePPO) -> None:
        weights, last = exploiter.snapshot(), exploiter.rollouts[0]
        self.task.rivals.add_to_pool(weights)
        self.task.log({"league/exploiter_reward": last.first_seat_reward / max(last.episodes, 1)})
        if self.seated % 2 == 0:
            self.outsider = weights
        self.exploiter, self.seated = None, self.seated + 1

    def save(self) -> Any:
        return self.seated, self.outsider

    def restore(self, state: Any) -> None:
        self.seated, self.outsider = state
