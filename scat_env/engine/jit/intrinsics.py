"""What numba has no name for, in portable LLVM: bit counts, addresses, stack arrays and shared words."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from .numba_private import array_value

_CACHE_LINE = 64
_I32 = ir.IntType(32)

_WORD = ir.IntType(64)
_ORDER, _ALIGNMENT = "seq_cst", 8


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


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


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


def _array_over(context: Any, builder: Any, kind: Any, first: Any, length: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    size = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    data = builder.bitcast(first, array.data.type)
    context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
    return array_value(array)


@intrinsic(prefer_literal=True)
def stack_array(typing: Any, length: Any, dtype: Any) -> Any:
    """An array of a constant length, not cleared, that lasts until the calling function returns."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            first = builder.alloca(context.get_data_type(kind.dtype), length.literal_value)
            first.align = 64
        return _array_over(context, builder, kind, first, _WORD(length.literal_value))

    return kind(length, dtype), emit


@intrinsic
def array_at(typing: Any, address: Any, length: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _array_over(context, builder, kind, builder.inttoptr(args[0], cgutils.voidptr_t), args[1])

    return kind(types.int64, types.int64, dtype), emit


@intrinsic
def address_of(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(element_pointer(context, builder, array, args[0], _WORD(0)), _WORD)

    return types.int64(array), emit


@intrinsic
def copy_bytes(typing: Any, source: Any, target: Any, size: Any) -> Any:
    """From one address to another."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first, copy = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memcpy(builder, copy, first, args[2], 1)

    return types.void(types.int64, types.int64, types.int64), emit


@intrinsic
def put_value(typing: Any, room: Any, value: Any) -> Any:
    """Copy any compiled value into an array with room for it. Its own arrays are shared, not copied."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = element_pointer(context, builder, room, args[0], _WORD(0))
        builder.store(args[1], builder.bitcast(first, args[1].type.as_pointer()), align=_ALIGNMENT)

    return types.void(room, value), emit


@intrinsic
def get_value(typing: Any, room: Any, like: Any) -> Any:
    """What `put_value` left here. `like` is any value of the same type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = element_pointer(context, builder, room, args[0], _WORD(0))
        return builder.load(builder.bitcast(first, args[1].type.as_pointer()), align=_ALIGNMENT)

    return like(room, like), emit


@intrinsic
def atomic_read(typing: Any, words: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(element_pointer(context, builder, words, *args), _ORDER, _ALIGNMENT)

    return types.int64(words, types.int64), emit


def _atomic(operation: str) -> Any:
    @intrinsic
    def change(typing: Any, words: Any, index: Any, operand: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            word = element_pointer(context, builder, words, args[0], args[1])
            return builder.atomic_rmw(operation, word, args[2], _ORDER)

        return types.int64(words, types.int64, types.int64), emit

    return change


# Each takes an array, an index and an operand, and returns what the word held before.
atomic_add, atomic_or, atomic_swap = map(_atomic, ("add", "or", "xchg"))


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the processor that this loop only waits, so that a sibling thread gets the core."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if binding.get_process_triple().startswith("x86_64"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])

    return types.void(), emit
