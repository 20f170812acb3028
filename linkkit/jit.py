"""Compiled loops. Importing this loads numba, so import a kernel's module only when it is needed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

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
    try:
        return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy", **options)(function))
    except RuntimeError:  # no writable cache folder, as under cron with a read-only install
        return cast(F, numba.njit(nogil=True, error_model="numpy", **options)(function))
