"""What kernels need and numba lacks, in LLVM's IR. LLVM turns the operations on 16 bytes into SSE2 or NEON.

Nothing here checks bounds, so an array must have `WIDTH` spare bytes after the last one that matters.
Kernels import these names from the package, which does not load numba.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros  # noqa: F401
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from linkkit._runtime.jit.native import WIDTH

_I8, _I16, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 16, 32, 64, 128))
_BYTES = ir.VectorType(_I8, WIDTH)


@intrinsic  # type: ignore[untyped-decorator]
def count_ordinary(_typing: Any, data: Any, place: Any, one: Any, other: Any, high: Any) -> Any:
    """Count the ordinary bytes in a row from `place`, up to 16.

    A byte is ordinary if it is at least a space, is below `high`, and is not a double quote or either mark.
    """

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        block = _load(context, builder, data, arguments[:2])
        *marks, limit = (_repeated(builder, value) for value in (_I64(ord('"')), *arguments[2:]))
        found = builder.or_(
            builder.icmp_unsigned("<", block, _repeated(builder, _I64(ord(" ")))),
            builder.icmp_unsigned(">=", block, limit),
        )
        for mark in marks:
            found = builder.or_(found, builder.icmp_unsigned("==", block, mark))
        return _first_true(builder, found)

    return types.int64(data, types.int64, types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def count_equal(_typing: Any, one: Any, place: Any, other: Any, other_place: Any) -> Any:
    """How many bytes from these two places, up to 16, are the same."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        left = _load(context, builder, one, arguments[:2])
        right = _load(context, builder, other, arguments[2:])
        return _first_true(builder, builder.icmp_unsigned("!=", left, right))

    return types.int64(one, types.int64, other, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def copy_bytes(_typing: Any, source: Any, place: Any, target: Any, target_place: Any, count: Any) -> Any:
    """`memcpy`. It needs no spare bytes."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        start = _address(context, builder, source, arguments[:2])
        cgutils.raw_memcpy(
            builder, _address(context, builder, target, arguments[2:4]), start, arguments[4], 1
        )

    return types.void(source, types.int64, target, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def folded_product(_typing: Any, one: Any, other: Any) -> Any:
    """The two halves of a 128-bit product, joined by exclusive or: the mixing step of wyhash."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(value, _I128) for value in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)

    return types.uint64(types.uint64, types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the first-level cache. The index may be out of bounds."""
    return types.void(array, types.uint64), lambda *given: _emit_prefetch(3, *given)


@intrinsic  # type: ignore[untyped-decorator]
def preload(_typing: Any, array: Any, index: Any) -> Any:
    """`prefetch` into the second-level cache, which can have more loads under way. For what is far ahead."""
    return types.void(array, types.uint64), lambda *given: _emit_prefetch(2, *given)


def _emit_prefetch(locality: int, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    address = builder.bitcast(_address(context, builder, signature.args[0], arguments), cgutils.voidptr_t)
    for_reading, as_data = cgutils.int32_t(0), cgutils.int32_t(1)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(function, [address, for_reading, cgutils.int32_t(locality), as_data])


@intrinsic  # type: ignore[untyped-decorator]
def load_word(_typing: Any, data: Any, place: Any) -> Any:
    """The eight bytes from `data[place]` on, at any alignment and with no check of bounds."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, data, arguments)
        return builder.load(builder.bitcast(address, _I64.as_pointer()), align=1)

    return types.uint64(data, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def high_product(_typing: Any, one: Any, other: Any) -> Any:
    """`one * other >> 64`, without overflow."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.sext(value, _I128) for value in arguments))
        return builder.trunc(builder.ashr(product, _I128(64)), _I64)

    return types.int64(types.int64, types.int64), emit


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def stack_array(_typing: Any, length: Any) -> Any:
    """A constant number of int64s on the stack, not yet set. They last until the kernel returns."""
    kind = types.Array(types.int64, 1, "C")

    def emit(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        count = length.literal_value
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(_I64, count))
        data = builder.bitcast(room, _I64.as_pointer())
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, shape=[_I64(count)], strides=[_I64(8)], itemsize=_I64(8), meminfo=None)
        return array._getvalue()

    return kind(length), emit


@intrinsic  # type: ignore[untyped-decorator]
def call_for_pointer(_typing: Any, function: Any, pointer: Any) -> Any:
    """Call the C function `void *f(void *)` at an address. Pointers are held as integers."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        callee = builder.inttoptr(arguments[0], ir.FunctionType(_I64, [_I64]).as_pointer())
        return builder.call(callee, arguments[1:])

    return types.int64(types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def call_for_bytes(_typing: Any, function: Any, pointer: Any) -> Any:
    """Call `char *f(void *, size_t *length)`, and view its result as an array. A null pointer gives none."""
    kind = types.Array(types.uint8, 1, "C")

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(cgutils.voidptr_t, [_I64, _I64.as_pointer()])
        data, length = (cgutils.alloca_once_value(builder, each(None)) for each in (cgutils.voidptr_t, _I64))
        with builder.if_then(builder.icmp_unsigned("!=", arguments[1], _I64(0))):
            callee = builder.inttoptr(arguments[0], prototype.as_pointer())
            builder.store(builder.call(callee, [arguments[1], length]), data)
        array = context.make_array(kind)(context, builder)
        populate_array(array, builder.load(data), [builder.load(length)], [_I64(1)], _I64(1), meminfo=None)
        return array._getvalue()

    return kind(types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def fetch_add(_typing: Any, counters: Any, place: Any, amount: Any) -> Any:
    """Add to an int64 atomically, and return what it was. Other threads then see all that this one wrote."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, counters, arguments[:2]), _I64.as_pointer())
        return builder.atomic_rmw("add", address, arguments[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


sched_yield = types.ExternalFunction("sched_yield", types.int32())


def _address(context: Any, builder: Any, array_type: Any, array_and_place: Any) -> Any:
    array, place = array_and_place
    start = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [place]), _BYTES.as_pointer())


def _load(context: Any, builder: Any, array_type: Any, array_and_place: Any) -> Any:
    return builder.load(_address(context, builder, array_type, array_and_place), align=1)


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_BYTES(None), builder.trunc(value, _I8), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))


def _first_true(builder: Any, flags: Any) -> Any:
    """The index of the first true flag, or 16. Each flag is narrowed to four bits of one integer."""
    pairs = ir.VectorType(_I16, WIDTH // 2)
    shifted = builder.lshr(builder.bitcast(builder.sext(flags, _BYTES), pairs), pairs([4] * (WIDTH // 2)))
    nibbles = builder.bitcast(builder.trunc(shifted, ir.VectorType(_I8, WIDTH // 2)), _I64)
    return builder.lshr(builder.cttz(nibbles, ir.IntType(1)(0)), _I64(2))
