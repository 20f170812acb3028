"""Columns that come with types, as Parquet's and JSON's do, to cells."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.options import ReadOptions
from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import ENDS, Cells
from linkkit.readers.fields.headers import ColumnError

_LINK_TARGETS: tuple[str, ...] = ("url", "href", "uri", "link", "targeturl", "to", "destination", "target")
_KEPT_TYPED = ("weight", "fetched_at")
# Enough for a page with a URL of usual length and `MAX_LINKS` links.
_MOST_SPREAD_BYTES = 256 << 20


def member_roles(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    """The roles in a link that is an object, such as Scrapy's `url, text, nofollow`."""
    synonyms = {"target": _LINK_TARGETS} | headers.extras(options)
    if options.anchors:
        synonyms["anchor"] += ("text",)
    if "target" not in (roles := headers.find_roles(synonyms, names)):
        raise ColumnError(f"a link has no url among {headers.listed(names)}")
    return roles


def link_cells(batch: pa.RecordBatch, roles: Mapping[str, int], options: ReadOptions) -> Cells:
    """A row for each link. A null target is an empty one, as that is how such formats write it."""
    cells = Cells.numbered({role: batch.column(at) for role, at in roles.items()})
    if is_list(cells.columns["target"].type):
        _spread_lists(cells, options)
    ends = [cells.columns[end] for end in ENDS]
    of_ids = ends[0].type == ends[1].type and pa.types.is_integer(ends[0].type)
    ids = encoded_ids(*map(to_numpy, ends)) if of_ids and not any(end.null_count for end in ends) else {}
    cells.columns = {
        role: ids[role] if role in ids else plain(column, role, role in _KEPT_TYPED)
        for role, column in cells.columns.items()
    }
    if not ids:
        cells.columns["target"] = cells.columns["target"].fill_null(b"")
    cells.decode()
    return cells


def encoded_ids(sources: Ints, targets: Ints) -> dict[str, pa.Array]:
    """Integer ends as text in one shared dictionary, so that each id is written out only once."""
    encoded = pa.array(np.concatenate([sources, targets])).dictionary_encode()
    ends = pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary.cast(pa.string()), safe=False)
    return {"source": ends[: len(sources)], "target": ends[len(sources) :]}


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def plain(column: pa.Array, role: str, keep_type: bool = False) -> pa.Array:
    """A column as the bytes of its text, unless it holds numbers or times and may keep them."""
    if pa.types.is_dictionary(column.type):
        column = _repeated(column.dictionary, column.indices, role)
    if column.type == pa.uuid():  # as Parquet and Arrow hold them
        column = pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    kind = column.type
    if keep_type and (pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_temporal(kind)):
        return column
    try:
        if role == "rel" and is_list(kind):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), " ")
        elif pa.types.is_floating(kind) and pc.all(pc.equal(pc.floor(column), column)).as_py():
            column = column.cast(pa.int64())  # pandas makes floats of ids that have gaps
        is_bytes = kind in (pa.binary(), pa.large_binary())
        return (column if is_bytes else column.cast(pa.string())).cast(pa.binary())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise ColumnError(
            f"the {role} column holds {str(kind)[:80]}, where text or numbers are needed"
        ) from None


def _repeated(values: pa.Array, places: pa.Array, role: str) -> pa.Array:
    """`values.take(places)`, unless that would turn a small file into gigabytes."""
    with suppress(pa.ArrowNotImplementedError):  # only text has a length
        check_spread(pc.sum(pc.binary_length(values).take(places), min_count=0).as_py(), role)
    return values.take(places)


def check_spread(size: int, role: str) -> None:
    """Raise if repeating a column's text on each of its rows takes more bytes than a batch may."""
    if size > _MOST_SPREAD_BYTES:
        raise ColumnError(
            f"the {role} repeats a long text on many links, {size >> 20:,} MB in all; shorten it"
        )


def _spread_lists(cells: Cells, options: ReadOptions) -> None:
    cells.reject(pc.greater(pc.list_value_length(cells.columns["target"]), MAX_LINKS), TOO_MANY_LINKS)
    lists = cells.columns.pop("target")
    counts = to_numpy(pc.list_value_length(lists).fill_null(0))
    pages = np.repeat(np.arange(len(lists)), np.maximum(counts, 1))
    has_link = counts[pages] > 0
    places = pa.array(np.cumsum(has_link) - 1, mask=~has_link)
    for role, column in cells.columns.items():
        if is_list(column.type) and role != "source":  # a list beside the links, such as their anchors
            if not np.array_equal(to_numpy(pc.list_value_length(column).fill_null(0)), counts):
                raise ColumnError(f"the list in {role} is not as long as the list of links")
            cells.columns[role] = column.flatten().take(places)
        else:
            cells.columns[role] = _repeated(column, pa.array(pages), role)
    cells.lines = cells.lines[pages]
    links = lists.flatten().take(places)
    if pa.types.is_struct(links.type):
        members = links.flatten()
        cells.columns |= {role: members[at] for role, at in member_roles(links.type.names, options).items()}
    else:
        cells.columns["target"] = links
