"""The gradients of a block's weights. Each output in working memory is replaced by its own gradient."""

import math

import numpy as np

from scat_env.cards import MAX_CHOICES, NUM_SUITS
from scat_env.surface import Struct, as_int, rule, shared_rule, stack_array

from ..features.descriptors import RIVAL_SIZE, SUIT_SIZE
from ..features.pointers import Pointer, at, clear, keep_apart
from ..features.position import CHOICE_SIZE, DISCARDS, RIVALS, STAKES, SUITS, row_size
from .forward import EVERY_ROW, LINEAR, LONGEST_LIST, Block, cell, last_trunk_at, sum_groups
from .matrices import LANES, Product, add_vectors, list_columns_in_use, multiply, replace_positive
from .packing import plan_of


@rule
def flip_layer(flipped: Pointer, weights: Pointer, layer: Struct) -> None:
    for output in range(layer.outputs):
        row = at(flipped, layer.flipped_start + output * layer.flipped_step)
        column = at(weights, layer.start + output)
        for place in range(layer.inputs):
            row[place] = column[place * layer.step]


@shared_rule
def flip(flipped: Pointer, weights: Pointer) -> None:
    """Transpose the layers that `backward` passes gradients through."""
    keep_apart()
    plan = plan_of(weights)
    heads = plan.moves_and_value, plan.context, plan.discard_logit, plan.stakes_value
    for layer in (plan.from_suits, plan.from_rivals) + heads:  # noqa: RUF005  Python 3.15 unpacks into a list
        flip_layer(flipped, weights, layer)
    for place in range(plan.depth):
        flip_layer(flipped, weights, plan.deeper[place])


@shared_rule
def learn(block: Block, gradients: Pointer, layer: Struct, outputs: int, inputs: int) -> None:
    """Add the block's share to a layer's gradients. `outputs` and `inputs` are columns."""
    keep_apart()
    out, left, right = at(gradients, layer.start), at(block.work, inputs), at(block.work, outputs)
    in_use, step = at(stack_array(LONGEST_LIST, np.float32), 0), layer.step
    count = list_columns_in_use(in_use, left, block.step, block.rows, layer.inputs)
    product = Product(
        out=out,
        out_step=step,
        start=out,
        start_step=step,
        left=left,
        left_step=as_int(1),
        left_column_step=block.step,
        right=right,
        right_step=block.step,
        row_places=in_use,
        inner_places=at(EVERY_ROW, 0),
        inner=block.rows,
        floor=LINEAR,
    )
    multiply(product, count, layer.outputs)
    bias = at(out, layer.inputs * step)
    for row in range(block.rows if layer.has_bias else 0):
        for column in range(0, layer.outputs, LANES):
            add_vectors(at(bias, column), at(bias, column), cell(block, row, outputs + column))


@shared_rule
def pass_back(block: Block, flipped: Pointer, layer: Struct, inputs: int, outputs: int) -> None:
    """Add to the gradient in the columns `inputs` what comes of that in the columns `outputs`."""
    keep_apart()
    out, left, in_use = (
        at(block.work, inputs),
        at(block.work, outputs),
        at(stack_array(LONGEST_LIST, np.float32), 0),
    )
    product = Product(
        out=out,
        out_step=block.step,
        start=out,
        start_step=block.step,
        left=left,
        left_step=block.step,
        left_column_step=as_int(1),
        right=at(flipped, layer.flipped_start),
        right_step=layer.flipped_step,
        row_places=at(EVERY_ROW, 0),
        inner_places=in_use,
        inner=list_columns_in_use(in_use, left, block.step, block.rows, layer.outputs),
        floor=LINEAR,
    )
    multiply(product, block.rows, layer.inputs)


@shared_rule
def through_relu(block: Block, outputs: int, gradient: int, size: int) -> None:
    keep_apart()
    for row in range(block.rows):
        for column in range(0, size, LANES):
            replace_positive(cell(block, row, outputs + column), cell(block, row, gradient + column))


