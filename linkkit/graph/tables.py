"""The tables that go with a graph: what the crawl knows beyond its nodes and links.

They are Arrow tables by name. A column called `node` holds node ids, or -1, and is renumbered with the nodes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Ints, to_numpy
from linkkit.graph.cache import Arrays
from linkkit.graph.nodes import Merge, Nodes
from linkkit.graph.state import FetchState, Flag
from linkkit.urls.spelling import LEARNED_SCHEMA

Tables = Mapping[str, pa.Table]

SCHEMAS = {
    "parameters": LEARNED_SCHEMA,
    "redirects": pa.schema(
        [
            ("url", pa.large_string()),
            ("location", pa.large_string()),  # one step, as the server gave it
            ("status", pa.int16()),
            ("loop", pa.bool_()),
            ("folded", pa.bool_()),
            ("node", pa.int32()),  # what a link to `url` counts for
            ("last_tried", pa.int64()),
        ]
    ),
    "unlinked": pa.schema([("url", pa.large_string()), ("unlinked_at", pa.int64())]),
    "robots": pa.schema([]),
    "sitemaps": pa.schema([]),
}
_PREFIX = "table-"


@dataclass(frozen=True)
class Fetched:
    """A row for each URL that was tried, including those that were merged away or are no pages."""

    names: pa.Array
    nodes: Ints
    """The node that the URL is or was merged into, or -1."""
    merged: Array
    """uint8, of `Merge`."""
    state: FetchState
    """The URL's own, where a node's covers all its spellings."""
    new_text: Array
    """float32: about how many of its shingles were new to the domain when it was first fetched, or NaN."""

    def __len__(self) -> int:
        return len(self.names)

    def to_table(self) -> pa.Table:
        columns = {"url": self.names, "node": self.nodes, "merged": self.merged, "new_text": self.new_text}
        return pa.table(columns | vars(self.state))

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        state = FetchState(**{field.name: to_numpy(table[field.name]) for field in fields(FetchState)})
        nodes, merged, new_text = (to_numpy(table[name]) for name in ("node", "merged", "new_text"))
        return cls(table["url"].combine_chunks(), nodes, merged, state, new_text)

    @classmethod
    def of(cls, nodes: Nodes, state: FetchState, tables: Tables) -> Self:
        """Most tried URLs are nodes with no aliases, so the stored table `tried` holds only the rest."""
        plain = np.append(state.has(Flag.TRIED), False)  # the spare entry takes node -1
        new_text = np.full(len(plain), np.nan, np.float32)
        if "new_text" in tables:
            new_text[to_numpy(tables["new_text"]["node"])] = to_numpy(tables["new_text"]["new_text"])
        if "tried" in tables:
            plain[to_numpy(tables["tried"]["node"])] = False
        ids = np.flatnonzero(plain).astype(np.int32)
        merged = np.full(len(ids), Merge.NONE, np.uint8)
        own = cls(nodes.names.take(ids), ids, merged, state.take(ids), new_text[ids])
        if not len(tables.get("tried", ())):
            return own
        return cls.from_table(pa.concat_tables([own.to_table(), tables["tried"]]))


def renumbered(tables: Tables, new_ids: Ints) -> dict[str, pa.Table]:
    """The tables for nodes that have new ids. The rows of a node whose new id is -1 are dropped."""

    def renumber(table: pa.Table) -> pa.Table:
        old = to_numpy(table["node"])
        new = np.append(new_ids, -1)[old].astype(np.int32)
        return table.set_column(table.column_names.index("node"), "node", [new]).filter(
            (new >= 0) | (old < 0)
        )

    return {
        name: renumber(table) if "node" in table.column_names else table for name, table in tables.items()
    }


def tables_to_arrays(tables: Tables) -> Arrays:
    """Each table as the bytes of an Arrow IPC stream, which a cache can keep and map."""

    def serialise(table: pa.Table) -> Array:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.combine_chunks())
        return np.frombuffer(sink.getvalue(), np.uint8)

    return {_PREFIX + name: serialise(table) for name, table in tables.items() if len(table)}


def tables_from_arrays(arrays: Arrays) -> dict[str, pa.Table]:
    """The inverse of `tables_to_arrays`, without a copy."""
    return {
        name.removeprefix(_PREFIX): pa.ipc.open_stream(pa.py_buffer(array)).read_all()
        for name, array in arrays.items()
        if name.startswith(_PREFIX)
    }
