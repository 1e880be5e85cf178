"""MaskablePPO with its rollouts and updates rewritten for batched tables and for self-play."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from ..networks.policy import logits_and_values
from ..networks.suit_network import ILLEGAL_LOGIT
from .credit import NONE
from .rollout import Minibatch, Rollout

_STATISTICS = ("policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
_LEAST_SCALE = 0.02  # keeps a rollout without rewards from magnifying noise


class TablePPO(MaskablePPO):
    """Its saved models load with plain `MaskablePPO.load`.

    A callback's `on_step` is called once for each rollout, as nothing here runs per table in Python.
    """

    rollouts: list[Rollout]
    rng: np.random.Generator
    advantage_share = 1.0
    scat: dict[str, Any]  # the model's format and rules, saved with it

    def _excluded_save_params(self) -> list[str]:
        unused = ["_last_obs", "_last_episode_starts", "rollout_buffer_class"]
        return [*super()._excluded_save_params(), "rollouts", "rng", *unused]

    def _setup_model(self) -> None:
        n_steps, self.n_steps = self.n_steps, 1  # SB3's own buffer goes unused, so keep it small
        super()._setup_model()
        self.n_steps = n_steps

    def collect_rollouts(self, env: Any, callback: BaseCallback, *args: Any, **kwargs: Any) -> bool:
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        if not callback.on_step():
            return False
        for rollout in self.rollouts:
            rollout.collect(self.policy, self.rng)
            self.num_timesteps += rollout.tables.count * rollout.n_steps
        main = self.rollouts[0]
        if main.episodes:
            self.logger.record("rollout/ep_rew_mean", main.first_seat_reward / main.episodes)
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        chosen = [each.finish(self.gamma, self.gae_lambda, self.advantage_share) for each in self.rollouts]
        parameters, statistics = list(self.policy.parameters()), []
        for _ in range(self.n_epochs):
            batches = [
                (rollout, indices)
                for rollout, usable in zip(self.rollouts, chosen, strict=True)
                if len(usable)
                for indices in np.array_split(
                    self.rng.permutation(usable), -(-len(usable) // self.batch_size)
                )
            ]
            for place in self.rng.permutation(len(batches)):
                rollout, indices = batches[place]
                loss, figures = self._loss(
                    rollout.minibatch(indices), max(rollout.advantage_scale, _LEAST_SCALE)
                )
                self.policy.optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
                self.policy.optimizer.step()
                statistics.append(figures)
            self._n_updates += 1
        if statistics:
            means = torch.stack(statistics).mean(0)
            if not means.isfinite().all():
                raise ValueError("training diverged: the loss is not finite; try a lower ppo.learning_rate")
            for name, mean in zip(_STATISTICS, means.tolist(), strict=True):
                self.logger.record(f"train/{name}", mean)
        self.logger.record("train/ent_coef", self.ent_coef)

    def _loss(self, batch: Minibatch, scale: float) -> tuple[torch.Tensor, torch.Tensor]:
        """PPO's loss over the few legal actions. `scale` puts games with different stakes on one footing."""
        logits, values = logits_and_values(self.policy, batch.observations)
        legal_logits = logits.gather(1, batch.choices.clamp(min=0)).masked_fill(
            batch.choices == NONE, ILLEGAL_LOGIT
        )
        log_probs = legal_logits.T.contiguous().log_softmax(0)  # torch is slow along a short last axis
        log_ratio = log_probs.gather(0, batch.chosen[None])[0] - batch.log_probs
        ratio, advantages = log_ratio.exp(), (batch.advantages - batch.advantages.mean()) / scale
        clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        clipped = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.min(advantages * ratio, advantages * clipped).mean()
        value_loss = torch.nn.functional.mse_loss(values, batch.returns) / scale**2
        entropy = -(log_probs.exp() * log_probs).sum() / len(values)
        loss = policy_loss + self.vf_coef * value_loss - self.ent_coef * entropy
        with torch.no_grad():
            divergence, clip_fraction = (ratio - 1 - log_ratio).mean(), (clipped != ratio).float().mean()
            return loss, torch.stack([policy_loss, value_loss, entropy, divergence, clip_fraction])
