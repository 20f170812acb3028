"""WARC and WAT files. Records are cut out in order, and parsed in batches on all cores."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from linkkit._runtime import resources
from linkkit.errors import needs_extra
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.io import processes
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Piece, Rows
from linkkit.readers.warc import wat
from linkkit.readers.warc.fetches import Fetch, add_fetch
from linkkit.readers.warc.records import Record, records

Batch = list[Record | None]
"""None keeps the place of a record that tells of no fetch."""

_FETCHES = ("response", "revisit", "resource", "wat")
_BATCH_BYTES = 4 << 20
_BATCH_RECORDS = 20_000
# Fewer batches than this are parsed before another process could start.
_BATCHES_WORTH_PROCESSES = 4


def read(stream: ByteStream, options: ReadOptions) -> tuple[str, Iterator[Piece]]:
    return "wat" if b'"Envelope"' in stream.peek(1 << 12) else "warc", _pieces(stream, options)


def parse_batch(batch: Batch, anchors: bool) -> Rows:
    rows = RowBuilder(anchors)
    for line, record in enumerate(batch, 1):
        if record is None:
            continue
        try:
            if fetch := _reader(record.kind)(record, anchors):
                add_fetch(rows, line, fetch)
        except ValueError as error:
            rows.reject(line, str(error), record.header("WARC-Target-URI"))
    return rows.finish(len(batch))


def _pieces(stream: ByteStream, options: ReadOptions) -> Iterator[Piece]:
    batches = _batches(stream, options.salvage)
    first = list(islice(batches, _BATCHES_WORTH_PROCESSES))
    # Walking a page's links holds the GIL, so threads alone would not use every core.
    apart = resources.threads() > 1 and (len(first) == _BATCHES_WORTH_PROCESSES or processes.are_running())
    for batch in chain(first, batches):
        work = partial(parse_batch, batch, options.anchors)
        yield partial(processes.call, work) if apart else work


def _batches(stream: ByteStream, salvage: bool) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for record in records(stream, salvage):
        batch.append(record if record.kind in _FETCHES else None)
        size += len(record.data) if record.kind in _FETCHES else 0
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_RECORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _reader(kind: str) -> Callable[[Record, bool], Fetch | None]:
    if kind == "wat":
        return wat.fetch_of
    with needs_extra("warc", "Reading WARC files"):
        from linkkit.readers.warc.responses import fetch_of
    return fetch_of
