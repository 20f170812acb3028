"""The adapter for numba: it compiles a kernel to an object file. Only `intrinsics` also imports numba."""

import ctypes
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.core.registry import CPUDispatcher
from numba.np.numpy_support import as_dtype

from linkkit._runtime.jit import intrinsics
from linkkit._runtime.jit.native import ArrayType, Intrinsic, TupleType

_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}
# With numba's runtime off, nothing can be allocated and no references are counted.
_OPTIONS = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "forceinline": True,
    "nopython": True,
    "error_model": "numpy",
}


def compile_kernel(function: Callable[..., Any], signature: TupleType) -> bytes:
    """The function's symbol and the `struct` format of its result, a line each, and then the object file."""
    arguments, dispatcher = tuple(map(_numba_type, signature.members)), _dispatcher(function)
    dispatcher.compile(arguments)
    compiled = dispatcher.overloads[arguments]
    _require_self_contained(function, compiled.library.get_llvm_str())
    returned = compiled.signature.return_type
    members = returned if isinstance(returned, types.BaseTuple) else [returned]
    numbers = [member for member in members if member != types.none]
    result = "".join(as_dtype(types.unliteral(number)).char for number in numbers)
    return f"{compiled.fndesc.mangled_name}\n{result}\n".encode() + bytes(
        compiled.library._get_compiled_object()
    )


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    """numba's function for a kernel: a copy that calls numba's functions in place of ours."""
    names = dict(function.__globals__)
    for name in names.keys() & function.__code__.co_names:
        if hasattr(names[name], "__wrapped__"):  # another kernel
            names[name] = _dispatcher(names[name].__wrapped__)
        elif isinstance(names[name], Intrinsic):
            names[name] = getattr(intrinsics, names[name])
    # Unlike `numba.njit`, this ignores NUMBA_DISABLE_JIT, under which the intrinsics could not run.
    return CPUDispatcher(FunctionType(function.__code__, names), targetoptions=dict(_OPTIONS))


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayType):
        element = numba.from_dtype(np.dtype(kind.dtype))
        return types.Array(element, kind.dimensions, "C" if kind.is_contiguous else "A")
    if isinstance(kind, TupleType):
        return types.BaseTuple.from_types([_numba_type(member) for member in kind.members], kind.kind)
    return _SCALARS[kind]


def _require_self_contained(function: Callable[..., Any], code: str) -> None:
    """A call into numba would work now, and would abort a later process that has not loaded it."""
    for called in llvm.parse_assembly(code).functions:
        is_external = called.is_declaration and not called.name.startswith("llvm.")
        if is_external and not hasattr(ctypes.CDLL(None), called.name):
            raise TypeError(f"the kernel {function.__name__} needs {called.name}, which is numba's own")
