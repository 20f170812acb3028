"""Compiled loops, and the adapter for numba: no other module uses its private names.

Importing this loads numba, so import a kernel's module only when it is needed.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import caching, cgutils, runtime
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from linkkit._runtime import files

__all__ = [
    "cache_folders",
    "high_product",
    "inline",
    "is_writable",
    "kernel",
    "leading_zeros",
    "leaf",
    "load_word",
    "prefetch",
    "preload",
    "trailing_zeros",
]

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first call, free of the GIL. Threads come from `resources`, never from numba."""
    return _compile(function)


def leaf(function: F) -> F:
    """Compile a kernel or helper that neither allocates nor returns an array.

    This turns off numba's atomic reference counting, which takes longer than a small helper's own work.
    """
    return _compile(function, _nrt=False, forceinline=True)


def inline(function: F) -> F:
    """A kernel's helper, compiled into its callers."""
    return _compile(function, inline="always")


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]`, and do not wait for it. The index may be out of bounds."""
    return numba.types.void(array, numba.types.uint64), lambda *given: _emit_prefetch(3, *given)


@intrinsic  # type: ignore[untyped-decorator]
def preload(_typing: Any, array: Any, index: Any) -> Any:
    """`prefetch` into the second-level cache, which can have more loads under way. For what is far ahead."""
    return numba.types.void(array, numba.types.uint64), lambda *given: _emit_prefetch(2, *given)


def _emit_prefetch(locality: int, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    for_reading, as_data = cgutils.int32_t(0), cgutils.int32_t(1)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(function, [address, for_reading, cgutils.int32_t(locality), as_data])


@intrinsic  # type: ignore[untyped-decorator]
def load_word(_typing: Any, data: Any, place: Any) -> Any:
    """The eight bytes from `data[place]` on, at any alignment and with no check of bounds."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(data)(context, builder, arguments[0]).data, [arguments[1]])
        word = context.get_value_type(numba.types.uint64)
        return builder.load(builder.bitcast(address, word.as_pointer()), align=1)

    return numba.types.uint64(data, numba.types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def high_product(_typing: Any, one: Any, other: Any) -> Any:
    """`one * other >> 64`, without overflow."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.sext(value, wide) for value in arguments))
        return builder.trunc(builder.ashr(product, wide(64)), ir.IntType(64))

    return numba.types.int64(numba.types.int64, numba.types.int64), emit


@cache
def cache_folders() -> list[Path]:
    """Where compiled code is looked for: in the install, then in the user's cache if that is read-only.

    The folder's name is a hash of all kernels' source. On its own, numba would reuse a stale kernel after a
    change to a helper in another file.
    """
    package = Path(__file__).parents[1]
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")))
    name = f"kernels-{files.checksum(*(source for source in sources if b'_runtime.jit' in source))[:12]}"
    installed = Path(os.environ.get("NUMBA_CACHE_DIR") or package / "__pycache__", name).absolute()
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "linkkit", name)
    # A user with no home has no absolute path to one.
    return [installed] if is_writable(installed) or not own.is_absolute() else [installed, own]


def is_writable(folder: Path) -> bool:
    """Whether files can be put in this folder, which is made if need be."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _compile(function: F, **options: object) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _KernelCache(function)
    return cast(F, compiled)


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """Reads from every cache folder and writes to the last. numba's own ignores a read-only folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's public method would first import all that compiling needs, which takes 0.3 s.
        runtime.rtsys.initialize(context)
        for folder in cache_folders():
            with suppress(OSError):
                if compiled := self._files_in(folder)._load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            self._files_in(cache_folders()[-1]).save_overload(signature, compiled)

    def _files_in(self, folder: Path) -> Any:
        path = str(folder / self._function.__module__)

        class Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
            @classmethod
            def from_function(cls, function: Any, source: str) -> Any:
                return cls(function, source)

            def get_cache_path(self) -> str:
                return path

            def get_source_stamp(self) -> str:
                return folder.name  # not a file's time, which the layers of an image do not keep

        class Results(caching.CompileResultCacheImpl):  # type: ignore[misc]
            _locator_classes = (Locator,)

        class Files(caching.FunctionCache):  # type: ignore[misc]
            _impl_class = Results

        return Files(self._function)
