"""The tables that go with a graph: what the crawl knows beyond its nodes and links.

They are Arrow tables by name. A column called `node` holds node ids, or -1, and is renumbered with the nodes.
Times are as in `FetchState`.
Compressed graphs hold these tables, so their names and schemas are a file format and must stay readable.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, Spool, to_numpy, with_columns
from linkkit.graph.cache import Arrays
from linkkit.graph.nodes import Merge, Nodes
from linkkit.graph.state import FetchState, Flag
from linkkit.urls.sketches import NO_HASH, PROSE_SKETCH_SIZE, SKETCH_SIZE
from linkkit.urls.spelling import LEARNED_SCHEMA

Tables = Mapping[str, pa.Table]


class RobotsOutcome(IntEnum):
    """What came of asking for a robots.txt, in the terms of RFC 9309, section 2.3.1."""

    RULES = 0
    """It was read, or known rules have outlasted an answer that may be a notice."""
    ALLOW_ALL = 1
    """It is unavailable: a 4xx, too many redirects, or a redirect to something that is no robots.txt."""
    UNREACHABLE = 2
    """The last try got a 5xx, a 429, a bot challenge or no answer."""
    MISSING = 3
    """`url` must be fetched: it is the untried end of a redirect, or its body was not kept."""


_URL, _TIME, _LABEL = pa.large_string(), pa.int64(), pa.dictionary(pa.int32(), pa.string())
_TRIES = {
    "status": pa.int16(),
    "failures": pa.uint8(),
    "misses": pa.uint8(),
    "last_tried": _TIME,
    "retry_at": _TIME,
}
_COLUMNS = {
    "parameters": LEARNED_SCHEMA,
    "redirects": {
        "url": _URL,
        "location": _URL,  # one step, as the server gave it
        "status": pa.int16(),
        "loop": pa.bool_(),
        "folded": pa.bool_(),
        "node": pa.int32(),  # what a link to `url` counts for
        "last_tried": _TIME,
    },
    "robots": {
        "origin": _URL,  # as https://a.example:8080
        "url": _URL,  # where the redirects from its /robots.txt end
        "outcome": pa.int8(),
        "body": pa.large_string(),  # the rules in force, which may be from an earlier try; empty if none
        "fetched_at": _TIME,  # when `body` was the answer
        **_TRIES,  # of `url`
    },
    "sitemaps": {
        "url": _URL,  # after any redirects
        "flags": pa.uint32(),
        "tries": pa.uint16(),
        "last_fetched": _TIME,
        "changed_at": _TIME,  # when its entries were last found changed; no time if that is not known
        "modified_at": _TIME,
        **_TRIES,
    },
    # The next three tables are read through `TriedUrls`. Most tried URLs are nodes without aliases, which the
    # graph already describes, so `tried` holds only the others. It also has the columns of `FetchState`.
    # A `text` is a row of `texts`, or -1.
    "tried": {
        "url": _URL,
        "node": pa.int32(),
        "merged": pa.uint8(),
        "text": pa.int32(),
        "flags": pa.uint32(),
    },
    "node_texts": {"node": pa.int32(), "text": pa.int32()},
    "texts": {"shingles": pa.int32(), "sketch": pa.list_(pa.uint32(), SKETCH_SIZE)},
    # Each distinct way in which a node is linked within its domain. `url` is null unless the link is to a
    # tried URL that was merged into the node. Dictionaries start with the empty text.
    "link_kinds": {"node": pa.int32(), "url": _URL, "place": _LABEL, "label": _LABEL},
    "prose": {
        "node": pa.int32(),
        "url": _URL,
        "media_type": pa.string(),
        "shingles": pa.int32(),
        "sketch": pa.list_(pa.uint32(), PROSE_SKETCH_SIZE),
    },
}
SCHEMAS = {name: pa.schema(columns) for name, columns in _COLUMNS.items()}
_PREFIX = "table-"


@dataclass(frozen=True)
class TriedUrls:
    """A row for each URL that was tried, even if it was merged away or is not a page.

    A URL that was never tried is here too if it is no node, and a link to it has lately left its page.
    """

    names: pa.Array
    nodes: Ints
    """The node that the URL is or was merged into, or -1."""
    merged: Array
    """Why each URL was merged into its node, as a uint8 value of `Merge`."""
    state: FetchState
    """Each URL's own fetch state. A node's state, by contrast, covers all its spellings."""
    _text_rows: Ints
    _texts: pa.Table

    def __len__(self) -> int:
        return len(self.names)

    @property
    def has_text(self) -> Bools:
        """Whether each URL's text is known, by a digest or a sketch."""
        return self._text_rows >= 0

    @cached_property
    def shingles(self) -> Ints:
        """The number of shingles in each URL's text, or -1 if it is unknown."""
        return np.asarray(np.append(to_numpy(self._texts["shingles"]), np.int32(-1))[self._text_rows])

    @cached_property
    def sketches(self) -> Array:
        """The sketch of each URL's text, as a row of hashes."""
        known = to_numpy(self._texts["sketch"].combine_chunks().flatten()).reshape(-1, SKETCH_SIZE)
        sketches = np.full((len(self), SKETCH_SIZE), NO_HASH, np.uint32)
        sketches[self.has_text] = known[self._text_rows[self.has_text]]
        return sketches

    def take(self, which: Bools) -> "TriedUrls":
        columns = (self.nodes[which], self.merged[which], self.state.take(which), self._text_rows[which])
        return TriedUrls(self.names.filter(which), *columns, self._texts)

    @classmethod
    def stored(cls, tables: Tables) -> Self:
        """The rows of the table `tried`."""
        tried = table_of(tables, "tried")
        columns = {name: to_numpy(tried[name]) for name in tried.column_names if name != "url"}
        nodes, merged, text_rows = (columns.pop(name) for name in ("node", "merged", "text"))
        urls, texts = tried["url"].combine_chunks(), table_of(tables, "texts")
        return cls(urls, nodes, merged, FetchState(**columns), text_rows, texts)

    @classmethod
    def of(cls, nodes: Nodes, state: FetchState, tables: Tables) -> Self:
        """First the tried nodes that have no aliases, in node order, and then the rest."""
        rest, node_texts = cls.stored(tables), table_of(tables, "node_texts")
        plain = np.append(state.has(Flag.TRIED), False)  # the spare entry takes node -1
        plain[rest.nodes] = False
        ids = np.flatnonzero(plain).astype(np.int32)
        text_of = np.full(len(nodes), -1, np.int32)
        text_of[to_numpy(node_texts["node"])] = to_numpy(node_texts["text"])
        return cls(
            pa.concat_arrays([nodes.names.take(ids).cast(rest.names.type), rest.names]),
            np.append(ids, rest.nodes),
            np.append(np.full(len(ids), Merge.NONE, np.uint8), rest.merged),
            FetchState.concatenate([state.take(ids), rest.state]),
            np.append(text_of[ids], rest._text_rows),
            rest._texts,
        )


