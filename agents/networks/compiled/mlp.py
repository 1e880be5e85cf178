"""An actor and a critic that are MLPs of ReLU units, compiled for training from the suit network's layers."""

from collections.abc import Mapping, Sequence

import numpy as np

from scat_env.arrays import Array
from scat_env.surface import as_int, kernel, prefetch, rule

from ..features.pointers import Pointer, at, clear, copy
from .backward import flip_layer, learn, pass_back, through_relu
from .forward import BIAS, BLOCK_SIZE, LINEAR, RELU, Block, apply_layer, cell
from .packing import LAYER, Layer, Packing, aligned_zeros, padded, row_step

ACTOR, CRITIC = 0, 1


class CompiledMlp:
    """A copy of the weights. `towers` names the actor's layers in order, and then as many of the critic's.

    A row of working memory has the observation, each layer's outputs, and room for one more layer's.
    `columns[tower, n]` is where the inputs of that tower's layer n begin, and so the outputs of layer n - 1.
    The actor may read only the first part of a row that the critic reads whole.
    """

    def __init__(self, arrays: Mapping[str, Array], towers: Sequence[Sequence[str]]) -> None:
        layers = []
        for names in towers:
            for name in names:
                outputs, inputs = arrays[f"{name}.weight"].shape
                layers.append(Layer(name, outputs, inputs, reads_features=name == names[0], has_bias=True))
        self.packing = Packing(layers)
        self.weights = self.packing.pack(arrays)
        self.layers = np.array(self.packing.layers, LAYER).reshape(len(towers), -1)
        widths = self.layers["outputs"]
        starts = (
            padded(int(self.layers["inputs"][:, 0].max())) + widths.cumsum().reshape(widths.shape) - widths
        )
        self.columns = np.pad(starts, ((0, 0), (1, 0)))
        self._step = row_step(int(starts.max() + 2 * widths.max()))

    def working_memory(self, players: int = 0) -> Array:
        return aligned_zeros(BLOCK_SIZE * self._step).reshape(BLOCK_SIZE, self._step)

    def judge(self, observations: Array) -> tuple[Array, Array]:
        """The unmasked logits, with padding after them, and the values."""
        count = len(observations)
        logits = np.empty((count, self.layers["outputs"][ACTOR, -1]), np.float32)
        values, work = np.empty(count, np.float32), self.working_memory()
        _judge(self.weights, self.layers, self.columns, work, observations, np.arange(count), logits, values)
        return logits, values


@rule
def mlp_forward(
    weights: Array, layers: Array, columns: Array, work: Array, rows: Array, order: Array
) -> Block:
    """Run both towers on a block of the first rows that `order` lists."""
    block = Block(at(weights, 0), at(work, 0), work.shape[1], min(BLOCK_SIZE, len(order)), as_int(0), False)
    for row in range(block.rows):
        prefetch(rows, order[min(row + 2, len(order) - 1)])
        copy(cell(block, row, 0), at(rows, order[row] * rows.shape[1]), rows.shape[1])
    for tower in range(len(layers)):
        for place in range(layers.shape[1]):
            floor = RELU if place < layers.shape[1] - 1 else LINEAR
            out, inputs = columns[tower, place + 1], columns[tower, place]
            apply_layer(block, layers[tower, place], out, inputs, as_int(BIAS), floor)
    return block


@rule
def mlp_backward(block: Block, layers: Array, columns: Array, gradients: Pointer, flipped: Pointer) -> None:
    """Once each tower's outputs have been replaced by the loss's gradients, add to `gradients`."""
    spare = columns[CRITIC, -1] + layers[CRITIC, -1].outputs
    for tower in range(len(layers)):
        for place in range(layers.shape[1] - 1, -1, -1):
            layer, outputs, inputs = layers[tower, place], columns[tower, place + 1], columns[tower, place]
            learn(block, gradients, layer, outputs, inputs)
            if place:
                for row in range(block.rows):
                    clear(cell(block, row, spare), layer.inputs)
                pass_back(block, flipped, layer, spare, outputs)
                through_relu(block, inputs, spare, layer.inputs)


@rule
def mlp_flip(flipped: Pointer, weights: Pointer, layers: Array) -> None:
    """Transpose the layers that `mlp_backward` passes gradients through."""
    for tower in range(len(layers)):
        for place in range(1, layers.shape[1]):
            flip_layer(flipped, weights, layers[tower, place])


@kernel
def _judge(
    weights: Array,
    layers: Array,
    columns: Array,
    work: Array,
    rows: Array,
    order: Array,
    logits: Array,
    values: Array,
) -> None:
    for first in range(0, len(order), BLOCK_SIZE):
        block = mlp_forward(weights, layers, columns, work, rows, order[first:])
        for row in range(block.rows):
            copy(at(logits[first + row], 0), cell(block, row, columns[ACTOR, -1]), logits.shape[1])
            values[first + row] = cell(block, row, columns[CRITIC, -1])[0]
