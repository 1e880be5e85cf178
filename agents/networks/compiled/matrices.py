"""Matrix arithmetic in vector instructions, written in portable LLVM.

Every element of a product is one chain of multiply-adds in the order of the inner index, whichever tile it
falls in. Most inputs are 0, and leaving those out changes no sum. So a row's result does not depend on the
rows beside it.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from scat_env.arrays import Array
from scat_env.surface import count_bits, shared_rule

from ..features.pointers import POINTER, Pointer, as_vector, at, keep_apart, splat

LANES = 8
TILE_ROWS = 4
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WORD, _PLACE = ir.IntType(64), ir.IntType(32)
_PLACES = ir.VectorType(_PLACE, LANES)
_ZEROS = ir.Constant(_VECTOR, None)


def as_places(numbers: Any) -> Array:
    """A list of places is int32 numbers, kept in the same kind of memory as all else here."""
    return np.ascontiguousarray(numbers, np.int32).view(np.float32)


# For each set of lanes, its members first.
_MEMBERS = as_places(np.argsort(~np.arange(1 << LANES)[:, None] >> np.arange(LANES) & 1, kind="stable"))


class Product(NamedTuple):
    """`out = max(start + left @ right, floor)`. Each step is the distance from a row to the next."""

    out: Pointer
    out_step: int
    start: Pointer
    start_step: int
    left: Pointer
    left_step: int
    left_column_step: int  # so that `left` may be transposed
    right: Pointer
    right_step: int
    row_places: Pointer  # a list of the rows to work out
    inner_places: Pointer  # a list of the columns of `left` to sum over
    inner: int  # its length
    floor: float


def _load(builder: Any, first: Any, vector: int = 0) -> Any:
    return builder.load(_vector_at(builder, first, vector), align=4)


def _store(builder: Any, value: Any, first: Any, vector: int = 0) -> None:
    builder.store(value, _vector_at(builder, first, vector), align=4)


def _vector_at(builder: Any, first: Any, vector: int) -> Any:
    return builder.gep(as_vector(builder, first, LANES), [_WORD(vector)])


def _listed(builder: Any, places: Any, index: Any) -> Any:
    return builder.zext(
        builder.load(builder.gep(builder.bitcast(places, _PLACE.as_pointer()), [index])), _WORD
    )


@intrinsic(prefer_literal=True)
def _tile(typing: Any, product: Any, first: Any, column: Any, rows: Any, vectors: Any) -> Any:
    """A constant number of rows and of vectors of the product, summed in registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        given, edge, spans = (
            Product(*cgutils.unpack_tuple(builder, args[0])),
            args[2],
            range(vectors.literal_value),
        )

        def element(matrix: Any, row: Any, step: Any, offset: Any) -> Any:
            return builder.gep(builder.gep(matrix, [builder.mul(row, step)]), [offset])

        indices = (builder.add(args[1], _WORD(place)) for place in range(rows.literal_value))
        sums = []
        for row in [_listed(builder, given.row_places, index) for index in indices]:
            start = element(given.start, row, given.start_step, edge)
            sums.append(
                (row, [cgutils.alloca_once_value(builder, _load(builder, start, span)) for span in spans])
            )
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        with cgutils.for_range(builder, given.inner) as loop:
            inner = _listed(builder, given.inner_places, loop.index)
            right = element(builder.gep(given.right, [edge]), inner, given.right_step, _WORD(0))
            factors, along = (
                [_load(builder, right, span) for span in spans],
                builder.mul(inner, given.left_column_step),
            )
            for row, totals in sums:
                number = splat(builder, builder.load(element(given.left, row, given.left_step, along)), LANES)
                for factor, total in zip(factors, totals, strict=True):
                    builder.store(builder.call(multiply_add, [number, factor, builder.load(total)]), total)
        floor = splat(builder, builder.fptrunc(given.floor, ir.FloatType()), LANES)
        for row, totals in sums:
            for span, total in enumerate(totals):
                value = builder.load(total)
                value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)  # NaN stays NaN
                _store(builder, value, element(given.out, row, given.out_step, edge), span)

    return types.void(product, types.int64, types.int64, rows, vectors), emit


