"""Compiled loops, and the adapter for numba: no other module imports it or uses its private names.

Importing this loads numba, so import a kernel's module only when it is needed.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from linkkit._runtime import files

__all__ = ["inline", "kernel", "leading_zeros", "leaf", "load_word", "prefetch", "trailing_zeros"]

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first call, free of the GIL. Threads come from `resources`, never from numba."""
    return _compile(function)


def leaf(function: F) -> F:
    """A kernel or helper that makes and returns no array.

    It does without numba's atomic counting of references, which takes longer than a small helper's work.
    """
    return _compile(function, _nrt=False, forceinline=True)


def inline(function: F) -> F:
    """A kernel's helper, compiled into its callers."""
    return _compile(function, inline="always")


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]`, and do not wait for it."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, into_l1, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, for_reading, into_l1, as_data])

    return numba.types.void(array, numba.types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def load_word(_typing: Any, data: Any, place: Any) -> Any:
    """The eight bytes from `data[place]` on, at any alignment and with no check of bounds."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]])
        word = context.get_value_type(numba.types.uint64)
        return builder.load(builder.bitcast(address, word.as_pointer()), align=1)

    return numba.types.uint64(data, numba.types.int64), emit


def _compile(function: F, **options: object) -> F:
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy", **options)(function))
    except RuntimeError:  # no writable cache folder, as under cron with a read-only install
        return cast(F, numba.njit(nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = usual


@cache
def _cache_folder() -> str:
    """Named by all kernels' source: numba would keep a kernel whose helper in another file has changed."""
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    fingerprint = files.checksum(*(source for source in sources if b"_runtime.jit" in source))
    return os.path.join(
        os.environ.get("NUMBA_CACHE_DIR") or package / "__pycache__", f"kernels-{fingerprint[:12]}"
    )
