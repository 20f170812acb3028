"""Progress reporting for long tasks. Nothing is shown unless the application installs a reporter."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Advance = Callable[[float], None]
Reporter = Callable[[str, float | None], AbstractContextManager[Advance]]

_reporters: list[Reporter] = []


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Report on one task. This yields a function to call with each amount done, in the units of `total`."""
    return _reporters[-1](description, total) if _reporters else nullcontext(lambda _amount: None)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the tasks begun inside this block to `reporter`."""
    _reporters.append(reporter)
    try:
        yield
    finally:
        _reporters.pop()