def table_of(tables: Tables, name: str) -> pa.Table:
    """A table by its name, with no rows if nothing is known."""
    return tables[name] if name in tables else SCHEMAS[name].empty_table()


def renumbered(tables: Tables, new_ids: Ints) -> dict[str, pa.Table]:
    """The tables for nodes that have new ids. The rows of a node whose new id is -1 are dropped."""

    def renumber(table: pa.Table) -> pa.Table:
        if "node" not in table.column_names:
            return table
        old = to_numpy(table["node"])
        new = np.append(new_ids, -1)[old].astype(np.int32)
        return with_columns(table, node=new).filter((new >= 0) | (old < 0))

    return {name: renumber(table) for name, table in tables.items()}


class _SpoolSink(io.RawIOBase):
    """A file for Arrow to write to, whose bytes go to disk once they outgrow the memory budget."""

    def __init__(self) -> None:
        self.spool = Spool(np.uint8)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.spool.append(np.frombuffer(data, np.uint8))
        return len(data)


def tables_to_arrays(tables: Tables) -> Arrays:
    """Each table as the bytes of an Arrow IPC stream, which a cache can keep and map."""

    def serialise(table: pa.Table) -> Array:
        sink = _SpoolSink()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table.combine_chunks())
        return sink.spool.finish()

    return {_PREFIX + name: serialise(table) for name, table in tables.items() if len(table)}


def tables_from_arrays(arrays: Arrays) -> dict[str, pa.Table]:
    """The inverse of `tables_to_arrays`, without a copy."""
    return {
        name.removeprefix(_PREFIX): pa.ipc.open_stream(pa.py_buffer(array)).read_all()
        for name, array in arrays.items()
        if name.startswith(_PREFIX)
    }
