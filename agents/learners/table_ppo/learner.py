"""PPO for batched tables and self-play: collect a rollout, estimate advantages, and update.

The update takes one of two routes. `compiled` is the fused update, for a config's own `[network]` on the CPU
under a class that itself says `compiled = True`. Everything else takes `torch`.
"""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor

from scat_env.arrays import Array
from scat_env.contracts import Promise, all_promise
from scat_env.runtime.threads import map_over

from ..checks import require_room
from ..contract import Diverged, Misconduct
from ..model import ModelLearner
from ..settings import LearnerConfig, PPOConfig, along
from ..task import Task
from .fused import FusedUpdate, compiled_copy
from .loss import PULLS, LossTerms, Minibatch, Pulls, ppo_loss
from .rollout import Rollout, bytes_per_decision, outputs_of

COMPILED, TORCH = "compiled", "torch"

Epoch = list[tuple[Array, ...]]  # minibatches, each with some slots of each rollout
Figures = dict[str, Any]  # numbers, or tensors that hold one


class TablePPO(ModelLearner):
    """Its settings are the config's `[ppo]`, and its saved models load with `MaskablePPO.load`.

    To try another loss, override `loss`. A subclass trains through torch, so it may also hook the network
    or replace the optimiser.
    """

    algorithm = MaskablePPO
    compiled: ClassVar[bool] = True  # not inherited: it vouches for this class's loss and optimiser
    plays_extra_games = True
    unsaved = (*ModelLearner.unsaved, "rollout_buffer_class")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.settings = settings = task.config.ppo
        self.ent_coef = settings.ent_coef[0]
        count = task.config.custom.num_envs or settings.num_envs
        self.hold_network(count, n_steps=1)
        self.model.n_steps, self.policy = settings.n_steps, self.policy_to_train()
        stock = vars(type(self)).get("compiled") and not task.config.custom.policy
        self.route = COMPILED if stock and task.device.type == "cpu" else TORCH
        self.rollouts = [
            Rollout(tables, self.policy, settings.n_steps, task.rng.spawn(1)[0])
            for rules in task.config.all_rules
            for tables in task.tables(count, rules)
        ]

    @classmethod
    def arguments(cls, config: LearnerConfig) -> dict[str, Any]:
        usual, settings = PPOConfig(), config.ppo
        if config.section not in (None, "ppo"):
            raise ValueError(
                f"{config.algorithm} does not use [{config.section}]; its settings are under [ppo]"
            )
        tables = config.custom.num_envs or settings.num_envs
        key = "custom.num_envs" if config.custom.num_envs else "ppo.num_envs"
        factors = {key: (tables, usual.num_envs), "ppo.n_steps": (settings.n_steps, usual.n_steps)}
        require_room(sum(bytes_per_decision(rules, settings.n_steps) for rules in config.all_rules), factors)
        return super().arguments(config)

    def policy_to_train(self) -> Any:
        """The model's own policy, unless training needs more networks than play does."""
        return self.model.policy

    def loss(self, batch: Minibatch) -> Tensor:
        """The loss of each decision. The learner takes their weighted mean."""
        return ppo_loss(batch, self.settings, self.ent_coef)

    def pulls(self) -> Pulls:
        """For the fused update: the KL terms that a compiled subclass's `loss` adds."""
        return Pulls()

    def advance(self) -> None:
        task, began, before = self.task, time.perf_counter(), self.task.steps_taken
        self.ent_coef = self.model.ent_coef = along(self.settings.ent_coef, before, task.budget)
        self.collect()
        self.model.num_timesteps = task.steps_taken
        rate = self.model.lr_schedule(1.0 - task.steps_taken / task.budget)
        update_learning_rate(self.policy.optimizer, rate)
        figures = self.update() | {"ent_coef": self.ent_coef, "learning_rate": rate}
        figures = {f"train/{name}": figure for name, figure in figures.items()}
        figures["time/fps"] = (task.steps_taken - before) / (time.perf_counter() - began)
        if (main := self.rollouts[0]).episodes:
            figures["rollout/ep_rew_mean"] = main.first_seat_reward / main.episodes
        task.log(figures)

    def collect(self) -> None:
        """Play a rollout at every table."""
        self.policy.set_training_mode(False)
        network = compiled_copy(self.policy) if self.route == COMPILED else None
        safe = all_promise(Promise.THREAD_SAFE, *self.rollouts[0].tables.agents)
        threads = self.task.threads if safe else 1
        map_over(threads, lambda rollout: rollout.collect(self.policy, network), self.rollouts)

    def update(self) -> dict[str, float]:
        """Train on the last rollouts. Returns the mean of each figure that the loss logs."""
        self.policy.set_training_mode(True)
        settings = self.settings
        usable = [
            each.finish(settings.gamma, settings.gae_lambda, settings.advantage_share, settings.across_hands)
            for each in self.rollouts
        ]
        batches = -(-sum(map(len, usable)) // settings.batch_size)
        if not batches:
            return {}
        epochs = [self._shuffled(usable, batches) for _ in range(settings.n_epochs)]
        totals: Counter[str] = Counter()
        for figures in self._fused(epochs, usable) if self.route == COMPILED else self._by_torch(epochs):
            totals.update(figures)
        means = {name: float(total) / (batches * settings.n_epochs) for name, total in totals.items()}
        if not np.isfinite(list(means.values())).all():
            raise Diverged.because("the loss is not finite")
        return means

    def _shuffled(self, usable: list[Array], batches: int) -> Epoch:
        parts = (np.array_split(self.task.rng.permutation(slots), batches) for slots in usable)
        return [batch for batch in zip(*parts, strict=True) if any(map(len, batch))]

    def _by_torch(self, epochs: list[Epoch]) -> Iterator[Figures]:
        columns, optimizer = [rollout.columns() for rollout in self.rollouts], self.policy.optimizer
        parameters = [each for group in optimizer.param_groups for each in group["params"]]
        for batch in (batch for epoch in epochs for batch in epoch):
            optimizer.zero_grad()
            for rollout, stored, slots in zip(self.rollouts, columns, batch, strict=True):
                if len(slots):
                    yield self._add_gradients(rollout, stored, slots, sum(map(len, batch)))
            torch.nn.utils.clip_grad_norm_(parameters, self.settings.max_grad_norm)
            optimizer.step()

    def _add_gradients(
        self, rollout: Rollout, columns: dict[str, Tensor], slots: Array, batch_size: int
    ) -> Figures:
        """Backpropagate one rollout's part of a minibatch. Returns its share of the logged figures."""
        index = torch.from_numpy(slots).to(self.task.device)
        inputs = rollout.inputs(index)
        taken: dict[str, Any] = {name: column.index_select(0, index) for name, column in columns.items()}
        batch = Minibatch(inputs, *outputs_of(self.policy, inputs), scale=rollout.scale, **taken)
        losses, shares = self.loss(batch), batch.weights / batch_size
        if not isinstance(losses, Tensor) or losses.shape not in ((), shares.shape):
            given = tuple(losses.shape) if isinstance(losses, Tensor) else losses
            raise Misconduct(
                f"{self.task.config.algorithm} must give a loss for each of the {len(shares)} decisions, "
                f"not {given!r}"
            )
        total = (shares * losses).sum()
        total.backward()
        figures = {name: (shares * figure.detach()).sum() for name, figure in batch.logged.items()}
        return figures | {"loss": total.detach()}

    def _fused(self, epochs: list[Epoch], usable: list[Array]) -> Iterator[Figures]:
        settings, pulls = self.settings, self.pulls()
        if pulls.reference_kl:
            for rollout, slots in zip(self.rollouts, usable, strict=True):
                rollout.note_reference(compiled_copy(pulls.reference), slots)
        weights = settings.vf_coef, self.ent_coef, pulls.reverse_kl, pulls.reference_kl

        def terms(rollout: Rollout, batch_size: int) -> LossTerms:
            return LossTerms._make((*map(float, (settings.clip_range, *weights, rollout.scale)), batch_size))

        update = FusedUpdate(self.policy, self.rollouts, settings.max_grad_norm)
        unused = [name for name in PULLS if not getattr(pulls, name)]
        for epoch in epochs:
            figures = update.run(epoch, terms, self.task.threads)
            yield {name: figure for name, figure in figures.items() if name not in unused}
        update.write_back()


class SelfPlayPPO(TablePPO):
    """PPO as Rudolph et al. (2025, arXiv:2502.08938) use it on games of hidden information.

    Its agent samples its moves. The rest is in the config: an entropy bonus far above the usual one, which
    damps the cycling of self-play.
    """

    compiled = True
    temperature = 1.0
