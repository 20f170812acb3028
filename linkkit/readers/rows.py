"""What every reader produces: pieces of an input, each of which parses to rows of one schema."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.graph.fetches import Fetches
from linkkit.options import NodeKind

REPEATED_TEXT = pa.dictionary(pa.int32(), pa.string())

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
        ("anchor", pa.string()),
        ("place", REPEATED_TEXT),  # where on its page the link stands; see `urls.places`
        ("label", REPEATED_TEXT),  # the anchor with its numbers masked, if it is short
        ("implied", pa.bool_()),  # true for a row that the reader inferred, which is not counted as read
        # The facts about the source's fetch. Each row has the keys, and any of the fetch's rows the rest.
        *(
            (fact.row, pa.string() if fact.names_page else fact.stored_as)
            for fact in Fetches.specs().values()
            if fact.row
        ),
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
    facts: pa.Table | None = None
    """More columns of `table`, for facts that few rows have. Its column `row` says which rows those are."""

    def dense(self) -> "Rows":
        """The same rows, with `facts` among the columns of `table`, and both ends as plain text."""
        if self.facts is None:
            return self
        places = pc.index_in(np.arange(len(self.table)), self.facts["row"].combine_chunks())
        facts = self.facts.drop_columns("row").take(places)
        columns = {name: part[name] for part in (self.table, facts) for name in part.column_names}
        table = stacked([pa.table({name: columns[name] for name in ROW_SCHEMA.names if name in columns})])
        return replace(self, table=table, facts=None)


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


def stacked(tables: Iterable[pa.Table]) -> pa.Table:
    """Tables of rows, one below the other, with each column of its type in `ROW_SCHEMA`."""
    typed = [table.cast(pa.schema(map(ROW_SCHEMA.field, table.column_names))) for table in tables]
    return pa.concat_tables(typed, promote_options="default").combine_chunks()


def linkless(sources: pa.Array, **facts: Any) -> pa.Table:
    """A row with no link for each source. Each fact is a column, or one value for all the rows."""
    facts = {"source": sources, "target": "", "line": 0, **facts}
    columns = {name: pa.repeat(own, len(sources)) if np.isscalar(own) else own for name, own in facts.items()}
    return stacked([pa.table(columns)])


def encoded_ends(table: pa.Table) -> tuple[pa.Array, Ints, Ints]:
    """The names in some rows, and the place among them of each source and of each target."""
    sources, targets = table["source"], table["target"]
    if pa.types.is_dictionary(sources.type):
        (sources,), (targets,) = sources.chunks, targets.chunks
        return sources.dictionary, to_numpy(sources.indices), to_numpy(targets.indices)
    # A page's rows come together, and comparing neighbours is cheaper than hashing.
    runs = pc.run_end_encode(sources.combine_chunks())
    encoded = pa.chunked_array([runs.values, *targets.chunks]).dictionary_encode().combine_chunks()
    heads, target_ids = np.split(to_numpy(encoded.indices), [len(runs.values)])
    return encoded.dictionary, np.repeat(heads, np.diff(to_numpy(runs.run_ends), prepend=0)), target_ids
