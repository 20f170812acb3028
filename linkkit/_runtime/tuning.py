"""When compiled kernels are worth loading. A kernel and its plain path give the same result.

After `linkkit compile`, loading the first kernel takes a few hundredths of a second. Before, it may have to
be compiled. So a process adds up the time that kernels could have saved it, including on work that is known
to be coming. It switches to them once that total exceeds the cost (the ski-rental rule).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from linkkit._runtime.jit.cache import is_complete

# Compiling really takes seconds, but its code is kept for later runs.
_LOADING_SECONDS, _COMPILING_SECONDS = 0.04, 0.25
_LEAST_SAVING_SECONDS = 2e-4

_possible_saving = 0.0
_is_forced = False
_are_compiled = cache(is_complete)


def foresee(seconds: float) -> None:
    """Announce future work on which kernels would save about this long."""
    global _possible_saving
    _possible_saving += seconds  # threads may race here, which only moves the moment of loading


def kernel_pays(seconds: float) -> bool:
    """Whether to use a kernel that would save about this long."""
    foresee(seconds)
    is_worth_asking = seconds >= _LEAST_SAVING_SECONDS and _possible_saving >= _LOADING_SECONDS
    return _is_forced or (is_worth_asking and (_possible_saving >= _COMPILING_SECONDS or _are_compiled()))


def are_kernels_forced() -> bool:
    return _is_forced


@contextmanager
def forcing_kernels() -> Iterator[None]:
    """Use the kernels however small the work, so that a small sample compiles what a large input needs."""
    global _is_forced
    before, _is_forced = _is_forced, True
    try:
        yield
    finally:
        _is_forced = before
