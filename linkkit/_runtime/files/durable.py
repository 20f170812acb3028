"""Writes that survive a crash.

They all reach the disk through `write`, `sync`, `link` and `rename`, so that a test can make each call
fail in turn.
"""

import fcntl
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

WORKSPACE_PREFIX = ".linkkit-tmp-"

Permissions = os.stat_result | None
"""The file whose owner, group and mode new files take. If it is None, the process and its umask decide."""


def write(descriptor: int, data: Any) -> int:
    return os.write(descriptor, data)


def sync(descriptor: int) -> None:
    os.fsync(descriptor)


def rename(source: Path, target: Path) -> None:
    os.replace(source, target)


def link(descriptor: int, target: Path) -> None:
    """Give an unnamed file a name that is not taken."""
    # Naming a folder is what makes Python call linkat, which can follow the link in /proc.
    with opened("/proc/self/fd") as descriptors:
        os.link(str(descriptor), target, src_dir_fd=descriptors, follow_symlinks=True)


def sync_folder(folder: Path) -> None:
    with errors_naming(folder), opened(folder) as descriptor:
        sync(descriptor)


def checksum(*parts: Any) -> str:
    """The XXH3-128 hash of some buffers. It detects accidents, but is no defence against forgery."""
    digest = xxhash.xxh3_128()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def create(path: Path, *parts: Any, durable: bool = True, like: Permissions = None) -> None:
    """Write some buffers to a new file."""
    with errors_naming(path), opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
        copy_permissions(like, descriptor)
        with stream_to(descriptor, path) as stream:
            stream.writelines(parts)
        if durable:
            sync(descriptor)


def make_folder(path: Path, like: Permissions = None) -> None:
    """Make a folder and its parents, where they are missing."""
    if not path.parent.exists():
        make_folder(path.parent, like)
    with suppress(FileExistsError):
        path.mkdir()
        with opened(path, os.O_DIRECTORY | os.O_NOFOLLOW) as descriptor:
            copy_permissions(like, descriptor)


def copy_permissions(like: Permissions, descriptor: int) -> None:
    """Give an open file or folder the owner, group and mode of `like`, as far as this process may."""
    if like is None:
        return
    for owner in (-1, like.st_uid):  # any member of the group may set the group, but only root the owner
        with suppress(OSError):
            os.fchown(descriptor, owner, like.st_gid)
    mode, own_mode = like.st_mode & 0o777, os.fstat(descriptor).st_mode
    if stat.S_ISDIR(own_mode):
        mode |= (mode & 0o444) >> 2 | own_mode & stat.S_ISGID  # whoever may read it may enter it
    elif stat.S_ISDIR(like.st_mode):
        mode &= 0o666
    with suppress(OSError):  # some file systems have no modes
        os.fchmod(descriptor, mode)


@contextmanager
def workspace(parent: Path, like: Permissions = None) -> Iterator[Path]:
    """A hidden temporary folder. It is locked while in use, which tells `sweep` to leave it alone."""
    sweep(parent)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=WORKSPACE_PREFIX, dir=parent))
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with suppress(FileNotFoundError):
                descriptor = stack.enter_context(opened(folder, os.O_DIRECTORY | os.O_NOFOLLOW))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                copy_permissions(like, descriptor)
            if folder.exists():  # else another process swept it before we held the lock
                yield folder
                return


def sweep(parent: Path) -> None:
    """Remove the workspaces that killed processes left in a folder."""
    for folder in parent.glob(f"{WORKSPACE_PREFIX}*"):
        with suppress(OSError), opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


@contextmanager
def opened(path: str | Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def errors_naming(path: object) -> Iterator[None]:
    """Make an error name the file that the user knows, not a descriptor or a temporary file."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        del error.filename2
        raise


def stream_to(descriptor: int, path: object) -> BinaryIO:
    """A buffered stream that writes through `write`, and whose errors name `path`."""

    class RawWriter(io.FileIO):
        def write(self, data: Any, /) -> int:
            with errors_naming(path):
                return write(descriptor, data)

    return io.BufferedWriter(RawWriter(descriptor, "w", closefd=False))
