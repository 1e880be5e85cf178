"""A suit network's weights, ready to judge positions and to choose moves in the engine's loop."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, NUM_ACTIONS
from scat_env.rules import MAX_PLAYERS
from scat_env.surface import (
    ALL_CARDS,
    CompiledPolicy,
    SeatView,
    as_int,
    count_bits,
    encode,
    lowest_bit,
    make_block_policy,
    rule,
    stack_array,
    without_lowest,
)

from ..features import feature_rows, table_shape
from ..features.pointers import at
from ..features.position import ACTIONS, LONGEST_VECTOR, describe_position
from .forward import BLOCK_SIZE, Block, cell, forward, judge_rows, logit, work_step
from .matrices import TILE_ROWS
from .packing import (
    FIRST_WEIGHT,
    MAX_DEPTH,
    MAX_WIDTH,
    PLAN,
    SuitPacking,
    aligned_zeros,
    packing_for,
    plan_of,
)

STACK_ROOM = 48 * 1024  # in numbers: 192 KiB, which any thread's stack holds
NO_ACTION = -1
REWARD_PER_LOGIT = 0.1  # in a Q-network: the suit network starts with opinions that are sized as logits
_ROWS_IN_CACHE = 512


class SuitWeights(NamedTuple):
    arrays: Mapping[str, Array]  # named as in `SuitNetwork.state_dict`
    dueling: bool  # they are a Q-network's

    @property
    def packing(self) -> SuitPacking | None:
        """None unless these are float32 weights of the stock network, at a size that a config allows."""
        width = len(self.arrays.get("table.weight", ()))
        shape = width, sum(name.endswith(".bias") for name in self.arrays), "habits.weight" in self.arrays
        fits = 4 <= width <= MAX_WIDTH and shape[1] <= MAX_DEPTH and packing_for(*shape).fits(self.arrays)
        return packing_for(*shape) if fits else None


class Judgement(NamedTuple):
    logits: Array  # [row, action], or Q-values; minus infinity for an illegal action
    values: Array


class CompiledNetwork:
    """It holds a copy of the weights. `compile_network` makes one."""

    def __init__(self, packing: SuitPacking, weights: SuitWeights) -> None:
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
    """None if the weights have no `packing`, or are not finite."""
    if weights is None or (packing := weights.packing) is None:
        return None
    network = CompiledNetwork(packing, weights)
    # A weight is skipped where its input is 0, so a NaN might otherwise pass unseen.
    return network if np.isfinite(network.weights[FIRST_WEIGHT:]).all() else None


@rule
def rows_on_stack(features_at: int, players: int) -> int:
    """How many rows of working memory fit, in whole tiles."""
    return min(STACK_ROOM // work_step(features_at, players) // TILE_ROWS * TILE_ROWS, BLOCK_SIZE)


@rule
def _pick(block: Block, row: int, temperature: float, chance: float) -> int:
    """The first of the likeliest actions, or one drawn as `sample_actions` draws it."""
    actions = cell(block, row, plan_of(block.weights).features_at + ACTIONS)
    best, highest = NO_ACTION, -math.inf
    for choice in range(MAX_CHOICES):
        if actions[choice] != NUM_ACTIONS:
            score = logit(block, row, choice)
            if not math.isfinite(score):
                return NO_ACTION
            if score > highest:
                best, highest = int(actions[choice]), score
    if temperature == 0:
        return best
    total = running = 0.0
    for choice in range(MAX_CHOICES):
        if actions[choice] != NUM_ACTIONS:
            total += math.exp((logit(block, row, choice) - highest) / temperature)
    for choice in range(MAX_CHOICES):
        if actions[choice] != NUM_ACTIONS:
            running += math.exp((logit(block, row, choice) - highest) / temperature)
            if running > chance * total:
                return int(actions[choice])
    return best


@rule
def choose(views: Array, parameters: Array, weights: Array, actions: Array) -> None:
    """The parameters are the temperature and the `memory` option. NO_ACTION hands the views to Python."""
    plan, players, memory = (
        plan_of(at(weights, 0)),
        as_int(views[0].public.rules.num_players),
        parameters[1] != 0,
    )
    work, observation = at(stack_array(STACK_ROOM, np.float32), 0), stack_array(LONGEST_VECTOR, np.float32)
    step, room = work_step(plan.features_at, players), rows_on_stack(plan.features_at, players)
    moving = discarding = 0  # sets of places among the views
    for place in range(len(views)):
        legal = views[place].legal
        actions[place] = NO_ACTION if plan.withdrawn or not legal else lowest_bit(legal)
        if count_bits(legal) > 1 and not plan.withdrawn:
            moving |= (legal & ALL_CARDS == 0) << place
            discarding |= (legal & ALL_CARDS != 0) << place
    while moving | discarding:
        waiting = rest = moving if moving else discarding
        block = Block(at(weights, 0), work, step, min(count_bits(waiting), room), players, moving != 0)
        for row in range(block.rows):
            view, rest = views[lowest_bit(rest)], without_lowest(rest)
            seen = SeatView(view.public, view.seat, view.hand, view.legal)
            encode(seen, memory, observation)
            describe_position(cell(block, row, plan.features_at), observation, players, memory)
        forward(block)
        moving, discarding = (rest, discarding) if moving else (moving, rest)
        for row in range(block.rows):
            place, waiting = lowest_bit(waiting), without_lowest(waiting)
            actions[place] = _pick(block, row, parameters[0], views[place].chance)
