"""An input's bytes: opened, decompressed as its content says, hashed and counted."""

import fcntl
import io
import logging
import lzma
import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
import xxhash

from linkkit._runtime import progress, resources
from linkkit.errors import InputError, UsageError
from linkkit.options import STDIN

_log = logging.getLogger(__name__)

_CODECS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # a frame, or a skippable one as pzstd writes
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
}
_PIPE_BYTES = 1 << 20


class ByteStream(io.RawIOBase):
    """Bytes that can be looked at before they are read. A read is short only at the end."""

    def __init__(
        self, name: str, fill: Callable[[memoryview], int], inner: "ByteStream | None" = None, size: int = 0
    ) -> None:
        self.least_size: int = inner.least_size if inner else size
        """The size of the file on disk; 0 for a pipe."""
        self.plain_path: str | None = None
        """The file on disk that holds just these bytes, if there is one."""
        self.name, self._fill, self._inner = name, fill, inner
        self._ahead = memoryview(b"")
        self._ended = self._cut_short = False

    @property
    def cut_short(self) -> bool:
        """Whether the end came early and was salvaged, so that the last record may not be whole."""
        return self._cut_short or bool(self._inner and self._inner.cut_short)

    def end_early(self, place: str, salvage: bool) -> None:
        """Fail because the file is cut short or, to salvage it, warn once."""
        if not salvage:
            raise InputError(
                self.name, f"is cut short {place}; get it again, or keep its whole records with --salvage"
            )
        if not self.cut_short:
            _log.warning("%s: is cut short %s; keeping the whole records before that", self.name, place)
        self._cut_short = True

    def peek(self, size: int) -> bytes:
        if len(self._ahead) < size:
            self._ahead = memoryview(self.take(size))
        return bytes(self._ahead[:size])

    def take(self, size: int, after: bytes | bytearray = b"") -> bytearray:
        """Up to `size` more bytes, read straight into a new buffer that opens with `after`."""
        buffer = bytearray(len(after) + size)
        buffer[: len(after)] = after
        with memoryview(buffer) as view:
            count = self.readinto(view[len(after) :])
        del buffer[len(after) + count :]
        return buffer

    def readinto(self, buffer: Any, /) -> int:
        view = memoryview(buffer).cast("B")
        count = min(len(view), len(self._ahead))
        view[:count], self._ahead = self._ahead[:count], self._ahead[count:]
        while count < len(view) and not self._ended:
            filled = 0 if self._cut_short else self._fill(view[count:])
            self._ended = not filled
            count += filled
        return count

    def readable(self) -> bool:
        return True


def name_of(path: str) -> str:
    return "standard input" if path == STDIN else path


@contextmanager
def open_stream(path: str, salvage: bool = False) -> Iterator[tuple[ByteStream, Callable[[], str]]]:
    """The decompressed bytes of a file, a pipe or standard input, and the hash of those read so far."""
    name = name_of(path)
    with ExitStack() as stack:
        file = _open(path, stack)
        widen_pipe(file)
        size = _size_of(file)
        advance = stack.enter_context(progress.task(f"Reading {os.path.basename(name)}", size))

        def read(view: memoryview) -> int:
            count: int = file.readinto(view) or 0
            advance(count)
            return count

        # Twice, because a download often gains a second layer on the way.
        stored = ByteStream(name, read, size=size or 0)
        plain = _decompressed(_decompressed(stored, salvage), salvage)
        digest = xxhash.xxh3_128()

        def read_and_hash(view: memoryview) -> int:
            count = plain.readinto(view)
            digest.update(view[:count])
            return count

        stream = ByteStream(name, read_and_hash, plain)
        if plain is stored and size and path != STDIN:
            stream.plain_path = path
        yield stream, digest.hexdigest


@contextmanager
def random_access(stream: ByteStream) -> Iterator[IO[bytes]]:
    """A stream's bytes as a file that can seek, for formats whose index is at the end.

    A pipe or a compressed file is first copied to a temporary file. The stream must not have been read.
    """
    if stream.plain_path:
        with open(stream.plain_path, "rb") as file:
            yield file
        while stream.take(_PIPE_BYTES):  # for the digest
            pass
        return
    with tempfile.TemporaryFile(dir=resources.scratch_folder()) as copy:
        shutil.copyfileobj(stream, copy, _PIPE_BYTES)
        copy.seek(0)
        yield copy


def as_utf8(stream: ByteStream, encoding: str) -> ByteStream:
    """Text in UTF-8. Bytes that `encoding` does not allow stay invalid, for the parsers to find."""
    if encoding.lower() in ("utf-8", "utf8"):
        return stream
    try:
        text = io.TextIOWrapper(io.BufferedReader(stream), encoding, "surrogateescape", newline="")
    except LookupError:
        raise UsageError(f"--encoding: {encoding!r} is no text encoding; try cp1252 or utf-16") from None
    pending = bytearray()

    def fill(view: memoryview) -> int:
        try:
            pending.extend(b"" if pending else text.read(1 << 20).encode("utf-8", "surrogatepass"))
        except UnicodeError as error:
            raise InputError(stream.name, f"is not {encoding} text ({error}); check --encoding") from None
        count = min(len(view), len(pending))
        view[:count] = pending[:count]
        del pending[:count]
        return count

    return ByteStream(stream.name, fill, stream)


def _open(path: str, stack: ExitStack) -> Any:
    if path == STDIN:
        return sys.stdin.buffer if sys.stdin else io.BytesIO()
    try:
        return stack.enter_context(open(path, "rb", buffering=0))
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from None


def widen_pipe(file: Any) -> None:
    """Let a pipe hold more, where the system allows it, so that it takes fewer reads."""
    with suppress(OSError, AttributeError):
        fcntl.fcntl(file.fileno(), fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _size_of(file: Any) -> int | None:
    with suppress(OSError):
        status = os.fstat(file.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else None
    return None


def _decompressed(packed: ByteStream, salvage: bool) -> ByteStream:
    head = packed.peek(10)
    codec = next((codec for codec, magic in _CODECS.items() if re.match(magic, head)), None)
    if codec is None:
        return packed
    unpacker = _unpacker(packed, codec)
    done = 0

    def fill(view: memoryview) -> int:
        nonlocal done
        try:
            count: int = unpacker.readinto(view)
        except (OSError, EOFError, lzma.LZMAError) as error:
            if not (isinstance(error, EOFError) or "Truncated" in str(error)):
                problem = f"its {codec} data is damaged past byte {done:,} ({error}); get it again"
                raise InputError(packed.name, problem) from None
            # A failed read does not say how far it got, but `take` hands over zeroed memory.
            count = len(bytes(view).rstrip(b"\0"))
            stream.end_early(f"after {done + count:,} bytes of unpacked {codec} data", salvage)
        done += count
        return count

    stream = ByteStream(packed.name, fill, packed)
    return stream


def _unpacker(packed: Any, codec: str) -> Any:
    return lzma.LZMAFile(packed) if codec == "xz" else pa.CompressedInputStream(packed, codec)
