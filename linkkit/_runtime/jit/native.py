"""Linking a compiled kernel into this process, and calling it as numba's own code would.

numba passes a pointer for the result and one for an exception, and then every argument's fields one by one.
"""

import ctypes
import struct
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

WIDTH = 16
"""How many bytes the intrinsics look at together."""
# What a compiled function returns when it gives a value, and when it gives None.
_SUCCESSES = 0, -2
_SCALARS: dict[type, Any] = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}


class Intrinsic(str):
    """The name of a function in `intrinsics`, which only a kernel can call."""

    __call__: Callable[..., Any]


class ArrayType(NamedTuple):
    dtype: str
    dimensions: int
    is_contiguous: bool


class TupleType(NamedTuple):
    kind: type
    members: tuple[Hashable, ...]
    """Each is bool, int, float, an `ArrayType` or a `TupleType`."""
    names: tuple[str, ...]
    """A kernel finds a named tuple's members by their places, so its code depends on these."""


@cache
def can_load() -> bool:
    """False where a process may not make its memory executable, as under MemoryDenyWriteExecute."""
    from llvmlite import binding as llvm

    try:
        llvm.check_jit_execution()
    except OSError:
        return False
    return True


def flatten(value: Any, fields: list[Any]) -> Any:
    """Append an argument's fields to `fields`, and return its type."""
    if type(value) is int:  # the commonest kind, so it is tried first
        fields.append(value)
        return int
    if isinstance(value, np.ndarray):
        # numba's two pointers to the memory's owner are null, since the caller keeps the array alive.
        fields += 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        return ArrayType(value.dtype.str, value.ndim, value.flags.c_contiguous)
    if isinstance(value, tuple):
        members = tuple([flatten(member, fields) for member in value])
        return TupleType(type(value), members, getattr(value, "_fields", ()))
    number = value.item() if isinstance(value, np.generic) else value
    for kind in _SCALARS:
        if isinstance(number, kind):
            fields.append(kind(number))
            return kind
    raise TypeError(f"a kernel cannot take {value!r}")


class Function:
    """What `compile_kernel` made, ready to be called with fields of the same types as these."""

    def __init__(self, code: bytes, fields: Sequence[Any]) -> None:
        from llvmlite import binding as llvm

        symbol, result, object_file = code.split(b"\n", 2)
        self._symbol, self._result = symbol.decode(), struct.Struct(result)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)  # it owns the code
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        kinds = (_SCALARS[type(field)] for field in fields)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_char_p, *kinds)
        self._call = prototype(self._engine.get_function_address(self._symbol))

    def __call__(self, fields: Sequence[Any]) -> Any:
        result, exception = (ctypes.create_string_buffer(size + 8) for size in (self._result.size, 0))
        if self._call(result, exception, *fields) not in _SUCCESSES:
            raise RuntimeError(f"the kernel {self._symbol} failed")
        values = self._result.unpack_from(result)
        return values if len(values) > 1 else next(iter(values), None)
