"""What a compressed graph keeps beside its links: the names, the fetch state and the URLs merged away.

It is one Parquet table. A row gives a node's `id` in the compressed links, its `name` and its state, in node
order. After the nodes come the merged URLs, with `folded` set, a `reason`, and the id of their node.

The state is in `flags`, `tries` and `last_tried`, and what those cannot say is in columns called
`state.NAME`. Each of the graph's tables is an Arrow IPC stream in the first row of a column `table-NAME`.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Ints, spans, spooled, spooled_strings, to_numpy
from linkkit.compress.properties import MAX_NODES
from linkkit.graph import Adjacency, FetchState, Flag, Graph, Nodes
from linkkit.graph.adjacency import BLOCK_LINKS
from linkkit.graph.tables import Tables, tables_from_arrays, tables_to_arrays

NUMBER = r"^(0|[1-9][0-9]*)$"
# An unused number costs half a byte on disk, but as much memory as a node while it is read or written.
_NUMBERS_ALWAYS_KEPT = 1 << 24
_NUMBERS_PER_NODE = 32
_ENCODINGS = {"id": "DELTA_BINARY_PACKED", "name": "DELTA_BYTE_ARRAY"}
_STATE_PREFIX = "state."
_STORED_FLAGS = Flag.FETCHED | Flag.TRIED | Flag.ANSWERED | Flag.GONE | Flag.NOFOLLOW_ONLY


@dataclass(frozen=True)
class Names:
    """A graph's nodes, and the numbers that they have in its compressed links."""

    nodes: Nodes
    numbers: Ints | None = None
    """Each node's number in the compressed links, ascending. It is None if the numbers equal the ids."""
    state: FetchState | None = None
    """The fetch state. It is None if all that is known is that the nodes with links were fetched."""
    numbered: bool = False
    """Whether each node's name is its number."""
    tables: Tables = field(default_factory=dict)

    @classmethod
    def unnamed(cls, count: int) -> Self:
        """The nodes of a graph that came with no names."""
        names = spooled_strings(decimal(np.arange(s.start, s.stop)) for s in spans(count, BLOCK_LINKS))
        return cls(Nodes("name", names), numbered=True)

    @classmethod
    def of(cls, graph: Graph) -> Self:
        numbers = _own_numbers(graph.nodes)
        plain = not _differing(graph.state, FetchState.untimed(graph.outlinks.degrees() > 0))
        gaps = numbers is not None and numbers[-1] >= len(numbers)
        tables = {name: table for name, table in sorted(graph.tables.items()) if len(table)}
        state = None if plain else graph.state
        return cls(graph.nodes, numbers if gaps else None, state, numbers is not None, tables)

    @property
    def is_unnamed(self) -> bool:
        """Whether the nodes are just 0 to n - 1, with nothing else known of them."""
        has_more = self.state is not None or len(self.nodes.aliases) or self.tables
        return self.numbered and self.numbers is None and not has_more

    def state_with(self, outlinks: Adjacency) -> FetchState:
        """The stored fetch state or, if there is none, one in which the nodes with links were fetched."""
        return FetchState.untimed(outlinks.degrees() > 0) if self.state is None else self.state

    def number_of(self, ids: Ints) -> Ints:
        return ids if self.numbers is None else self.numbers[ids]

    def id_of(self, numbers: Ints) -> Ints:
        return numbers if self.numbers is None else np.searchsorted(self.numbers, numbers).astype(np.int32)

    def spread(self, links: Adjacency) -> Adjacency:
        """Turn links between node ids into links between the nodes' numbers in the file."""
        if self.numbers is None:
            return links
        offsets = np.repeat(links.offsets, np.diff(self.numbers, prepend=-1, append=self.numbers[-1] + 1))
        return Adjacency(offsets, _translated(links.indices, self.numbers))

    def gather(self, links: Adjacency) -> Adjacency:
        """Turn links between the file's numbers into links between node ids: the inverse of `spread`."""
        if self.numbers is None:
            return links
        ids = np.zeros(links.node_count, np.int32)
        ids[self.numbers] = np.arange(len(self.numbers))
        offsets = np.append(links.offsets[self.numbers], links.link_count)
        return Adjacency(offsets, _translated(links.indices, ids))

    def to_parquet(self) -> pa.Buffer:
        import pyarrow.parquet as pq

        nodes = self.nodes
        columns = {"id": self.number_of(np.arange(len(nodes), dtype=np.int32))}
        columns |= {} if self.numbered else {"name": nodes.names}
        columns |= {} if self.state is None else _state_columns(self.state)
        for name, stream in tables_to_arrays(self.tables if len(nodes) else {}).items():
            cell = pa.array([stream.tobytes()], pa.large_binary())
            columns[name] = pa.chunked_array([cell, pa.nulls(len(nodes) - 1, cell.type)])
        table = pa.table(columns | {"folded": np.zeros(len(nodes), bool)})
        if len(nodes.aliases):
            targets = self.number_of(nodes.alias_targets).astype(np.int32)
            folded = {"id": targets, "name": nodes.aliases, "folded": np.ones(len(targets), bool)}
            merged = pa.table(folded | {"reason": nodes.alias_reasons})
            table = pa.concat_tables([table, merged], promote_options="default")
        sink = pa.BufferOutputStream()
        pq.write_table(
            table.replace_schema_metadata({"kind": nodes.kind, "numbered": str(int(self.numbered))}),
            sink,
            compression="zstd",
            compression_level=9,
            use_dictionary=False,
            column_encoding={name: code for name, code in _ENCODINGS.items() if name in table.schema.names},
        )
        return sink.getvalue()

    @classmethod
    def from_parquet(cls, data: Array) -> Self:
        """Read the table of names. The caller has checked `data` against its checksum."""
        import pyarrow.parquet as pq

        table = pq.ParquetFile(pa.py_buffer(data)).read()
        kind, numbered = table.schema.metadata[b"kind"].decode(), table.schema.metadata[b"numbered"] == b"1"
        count = table.num_rows - np.count_nonzero(to_numpy(table["folded"]))
        rows, folded = table.slice(0, count), table.slice(count)
        numbers = to_numpy(rows["id"])
        nodes = Nodes(
            kind,
            decimal(numbers) if numbered else rows["name"].combine_chunks(),
            aliases=folded["name"].combine_chunks() if len(folded) else pa.array([], pa.large_string()),
            alias_targets=np.searchsorted(numbers, to_numpy(folded["id"])).astype(np.int32),
        )
        if "reason" in folded.schema.names:
            nodes = replace(nodes, alias_reasons=to_numpy(folded["reason"]))
        state = _state_from(rows) if "flags" in rows.schema.names else None
        streams = {
            column.name: np.frombuffer(rows[column.name][0].as_buffer(), np.uint8)
            for column in rows.schema
            if column.type == pa.large_binary()
        }
        gaps = count and numbers[-1] >= count
        return cls(nodes, numbers if gaps else None, state, numbered, tables_from_arrays(streams))


