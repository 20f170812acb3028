"""Writing exchanges as WARC 1.1 (ISO 28500), with one gzip member for each record."""

import hashlib
import os
from base64 import b32encode
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from uuid import uuid4

from zlib_ng import zlib_ng

from linkkit._runtime.files import durable
from linkkit.crawl.answers import NO_ANSWER, NOT_MODIFIED
from linkkit.fetch import USER_AGENT
from linkkit.fetch.exchange import Exchange, parts_of

_GZIP = 16 + zlib_ng.MAX_WBITS
_FIELDS = "Content-Type: application/warc-fields\r\n"
_REQUEST, _RESPONSE = (
    f"Content-Type: application/http; msgtype={kind}\r\n" for kind in ("request", "response")
)
_NOT_MODIFIED_PROFILE = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


class WarcWriter:
    """Each exchange reaches the file as soon as it ends, so that a kill loses none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._file = durable.stream_to(self._descriptor, path)
        about = f"software: {USER_AGENT}\r\nformat: WARC File Format 1.1\r\nrobots: obey\r\n"
        fields = f"WARC-Date: {_date(datetime.now(UTC))}\r\nWARC-Filename: {path.name}\r\n{_FIELDS}"
        self._add("warcinfo", fields, about.encode())

    def add(self, exchange: Exchange) -> None:
        shared = shared_fields(exchange)
        if exchange.status == NO_ANSWER:
            self._add("metadata", shared + _FIELDS, f"no-answer: {exchange.error}\r\n".encode())
        else:
            partner = f"WARC-Concurrent-To: {self._add_response(shared, exchange)}\r\n"
            self._add("request", shared + partner + _REQUEST, exchange.request_head)
        self._file.flush()

    def close(self) -> None:
        with suppress(OSError):  # `add` has raised it already, and the record that it cut short is dropped
            self._file.close()
        try:
            with durable.errors_naming(self.path):
                durable.sync(self._descriptor)
        finally:
            os.close(self._descriptor)

    def _add_response(self, shared: str, exchange: Exchange) -> str:
        if exchange.status == NOT_MODIFIED:
            fields = f"WARC-Profile: {_NOT_MODIFIED_PROFILE}\r\nWARC-Refers-To-Target-URI: {exchange.url}\r\n"
            return self._add("revisit", shared + _RESPONSE + fields, exchange.response_head)
        digest = hashlib.sha1(usedforsecurity=False)
        for part in parts_of(exchange.body):
            digest.update(part)
        fields = f"WARC-Payload-Digest: sha1:{b32encode(digest.digest()).decode()}\r\n{truncation(exchange)}"
        size, parts = exchange.body.tell(), parts_of(exchange.body)
        level = zlib_ng.Z_NO_COMPRESSION if exchange.is_compressed else zlib_ng.Z_BEST_SPEED
        return self._add("response", shared + _RESPONSE + fields, exchange.response_head, parts, size, level)

    def _add(
        self,
        kind: str,
        fields: str,
        head: bytes,
        body: Iterable[bytes] = (),
        size: int = 0,
        level: int = zlib_ng.Z_BEST_SPEED,
    ) -> str:
        """Write one record, whose block is a head and then a body of this size. Returns its id."""
        name = f"<urn:uuid:{uuid4()}>"
        header = f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {name}\r\n{fields}"
        header += f"Content-Length: {len(head) + size}\r\n\r\n"
        packer = zlib_ng.compressobj(level, wbits=_GZIP)
        self._file.writelines(map(packer.compress, chain([header.encode() + head], body, [b"\r\n\r\n"])))
        self._file.write(packer.flush())
        return name


def shared_fields(exchange: Exchange) -> str:
    return f"WARC-Date: {_date(exchange.date)}\r\nWARC-Target-URI: {exchange.url}\r\n"


def truncation(exchange: Exchange) -> str:
    return f"WARC-Truncated: {exchange.truncated}\r\n" if exchange.truncated else ""


def drop_torn_end(path: Path) -> int:
    """Cut off a part of a record that a kill or a full disk left at the end, and count the whole ones."""
    count = whole = read = 0
    inflater = zlib_ng.decompressobj(_GZIP)
    with open(path, "r+b") as file:
        with suppress(zlib_ng.error):  # type: ignore[arg-type]
            for part in parts_of(file):
                read += len(part)
                inflater.decompress(part)
                while inflater.eof:
                    rest, inflater = inflater.unused_data, zlib_ng.decompressobj(_GZIP)
                    count, whole = count + 1, read - len(rest)
                    inflater.decompress(rest)
        if whole < read:
            file.truncate(whole)
    return count


def _date(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
