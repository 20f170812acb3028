"""The facts about a fetch, each declared once.

Ingest, sealing, the store, the fetch rules and compaction all work from these declarations.
"""

# ruff: noqa: RUF009 (the calls that declare columns return dataclass fields)

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit._runtime.indexing import gather
from linkkit.graph.columns import Columns, ColumnSpec, greatest, total
from linkkit.graph.state import NO_STATUS, NO_TIME, Event

NO_PAGE = -1
_TIME = pa.timestamp("ms", "UTC")


class Keep(Enum):
    """Which rows give a page's value of a fact, and so which rows compaction must keep."""

    KEY = auto()
    """It identifies the row. Rows that agree in every key are merged into one."""
    NEWEST_FETCH = auto()
    """The page's newest fetch gives the value, even if that fetch has none."""
    GREATEST = auto()
    """The greatest value in any row stands."""
    TOTAL = auto()
    """It is a total over rows that compaction dropped."""


@dataclass(frozen=True, kw_only=True)
class FactSpec(ColumnSpec):
    stored_as: pa.DataType
    keep: Keep
    row: str | None
    """The column of a reader's rows that gives it."""
    names_page: bool
    """A reader gives a URL, and the column holds that page's id."""

    def from_arrow(self, values: pa.Array | pa.ChunkedArray) -> Array:
        """Nulls become the default."""
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if self.dtype == object:
            return to_numpy(values)
        if pa.types.is_fixed_size_binary(self.stored_as):
            values = values.fill_null(bytes(self.stored_as.byte_width))
            return np.frombuffer(values.buffers()[1], self.dtype)[values.offset :][: len(values)]
        plain = pa.from_numpy_dtype(self.dtype)
        return to_numpy(values.cast(plain).fill_null(pa.scalar(self.default, plain)))

    def to_arrow(self, values: Array) -> pa.Array:
        """The default becomes null, except for the keys whose default is a real value."""
        is_real = self.keep == Keep.KEY and self.default >= 0
        unknown = None if is_real else values == self.default
        return pa.array(np.ascontiguousarray(values), self.stored_as, mask=unknown)


def fact(stored_as: pa.DataType, default: Any, keep: Keep, row: str | None, names_page: bool = False) -> Any:
    """Declare a fact. Where two rows at one instant disagree, the greater value stands."""
    if pa.types.is_fixed_size_binary(stored_as):
        dtype = np.dtype(f"S{stored_as.byte_width}")
    else:
        dtype = to_numpy(pa.array([], pa.int64() if stored_as == _TIME else stored_as)).dtype
    merge = total if keep == Keep.TOTAL else greatest
    spec = FactSpec(dtype, default, merge, stored_as=stored_as, keep=keep, row=row, names_page=names_page)
    return spec.as_field()


@dataclass(frozen=True, eq=False, kw_only=True)
class Fetches(Columns):
    """What happened to pages, and when. `ROW_SCHEMA` says what each of a reader's columns means."""

    page: Ints = fact(pa.int32(), NO_PAGE, Keep.KEY, None, names_page=True)
    time: Ints = fact(_TIME, NO_TIME, Keep.KEY, "fetched_at")
    status: Ints = fact(pa.int16(), NO_STATUS, Keep.KEY, "status")
    event: Ints = fact(pa.int8(), Event.FETCH.value, Keep.KEY, "event")
    is_page: Bools = fact(pa.bool_(), True, Keep.KEY, "is_page")

    canonical: Ints = fact(pa.int32(), NO_PAGE, Keep.NEWEST_FETCH, "canonical", names_page=True)
    noindex: Bools = fact(pa.bool_(), False, Keep.NEWEST_FETCH, "noindex")
    digest: Ints = fact(pa.uint64(), 0, Keep.NEWEST_FETCH, "digest")
    stable_digest: Ints = fact(pa.uint64(), 0, Keep.NEWEST_FETCH, "stable_digest")
    sketch: Array = fact(pa.binary(64), b"", Keep.NEWEST_FETCH, "sketch")
    shingles: Ints = fact(pa.int32(), -1, Keep.NEWEST_FETCH, "shingles")
    robots: Array = fact(pa.string(), None, Keep.NEWEST_FETCH, "robots")
    modified_at: Ints = fact(_TIME, NO_TIME, Keep.GREATEST, "modified_at")

    # A try may leave a line on a fetch list, an answer, or both. The rest are as in `FetchState`.
    listings: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    answers: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    intervals: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    changes: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    changed_ms: Ints = fact(pa.int64(), 0, Keep.TOTAL, None)
    unchanged_ms: Ints = fact(pa.int64(), 0, Keep.TOTAL, None)
    discoveries: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)

    @classmethod
    def from_columns(cls, page: Ints, columns: Mapping[str, pa.Array | pa.ChunkedArray]) -> Self:
        stated = {name: values for name, values in columns.items() if values.null_count < len(values)}
        return cls.lean(page=page, **{name: cls.specs()[name].from_arrow(stated[name]) for name in stated})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        columns = {name: table[name] for name in table.column_names}
        return cls.from_columns(to_numpy(columns.pop("page")), columns)

    def to_table(self, always: Collection[str] = ()) -> pa.Table:
        """The columns that were given, and those named in `always`."""
        names = {*self.arrays, *always}
        return pa.table(
            {name: spec.to_arrow(getattr(self, name)) for name, spec in self.specs().items() if name in names}
        )

    def given(self, keep: Keep) -> list[str]:
        """The names of the columns of one kind that were given."""
        return [name for name in self.arrays if self.specs()[name].keep == keep]

    def states(self, name: str) -> Bools:
        """Which rows have a value of this fact."""
        return np.asarray(getattr(self, name) != self.specs()[name].default)

    def split_keys(self) -> tuple[dict[str, Array], list[str]]:
        """The key columns that were given, and the names of the other columns that were."""
        keys = {name: getattr(self, name) for name in self.given(Keep.KEY)}
        return keys, [name for name in self.arrays if name not in keys]

    def renumbered(self, new_ids: Ints) -> Self:
        """The same rows, with `new_ids[page]` in place of every page that they name."""
        others = {
            name: np.where(ids == NO_PAGE, ids, new_ids[ids]) for name, ids in self._references().items()
        }
        return replace(self, page=gather(new_ids, self.page), **others)

    def page_ids(self) -> Ints:
        """Every page that the rows name, with repeats."""
        return np.concatenate([self.page, *(ids[ids != NO_PAGE] for ids in self._references().values())])

    def _references(self) -> dict[str, Ints]:
        named = (name for name in self.arrays if name != "page" and self.specs()[name].names_page)
        return {name: getattr(self, name) for name in named}

    @property
    def nbytes(self) -> int:
        texts = (array[self.states(name)] for name, array in self.arrays.items() if array.dtype == object)
        return sum(array.nbytes for array in self.arrays.values()) + sum(
            sum(map(len, each)) for each in texts
        )


KEYS = tuple(name for name, spec in Fetches.specs().items() if spec.keep == Keep.KEY)
