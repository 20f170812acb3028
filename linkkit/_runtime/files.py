"""Durable writes.

Everything that must survive a crash reaches the disk through `write`, `sync`, `link` and `rename`,
so that a test can make each call fail in turn.
"""

import fcntl
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

WORKSPACE_PREFIX = ".linkkit-tmp-"
_OPEN_FILES = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


def write(descriptor: int, data: Any) -> int:
    return os.write(descriptor, data)


def sync(descriptor: int) -> None:
    os.fsync(descriptor)


def rename(source: Path, target: Path) -> None:
    os.replace(source, target)


def link(descriptor: int, target: Path) -> None:
    """Give an unnamed file a name that is not taken."""
    # Naming a folder is what makes Python call linkat, which can follow the link in /proc.
    with _opened("/proc/self/fd") as descriptors:
        os.link(str(descriptor), target, src_dir_fd=descriptors, follow_symlinks=True)


def sync_folder(folder: Path) -> None:
    with _naming(folder), _opened(folder) as descriptor:
        sync(descriptor)


def checksum(*parts: Any) -> str:
    """XXH3-128 of some buffers. It detects accidents; it is no defence against forgery."""
    digest = xxhash.xxh3_128()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def create(path: Path, *parts: Any, durable: bool = True) -> None:
    """Write some buffers to a new file."""
    with _naming(path), _opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
        with _stream(descriptor, path) as stream:
            stream.writelines(parts)
        if durable:
            sync(descriptor)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes become the file at `path` once the block ends well, and never before.

    No other file shows in the folder meanwhile, since some crawlers take whatever appears there.
    """
    # A device or a pipe cannot be replaced, and the file behind /dev/stdout is not ours to.
    if os.path.exists(path) and (not os.path.isfile(path) or os.fspath(path).startswith(_OPEN_FILES)):
        with open(path, "ab") as device:
            yield device
        return
    target = Path(os.path.realpath(path))
    with ExitStack() as stack:
        with _naming(path):
            draft = None
            try:
                descriptor = stack.enter_context(_unnamed_file(target.parent))
            except (AttributeError, OSError):  # only Linux has them, and not on every file system
                draft = stack.enter_context(workspace(target.parent)) / target.name
                descriptor = stack.enter_context(_opened(draft, os.O_WRONLY | os.O_CREAT))
        with _stream(descriptor, path) as stream:
            yield stream
        with _naming(path):
            _keep_permissions(target, descriptor)
            sync(descriptor)
            if draft is None and target.exists():
                draft = stack.enter_context(workspace(target.parent)) / target.name
                link(descriptor, draft)
            if draft is None:
                link(descriptor, target)
            else:
                rename(draft, target)
            sync_folder(target.parent)


@contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """A hidden temporary folder. It holds a lock, so that `sweep` can tell the dead from the living."""
    sweep(parent)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=WORKSPACE_PREFIX, dir=parent))
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with suppress(FileNotFoundError):
                fcntl.flock(stack.enter_context(_opened(folder)), fcntl.LOCK_EX)
            if folder.exists():  # else another process swept it before we held the lock
                yield folder
                return


def sweep(parent: Path) -> None:
    """Remove the workspaces that killed processes left in a folder."""
    for folder in parent.glob(f"{WORKSPACE_PREFIX}*"):
        with suppress(OSError), _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


def _unnamed_file(folder: Path) -> AbstractContextManager[int]:
    os.stat("/proc/self/fd")  # `link` will need it
    return _opened(folder, os.O_TMPFILE | os.O_WRONLY)


def _keep_permissions(old: Path, descriptor: int) -> None:
    with suppress(FileNotFoundError):
        status = old.stat()
        with suppress(PermissionError):
            os.fchown(descriptor, status.st_uid, status.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


@contextmanager
def _opened(path: str | Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _naming(path: object) -> Iterator[None]:
    """Make an error name the file that the user knows, not a descriptor or a draft."""
    try:
        yield
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise


def _stream(descriptor: int, path: object) -> BinaryIO:
    class Raw(io.FileIO):
        def write(self, data: Any, /) -> int:
            with _naming(path):
                return write(descriptor, data)

    return io.BufferedWriter(Raw(descriptor, "w", closefd=False))
