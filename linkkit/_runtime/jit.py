"""Compiled loops. Importing this loads numba, so import a kernel's module only when it is needed."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from linkkit._runtime import files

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
