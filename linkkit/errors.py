"""The errors that linkkit raises. Each message is one line: the place, the cause and the remedy.

Messages name parameters in backticks, which the command line rewrites as flags.
"""

from collections.abc import Iterator
from contextlib import contextmanager


class LinkkitError(Exception):
    """A failure that the user can act on."""


class InputError(LinkkitError):
    """A file holds something that cannot be used."""

    def __init__(self, file: object, problem: str, line: int | None = None) -> None:
        super().__init__(file, problem, line)
        self.file, self.problem, self.line = str(file), problem, line

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.problem}"


class NoRowsError(InputError):
    """The inputs hold no rows at all, good or bad."""


class UsageError(LinkkitError):
    """Options that are out of range or make no sense together."""


class StoreDamagedError(LinkkitError):
    """A store's facts fail their checks, or its format is newer than this version."""


class StoreBusyError(LinkkitError):
    """Another process is writing to the store."""


class NotConvergedError(LinkkitError):
    """An iteration did not reach its tolerance."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, to name the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise LinkkitError(
            f"{purpose} needs the '{extra}' extra ({error.name or error} is missing); "
            f"in linkkit's source folder, run: pip install '.[{extra}]'"
        ) from error
