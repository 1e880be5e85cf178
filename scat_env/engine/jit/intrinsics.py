"""The few machine operations that numba has no name for, written in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

_VECTOR_BYTES = 32
_CACHE_LINE = 64
_I32 = ir.IntType(32)


def as_int(number: Any) -> int:
    """Any whole number or flag as an int64.

    Numba compiles a rule again for each width of integer and each constant that it is called with, and
    its `int()` keeps the width. So a struct's narrow fields and named constants go through this.
    """
    return int(number)


@type_callable(as_int)
def _type_as_int(context: Any) -> Any:
    return lambda number: types.int64


@lower_builtin(as_int, types.Any)
def _emit_as_int(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], types.unliteral(signature.args[0]), types.int64)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest set bit, or 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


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
    """Two bit sets for a word's four low bytes, each below 128: bit `4 * i + j` is set in the first if
    byte j is above byte i, and in the second if they are equal.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        four = builder.bitcast(builder.trunc(args[0], _I32), ir.VectorType(ir.IntType(8), 4))
        each_j = builder.shuffle_vector(four, four, _constants(_I32, [pair % 4 for pair in range(16)]))
        each_i = builder.shuffle_vector(four, four, _constants(_I32, [pair // 4 for pair in range(16)]))
        lanes = [builder.icmp_signed(test, each_j, each_i) for test in (">", "==")]
        sets = [builder.zext(builder.bitcast(each, ir.IntType(16)), args[0].type) for each in lanes]
        return context.make_tuple(builder, signature.return_type, sets)

    return types.UniTuple(types.int64, 2)(types.int64), emit


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def everywhere(builder: Any, vector: Any, number: Any) -> Any:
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
        spread = everywhere(builder, ir.VectorType(_I32, lanes), word)
        wanted = _constants(_I32, [1 << place - base for place in places])
    return builder.icmp_unsigned("==", builder.and_(spread, wanted), wanted)


def _constants(kind: Any, numbers: list[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(numbers)), list(map(kind, numbers)))


def store_levels(builder: Any, first: Any, width: int, layers: list[tuple[Any, Any]]) -> None:
    """Store `width` numbers: each is the level of the first layer whose bit is set, or zero."""
    number = first.type.pointee
    as_bytes = number == ir.IntType(8)
    lanes = min(_VECTOR_BYTES // (1 if as_bytes else 4), 1 << width.bit_length() - 1)
    vector = ir.VectorType(number, lanes)
    for start in (*range(0, width - lanes, lanes), width - lanes):  # the last may overlap the one before
        values = ir.Constant(vector, None)
        for bits, level in reversed(layers):
            chosen = _bit_by_lane(builder, bits, start, lanes, as_bytes)
            values = builder.select(chosen, everywhere(builder, vector, level), values)
        target = builder.bitcast(builder.gep(first, [_I32(start)]), vector.as_pointer())
        builder.store(values, target, align=1)


@intrinsic(prefer_literal=True)
def write_bits(typing: Any, out: Any, start: Any, width: Any, bits: Any) -> Any:
    """`out[start + i] = bit i of bits` for i below `width`, a constant; `out` is contiguous."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = element_pointer(context, builder, out, args[0], args[1])
        store_levels(builder, first, width.literal_value, [(args[3], first.type.pointee(1))])

    return types.void(out, types.int64, width, types.int64), emit


@intrinsic(prefer_literal=True)
def read_bits(typing: Any, numbers: Any, start: Any, width: Any, level: Any) -> Any:
    """The bit set of the i below `width`, a constant, for which `numbers[start + i] == level`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, lanes = element_pointer(context, builder, numbers, args[0], args[1]), width.literal_value
        vector = ir.VectorType(first.type.pointee, lanes)
        values = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        compare = builder.fcmp_ordered if isinstance(numbers.dtype, types.Float) else builder.icmp_signed
        equal = compare("==", values, everywhere(builder, vector, args[3]))
        return builder.zext(builder.bitcast(equal, ir.IntType(lanes)), ir.IntType(64))

    return types.int64(numbers, types.int64, width, numbers.dtype), emit


def _prefetch(builder: Any, first: Any, offset: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    address = builder.gep(builder.bitcast(first, cgutils.voidptr_t), [offset])
    builder.call(hint, [address, _I32(0), _I32(3), _I32(1)])


@intrinsic
def prefetch(typing: Any, array: Any, row: Any) -> Any:
    """Start to load a small row of an array into the cache. The row need not exist."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        whole = context.make_array(array)(context, builder, args[0])
        size = builder.extract_value(whole.strides, 0)
        start = builder.mul(args[1], size)
        lines = cgutils.for_range_slice(builder, start, builder.add(start, size), size.type(_CACHE_LINE))
        with lines as (offset, _):
            _prefetch(builder, whole.data, offset)

    return types.void(array, types.int64), emit


@intrinsic(prefer_literal=True)
def prefetch_start(typing: Any, struct: Any, size: Any) -> Any:
    """Start to load the first `size` bytes, a constant, of a struct into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for offset in range(0, size.literal_value + _CACHE_LINE - 1, _CACHE_LINE):
            _prefetch(builder, args[0], _I32(offset))

    return types.void(struct, size), emit


@intrinsic
def call_address(typing: Any, holder: Any, arguments: Any) -> Any:
    """Call the function at a struct's `address`, with the struct and then the tuple's members."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, values = ir.IntType(64), [args[0], *cgutils.unpack_tuple(builder, args[1])]
        field = cgutils.get_record_member(builder, args[0], holder.offset("address"), word)
        function = ir.FunctionType(word, [value.type for value in values])
        return builder.call(builder.inttoptr(builder.load(field), function.as_pointer()), values)

    return types.int64(holder, arguments), emit
