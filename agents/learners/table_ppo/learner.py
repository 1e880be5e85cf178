"""PPO with its rollouts and updates written for batched tables and for self-play."""

import time
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor

from scat_env.arrays import Array
from scat_env.contracts import Promise, all_promise
from scat_env.runtime.threads import map_over
from scat_env.sb3 import ScatVecEnv

from ...networks.torch_private import add_each
from ..contract import Diverged, Misconduct
from ..keywords import checked_keywords
from ..memory import require_room
from ..sb3.model import ModelLearner
from ..settings import LearnerConfig, PPOConfig, along
from ..task import Task
from .compiled_loss import PULLS, STATISTICS, LossTerms, Pulls, is_compiled, loss_gradients
from .fused import fused_update
from .inference import compiled
from .inputs import outputs_of
from .minibatch import Minibatch, columns_of
from .rollout import Rollout, bytes_per_decision

_LEAST_SCALE = 0.005  # keeps a rollout without rewards from magnifying noise

Figures = dict[str, Any]  # numbers, or tensors that hold one


class TablePPO(ModelLearner):
    """Its settings are the config's `[ppo]`, and its saved models load with `MaskablePPO.load`.

    To try another loss, override `loss` in a subclass, or edit it here.
    """

    algorithm = MaskablePPO
    plays_extra_games = True
    unsaved = (*ModelLearner.unsaved, "rollout_buffer_class")

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.settings = settings = task.config.ppo
        self.ent_coef = settings.ent_coef[0]
        count = task.config.custom.num_envs or settings.num_envs
        # SB3's model only holds the network and the optimiser, so its env and its buffer go unused.
        self.make_model(ScatVecEnv(count, rules=task.rules, memory=task.memory), n_steps=1)
        self.model.n_steps, self.policy = settings.n_steps, self.model.policy
        self.rollouts = [
            Rollout(tables, settings.n_steps, task.rng.spawn(1)[0])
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
        return checked_keywords(cls, 1, config.custom.arguments)

    def model_config(self) -> LearnerConfig:
        config = self.task.config
        custom = config.custom.model_copy(update={"arguments": {}})  # those are the learner's
        return config.model_copy(update={"ppo": config.ppo, "custom": custom})

    def stock_optimizer(self) -> bool:
        return True

    def loss(self, batch: Minibatch) -> Tensor:
        """The loss of each decision. The learner takes their weighted mean."""
        log_probs, clip = batch.log_probs(), self.settings.clip_range
        log_ratio = log_probs.gather(1, batch.actions[:, None]).squeeze(1) - batch.old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        advantages = (batch.advantages - (batch.weights * batch.advantages).mean()) / batch.scale
        policy_loss = -torch.min(advantages * ratio, advantages * clipped)
        value_loss = ((batch.values - batch.old_values - batch.advantages) / batch.scale) ** 2
        entropy = -(log_probs.exp() * log_probs).sum(dim=1)
        batch.logged.update(policy_gradient_loss=policy_loss, value_loss=value_loss, entropy=entropy)
        batch.logged.update(approx_kl=ratio - 1 - log_ratio, clip_fraction=clipped != ratio)
        return policy_loss + self.settings.vf_coef * value_loss - self.ent_coef * entropy

    def pulls(self) -> Pulls:
        """Tells the compiled gradients what a built-in subclass's `loss` adds. Any other loss needs none."""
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
        self.policy.set_training_mode(False)
        threads = (
            self.task.threads if all_promise(Promise.THREAD_SAFE, *self.rollouts[0].tables.agents) else 1
        )
        network = compiled(self.policy)
        map_over(threads, lambda rollout: rollout.collect(self.policy, network), self.rollouts)

    def update(self) -> dict[str, float]:
        """Train on the last rollouts. Returns the mean of each figure that the loss logs."""
        self.policy.set_training_mode(True)
        settings, device = self.settings, self.task.device
        usable = [
            each.finish(settings.gamma, settings.gae_lambda, settings.advantage_share, settings.across_hands)
            for each in self.rollouts
        ]
        # The compiled gradients work on NumPy arrays, and know only the stock losses.
        self._compiled = device.type == "cpu" and is_compiled(self)
        self._pulls = self.pulls()
        if not self._compiled:
            self._columns = {rollout: columns_of(rollout.decisions, device) for rollout in self.rollouts}
        elif self._pulls.reference_kl:
            for rollout, indices in zip(self.rollouts, usable, strict=True):
                rollout.note_reference(self._pulls.reference, indices)
        batches = -(-sum(map(len, usable)) // settings.batch_size)
        parties = self.policy, self.rollouts, settings.max_grad_norm
        fused = fused_update(*parties) if self._compiled and batches else None
        totals: Figures = {}
        for _ in range(settings.n_epochs if batches else 0):
            parts = (np.array_split(self.task.rng.permutation(indices), batches) for indices in usable)
            epoch = [batch for batch in zip(*parts, strict=True) if any(map(len, batch))]
            if fused:
                logged = [fused.run(epoch, self._terms, self.task.threads)]
            else:
                logged = [figures for batch in epoch for figures in self._step(batch)]
            for figures in logged:
                totals |= {name: totals.get(name, 0) + figure for name, figure in figures.items()}
        if fused:
            fused.write_back()
        unused = {name for name in PULLS if self._compiled and not getattr(self._pulls, name)}
        steps = batches * settings.n_epochs
        means = {name: float(total) / steps for name, total in totals.items() if name not in unused}
        if not np.isfinite(list(means.values())).all():
            raise Diverged("the loss is not finite")
        return means

    def _step(self, batch: tuple[Array, ...]) -> tuple[Figures, ...]:
        """One step of the optimiser, on a batch that has a part from each rollout."""
        parameters = [each for group in self.policy.optimizer.param_groups for each in group["params"]]
        size = sum(map(len, batch))
        parts = [
            (rollout, indices) for rollout, indices in zip(self.rollouts, batch, strict=True) if len(indices)
        ]
        # A user's loss may keep state, so it is called on one thread.
        work, threads = (self._by_kernel, self.task.threads) if self._compiled else (self._by_autograd, 1)
        gradients, figures = zip(
            *map_over(threads, lambda part: work(parameters, size, *part), parts), strict=True
        )
        for more in gradients[1:]:
            add_each(gradients[0], more)
        for parameter, gradient in zip(parameters, gradients[0], strict=True):
            parameter.grad = gradient.contiguous()  # the fused optimiser reads it as flat memory
        torch.nn.utils.clip_grad_norm_(parameters, self.settings.max_grad_norm)
        self.policy.optimizer.step()
        return figures

    def _by_autograd(
        self, parameters: list[Tensor], batch_size: int, rollout: Rollout, indices: Array
    ) -> tuple[tuple[Tensor, ...], Figures]:
        inputs, index = rollout.inputs.take(indices), torch.from_numpy(indices).to(self.task.device)
        columns: dict[str, Any] = {name: column[index] for name, column in self._columns[rollout].items()}
        scale = max(rollout.advantage_scale, _LEAST_SCALE)
        batch = Minibatch(inputs, *outputs_of(self.policy, inputs), scale=scale, **columns)
        losses, shares = self.loss(batch), batch.weights / batch_size
        if not isinstance(losses, Tensor) or losses.shape not in ((), shares.shape):
            given = tuple(losses.shape) if isinstance(losses, Tensor) else losses
            raise Misconduct(f"must give a loss for each of the {len(shares)} decisions, not {given!r}")
        total = (shares * losses).sum()
        figures = {name: (shares * figure.detach()).sum() for name, figure in batch.logged.items()}
        return torch.autograd.grad(total, parameters, materialize_grads=True), figures | {
            "loss": total.detach()
        }

    def _by_kernel(
        self, parameters: list[Tensor], batch_size: int, rollout: Rollout, indices: Array
    ) -> tuple[tuple[Tensor, ...], Figures]:
        outputs = outputs_of(self.policy, rollout.inputs.take(indices))
        gradients = [torch.zeros_like(output) for output in outputs]
        logits, values, by_logit, by_value = (tensor.detach().numpy() for tensor in (*outputs, *gradients))
        terms, figures = self._terms(rollout, batch_size), np.zeros(len(STATISTICS))
        arrays = logits, values[:, None], by_logit, by_value[:, None]
        loss_gradients(rollout.decisions, indices, terms, *arrays, figures)
        return torch.autograd.grad(outputs, parameters, gradients), dict(
            zip(STATISTICS, figures, strict=True)
        )

    def _terms(self, rollout: Rollout, batch_size: int) -> LossTerms:
        return LossTerms(
            clip=float(self.settings.clip_range),
            value_weight=float(self.settings.vf_coef),
            entropy_weight=float(self.ent_coef),
            reverse_weight=float(self._pulls.reverse_kl),
            reference_weight=float(self._pulls.reference_kl),
            scale=max(rollout.advantage_scale, _LEAST_SCALE),
            batch_size=batch_size,
        )
