"""The whole update without torch, for a compiled loss, a stock ReLU MLP and Adam on the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from scat_env.arrays import Array
from scat_env.surface import kernel

from ...networks.compiled.adam import Adam, adam_step
from ...networks.compiled.mlp import PackedMlps, Pass
from ...networks.compiled.sparse import usual_row
from ...networks.mlps import packed, parameters_of, relu_mlps
from .compiled_loss import STATISTICS, loss_gradients
from .optimizer import MOMENTS, adam_of, is_plain_adam, states_of
from .rollout import Rollout, Terms


def mlp_update(policy: Any, rollouts: Sequence[Rollout], max_grad_norm: float) -> "MlpUpdate | None":
    """None if the policy or its optimiser is not the stock one."""
    mlps = relu_mlps(policy)
    if mlps is None or not is_plain_adam(policy.optimizer, parameters_of(mlps)):
        return None
    return MlpUpdate(mlps, policy.optimizer, rollouts, max_grad_norm)


class MlpUpdate:
    """One update: `run` each epoch, and then `write_back`."""

    def __init__(
        self,
        mlps: list[list[torch.nn.Linear]],
        optimizer: torch.optim.Optimizer,
        rollouts: Sequence[Rollout],
        max_grad_norm: float,
    ) -> None:
        self._parameters, self._weights, self._rollouts = parameters_of(mlps), packed(mlps), rollouts
        self._states, self._adam = states_of(optimizer, self._parameters), adam_of(optimizer, max_grad_norm)
        self._steps, sizes = int(self._states[0]["step"]), self._weights.sizes
        self._gradients = PackedMlps(sizes)
        self._moments = np.zeros((len(MOMENTS), len(self._weights.flat)), np.float32)
        for kind, flat in zip(MOMENTS, self._moments, strict=True):
            PackedMlps(sizes, flat).fill([state[kind].numpy() for state in self._states])
        self._usual = {rollout: usual_row(rollout.inputs.rows.numpy()) for rollout in rollouts}

    def run(self, batches: list[tuple[Array, ...]], terms: Terms, threads: int) -> dict[str, float]:
        """A step for each batch, which has indices for each rollout. Returns the sums of the STATISTICS."""
        figures = np.zeros(len(STATISTICS))
        for batch in batches:
            self._gradients.flat.fill(0)
            for rollout, indices in zip(self._rollouts, batch, strict=True):
                inputs = rollout.inputs.rows.numpy(), indices, self._usual[rollout]
                actor, critic = (Pass(layers, *inputs) for layers in self._weights.mlps)
                by_logit, by_value = np.zeros_like(actor.outputs), np.zeros_like(critic.outputs)
                outputs = actor.outputs, critic.outputs, by_logit, by_value
                loss_gradients(
                    rollout.decisions, indices, terms(rollout, sum(map(len, batch))), *outputs, figures
                )
                actor.add_gradients(by_logit, self._gradients.mlps[0])
                critic.add_gradients(by_value, self._gradients.mlps[1])
            self._steps += 1
            _step(self._adam, self._steps, self._weights.flat, self._moments, self._gradients.flat[None])
        return dict(zip(STATISTICS, figures.tolist(), strict=True))

    def write_back(self) -> None:
        """Give the policy its weights and last gradients, and the optimiser its state."""
        self._weights.copy_to([each.detach().numpy() for each in self._parameters])
        for kind, flat in zip(MOMENTS, self._moments, strict=True):
            PackedMlps(self._weights.sizes, flat).copy_to([state[kind].numpy() for state in self._states])
        gradients = [np.empty(each.shape, np.float32) for each in self._parameters]
        self._gradients.copy_to(gradients)
        for each, gradient, state in zip(self._parameters, gradients, self._states, strict=True):
            each.grad = torch.from_numpy(gradient)
            state["step"].fill_(self._steps)


@kernel
def _step(adam: Adam, step: int, weights: Array, moments: Array, gradients: Array) -> None:
    adam_step(adam, step, weights, moments, gradients)