def _state_columns(state: FetchState) -> dict[str, Array]:
    """The state as columns: `flags`, `tries` and `last_tried`, and then any that those do not imply.

    In this format, `tries` counts only the tries of URLs that never answered.
    """
    columns = {
        "flags": (state.flags & np.uint16(_STORED_FLAGS)).astype(np.uint8),
        "tries": state.failures * ~state.has(Flag.ANSWERED),
        "last_tried": np.ascontiguousarray(state.last_tried),
    }
    rest = _differing(state, _state_from(pa.table(columns)))
    return columns | {_STATE_PREFIX + name: np.ascontiguousarray(getattr(state, name)) for name in rest}


def _state_from(rows: pa.Table) -> FetchState:
    flags, failures = to_numpy(rows["flags"]), to_numpy(rows["tries"])
    failures = failures * (flags & Flag.ANSWERED == 0)
    columns = {
        "flags": flags,
        "tries": np.maximum(failures, flags & Flag.TRIED > 0),
        "last_tried": to_numpy(rows["last_tried"]),
        "failures": failures,
        "misses": failures,
    }
    stored = (name for name in FetchState.specs() if _STATE_PREFIX + name in rows.schema.names)
    return FetchState.lean(**columns | {name: to_numpy(rows[_STATE_PREFIX + name]) for name in stored})


def _differing(one: FetchState, other: FetchState) -> list[str]:
    """The names of the columns in which two states differ."""
    return [name for name in one.specs() if not np.array_equal(getattr(one, name), getattr(other, name))]


def are_numbers(nodes: Nodes) -> bool:
    """Whether every name is a number in its usual spelling: `007` is not."""
    return nodes.kind == "name" and bool(pc.all(pc.match_substring_regex(nodes.names, NUMBER)).as_py())


def _own_numbers(nodes: Nodes) -> Ints | None:
    """The numbers that the nodes are named by, unless they are too sparse to keep."""
    if not are_numbers(nodes):
        return None
    largest = nodes.names[-1].as_py()
    limit = min(MAX_NODES, max(_NUMBERS_ALWAYS_KEPT, _NUMBERS_PER_NODE * len(nodes)))
    fits = len(largest) <= len(str(limit)) and int(largest) < limit
    return to_numpy(nodes.names.cast(pa.int32())) if fits else None


def decimal(numbers: Ints | pa.Array) -> pa.LargeStringArray:
    return pc.cast(numbers, pa.large_string())


def _translated(indices: Ints, table: Ints) -> Ints:
    return spooled((table[indices[span]] for span in spans(len(indices), BLOCK_LINKS)), np.int32)
