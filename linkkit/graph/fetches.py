"""The facts about a fetch, each declared once.

Readers' rows, sealing, the store, the fetch rules and compaction all work from these declarations.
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
_TIME, _TEXT = pa.timestamp("ms", "UTC"), pa.string()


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
    names_page: bool = False
    """A reader gives a URL, and the column holds that page's id."""
    is_detail: bool = False
    """It is bulky and no rule needs it, so a graph is built without reading it."""

    def from_arrow(self, values: pa.Array | pa.ChunkedArray) -> Array:
        """Nulls become the default."""
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if self.dtype == object:
            # Rows that have the same text share one Python string.
            encoded = values.dictionary_encode(null_encoding="encode")
            return to_numpy(encoded.dictionary).take(to_numpy(encoded.indices))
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


def fact(stored_as: pa.DataType, default: Any, keep: Keep, row: str | None, **traits: bool) -> Any:
    """Declare a fact. Where two rows at one instant disagree, the greater value stands."""
    if pa.types.is_fixed_size_binary(stored_as):
        dtype = np.dtype(f"S{stored_as.byte_width}")
    else:
        dtype = np.dtype({_TIME: "int64", _TEXT: "object"}.get(stored_as, str(stored_as)))
    merge = total if keep == Keep.TOTAL else greatest
    return FactSpec(dtype, default, merge, stored_as=stored_as, keep=keep, row=row, **traits).as_field()


def detail(row: str, stored_as: pa.DataType = _TEXT, default: Any = None) -> Any:
    return fact(stored_as, default, Keep.NEWEST_FETCH, row, is_detail=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fetches(Columns):
    """What happened to pages, and when."""

    page: Ints = fact(pa.int32(), NO_PAGE, Keep.KEY, None, names_page=True)
    time: Ints = fact(_TIME, NO_TIME, Keep.KEY, "fetched_at")
    status: Ints = fact(pa.int16(), NO_STATUS, Keep.KEY, "status")
    """The HTTP status, or 0 if the fetch had no answer."""
    event: Ints = fact(pa.int8(), Event.FETCH.value, Keep.KEY, "event")
    """An `Event`. Ingest makes a fetch an attempt if its status says so."""
    is_page: Bools = fact(pa.bool_(), True, Keep.KEY, "is_page")
    """False makes the URL a node only if something links to it."""
    announcer: Ints = fact(pa.int32(), NO_PAGE, Keep.KEY, "announcer", names_page=True)
    """The sitemap, feed, robots.txt or page whose fetch at this time named the URL."""

    canonical: Ints = fact(pa.int32(), NO_PAGE, Keep.NEWEST_FETCH, "canonical", names_page=True)
    noindex: Bools = fact(pa.bool_(), False, Keep.NEWEST_FETCH, "noindex")
    media_type: Array = fact(_TEXT, None, Keep.NEWEST_FETCH, "media_type")
    """In lower case, and without parameters."""
    challenge: Bools = fact(pa.bool_(), False, Keep.NEWEST_FETCH, "challenge")
    """The answer was a bot challenge. The row is an attempt, with the status of a refusal."""
    soft_404: Bools = fact(pa.bool_(), False, Keep.NEWEST_FETCH, "soft_404")
    """The status is a success, but the page says "not found"."""
    robots: Array = fact(_TEXT, None, Keep.NEWEST_FETCH, "robots")
    """The rules, if the URL is a robots.txt."""
    modified_at: Ints = fact(_TIME, NO_TIME, Keep.GREATEST, "modified_at")
    """Its lastmod in a sitemap."""
    retry_at: Ints = fact(_TIME, NO_TIME, Keep.GREATEST, "retry_at")
    """The time that a Retry-After header asks for, however far off."""

    # `urls.sketches.TextFacts` says what these are. A table may give a digest of its own.
    digest: Ints = fact(pa.uint64(), 0, Keep.NEWEST_FETCH, "digest")
    stable_digest: Ints = fact(pa.uint64(), 0, Keep.NEWEST_FETCH, "stable_digest")
    sketch: Array = fact(pa.binary(64), b"", Keep.NEWEST_FETCH, "sketch")
    shingles: Ints = fact(pa.int32(), -1, Keep.NEWEST_FETCH, "shingles")
    prose_digest: Ints = fact(pa.uint64(), 0, Keep.NEWEST_FETCH, "prose_digest")
    prose_sketch: Array = fact(pa.binary(256), b"", Keep.NEWEST_FETCH, "prose_sketch")
    prose_shingles: Ints = fact(pa.int32(), -1, Keep.NEWEST_FETCH, "prose_shingles")

    etag: Array = detail("etag")
    last_modified: Array = detail("last_modified")
    """The header as it was sent, to be sent back in If-Modified-Since."""
    warc: Array = detail("warc")
    offset: Ints = detail("offset", pa.int64(), -1)
    """The byte of that file at which the record, or its gzip member, starts."""
    # These three are lists, with an entry on each line. The last two are kept only along with anchors.
    resources: Array = detail("resources")
    """The URLs of the images, scripts, styles and media that the page embeds."""
    fragments: Array = detail("fragments")
    """The targets of the links that have a fragment, with it."""
    ids: Array = detail("ids")
    """The ids and names that a browser would scroll to."""

    # A try may leave a line on a fetch list, an answer, or both. The rest are as in `FetchState`.
    listings: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    answers: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    intervals: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    changes: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    changed_ms: Ints = fact(pa.int64(), 0, Keep.TOTAL, None)
    unchanged_ms: Ints = fact(pa.int64(), 0, Keep.TOTAL, None)
    discoveries: Ints = fact(pa.int32(), 0, Keep.TOTAL, None)
    changed_at: Ints = fact(_TIME, NO_TIME, Keep.GREATEST, None)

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

    def keys(self) -> Self:
        """The same rows with only their key columns."""
        return type(self)(**{name: getattr(self, name) for name in self.given(Keep.KEY)})

    def renumbered(self, new_ids: Ints) -> Self:
        """The same rows, with `new_ids[page]` in place of every page that they name."""
        named = {name: np.where(ids == NO_PAGE, ids, new_ids[ids]) for name, ids in self._named().items()}
        return replace(self, page=gather(new_ids, self.page), **named)

    def page_ids(self) -> Ints:
        """Every page that the rows name, with repeats."""
        return np.concatenate([self.page, *(ids[ids != NO_PAGE] for ids in self._named().values())])

    def _named(self) -> dict[str, Ints]:
        named = (name for name in self.arrays if name != "page" and self.specs()[name].names_page)
        return {name: getattr(self, name) for name in named}

    @property
    def nbytes(self) -> int:
        texts = (array[self.states(name)] for name, array in self.arrays.items() if array.dtype == object)
        lengths = (sum(map(len, each)) for each in texts)
        return sum(array.nbytes for array in self.arrays.values()) + sum(lengths)


KEYS = tuple(name for name, spec in Fetches.specs().items() if spec.keep == Keep.KEY and name != "announcer")
"""The keys that every row has."""
DETAILS = tuple(name for name, spec in Fetches.specs().items() if spec.is_detail)
