"""Records in batches that can be parsed apart: segments are joined, and requests meet their responses."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from linkkit.readers.warc.records import MAX_HEADER_BYTES, MAX_RECORD_BYTES, WarcRecord

_FETCHES = ("response", "revisit", "resource", "wat", "no-answer")
_BATCH_BYTES = 8 << 20
_BATCH_RECORDS = 20_000
_COMPRESSED = re.compile(rb"\n(?:(?i:content-encoding):|\x1f\x8b)")
_COMPRESSION_RATIO = 16
_LAST_CHUNK = b"\r\n0\r\n\r\n"
_SEGMENT = re.compile(rb"\nwarc-segment-number:", re.IGNORECASE)
_OTHER_METHOD = re.compile(rb"(?!GET )[A-Z]+ ")


@dataclass
class WarcBatch:
    count: int = 0
    """How many records it spans, including those that tell of no fetch."""
    fetches: list[tuple[int, WarcRecord]] = field(default_factory=list)
    """Each has its number in the batch, from 1."""
    other_requests: set[str] = field(default_factory=set)
    """The `pairing_keys` of the requests nearby whose method is not GET."""
    size: int = 0
    """A guess at its bytes once they are decompressed."""


def batches(records: Iterable[WarcRecord]) -> Iterator[WarcBatch]:
    batch, requests = WarcBatch(), set[str]()
    for record in _with_segments_joined(records):
        is_fetch = record is not None and record.kind in _FETCHES
        # A request comes just before its response, as wget writes it, or just after, as Heritrix does.
        # So a full batch is held until the next fetch, and its requests count for the next batch too.
        if is_fetch and (batch.size >= _BATCH_BYTES or batch.count >= _BATCH_RECORDS):
            yield batch
            batch, requests = WarcBatch(other_requests=requests), set()
        batch.count += 1
        if record and is_fetch:
            batch.fetches.append((batch.count, record))
            batch.size += len(record.head) + _unpacked_size(record.block)
        elif record and record.kind == "request" and _OTHER_METHOD.match(record.block):
            requests |= pairing_keys(record)
            batch.other_requests |= pairing_keys(record)
    if batch.count:
        yield batch


def _unpacked_size(block: bytes) -> int:
    if not _COMPRESSED.search(block, 0, 1 << 12):
        return len(block)
    # A gzip stream ends with its size. The end of any other is seldom a number that is small enough.
    stated = int.from_bytes(block.removesuffix(_LAST_CHUNK)[-4:], "little")
    return stated if len(block) < stated <= MAX_RECORD_BYTES else _COMPRESSION_RATIO * len(block)


def pairing_keys(record: WarcRecord) -> set[str]:
    """A request and its response share a key: one names the other, or else they have one URL and time."""
    partner = record.header("warc-concurrent-to") or f"{record.url} {record.header('warc-date')}"
    return {record.header("warc-record-id"), partner} - {""}


def _with_segments_joined(records: Iterable[WarcRecord]) -> Iterator[WarcRecord | None]:
    """A segmented record takes the place of its first segment, and None that of each continuation."""
    first: WarcRecord | None = None
    parts: list[bytes] = []
    size = 0
    for record in records:
        if first and record.kind == "continuation" and record.url == first.url:
            size += MAX_RECORD_BYTES + 1 if record.is_too_large else len(record.block)
            parts.append(record.block if size <= MAX_RECORD_BYTES else b"")
            if record.header("warc-segment-total-length"):
                yield from _joined(first, parts, size, is_complete=True)
                first = None
        elif record.kind in _FETCHES and _SEGMENT.search(record.head):
            if first:
                yield from _joined(first, parts, size, is_complete=False)
            first, parts, size = record, [record.block], len(record.block)
        else:
            yield record
    if first:
        yield from _joined(first, parts, size, is_complete=False)


def _joined(first: WarcRecord, parts: list[bytes], size: int, is_complete: bool) -> list[WarcRecord | None]:
    head = first.head if is_complete else first.head + b"WARC-Truncated: unspecified\r\n"
    is_too_large = first.is_too_large or size > MAX_RECORD_BYTES
    block = parts[0][:MAX_HEADER_BYTES] if is_too_large else b"".join(parts)
    return [first._replace(head=head, block=block, is_too_large=is_too_large), *[None] * (len(parts) - 1)]
