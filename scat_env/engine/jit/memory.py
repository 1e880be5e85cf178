"""Arrays that compiled code makes without allocating, and words that threads share, in portable LLVM."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .intrinsics import element_pointer
from .numba_private import array_value

_WORD = ir.IntType(64)
_ORDER, _ALIGNMENT = "seq_cst", 8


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
