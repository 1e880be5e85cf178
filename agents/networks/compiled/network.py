"""A suit network's weights, ready to play and to judge without torch."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scat_env.arrays import Array
from scat_env.cards import NUM_ACTIONS
from scat_env.rules import MAX_PLAYERS
from scat_env.surface import CompiledPolicy, make_block_policy

from ..features import feature_rows, table_shape
from .forward import BLOCK_SIZE, judge_rows, work_step
from .packing import FIRST_WEIGHT, MAX_DEPTH, MAX_WIDTH, PLAN, Packing, aligned_zeros, packing_for
from .playing import choose, rows_on_stack
from .stock import STOCK_DIGEST, source_digest

REWARD_PER_LOGIT = 0.1  # in a Q-network: the suit network starts with opinions that are sized as logits
_ROWS_IN_CACHE = 512


class SuitWeights(NamedTuple):
    arrays: Mapping[str, Array]  # named as in `SuitNetwork.state_dict`
    dueling: bool  # they are a Q-network's


def suit_weights(state: Mapping[str, Array], dueling: bool = False) -> SuitWeights:
    """From the `state_dict` of a `SuitPolicy`, or of a `SuitQPolicy`."""
    prefix = "q_net.q_net.0.network." if dueling else "mlp_extractor."
    played = (name for name in state if not (dueling and name.startswith("q_net_target.")))
    return SuitWeights({name.removeprefix(prefix): state[name] for name in played}, dueling)


class Judgement(NamedTuple):
    logits: Array  # [row, action], or Q-values; minus infinity for an illegal action
    values: Array


class CompiledNetwork:
    """It holds a copy of the weights. `compile_network` makes one."""

    def __init__(self, packing: Packing, weights: SuitWeights) -> None:
        self.packing, self.weights, self._dueling = packing, packing.pack(weights.arrays), weights.dueling
        self._policies: dict[tuple[float, bool], CompiledPolicy | None] = {}

    def policy(self, temperature: float, memory: bool) -> CompiledPolicy | None:
        """None for a network so large that the loop has no room for it, or that reads habits."""
        if self.packing.habits:  # the loop hands a block policy no past
            return None
        if (temperature, memory) not in self._policies:
            parameters = temperature / (REWARD_PER_LOGIT if self._dueling else 1), memory
            has_room = rows_on_stack(self.packing.features_at, MAX_PLAYERS)
            policy = make_block_policy(choose, parameters, self.weights) if has_room else None
            self._policies[temperature, memory] = policy
        return self._policies[temperature, memory]

    def withdraw(self) -> None:
        """From now on its policies choose nothing, so tables that hold one go back to asking the agent."""
        self.weights.view(np.uint8)[: PLAN.itemsize].view(PLAN)["withdrawn"] = True

    def working_memory(self, players: int, rows: int = BLOCK_SIZE) -> Array:
        step = work_step(self.packing.features_at, players)
        return aligned_zeros(rows * step).reshape(rows, step)

    def judge(self, observations: Array) -> Judgement:
        count, (players, _) = len(observations), table_shape(observations.shape[1])
        logits, values = np.full((count, NUM_ACTIONS + 1), -np.inf, np.float32), np.empty(count, np.float32)
        work = self.working_memory(players, min(count, BLOCK_SIZE))
        for first in range(0, count, _ROWS_IN_CACHE):
            part = slice(first, first + _ROWS_IN_CACHE)
            rows = feature_rows(observations[part])
            judge_rows(self.weights, work, players, rows, np.arange(len(rows)), logits[part], values[part])
        logits = logits[:, :NUM_ACTIONS]
        if self._dueling:
            legal = observations[:, -NUM_ACTIONS:] > 0
            means = np.where(legal, logits, 0).sum(axis=1, dtype=float) / legal.sum(axis=1).clip(min=1)
            logits = values[:, None] + REWARD_PER_LOGIT * (logits - means[:, None])
        return Judgement(logits, values)


def compile_network(weights: SuitWeights | None) -> CompiledNetwork | None:
    """None unless these are finite float32 weights of the stock network, at a size that a config allows."""
    if weights is None or "table.weight" not in weights.arrays or source_digest() != STOCK_DIGEST:
        return None
    arrays = weights.arrays
    width, depth = len(arrays["table.weight"]), sum(name.endswith(".bias") for name in arrays)
    shape = width, depth, "habits.weight" in arrays
    if not 4 <= width <= MAX_WIDTH or depth > MAX_DEPTH or not packing_for(*shape).fits(arrays):
        return None
    network = CompiledNetwork(packing_for(*shape), weights)
    # A weight is skipped where its input is 0, so a NaN might otherwise pass unseen.
    return network if np.isfinite(network.weights[FIRST_WEIGHT:]).all() else None
