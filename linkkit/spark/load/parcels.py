"""Rows on their way between blocks. An id holds in one block only, so rows travel with their pages' names."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy, with_columns
from linkkit._runtime.groups import rows_by_group
from linkkit.graph import FetchState, Links
from linkkit.graph.nodes import new_ids
from linkkit.options import NodeKind
from linkkit.resolve.facts import LINK_DEFAULTS
from linkkit.spark.runtime.shuffle import Message
from linkkit.urls.names import sort_distinct

NO_NAMES = pa.array([], pa.large_string())
NO_LINKS = pa.table(dict.fromkeys(("source", "target"), np.zeros(0, np.int32)))

_ID_COLUMNS = ("page", "node", "source", "target")
# A table may leave out any of these columns that holds only its default.
_DEFAULTS: dict[str, Any] = LINK_DEFAULTS | {name: spec.default for name, spec in FetchState.specs().items()}


class Parcel(NamedTuple):
    """Tables whose columns `page`, `node`, `source` and `target` hold places in `names`, or -1.

    A table that has no rows may be absent.
    """

    names: pa.Array
    tables: dict[str, pa.Table]

    @classmethod
    def of(cls, names: pa.Array, **tables: pa.Table | dict[str, Any]) -> "Parcel":
        return cls(names, {name: pa.table(columns) for name, columns in tables.items()})

    @classmethod
    def join(cls, parts: Sequence["Parcel"], kind: NodeKind) -> "Parcel":
        """The rows of all the parts, with the distinct names in node order."""
        names, ids = sort_distinct(pa.concat_arrays([NO_NAMES, *(part.names for part in parts)]), kind)
        pieces = defaultdict(list)
        for part in parts:
            own, ids = np.split(ids, [len(part.names)])
            for name, table in part._renumbered(own).items():
                pieces[name].append(table)
        return cls(names, {name: _concatenated(tables) for name, tables in pieces.items()})

    def send(self, topic: str, blocks: Ints, spare: int = 0) -> Iterator[Message]:
        """Send each row to the block of the first name in it, or to `spare` if it has none."""
        blocks = np.append(blocks, spare).astype(np.int32)

        def receivers(table: pa.Table) -> Ints:
            return np.asarray(blocks[next(iter(_ids_in(table).values()), np.full(len(table), -1))])

        return self.deal(topic, **{name: receivers(table) for name, table in self.tables.items()})

    def deal(self, topic: str, **receivers: Ints) -> Iterator[Message]:
        """Send each row of some tables to the block that is given for it, unless that is -1."""
        shares = defaultdict[int, dict[str, Ints]](dict)
        for name, blocks in receivers.items():
            for block, rows in rows_by_group(blocks).items():
                shares[block][name] = rows
        return (Message(block, topic, self._take(share)) for block, share in shares.items() if block >= 0)

    def distinct(self) -> "Parcel":
        return Parcel(self.names, {name: distinct(table) for name, table in self.tables.items()})

    def trimmed(self) -> "Parcel":
        """With only the names that the rows use, which keep their order."""
        is_used = np.zeros(len(self.names) + 1, bool)
        for table in self.tables.values():
            for ids in _ids_in(table).values():
                is_used[ids] = True
        used = np.flatnonzero(is_used[:-1])
        return Parcel(self.names.take(used), self._renumbered(new_ids(used, len(self.names))))

    def columns(self, table: str, *names: str) -> list[Array]:
        rows = self.tables.get(table)
        return [np.zeros(0, np.int32) if rows is None else to_numpy(rows[name]) for name in names]

    def marks(self, table: str) -> Bools:
        """Which names are a `page` of this table."""
        return np.bincount(self.columns(table, "page")[0], minlength=len(self.names)) > 0

    def states(self, table: str) -> tuple[FetchState, Ints]:
        """What `state_table` was given."""
        rows = self.tables.get(table) or state_table(FetchState.blank(0), np.zeros(0, np.int32))
        columns = {name: to_numpy(rows[name]) for name in rows.column_names}
        pages = columns.pop("page")
        return FetchState(**columns), pages

    def __reduce__(self) -> tuple[Any, ...]:
        """Ids travel as the gaps between them, which Spark compresses far better."""
        return _from_gaps, (self.names, _with_ids(self.tables, lambda ids: np.ediff1d(ids, to_begin=ids[:1])))

    def _take(self, share: dict[str, Ints]) -> "Parcel":
        tables = {name: self.tables[name].take(rows) for name, rows in share.items()}
        return Parcel(self.names, tables).trimmed()

    def _renumbered(self, ids: Ints) -> dict[str, pa.Table]:
        return _with_ids(self.tables, np.append(ids, np.int32(-1)).take)


def state_table(state: FetchState, pages: Ints) -> pa.Table:
    """A row for each of some pages, with its state."""
    return pa.table({"page": pages, **state.arrays})


def ends_of(links: pa.Table) -> Links:
    return Links(to_numpy(links["source"]), to_numpy(links["target"]))


def distinct(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names, use_threads=False).aggregate([])


def _ids_in(table: pa.Table) -> dict[str, Ints]:
    return {name: to_numpy(table[name]) for name in table.column_names if name in _ID_COLUMNS}


def _with_ids(tables: dict[str, pa.Table], change: Callable[[Ints], Ints]) -> dict[str, pa.Table]:
    return {
        name: with_columns(table, **{column: change(ids) for column, ids in _ids_in(table).items()})
        for name, table in tables.items()
    }


def _from_gaps(names: pa.Array, tables: dict[str, pa.Table]) -> Parcel:
    return Parcel(names, _with_ids(tables, lambda gaps: np.cumsum(gaps, dtype=np.int32)))


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(tables, promote_options="permissive")
    lean = _DEFAULTS.keys() & table.column_names
    return with_columns(table, **{name: table[name].fill_null(_DEFAULTS[name]) for name in lean})
