"""Replacing output files atomically: all the outputs of a transaction appear together, or none does.

Each output is first written as a draft that has no name, because some crawlers take any file that appears
in their folder. The commit renames the drafts into place, and puts the old files back if one rename fails.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

from linkkit._runtime.files import durable
from linkkit._runtime.files.guard import DistinctOutputs, Guard, is_stream
from linkkit.options import StrPath

# An unnamed file needs an open descriptor, and a process has only so many.
_MAX_UNNAMED_DRAFTS = 64


@dataclass
class _Draft:
    name: str
    """The output's name, as the user gave it."""
    target: Path
    descriptor: int | None
    path: Path | None
    """The draft's path in a workspace, or None if it is an unnamed file."""
    replaces: bool = False
    backup: Path | None = None


class _Transaction:
    def __init__(self, cleanup: ExitStack) -> None:
        self.guard = Guard()
        self.drafts: list[_Draft] = []
        self._distinct = DistinctOutputs()
        self._cleanup = cleanup
        self._workspaces: dict[Path, Path] = {}
        self._numbers = count()

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        self._distinct.add(name)
        target = Path(os.path.realpath(name))
        with ExitStack() as stack:
            with durable.errors_naming(name):
                descriptor, path = self._unnamed_file(target.parent), None
                if descriptor is None:
                    path = self._temporary_name(target)
                    descriptor = stack.enter_context(durable.opened(path, os.O_WRONLY | os.O_CREAT))
                durable.copy_permissions(target.stat() if target.exists() else None, descriptor)
            with durable.stream_to(descriptor, name) as stream:
                yield stream
            with durable.errors_naming(name):
                durable.sync(descriptor)
        self.drafts.append(_Draft(name, target, None if path else descriptor, path))

    def commit(self) -> None:
        drafts, self.drafts = self.drafts, []
        for draft in drafts:
            self.guard.check(draft.name)  # again, since more inputs may be known by now
        for draft in drafts:
            with durable.errors_naming(draft.name):
                self._prepare(draft, is_alone=len(drafts) == 1)
        with ExitStack() as rollback:
            for draft in drafts:
                with durable.errors_naming(draft.name):
                    rollback.callback(_put_back, draft)
                    _publish(draft)
            for folder, name in {draft.target.parent: draft.name for draft in drafts}.items():
                with durable.errors_naming(name):
                    durable.sync_folder(folder)
            rollback.pop_all()

    def _prepare(self, draft: _Draft, is_alone: bool) -> None:
        """Hard-link the old file as a backup, and name the draft so that it can be renamed into place."""
        draft.replaces = draft.target.exists()
        if not draft.replaces:
            return
        if draft.descriptor is not None:
            draft.path = self._temporary_name(draft.target)
            durable.link(draft.descriptor, draft.path)
        backup = self._temporary_name(draft.target)
        try:
            os.link(draft.target, backup)
        except OSError:  # some file systems have no hard links
            if is_alone:
                return
            shutil.copy2(draft.target, backup)
        draft.backup = backup

    def _unnamed_file(self, folder: Path) -> int | None:
        if len(self.drafts) < _MAX_UNNAMED_DRAFTS and os.path.exists("/proc/self/fd"):
            with suppress(AttributeError, OSError):  # only Linux has them, and not on every file system
                return self._cleanup.enter_context(durable.opened(folder, os.O_TMPFILE | os.O_WRONLY))
        return None

    def _temporary_name(self, target: Path) -> Path:
        if target.parent not in self._workspaces:
            self._workspaces[target.parent] = self._cleanup.enter_context(durable.workspace(target.parent))
        return self._workspaces[target.parent] / str(next(self._numbers))


def _publish(draft: _Draft) -> None:
    if draft.path:
        durable.rename(draft.path, draft.target)
    else:
        assert draft.descriptor is not None
        durable.link(draft.descriptor, draft.target)


def _put_back(draft: _Draft) -> None:
    with suppress(OSError):
        if draft.backup:
            durable.rename(draft.backup, draft.target)
        elif not draft.replaces:
            draft.target.unlink()


_current: ContextVar[_Transaction | None] = ContextVar("transaction", default=None)


@contextmanager
def transaction(inputs: Iterable[StrPath] = ()) -> Iterator[None]:
    """Hold back every file written in the block until it ends well, and let none replace these inputs.

    A transaction inside another is part of the outer one.
    """
    with _joined():
        protect(*inputs)
        yield


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A stream whose bytes become the file at `path` when the transaction commits, and never before.

    Outside a transaction, that is when the block ends. A device or a pipe is written to at once.
    """
    name = os.fspath(path)
    with _joined() as current:
        current.guard.check(name)
        with _appending(name) if is_stream(name) else current.writing(name) as stream:
            yield stream


def protect(*inputs: StrPath) -> None:
    """Add files, folders or globs to the inputs of the transaction, if there is one."""
    if current := _current.get():
        for name in inputs:
            current.guard.protect(os.fspath(name))


def check_outputs(paths: Iterable[StrPath]) -> None:
    """Refuse now, before any long work, the paths that `replacing` would refuse. `-` is standard output."""
    distinct = DistinctOutputs()
    with _joined() as current:
        for name in (os.fspath(path) for path in paths):
            current.guard.check(name)
            distinct.add(name)


def commit() -> None:
    """Put in place what the transaction has written so far, whatever happens next."""
    if current := _current.get():
        current.commit()


@contextmanager
def _appending(name: str) -> Iterator[BinaryIO]:
    with open(name, "ab", buffering=0) as device, durable.stream_to(device.fileno(), name) as stream:
        yield stream


@contextmanager
def _joined() -> Iterator[_Transaction]:
    """The open transaction, or a new one that commits at the end of the block."""
    if current := _current.get():
        yield current
        return
    with ExitStack() as cleanup:
        current = _Transaction(cleanup)
        cleanup.callback(_current.reset, _current.set(current))
        yield current
        current.commit()
