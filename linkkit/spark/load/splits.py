"""A task's share of the input, read by the local engine's readers: a file, or a stretch of a plain one."""

import logging
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from logging.handlers import BufferingHandler
from typing import BinaryIO

import pyarrow as pa

from linkkit.errors import InputError, LinkkitError
from linkkit.ingest.collect import FactCollector
from linkkit.ingest.encode import REJECT_SCHEMA
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import Input, open_input
from linkkit.readers.delimited import interned
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.delimited.sniff import sniff_layout
from linkkit.readers.formats import identify
from linkkit.readers.io.chunks import CHUNK_BYTES, text_pieces
from linkkit.readers.io.streams import ByteStream, open_stream
from linkkit.resolve.facts import Facts
from linkkit.store.manifest import Manifest, RowCounts


@dataclass(frozen=True)
class Share:
    number: int
    """Its file's place among the inputs."""
    name: str
    path: str
    size: int
    start: int = 0
    layout: Layout | None = None
    """Set if this is only a stretch of its file."""


@dataclass
class Tally:
    """What the driver needs to know of a share, to judge the inputs as a whole."""

    share: Share
    kind: NodeKind | None = None
    format: str = ""
    unit: str = "line"
    digest: str = ""
    flags: list[str] = field(default_factory=list)
    """The flags of its `Reading` that are set."""
    counts: RowCounts = field(default_factory=RowCounts)
    first_reject: pa.Table = field(default_factory=REJECT_SCHEMA.empty_table)
    line_count: int = 0
    warnings: list[str] = field(default_factory=list)
    error: LinkkitError | None = None
    """Bad input is reported and not raised, which would only make Spark read it again."""


def shares_of(number: int, name: str, share_bytes: int, options: ReadOptions) -> list[Share]:
    """A local file's shares. Only plain delimited text can be entered in the middle."""
    whole = Share(number, name, os.path.abspath(name), os.path.getsize(name))
    if whole.size <= share_bytes or (layout := _plain_layout(name, options)) is None:
        return [whole]
    count = -(-whole.size // share_bytes)
    bounds = [whole.size * at // count for at in range(count + 1)]
    return [replace(whole, start=start, size=stop - start, layout=layout) for start, stop in pairwise(bounds)]


def read_share(tally: Tally, options: ReadOptions) -> Generator[Facts, None, None]:
    """A share's facts. `tally` brings the kind of node, if that is known, and is filled in meanwhile."""
    share = tally.share
    # The kind is told from a file's first rows, and the others have no say.
    options = replace(options, nodes=tally.kind) if share.start else options
    collector = FactCollector(options, Manifest(tally.kind), lambda sealed: sealed)
    try:
        with _warnings_kept(tally.warnings), _opened(share, options) as source:
            reading = collector.begin(source)
            for facts in collector.read(source, reading):
                tally.kind = collector.kind
                yield facts
            tally.kind, tally.format, tally.unit = collector.kind, source.format, source.unit
            tally.digest, tally.counts = source.digest(), reading.counts
    except InputError as error:
        tally.error = InputError(error.file.replace(share.path, share.name), error.problem, error.line)
    except LinkkitError as error:
        tally.error = error
    else:
        tally.flags = [name for name, value in vars(reading).items() if value is True]
        tally.first_reject, tally.line_count = reading.rejects.table.slice(0, 1), reading.rejects.line_count
        tally.warnings = [warning.replace(share.path, share.name) for warning in tally.warnings]


def digest_of(path: str) -> str:
    """What a file's digest would be, had one task read all of it."""
    with open_stream(path) as (stream, digest):
        while stream.take(CHUNK_BYTES):
            pass
        return digest()


def _plain_layout(name: str, options: ReadOptions) -> Layout | None:
    with open_stream(name, options.salvage) as (stream, _), open(name, "rb") as file:
        family, text = identify(stream, options)
        if family != "delimited" or text is not stream or not file.read(1024).startswith(stream.peek(1024)):
            return None
        layout = sniff_layout(name, head_of(stream), options)
    return None if layout.is_export else layout


@contextmanager
def _opened(share: Share, options: ReadOptions) -> Iterator[Input]:
    if not os.path.exists(share.path):
        raise InputError(
            share.path, "an executor cannot see it; put it where every machine of the cluster can"
        )
    if (layout := share.layout) is None:
        with open_input(share.path, options) as source:
            yield source
        return
    with open(share.path, "rb") as file:
        start, stop = (
            _record_start(file, place, layout) for place in (share.start, share.start + share.size)
        )
        file.seek(start)
        stream = ByteStream(share.path, lambda view: file.readinto(view[: max(0, stop - file.tell())]))
        pieces = text_pieces(
            stream, lambda text, first: interned.parse(layout, text, first and not start), layout.cut
        )
        yield Input(share.path, "delimited", pieces, str)


def _record_start(file: BinaryIO, place: int, layout: Layout) -> int:
    """Where the record that holds this byte starts. The shares on both sides of it find the same."""
    if place == os.fstat(file.fileno()).st_size:
        return place
    reach = 2 * MAX_QUOTED_BYTES
    while True:
        start = file.seek(max(0, place - reach))
        if (end := layout.cut(file.read(place - start))) or not start:
            return start + end
        reach *= 2


@contextmanager
def _warnings_kept(messages: list[str]) -> Iterator[None]:
    """They are for the driver to show, once."""
    logger, handler = logging.getLogger("linkkit"), BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    shown = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = shown
        messages += [record.getMessage() for record in handler.buffer]
