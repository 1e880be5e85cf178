"""The whole update in compiled code, for the stock loss, suit network and optimiser on the CPU.

The policy and its optimiser stay the owners of the state: it is read before each update and written after.
"""

import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from scat_env.arrays import Array
from scat_env.runtime.threads import map_over

from ...networks.compiled.network import CompiledNetwork, SuitWeights, compile_network
from ...networks.compiled.packing import aligned_zeros
from ...networks.live import arrays_of, suit_parameters
from .compiled_loss import STATISTICS
from .fused_kernel import PROGRESS_SIZE, STEPS_DONE, Part, Shared, learn_part, start_update
from .optimizer import MOMENTS, adam_of, is_plain_adam, states_of
from .rollout import Rollout, Terms

_NAP = 1e-4  # seconds


def fused_update(policy: Any, rollouts: Sequence[Rollout], max_grad_norm: float) -> "FusedUpdate | None":
    """None if the policy or its optimiser is not the stock one."""
    parameters = suit_parameters(policy)
    if parameters is None or not is_plain_adam(policy.optimizer, parameters.values()):
        return None
    network = compile_network(SuitWeights(arrays_of(parameters), dueling=False))
    return FusedUpdate(network, parameters, policy.optimizer, rollouts, max_grad_norm) if network else None


class FusedUpdate:
    """One update: `run` each epoch, and then `write_back`."""

    def __init__(
        self,
        network: CompiledNetwork,
        parameters: dict[str, torch.nn.Parameter],
        optimizer: torch.optim.Optimizer,
        rollouts: Sequence[Rollout],
        max_grad_norm: float,
    ) -> None:
        self._network, self._parameters, self._rollouts = network, parameters, rollouts
        self._states = dict(zip(parameters, states_of(optimizer, parameters.values()), strict=True))
        packing = network.packing
        self._shared = Shared(
            weights=network.weights,
            flipped=aligned_zeros(packing.flipped_size),
            moments=np.stack([packing.pack(self._moments(kind)) for kind in MOMENTS]),
            gradients=aligned_zeros(len(rollouts) * packing.size).reshape(len(rollouts), -1),
            progress=np.zeros(PROGRESS_SIZE, np.int64),
            adam=adam_of(optimizer, max_grad_norm),
            steps_before=int(self._states["table.weight"]["step"]),
        )
        start_update(self._shared)

    def _moments(self, kind: str) -> dict[str, Array]:
        return {name: state[kind].numpy() for name, state in self._states.items()}

    def run(self, batches: list[tuple[Array, ...]], terms: Terms, threads: int) -> dict[str, float]:
        """A step for each batch, which has indices for each rollout. Returns the sums of the STATISTICS."""
        figures = np.zeros((len(batches), len(self._rollouts), len(STATISTICS)))
        parts, abandoned = iter(self._parts(batches, terms, figures)), threading.Event()
        players = max(rollout.tables.rules.num_players for rollout in self._rollouts)

        def take_parts(_: int) -> None:
            try:
                work = self._network.working_memory(players)
                while not abandoned.is_set() and (part := next(parts, None)):
                    while not (learn_part(self._shared, part, work) or abandoned.is_set()):
                        time.sleep(_NAP)  # the thread that is waited for may need this core
            except BaseException:
                abandoned.set()
                raise

        threads = min(threads, len(self._rollouts))
        try:
            map_over(threads, take_parts, range(threads))
        finally:
            abandoned.set()
        return dict(zip(STATISTICS, figures.sum(axis=(0, 1)).tolist(), strict=True))

    def _parts(self, batches: list[tuple[Array, ...]], terms: Terms, figures: Array) -> list[Part]:
        first, parts = int(self._shared.progress[STEPS_DONE]), []
        for place, rollout in enumerate(self._rollouts):
            kept = rollout.tables.rules.num_players, rollout.inputs.rows.numpy(), rollout.decisions
            for step, batch in enumerate(batches):
                loss = terms(rollout, sum(map(len, batch)))
                parts.append(Part(first + step, place, *kept, batch[place], loss, figures[step, place]))
        return sorted(parts, key=lambda part: part.step)

    def write_back(self) -> None:
        """Give the policy its weights and last gradients, and the optimiser its state."""
        shared, unpack = self._shared, self._network.packing.unpack
        gradients = {name: np.empty(each.shape, np.float32) for name, each in self._parameters.items()}
        unpack(shared.gradients[0], gradients)
        unpack(shared.weights, arrays_of(self._parameters))
        for kind, moments in zip(MOMENTS, shared.moments, strict=True):
            unpack(moments, self._moments(kind))
        for name, each in self._parameters.items():
            each.grad = torch.from_numpy(gradients[name])
            self._states[name]["step"].fill_(shared.steps_before + int(shared.progress[STEPS_DONE]))