@shared_rule
def multiply(product: Product, rows: int, columns: int) -> None:
    """`columns` is a multiple of LANES. A tile has as many sums as fit in 16 registers beside its factors."""
    keep_apart()
    tiled, column = rows - rows % TILE_ROWS, 0
    while tiled and column < columns:
        left = (columns - column) // LANES
        vectors = 2 if left == 4 else min(left, 3)  # a tile of one vector is slow
        for row in range(0, tiled, TILE_ROWS):
            if vectors == 3:
                _tile(product, row, column, TILE_ROWS, 3)
            elif vectors == 2:
                _tile(product, row, column, TILE_ROWS, 2)
            else:
                _tile(product, row, column, TILE_ROWS, 1)
        column += vectors * LANES
    column = 0
    while tiled < rows and column < columns:
        left = (columns - column) // LANES
        vectors = 8 if left >= 8 else 4 if left >= 4 else 1
        for row in range(tiled, rows):
            if vectors == 8:
                _tile(product, row, column, 1, 8)
            elif vectors == 4:
                _tile(product, row, column, 1, 4)
            else:
                _tile(product, row, column, 1, 1)
        column += vectors * LANES


@intrinsic
def _lanes_in_use(typing: Any, first: Any, step: Any, rows: Any) -> Any:
    """The bit set of the lanes that are not 0 in every row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        nothing = ir.Constant(_PLACES, None)
        seen = cgutils.alloca_once_value(builder, nothing)
        with cgutils.for_range(builder, args[2]) as loop:
            row = _load(builder, builder.gep(args[0], [builder.mul(loop.index, args[1])]))
            builder.store(builder.or_(builder.load(seen), builder.bitcast(row, _PLACES)), seen)
        in_use = builder.icmp_unsigned("!=", builder.load(seen), nothing)
        return builder.zext(builder.bitcast(in_use, ir.IntType(LANES)), _WORD)

    return types.int64(POINTER, types.int64, types.int64), emit


@intrinsic
def _shift_places(typing: Any, out: Any, places: Any, by: Any) -> Any:
    """LANES of them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shift = splat(builder, builder.trunc(args[2], _PLACE), LANES)
        shifted = builder.add(builder.bitcast(_load(builder, args[1]), _PLACES), shift)
        _store(builder, builder.bitcast(shifted, _VECTOR), args[0])

    return types.void(POINTER, POINTER, types.int64), emit


@shared_rule
def list_columns_in_use(out: Pointer, matrix: Pointer, step: int, rows: int, columns: int) -> int:
    """Those that are not 0 in every row. Returns how many. It reads and writes up to LANES past the end."""
    keep_apart()
    count = 0
    for column in range(0, columns, LANES):
        lanes = _lanes_in_use(at(matrix, column), step, rows) & (1 << min(columns - column, LANES)) - 1
        _shift_places(at(out, count), at(_MEMBERS, lanes * LANES), column)
        count += count_bits(lanes)
    return count


@intrinsic
def add_vectors(typing: Any, out: Any, first: Any, second: Any) -> Any:
    """LANES numbers at once."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _store(builder, builder.fadd(_load(builder, args[1]), _load(builder, args[2])), args[0])

    return types.void(POINTER, POINTER, POINTER), emit


@intrinsic
def replace_positive(typing: Any, out: Any, source: Any) -> Any:
    """For LANES numbers, `out = source if out > 0 else 0`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        positive = builder.fcmp_ordered(">", _load(builder, args[0]), _ZEROS)
        _store(builder, builder.select(positive, _load(builder, args[1]), _ZEROS), args[0])

    return types.void(POINTER, POINTER), emit
