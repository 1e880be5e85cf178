"""Writes the numbers of an observation: as floats, or as the bytes of a compact one.

A piece's float is a whole count times the piece's unit, and its byte is the count. The rows are contiguous.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit.intrinsics import element_pointer, everywhere, store_levels

_BYTE, _I32, _FLOAT = ir.IntType(8), ir.IntType(32), ir.FloatType()
_BITS_OF_ONE = 0x3F800000


def _is_compact(out: Any) -> bool:
    return out.dtype == types.uint8


def _number(builder: Any, out: Any, count: Any, unit: Any) -> Any:
    if _is_compact(out):
        return builder.trunc(count, _BYTE)
    return builder.fptrunc(builder.fmul(builder.sitofp(count, unit.type), unit), _FLOAT)


@intrinsic
def write_count(typing: Any, out: Any, at: Any, count: Any, unit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(_number(builder, out, *args[2:]), element_pointer(context, builder, out, *args[:2]))

    return types.void(out, types.int64, types.int64, types.float64), emit


@intrinsic
def write_flag(typing: Any, out: Any, at: Any, holds: Any) -> Any:
    """As the bits of a float: a cast is compiled to a branch, which the CPU often mispredicts."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word, one = (_BYTE, 1) if _is_compact(out) else (_I32, _BITS_OF_ONE)
        target = builder.bitcast(element_pointer(context, builder, out, *args[:2]), word.as_pointer())
        builder.store(builder.and_(builder.sext(args[2], word), word(one)), target)

    return types.void(out, types.int64, types.boolean), emit


@intrinsic
def write_fraction(typing: Any, out: Any, at: Any, fraction: Any, from_end: Any) -> Any:
    """A number that is no count. A compact row keeps its four bytes in its tail, `from_end` floats back."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = element_pointer(context, builder, out, *args[:2])
        if _is_compact(out):
            builder.store(_BYTE(0), target)
            length = context.make_array(out)(context, builder, args[0]).nitems
            start = builder.sub(length, builder.mul(args[3], length.type(4)))
            target = builder.bitcast(
                element_pointer(context, builder, out, args[0], start), _FLOAT.as_pointer()
            )
        builder.store(args[2], target, align=1)

    return types.void(out, types.int64, types.float32, types.int64), emit


@intrinsic(prefer_literal=True)
def write_levels(typing: Any, out: Any, start: Any, width: Any, sets: Any, counts: Any, unit: Any) -> Any:
    """For i below `width`, a constant, the count of the first of the bit sets that has bit i, or 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        levels = [_number(builder, out, count, args[5]) for count in cgutils.unpack_tuple(builder, args[4])]
        layers = list(zip(cgutils.unpack_tuple(builder, args[3]), levels, strict=True))
        store_levels(builder, element_pointer(context, builder, out, *args[:2]), width.literal_value, layers)

    return types.void(out, types.int64, width, sets, types.UniTuple(types.int64, len(counts)), unit), emit


def _store_quarters(builder: Any, out: Any, first: Any, counts: Any, unit: Any) -> None:
    """`counts` is a vector of four 32-bit numbers."""
    if _is_compact(out):
        numbers = builder.trunc(counts, ir.VectorType(_BYTE, 4))
    else:
        vector = ir.VectorType(_FLOAT, 4)
        numbers = builder.fmul(builder.sitofp(counts, vector), everywhere(builder, vector, unit))
    builder.store(numbers, builder.bitcast(first, numbers.type.as_pointer()), align=1)


def _low_bytes(builder: Any, word: Any) -> Any:
    return builder.zext(
        builder.bitcast(builder.trunc(word, _I32), ir.VectorType(_BYTE, 4)), ir.VectorType(_I32, 4)
    )


@intrinsic
def write_quarters(typing: Any, out: Any, start: Any, counts: Any, unit: Any) -> Any:
    """Four counts at once, from the low bytes of a word."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = element_pointer(context, builder, out, *args[:2])
        _store_quarters(builder, out, first, _low_bytes(builder, args[2]), args[3])

    return types.void(out, types.int64, types.int64, types.float32), emit


@intrinsic
def write_quarters_in_order(typing: Any, out: Any, start: Any, counts: Any, order: Any, unit: Any) -> Any:
    """As `write_quarters`, but the low bytes of `order` say which count goes to each place."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sources = _low_bytes(builder, args[3])
        shifts = builder.shl(sources, everywhere(builder, sources.type, _I32(3)))
        shifted = builder.lshr(everywhere(builder, sources.type, builder.trunc(args[2], _I32)), shifts)
        chosen = builder.and_(shifted, everywhere(builder, sources.type, _I32(0xFF)))
        _store_quarters(builder, out, element_pointer(context, builder, out, *args[:2]), chosen, args[4])

    return types.void(out, types.int64, types.int64, types.int64, types.float32), emit
