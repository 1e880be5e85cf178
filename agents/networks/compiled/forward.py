"""`SuitNetwork.judge`, compiled, for a block of rows that all move or all discard."""

import math
from typing import NamedTuple

import numpy as np

from scat_env.arrays import Array
from scat_env.cards import MAX_CHOICES, NUM_SUITS
from scat_env.surface import Struct, as_int, kernel, prefetch, rule, shared_rule, stack_array

from ..features.descriptors import RIVAL_SIZE, SUIT_SIZE
from ..features.habits import HABITS_SIZE
from ..features.pointers import Pointer, at, copy, keep_apart
from ..features.position import (
    ACTIONS,
    CHOICE_SIZE,
    DISCARDS,
    MOVING,
    PRIORS,
    RIVALS,
    STAKES,
    SUITS,
    row_size,
)
from .matrices import LANES, TILE_ROWS, Product, add_vectors, as_places, list_columns_in_use, multiply
from .packing import MAX_WIDTH, plan_of, row_step

RELU, LINEAR = 0.0, -math.inf  # floors under a layer's outputs
BLOCK_SIZE = 32  # rows that stay in the cache beside the weights
EVERY_ROW = as_places(range(BLOCK_SIZE))
LONGEST_LIST = MAX_WIDTH + LANES
_FEW_INPUTS = 48  # not worth listing again for each tile
BIAS = -1  # in place of a column


class Block(NamedTuple):
    weights: Pointer
    work: Pointer  # a row for each position, as the plan lays it out
    step: int
    rows: int
    players: int
    moving: bool


@rule
def work_step(features_at: int, players: int) -> int:
    return row_step(features_at + row_size(players) + HABITS_SIZE)


@rule
def cell(block: Block, row: int, column: int) -> Pointer:
    return at(block.work, row * block.step + column)


@shared_rule
def apply_layer(block: Block, layer: Struct, out: int, inputs: int, onto: int, floor: float) -> None:
    """`out`, `inputs` and `onto`, to which the layer's outputs are added, are columns."""
    keep_apart()
    step, weights = block.step, at(block.weights, layer.start)
    in_use = at(stack_array(LONGEST_LIST, np.float32), 0)
    group = TILE_ROWS if layer.inputs > _FEW_INPUTS else BLOCK_SIZE  # fewer rows have more zeros in common
    for first in range(0, block.rows, group):
        work, rows = at(block.work, first * step), min(block.rows - first, group)
        product = Product(
            out=at(work, out),
            out_step=step,
            start=at(weights, layer.inputs * layer.step) if onto == BIAS else at(work, onto),
            start_step=0 if onto == BIAS else step,
            left=at(work, inputs),
            left_step=step,
            left_column_step=as_int(1),
            right=weights,
            right_step=layer.step,
            row_places=at(EVERY_ROW, 0),
            inner_places=in_use,
            inner=list_columns_in_use(in_use, at(work, inputs), step, rows, layer.inputs),
            floor=floor,
        )
        multiply(product, rows, layer.outputs)


@shared_rule
def sum_groups(block: Block, out: int, first: int, groups: int, size: int) -> None:
    """Add up neighbouring groups of `size` columns."""
    keep_apart()
    for row in range(block.rows):
        total, source = cell(block, row, out), cell(block, row, first)
        for column in range(0, size, LANES):
            copy(at(total, column), at(source, column), LANES)
            for group in range(1, groups):
                add_vectors(at(total, column), at(total, column), at(source, group * size + column))


@rule
def last_trunk_at(plan: Struct) -> int:
    return plan.trunk_at + 2 * plan.depth * plan.width


