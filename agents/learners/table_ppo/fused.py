"""The whole update of a stock network in compiled code: forward pass, loss, backward pass and Adam.

The policy and its optimiser stay the owners of the state: it is read before each update and written after.
Each rollout's part of a minibatch is one compiled call, and whoever finishes the last part steps the
optimiser. The next minibatch waits for that in compiled code, as waking a thread would take too long.
"""

import functools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, NUM_ACTIONS
from scat_env.runtime.threads import map_over
from scat_env.surface import atomic_add, atomic_read, kernel, pause, rule, stack_array

from ...networks.compiled.adam import Adam, adam_step
from ...networks.compiled.backward import backward, flip, put_gradients
from ...networks.compiled.forward import (
    BLOCK_SIZE,
    cell,
    forward,
    forward_critic,
    gather,
    logit,
    sort_by_kind,
    value,
)
from ...networks.compiled.mlp import ACTOR, CRITIC, CompiledMlp, mlp_backward, mlp_flip, mlp_forward
from ...networks.compiled.network import SuitWeights, compile_network
from ...networks.compiled.packing import FIRST_WEIGHT, aligned_zeros, padded
from ...networks.features.pointers import at, clear, copy
from ...networks.features.position import ACTIONS
from ...networks.policy import SuitPolicy
from ..contract import Diverged
from .loss import STATISTICS, LossTerms, decision_gradients, mean_advantage
from .rollout import Network, Rollout

_MOMENTS = ("exp_avg", "exp_avg_sq")  # as in Adam's `state_dict`
_NAP = 1e-4  # seconds
_SPINS = 20_000  # some hundreds of microseconds
_STEPS_DONE, _PARTS_DONE, _PROGRESS_SIZE = 0, 16, 32  # on cache lines of their own
_ROW, _MLP_ROW = NUM_ACTIONS + 1, padded(NUM_ACTIONS)

Terms = Callable[[Rollout, int], LossTerms]  # for a rollout's part of a batch of this size


def compiled_copy(policy: Any) -> Network:
    """The weights of a SuitPolicy, or of SB3's MlpPolicy with ReLU units, as they are now."""
    arrays = _arrays_of(policy)
    network: Network | None
    if type(policy) is SuitPolicy:
        network = compile_network(SuitWeights(arrays, dueling=False))
    else:
        hidden = range(0, len(policy.mlp_extractor.policy_net), 2)
        towers = [
            [*(f"mlp_extractor.{trunk}.{place}" for place in hidden), head]
            for trunk, head in (("policy_net", "action_net"), ("value_net", "value_net"))
        ]
        network = CompiledMlp(arrays, towers)
    if network is None or not np.isfinite(network.weights[FIRST_WEIGHT:]).all():
        raise Diverged.because("the weights are not finite")
    return network


def _parameters_of(policy: Any) -> dict[str, torch.nn.Parameter]:
    return dict((policy.mlp_extractor if type(policy) is SuitPolicy else policy).named_parameters())


def _arrays_of(policy: Any) -> dict[str, Array]:
    """They share memory with the policy."""
    return {name: each.detach().numpy() for name, each in _parameters_of(policy).items()}


class FusedUpdate:
    """One update: `run` each epoch, and then `write_back`."""

    def __init__(self, policy: Any, rollouts: Sequence[Rollout], max_grad_norm: float) -> None:
        self._policy, self._rollouts, self._network = policy, rollouts, compiled_copy(policy)
        self._parameters = _parameters_of(policy)
        self._states = {name: policy.optimizer.state[each] for name, each in self._parameters.items()}
        for name, state in self._states.items():
            if not state:  # made as Adam would make it for its first step
                state["step"] = torch.zeros(())
                state.update({kind: torch.zeros_like(self._parameters[name]) for kind in _MOMENTS})
        packing, group = self._network.packing, policy.optimizer.param_groups[0]
        self._shared = _Shared(
            weights=self._network.weights,
            flipped=aligned_zeros(packing.flipped_size),
            moments=np.stack([packing.pack(self._moments(kind)) for kind in _MOMENTS]),
            gradients=aligned_zeros(len(rollouts) * packing.size).reshape(len(rollouts), -1),
            progress=np.zeros(_PROGRESS_SIZE, np.int64),
            adam=Adam(*map(float, (group["lr"], *group["betas"], group["eps"], max_grad_norm))),
            steps_before=int(next(iter(self._states.values()))["step"]),
        )
        self._learn_part: Callable[[_Shared, _Part, Array], bool] = _learn_suits
        if isinstance(self._network, CompiledMlp):
            self._learn_part = functools.partial(_learn_mlp, self._network.layers, self._network.columns)
            _start_mlp(self._shared, self._network.layers)
        else:
            _start_suits(self._shared)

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
                    while not (self._learn_part(self._shared, part, work) or abandoned.is_set()):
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

    def _parts(self, batches: list[tuple[Array, ...]], terms: Terms, figures: Array) -> "list[_Part]":
        first, parts = int(self._shared.progress[_STEPS_DONE]), []
        for place, rollout in enumerate(self._rollouts):
            kept = rollout.tables.rules.num_players, rollout.rows.numpy(), rollout.decisions
            for step, batch in enumerate(batches):
                loss = terms(rollout, sum(map(len, batch)))
                parts.append(_Part(first + step, place, *kept, batch[place], loss, figures[step, place]))
        return sorted(parts, key=lambda part: part.step)

    def write_back(self) -> None:
        """Give the policy its weights and last gradients, and the optimiser its state."""
        shared, unpack = self._shared, self._network.packing.unpack
        gradients = {name: np.empty(each.shape, np.float32) for name, each in self._parameters.items()}
        unpack(shared.gradients[0], gradients)
        unpack(shared.weights, _arrays_of(self._policy))
        for kind, moments in zip(_MOMENTS, shared.moments, strict=True):
            unpack(moments, self._moments(kind))
        for name, each in self._parameters.items():
            each.grad = torch.from_numpy(gradients[name])
            self._states[name]["step"].fill_(shared.steps_before + int(shared.progress[_STEPS_DONE]))


