"""What every reader produces: pieces of an input, each of which parses to rows of one schema."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from linkkit.options import NodeKind

# A reader always gives `source`, `target` and `line`, with no nulls. It leaves out any other column
# that it has nothing to say in; there, a null means the same as a missing column.
# `source` and `target` may instead both be dictionary-encoded, with one dictionary between them.
ROW_SCHEMA = pa.schema(
    [
        ("source", pa.string()),  # as written, less surrounding spaces; ingest normalises it
        ("target", pa.string()),  # likewise; empty if the row holds no link
        ("line", pa.int64()),  # from 1 at the start of the piece; a record's number in a binary format
        ("nofollow", pa.bool_()),  # default false
        ("weight", pa.float64()),  # finite and not negative; default 1
        ("fetched_at", pa.timestamp("ms", "UTC")),
        ("status", pa.int16()),  # the source's HTTP status; 0 if the fetch had no answer
        ("event", pa.int8()),  # a graph.Event; default FETCH, which ingest demotes if the status says so
        ("is_page", pa.bool_()),  # false makes the source a node only if linked to; default true
        ("anchor", pa.string()),
        ("implied", pa.bool_()),  # true for a row that the reader inferred, which is not counted as read
        # The rest are facts about the source's fetch, given on any or all of that fetch's rows.
        ("canonical", pa.string()),  # its rel=canonical URL; ingest resolves and normalises it
        ("noindex", pa.bool_()),
        ("digest", pa.uint64()),  # a hash of its visible text, or of a table's `digest` cell
        ("stable_digest", pa.uint64()),  # a hash of that text less its dates, counters and session ids
        ("sketch", pa.binary(64)),  # the 16 smallest hashes of its text's shingles, as ascending uint32
        ("shingles", pa.int32()),  # how many three-word shingles its text has
        ("modified_at", pa.timestamp("ms", "UTC")),  # its lastmod in a sitemap
        ("robots", pa.string()),  # the body, if the source is a robots.txt
    ]
)


class Reject(NamedTuple):
    """A bad row."""

    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class Rows:
    """One parsed piece. The count of rows read covers rejects, skipped rows and all rows but the implied."""

    table: pa.Table
    line_count: int
    """How many lines or records the piece spans. Line numbers in the next piece go on from there."""
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0
    """Rows that are sound but of no use, such as an export's links to images."""


Piece = Callable[[], Rows]
"""Parses one piece, on any thread, beside others."""


@dataclass(frozen=True)
class Input:
    """An open input file."""

    name: str
    """What messages call it."""
    format: str
    pieces: Iterator[Piece]
    """Taking the next piece does only the sequential work: reading, decompressing and cutting."""
    digest: Callable[[], str]
    """A hash of the decompressed bytes, known once every piece is drawn."""
    kind: NodeKind | None = None
    """The kind of node, if the format settles it."""
    unit: str = "line"
    """What `line` counts: "line", "record" or "row"."""