@shared_rule
def forward(block: Block) -> None:
    """From the features in each row to what `logit` reads."""
    keep_apart()
    plan, bias = plan_of(block.weights), as_int(BIAS)
    features, narrow, width, trunk = plan.features_at, plan.narrow, plan.width, plan.trunk_at
    suits, rivals = features + SUITS, features + RIVALS
    for suit in range(NUM_SUITS):
        apply_layer(block, plan.suit, plan.suits_at + suit * narrow, suits + suit * SUIT_SIZE, bias, RELU)
    for rival in range(block.players - 1):
        apply_layer(
            block, plan.rival, plan.rivals_at + rival * narrow, rivals + rival * RIVAL_SIZE, bias, RELU
        )
    sum_groups(block, plan.suit_pool_at, plan.suits_at, as_int(NUM_SUITS), narrow)
    sum_groups(block, plan.rival_pool_at, plan.rivals_at, block.players - 1, narrow)

    apply_layer(block, plan.table, trunk, features, bias, LINEAR)
    if plan.habits.inputs:
        apply_layer(block, plan.habits, trunk, features + row_size(block.players), trunk, LINEAR)
    apply_layer(block, plan.from_suits, trunk, plan.suit_pool_at, trunk, LINEAR)
    apply_layer(block, plan.from_rivals, trunk, plan.rival_pool_at, trunk, RELU)
    for place in range(plan.depth):
        apply_layer(block, plan.deeper[place], trunk + width, trunk, bias, RELU)
        sum_groups(block, trunk + 2 * width, trunk, as_int(2), width)
        trunk += 2 * width

    if block.moving:
        apply_layer(block, plan.moves_and_value, plan.heads_at, trunk, bias, LINEAR)
        return
    apply_layer(block, plan.context, plan.context_at, trunk, bias, LINEAR)
    for choice in range(MAX_CHOICES):
        hidden, card = plan.discards_at + choice * narrow, features + DISCARDS + choice * CHOICE_SIZE
        apply_layer(block, plan.discard, hidden, card, plan.context_at, RELU)
        apply_layer(block, plan.discard_logit, plan.discard_logits_at + choice * LANES, hidden, bias, LINEAR)


@shared_rule
def forward_critic(block: Block) -> None:
    """After `forward`, to what `value` reads."""
    plan, bias = plan_of(block.weights), as_int(BIAS)
    if not block.moving:
        apply_layer(block, plan.moves_and_value, plan.heads_at, last_trunk_at(plan), bias, LINEAR)
    apply_layer(block, plan.stakes, plan.stakes_at, plan.features_at + STAKES, bias, RELU)
    apply_layer(block, plan.stakes_value, plan.standing_at, plan.stakes_at, bias, LINEAR)


@rule
def logit(block: Block, row: int, choice: int) -> float:
    plan, work = plan_of(block.weights), cell(block, row, as_int(0))
    learned = plan.heads_at + choice if block.moving else plan.discard_logits_at + choice * LANES
    return work[plan.features_at + PRIORS + choice] + work[learned]


@rule
def value(block: Block, row: int) -> float:
    plan = plan_of(block.weights)
    standing = cell(block, row, plan.standing_at)
    return standing[0] + math.exp(standing[1]) * cell(block, row, plan.heads_at)[MAX_CHOICES]


@rule
def sort_by_kind(rows: Array, order: Array) -> int:
    """Bring to the front of `order` the indices of the rows that move. Returns how many those are."""
    moves = 0
    for place in range(len(order)):
        index = order[place]
        order[place], order[moves] = order[moves], index
        moves += rows[index, MOVING] != 0
    return moves


@rule
def gather(
    weights: Array, work: Array, players: int, rows: Array, order: Array, first: int, moves: int
) -> Block:
    """The next block of rows of features, from `order[first]` on. The first `moves` of `order` move."""
    features = plan_of(at(weights, 0)).features_at
    count = min(BLOCK_SIZE, (moves if first < moves else len(order)) - first)
    block = Block(at(weights, 0), at(work, 0), work.shape[1], count, players, first < moves)
    for row in range(count):
        prefetch(rows, order[min(first + row + 2, len(order) - 1)])
        copy(cell(block, row, features), at(rows, order[first + row] * rows.shape[1]), rows.shape[1])
    return block


@kernel
def judge_rows(
    weights: Array, work: Array, players: int, rows: Array, order: Array, logits: Array, values: Array
) -> None:
    """For each row of features, the value and the legal actions' logits, in rows of NUM_ACTIONS + 1.

    `order` holds the rows' indices, and is shuffled.
    """
    moves, first = sort_by_kind(rows, order), 0
    while first < len(order):
        block = gather(weights, work, players, rows, order, first, moves)
        forward(block)
        forward_critic(block)
        for row in range(block.rows):
            index = order[first + row]
            values[index] = value(block, row)
            for choice in range(MAX_CHOICES):
                logits[index, int(rows[index, ACTIONS + choice])] = logit(block, row, choice)
        first += block.rows
