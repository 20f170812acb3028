"""What kernels need and numba lacks, in LLVM's IR. LLVM turns the operations on 16 bytes into SSE2 or NEON.

Nothing here checks bounds, so an array must have `WIDTH` spare bytes after the last one that matters.
Kernels import these names from the package, which does not load numba.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.types import int64, uint64, void
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from linkkit._runtime.jit.native import WIDTH

_I8, _I16, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 16, 32, 64, 128))
_BYTES = ir.VectorType(_I8, WIDTH)
_ARRAY, _CONSTANT = "an array of any type", "a number that is known when compiling"


def _intrinsic(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Declare the types of a function that emits code, given an IR builder and then the arguments.

    An `_ARRAY` arrives as a pointer to its first item. To return an array, give such a pointer and a length.
    """

    def declare(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = list(arguments)
            for place, kind in enumerate(signature.args):
                if parameters[place] is _ARRAY:
                    values[place] = context.make_array(kind)(context, builder, values[place]).data
                elif parameters[place] is _CONSTANT:
                    values[place] = kind.literal_value
            value = emit(builder, *values)
            if not isinstance(result, types.Array):
                return value
            array, size = context.make_array(result)(context, builder), _I64(result.dtype.bitwidth // 8)
            populate_array(array, value[0], shape=[value[1]], strides=[size], itemsize=size, meminfo=None)
            return array._getvalue()

        @wraps(emit)  # numba reads the parameters' names from it
        def typed(_typing: Any, *given: Any) -> Any:
            pairs = zip(given, parameters, strict=True)
            return result(*(own if kind in (_ARRAY, _CONSTANT) else kind for own, kind in pairs)), lower

        return intrinsic(prefer_literal=True)(typed)

    return declare


@_intrinsic(int64, _ARRAY, int64, int64, int64, int64)
def count_ordinary(builder: Any, data: Any, place: Any, one: Any, other: Any, high: Any) -> Any:
    """Count the ordinary bytes in a row from `place`, up to 16.

    A byte is ordinary if it is at least a space, is below `high`, and is not a double quote or either mark.
    """
    block = _load(builder, _BYTES, data, place)
    found = builder.icmp_unsigned("<", block, _repeated(builder, _I64(ord(" "))))
    for comparison, byte in (">=", high), ("==", _I64(ord('"'))), ("==", one), ("==", other):
        found = builder.or_(found, builder.icmp_unsigned(comparison, block, _repeated(builder, byte)))
    return _first_true(builder, found)


@_intrinsic(int64, _ARRAY, int64, _ARRAY, int64)
def count_equal(builder: Any, one: Any, place: Any, other: Any, other_place: Any) -> Any:
    """How many bytes from these two places, up to 16, are the same."""
    left, right = _load(builder, _BYTES, one, place), _load(builder, _BYTES, other, other_place)
    return _first_true(builder, builder.icmp_unsigned("!=", left, right))


@_intrinsic(uint64, _ARRAY, int64)
def load_word(builder: Any, data: Any, place: Any) -> Any:
    """The eight bytes from `data[place]` on, at any alignment."""
    return _load(builder, _I64, data, place)


@_intrinsic(void, _ARRAY, int64, _ARRAY, int64, int64)
def copy_bytes(builder: Any, source: Any, place: Any, target: Any, target_place: Any, count: Any) -> None:
    """`memcpy`. It needs no spare bytes."""
    cgutils.raw_memcpy(builder, builder.gep(target, [target_place]), builder.gep(source, [place]), count, 1)


@_intrinsic(int64, int64)
def bit_length(builder: Any, value: Any) -> Any:
    return builder.sub(_I64(64), builder.ctlz(value, cgutils.false_bit))


@_intrinsic(uint64, uint64, uint64)
def folded_product(builder: Any, one: Any, other: Any) -> Any:
    """The two halves of a 128-bit product, joined by exclusive or: the mixing step of wyhash."""
    product = builder.mul(builder.zext(one, _I128), builder.zext(other, _I128))
    return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)


@_intrinsic(int64, int64, int64)
def high_product(builder: Any, one: Any, other: Any) -> Any:
    """`one * other >> 64`, without overflow."""
    product = builder.mul(builder.sext(one, _I128), builder.sext(other, _I128))
    return builder.trunc(builder.ashr(product, _I128(64)), _I64)


@_intrinsic(void, _ARRAY, uint64)
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Start to load `array[index]` into the first-level cache. The index may be out of bounds."""
    _prefetch(builder, builder.gep(array, [index]), locality=3)


@_intrinsic(void, _ARRAY, uint64)
def preload(builder: Any, array: Any, index: Any) -> None:
    """`prefetch` into the second-level cache, which can have more loads under way. For what is far ahead."""
    _prefetch(builder, builder.gep(array, [index]), locality=2)


@_intrinsic(int64[::1], _CONSTANT)
def stack_array(builder: Any, length: int) -> Any:
    """Some int64s on the stack, not yet set. They last until the kernel returns."""
    with builder.goto_entry_block():
        room = builder.alloca(ir.ArrayType(_I64, length))
    return builder.bitcast(room, _I64.as_pointer()), _I64(length)


@_intrinsic(int64, int64, int64)
def call_for_pointer(builder: Any, function: Any, pointer: Any) -> Any:
    """Call the C function `void *f(void *)` at an address. Pointers are held as integers."""
    return builder.call(builder.inttoptr(function, ir.FunctionType(_I64, [_I64]).as_pointer()), [pointer])


@_intrinsic(types.uint8[::1], int64, int64)
def call_for_bytes(builder: Any, function: Any, pointer: Any) -> Any:
    """Call `char *f(void *, size_t *length)`, and view its result as an array. A null pointer gives none."""
    prototype = ir.FunctionType(cgutils.voidptr_t, [_I64, _I64.as_pointer()])
    data, length = (cgutils.alloca_once_value(builder, each(None)) for each in (cgutils.voidptr_t, _I64))
    with builder.if_then(builder.icmp_unsigned("!=", pointer, _I64(0))):
        callee = builder.inttoptr(function, prototype.as_pointer())
        builder.store(builder.call(callee, [pointer, length]), data)
    return builder.load(data), builder.load(length)


@_intrinsic(int64, _ARRAY, int64, int64)
def fetch_add(builder: Any, counters: Any, place: Any, amount: Any) -> Any:
    """Add to an int64 atomically, and return what it was. Other threads then see all that this one wrote."""
    return builder.atomic_rmw("add", builder.gep(counters, [place]), amount, "seq_cst")


sched_yield = types.ExternalFunction("sched_yield", types.int32())


def _load(builder: Any, kind: Any, array: Any, place: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [place]), kind.as_pointer()), align=1)


def _prefetch(builder: Any, item: Any, locality: int) -> None:
    address, for_reading, as_data = builder.bitcast(item, cgutils.voidptr_t), _I32(0), _I32(1)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(function, [address, for_reading, _I32(locality), as_data])


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_BYTES(None), builder.trunc(value, _I8), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))


def _first_true(builder: Any, flags: Any) -> Any:
    """The index of the first true flag, or 16. Each flag is narrowed to four bits of one integer."""
    pairs = ir.VectorType(_I16, WIDTH // 2)
    shifted = builder.lshr(builder.bitcast(builder.sext(flags, _BYTES), pairs), pairs([4] * (WIDTH // 2)))
    nibbles = builder.bitcast(builder.trunc(shifted, ir.VectorType(_I8, WIDTH // 2)), _I64)
    return builder.lshr(builder.cttz(nibbles, cgutils.false_bit), _I64(2))
