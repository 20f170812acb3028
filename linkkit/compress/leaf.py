"""Kernels for the inner loops of codes, where a call does only a few nanoseconds' work."""

from typing import Any

from linkkit import jit

# numba counts references, atomically, to every array in every call, which takes longer than reading a code.
_OPTIONS: dict[str, Any] = {"_nrt": False, "forceinline": True}


def leaf(function: jit.F) -> jit.F:
    """A kernel's helper that makes and returns no array."""
    return jit._compile(function, **_OPTIONS)