@shared_rule
def _back_to_hidden(
    block: Block,
    gradients: Pointer,
    flipped: Pointer,
    layer: Struct,
    outputs: int,
    inputs: int,
    hidden: int,
    groups: int,
) -> None:
    """Through a layer whose `inputs` are the sum of some groups of `hidden` outputs of a ReLU."""
    keep_apart()
    spare = plan_of(block.weights).spare_at
    learn(block, gradients, layer, outputs, inputs)
    for row in range(block.rows):
        clear(cell(block, row, spare), layer.inputs)
    pass_back(block, flipped, layer, spare, outputs)
    for group in range(groups):
        through_relu(block, hidden + group * layer.inputs, spare, layer.inputs)


@rule
def put_gradients(block: Block, row: int, by_choice: Pointer, by_value: float) -> None:
    """Start a row's backward pass from the loss's gradients by each choice's logit and by the value."""
    plan = plan_of(block.weights)
    heads, standing = cell(block, row, plan.heads_at), cell(block, row, plan.standing_at)
    by_hand_value = by_value * math.exp(standing[1])
    standing[0], standing[1] = by_value, by_hand_value * heads[MAX_CHOICES]
    heads[MAX_CHOICES] = by_hand_value
    for choice in range(MAX_CHOICES):
        heads[choice] = by_choice[choice] if block.moving else 0
        cell(block, row, plan.discard_logits_at)[choice * LANES] = by_choice[choice]
    clear(cell(block, row, plan.trunk_gradient_at), plan.width)


@shared_rule
def backward(block: Block, gradients: Pointer, flipped: Pointer) -> None:
    """After `put_gradients` for each row, add to `gradients`, which are laid out as the weights are."""
    keep_apart()
    plan, one = plan_of(block.weights), as_int(1)
    features, narrow, width = plan.features_at, plan.narrow, plan.width
    trunk, by_trunk = last_trunk_at(plan), plan.trunk_gradient_at
    _back_to_hidden(
        block, gradients, flipped, plan.stakes_value, plan.standing_at, plan.stakes_at, plan.stakes_at, one
    )
    learn(block, gradients, plan.stakes, plan.stakes_at, features + STAKES)
    learn(block, gradients, plan.moves_and_value, plan.heads_at, trunk)
    pass_back(block, flipped, plan.moves_and_value, by_trunk, plan.heads_at)
    if not block.moving:
        for choice in range(MAX_CHOICES):
            out, hidden = plan.discard_logits_at + choice * LANES, plan.discards_at + choice * narrow
            _back_to_hidden(block, gradients, flipped, plan.discard_logit, out, hidden, hidden, one)
            learn(block, gradients, plan.discard, hidden, features + DISCARDS + choice * CHOICE_SIZE)
        sum_groups(block, plan.context_at, plan.discards_at, as_int(MAX_CHOICES), narrow)
        learn(block, gradients, plan.context, plan.context_at, trunk)
        pass_back(block, flipped, plan.context, by_trunk, plan.context_at)

    for place in range(plan.depth - 1, -1, -1):
        trunk -= 2 * width
        through_relu(block, trunk + width, by_trunk, width)
        learn(block, gradients, plan.deeper[place], trunk + width, trunk)
        pass_back(block, flipped, plan.deeper[place], by_trunk, trunk + width)
    through_relu(block, trunk, by_trunk, width)
    learn(block, gradients, plan.table, trunk, features)
    if plan.habits.inputs:
        learn(block, gradients, plan.habits, trunk, features + row_size(block.players))

    hidden, suits, rivals = plan.suits_at, as_int(NUM_SUITS), block.players - 1
    _back_to_hidden(block, gradients, flipped, plan.from_suits, trunk, plan.suit_pool_at, hidden, suits)
    for suit in range(suits):
        learn(block, gradients, plan.suit, hidden + suit * narrow, features + SUITS + suit * SUIT_SIZE)
    hidden = plan.rivals_at
    _back_to_hidden(block, gradients, flipped, plan.from_rivals, trunk, plan.rival_pool_at, hidden, rivals)
    for rival in range(rivals):
        learn(block, gradients, plan.rival, hidden + rival * narrow, features + RIVALS + rival * RIVAL_SIZE)
