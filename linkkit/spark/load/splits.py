"""A task's split of the input, read by the local engine's readers: a file, or a stretch of a plain one."""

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
class Split:
    number: int
    """Its file's place among the inputs."""
    name: str
    path: str
    size: int
    start: int = 0
    layout: Layout | None = None
    """Set if this is only a stretch of its file."""


@dataclass
class SplitSummary:
    """What the driver needs to know of a split, to judge the inputs as a whole."""

    split: Split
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


def splits_of(number: int, name: str, split_bytes: int, options: ReadOptions) -> list[Split]:
    """A local file's splits. Only plain delimited text can be entered in the middle."""
    whole = Split(number, name, os.path.abspath(name), os.path.getsize(name))
    if whole.size <= split_bytes or (layout := _plain_layout(name, options)) is None:
        return [whole]
    count = -(-whole.size // split_bytes)
    bounds = [whole.size * at // count for at in range(count + 1)]
    return [replace(whole, start=start, size=stop - start, layout=layout) for start, stop in pairwise(bounds)]


def read_split(summary: SplitSummary, options: ReadOptions) -> Generator[Facts, None, None]:
    """A split's facts. `summary` brings the kind of node, if that is known, and is filled in meanwhile."""
    split = summary.split
    # The kind is told from a file's first rows, and the others have no say.
    options = replace(options, nodes=summary.kind) if split.start else options
    collector = FactCollector(options, Manifest(summary.kind), lambda sealed: sealed)
    try:
        with _warnings_kept(summary.warnings), _opened(split, options) as source:
            reading = collector.begin(source)
            for facts in collector.read(source, reading):
                summary.kind = collector.kind
                yield facts
            summary.kind, summary.format, summary.unit = collector.kind, source.format, source.unit
            summary.digest, summary.counts = source.digest(), reading.counts
    except InputError as error:
        summary.error = InputError(error.file.replace(split.path, split.name), error.problem, error.line)
    except LinkkitError as error:
        summary.error = error
    else:
        summary.flags = [name for name, value in vars(reading).items() if value is True]
        summary.first_reject, summary.line_count = (
            reading.rejects.table.slice(0, 1),
            reading.rejects.line_count,
        )
        summary.warnings = [warning.replace(split.path, split.name) for warning in summary.warnings]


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
def _opened(split: Split, options: ReadOptions) -> Iterator[Input]:
    if not os.path.exists(split.path):
        raise InputError(
            split.path, "an executor cannot see it; put it where every machine of the cluster can"
        )
    if (layout := split.layout) is None:
        with open_input(split.path, options) as source:
            yield source
        return
    with open(split.path, "rb") as file:
        start, stop = (
            _record_start(file, place, layout) for place in (split.start, split.start + split.size)
        )
        file.seek(start)
        stream = ByteStream(split.path, lambda view: file.readinto(view[: max(0, stop - file.tell())]))
        pieces = text_pieces(
            stream, lambda text, first: interned.parse(layout, text, first and not start), layout.cut
        )
        yield Input(split.path, "delimited", pieces, str)


def _record_start(file: BinaryIO, place: int, layout: Layout) -> int:
    """Where the record that holds this byte starts. The splits on both sides of it find the same."""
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
