"""Several numbers at once, in portable LLVM: mostly to write an observation, as floats or as compact bytes.

A piece's float is a whole count times the piece's unit, and its byte is the count. The rows are contiguous.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .intrinsics import element_pointer

_BYTE, _I32, _FLOAT = ir.IntType(8), ir.IntType(32), ir.FloatType()
_BITS_OF_ONE = 0x3F800000
_VECTOR_BYTES = 32


@intrinsic
def highest_byte(typing: Any, word: Any) -> Any:
    """The highest of a word's four low bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 4)
        kind = ir.FunctionType(vector.element, [vector])
        highest = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.umax.v4i8")
        packed = builder.bitcast(builder.trunc(args[0], _I32), vector)
        return builder.zext(builder.call(highest, [packed]), args[0].type)

    return types.int64(types.int64), emit


@intrinsic
def compare_bytes(typing: Any, word: Any) -> Any:
    """Two bit sets for a word's four low bytes: bit `4 * i + j` is set in the first if
    byte j is above byte i, and in the second if they are equal.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        four = builder.bitcast(builder.trunc(args[0], _I32), ir.VectorType(ir.IntType(8), 4))
        each_j = builder.shuffle_vector(four, four, _constants(_I32, [pair % 4 for pair in range(16)]))
        each_i = builder.shuffle_vector(four, four, _constants(_I32, [pair // 4 for pair in range(16)]))
        lanes = [builder.icmp_unsigned(test, each_j, each_i) for test in (">", "==")]
        sets = [builder.zext(builder.bitcast(each, ir.IntType(16)), args[0].type) for each in lanes]
        return context.make_tuple(builder, signature.return_type, sets)

    return types.UniTuple(types.int64, 2)(types.int64), emit


def _everywhere(builder: Any, vector: Any, number: Any) -> Any:
    one = builder.insert_element(ir.Constant(vector, None), number, _I32(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_I32, vector.count), None))


def _bit_by_lane(builder: Any, bits: Any, start: int, lanes: int, as_bytes: bool) -> Any:
    """Whether bit `start + lane` is set. LLVM would spread a plain cast of the bits one lane at a time."""
    places = range(start, start + lanes)
    if as_bytes:
        parts = builder.bitcast(bits, ir.VectorType(ir.IntType(8), 8))
        spread = builder.shuffle_vector(parts, parts, _constants(_I32, [place // 8 for place in places]))
        wanted = _constants(ir.IntType(8), [1 << place % 8 for place in places])
    else:
        base = start - start % 32 if start % 32 + lanes <= 32 else start
        word = builder.trunc(builder.lshr(bits, bits.type(base)), _I32)
        spread = _everywhere(builder, ir.VectorType(_I32, lanes), word)
        wanted = _constants(_I32, [1 << place - base for place in places])
    return builder.icmp_unsigned("==", builder.and_(spread, wanted), wanted)


def _constants(kind: Any, numbers: list[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(numbers)), list(map(kind, numbers)))


def _store_levels(builder: Any, first: Any, width: int, layers: list[tuple[Any, Any]]) -> None:
    """Store `width` numbers: each is the level of the first layer whose bit is set, or zero."""
    number = first.type.pointee
    as_bytes = number == ir.IntType(8)
    lanes = min(_VECTOR_BYTES // (1 if as_bytes else 4), 1 << width.bit_length() - 1)
    vector = ir.VectorType(number, lanes)
    for start in (*range(0, width - lanes, lanes), width - lanes):  # the last may overlap the one before
        values = ir.Constant(vector, None)
        for bits, level in reversed(layers):
            chosen = _bit_by_lane(builder, bits, start, lanes, as_bytes)
            values = builder.select(chosen, _everywhere(builder, vector, level), values)
        target = builder.bitcast(builder.gep(first, [_I32(start)]), vector.as_pointer())
        builder.store(values, target, align=1)


@intrinsic(prefer_literal=True)
def write_bits(typing: Any, out: Any, start: Any, width: Any, bits: Any) -> Any:
    """`out[start + i] = bit i of bits` for i below `width`, a constant; `out` is contiguous."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = element_pointer(context, builder, out, args[0], args[1])
        _store_levels(builder, first, width.literal_value, [(args[3], first.type.pointee(1))])

    return types.void(out, types.int64, width, types.int64), emit


@intrinsic(prefer_literal=True)
def read_bits(typing: Any, numbers: Any, start: Any, width: Any, level: Any) -> Any:
    """The bit set of the i below `width`, a constant, for which `numbers[start + i] == level`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, lanes = element_pointer(context, builder, numbers, args[0], args[1]), width.literal_value
        vector = ir.VectorType(first.type.pointee, lanes)
        values = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        compare = builder.fcmp_ordered if isinstance(numbers.dtype, types.Float) else builder.icmp_signed
        equal = compare("==", values, _everywhere(builder, vector, args[3]))
        return builder.zext(builder.bitcast(equal, ir.IntType(lanes)), ir.IntType(64))

    return types.int64(numbers, types.int64, width, numbers.dtype), emit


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
        _store_levels(builder, element_pointer(context, builder, out, *args[:2]), width.literal_value, layers)

    return types.void(out, types.int64, width, sets, types.UniTuple(types.int64, len(counts)), unit), emit


def _low_bytes(builder: Any, word: Any, count: int) -> Any:
    """As a vector of 32-bit numbers."""
    parts = builder.bitcast(word, ir.VectorType(_BYTE, 8))
    low = builder.shuffle_vector(parts, parts, _constants(_I32, list(range(count))))
    return builder.zext(low, ir.VectorType(_I32, count))


def _store_counts(builder: Any, first: Any, counts: Any, units: list[Any]) -> None:
    if first.type.pointee == _BYTE:
        numbers = builder.trunc(counts, ir.VectorType(_BYTE, len(units)))
    else:
        scales = ir.Constant(ir.VectorType(_FLOAT, len(units)), None)
        for lane, unit in enumerate(units):
            scales = builder.insert_element(scales, builder.fptrunc(unit, _FLOAT), _I32(lane))
        numbers = builder.fmul(builder.sitofp(counts, scales.type), scales)
    builder.store(numbers, builder.bitcast(first, numbers.type.as_pointer()), align=1)


@intrinsic
def write_counts(typing: Any, out: Any, start: Any, counts: Any, units: Any) -> Any:
    """A count for each of a tuple of up to eight units, from the bytes of a word, in single precision."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = element_pointer(context, builder, out, *args[:2])
        _store_counts(
            builder, first, _low_bytes(builder, args[2], len(units)), cgutils.unpack_tuple(builder, args[3])
        )

    return types.void(out, types.int64, types.int64, units), emit


@intrinsic
def write_by_suit(typing: Any, out: Any, start: Any, counts: Any, order: Any, unit: Any) -> Any:
    """The four low bytes of `counts`, in single precision. Those of `order` say which goes to each place."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        suits = _low_bytes(builder, args[3], 4)
        shifts = builder.shl(suits, _constants(_I32, [3] * 4))
        shifted = builder.lshr(_everywhere(builder, suits.type, builder.trunc(args[2], _I32)), shifts)
        chosen = builder.and_(shifted, _constants(_I32, [0xFF] * 4))
        _store_counts(builder, element_pointer(context, builder, out, *args[:2]), chosen, [args[4]] * 4)

    return types.void(out, types.int64, types.int64, types.int64, types.float64), emit
