"""When an iteration is done, when it must give up, and how far along it is."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

from linkkit._runtime import progress
from linkkit.errors import NotConvergedError, UsageError

log = logging.getLogger(__name__)

# This many checks in a row that are no better than the best mean that only rounding noise is left.
_PATIENCE = 5


class Stopping:
    def __init__(self, score: str, tol: float, max_iterations: int | None) -> None:
        if not 0 < tol < math.inf:
            raise UsageError(f"`tol` must be a number above 0, not {tol}")
        if max_iterations is not None and max_iterations < 1:
            raise UsageError(f"`max_iterations` must be at least 1, not {max_iterations}")
        self.tol = tol
        self._score, self._limit = score, max_iterations or math.inf
        self._iterations = self._stalls = 0
        self._least, self._shown = math.inf, 0.0
        self._advance: progress.Advance = lambda _amount: None

    @contextmanager
    def running(self) -> Iterator[None]:
        with progress.task(self._score, 1) as self._advance:
            yield

    @property
    def spare_iterations(self) -> float:
        """How many iterations are left before the last one, which must check the error."""
        return self._limit - self._iterations - 1

    def count(self, iterations: int, error: float) -> None:
        """Record some iterations, and an estimate of the error that they left."""
        self._iterations += iterations
        # Errors fall geometrically, so the digits gained keep pace with the time spent.
        share = 1.0 if error <= self.tol else math.log(error) / math.log(min(self.tol, 0.5))
        self._advance(max(share - self._shown, 0))
        self._shown = max(share, self._shown)

    def is_met(self, error: float) -> bool:
        """Record an iteration that checked the error. Raises if the tolerance can no longer be met."""
        self.count(1, error)
        if error < self.tol:
            log.info("%s reached %.1e in %d iterations", self._score, error, self._iterations)
            return True
        self._stalls = 0 if error < self._least else self._stalls + 1
        self._least = min(error, self._least)
        state = (
            f"{self._score} is at {error:.1e} after iteration {self._iterations:,}, not under {self.tol:g}"
        )
        if self._iterations >= self._limit:
            raise NotConvergedError(f"{state}; raise `max_iterations` or `tol`")
        if self._stalls >= _PATIENCE:
            raise NotConvergedError(f"{state}, and floating point can do no better; raise `tol`")
        return False