class _Shared(NamedTuple):
    """What all the threads of an update work on. The arrays of weights are packed."""

    weights: Array
    flipped: Array
    moments: Array
    gradients: Array  # a row for each rollout, so that they are added up in one order
    progress: Array
    adam: Adam
    steps_before: int  # that the optimiser had taken when `progress` was 0


class _Part(NamedTuple):
    """One rollout's share of a minibatch."""

    step: int
    rollout: int
    players: int
    rows: Array  # of inputs, for all the rollout's decisions
    decisions: Array
    indices: Array
    terms: LossTerms
    figures: Array  # to which its share of the STATISTICS is added


@rule
def _is_due(shared: _Shared, part: _Part) -> bool:
    """Wait for the step before. False if that is slow to finish."""
    for _ in range(_SPINS):
        if atomic_read(shared.progress, _STEPS_DONE) >= part.step:
            return True
        pause()
    return False


@rule
def _step_if_last(shared: _Shared, part: _Part) -> bool:
    """Count the part as done. If it is its minibatch's last, take Adam's step and return True."""
    if atomic_add(shared.progress, _PARTS_DONE, 1) + 1 != (part.step + 1) * len(shared.gradients):
        return False
    adam_step(
        shared.adam, shared.steps_before + part.step + 1, shared.weights, shared.moments, shared.gradients
    )
    return True


@kernel
def _learn_suits(shared: _Shared, part: _Part, work: Array) -> bool:
    """One part, a block at a time. False, with nothing done, if it is not due yet."""
    if not _is_due(shared, part):
        return False
    order, gradients = part.indices, at(shared.gradients[part.rollout], 0)
    logits, by_action = stack_array(_ROW, np.float32), stack_array(_ROW, np.float32)
    by_choice = stack_array(MAX_CHOICES, np.float32)
    clear(gradients, len(shared.weights))
    centre, moves, first = mean_advantage(part.decisions, order), sort_by_kind(part.rows, order), 0
    while first < len(order):
        block = gather(shared.weights, work, part.players, part.rows, order, first, moves)
        forward(block)
        forward_critic(block)
        for row in range(block.rows):
            index = order[first + row]
            for choice in range(MAX_CHOICES):
                logits[int(part.rows[index, ACTIONS + choice])] = logit(block, row, choice)
            by_action[NUM_ACTIONS] = 0  # where there is no such choice
            by_value = decision_gradients(
                part.decisions[index], part.terms, centre, logits, value(block, row), by_action, part.figures
            )
            for choice in range(MAX_CHOICES):
                by_choice[choice] = by_action[int(part.rows[index, ACTIONS + choice])]
            put_gradients(block, row, at(by_choice, 0), by_value)
        backward(block, gradients, at(shared.flipped, 0))
        first += block.rows
    if _step_if_last(shared, part):
        flip(at(shared.flipped, 0), at(shared.weights, 0))
        atomic_add(shared.progress, _STEPS_DONE, 1)
    return True


@kernel
def _learn_mlp(layers: Array, columns: Array, shared: _Shared, part: _Part, work: Array) -> bool:
    """The same for an MLP."""
    if not _is_due(shared, part):
        return False
    order, gradients = part.indices, at(shared.gradients[part.rollout], 0)
    by_action, width = at(stack_array(_MLP_ROW, np.float32), 0), layers[ACTOR, -1].outputs
    clear(gradients, len(shared.weights))
    centre = mean_advantage(part.decisions, order)
    for first in range(0, len(order), BLOCK_SIZE):
        block = mlp_forward(shared.weights, layers, columns, work, part.rows, order[first:])
        for row in range(block.rows):
            logits, estimate = cell(block, row, columns[ACTOR, -1]), cell(block, row, columns[CRITIC, -1])
            decision = part.decisions[order[first + row]]
            clear(by_action, width)
            estimate[0] = decision_gradients(
                decision, part.terms, centre, logits, estimate[0], by_action, part.figures
            )
            copy(logits, by_action, width)
        mlp_backward(block, layers, columns, gradients, at(shared.flipped, 0))
    if _step_if_last(shared, part):
        mlp_flip(at(shared.flipped, 0), at(shared.weights, 0), layers)
        atomic_add(shared.progress, _STEPS_DONE, 1)
    return True


@kernel
def _start_suits(shared: _Shared) -> None:
    flip(at(shared.flipped, 0), at(shared.weights, 0))


@kernel
def _start_mlp(shared: _Shared, layers: Array) -> None:
    mlp_flip(at(shared.flipped, 0), at(shared.weights, 0), layers)
