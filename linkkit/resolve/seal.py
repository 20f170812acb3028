"""Sealing: sorting a batch of facts into one immutable segment, with repeated rows merged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Ints, offsets_from, run_starts, sort_pairs, to_numpy
from linkkit._runtime.groups import stable_order
from linkkit._runtime.indexing import gather
from linkkit.graph.fetches import Fetches
from linkkit.options import NodeKind
from linkkit.resolve.facts import LINK_DEFAULTS, Facts, link_column, nofollow_of
from linkkit.urls.names import sort_distinct

_LARGEST_SEGMENT, _SMALLEST_SPLIT = 32 << 20, 4 << 20
# Sealing holds several copies of its input, on every thread.
_COPIES = 4


def fills_a_segment(parts: Sequence[Facts]) -> bool:
    """Whether enough facts have been gathered to seal them."""
    size = min(_LARGEST_SEGMENT, resources.Share.BATCH.holds(_COPIES, per_thread=True))
    return sum(part.size for part in parts) >= size


def in_segment_sizes(parts: Iterable[Facts]) -> Iterator[list[Facts]]:
    """Consecutive parts in groups that each fill a segment, and then the rest."""
    group: list[Facts] = []
    for part in parts:
        group.append(part)
        if fills_a_segment(group):
            yield group
            group = []
    if group:
        yield group


def split_among_threads(parts: Sequence[Facts]) -> list[list[Facts]]:
    """The last facts of an ingest as several segments, if one would keep the other threads waiting long."""
    worth = sum(part.size for part in parts) // _SMALLEST_SPLIT
    count = min(len(parts), resources.threads(), max(1, worth))
    return [list(parts[len(parts) * at // count : len(parts) * (at + 1) // count]) for at in range(count)]


def seal(parts: Sequence[Facts], kind: NodeKind) -> Facts:
    pages, page_ids = sort_distinct(pa.concat_arrays([part.pages for part in parts]), kind)
    page_maps = _split(page_ids, [len(part.pages) for part in parts])
    loose = Fetches.concatenate(
        [part.fetches.renumbered(ids) for part, ids in zip(parts, page_maps, strict=True)]
    )
    keys = loose.keys().arrays
    order, starts = _sort_rows(*keys.values())
    firsts = order[starts]
    fetch_ids = np.empty(len(order), np.int32)
    fetch_ids[order] = np.cumsum(starts) - 1
    merged = {name: loose.merged_column(name, fetch_ids, len(firsts)) for name in loose.arrays.keys() - keys}
    if "offset" in merged and "warc" in merged:
        # Two files may hold the same record, and the offset must be in the one that is named.
        own = replace(loose, offset=np.where(loose.warc == merged["warc"][fetch_ids], loose.offset, -1))
        merged["offset"] = own.merged_column("offset", fetch_ids, len(firsts))
    fetches = Fetches(**{name: column[firsts] for name, column in keys.items()}, **merged)
    fetch_maps = _split(fetch_ids, [len(part.fetches) for part in parts])
    return Facts(pages, fetches, _seal_links(parts, fetch_maps, page_maps))


def _seal_links(parts: Sequence[Facts], fetch_maps: list[Ints], page_maps: list[Ints]) -> pa.Table:
    # A link is one integer here, since integers sort fastest: `fetch << 32 | target << 1 | nofollow`.
    keys = np.empty(sum(len(part.links) for part in parts), np.int64)
    for part, own, fetches, pages in zip(
        parts, _split(keys, [len(part.links) for part in parts]), fetch_maps, page_maps, strict=True
    ):
        np.left_shift(gather(fetches, to_numpy(part.links["fetch"])), 32, own, dtype=np.int64)
        own |= gather(pages, to_numpy(part.links["target"])).view(np.uint32) << 1
        if (nofollow := nofollow_of(part.links)) is not None:
            own |= nofollow
    extras = {
        name: pa.concat_arrays([link_column(part.links, name) for part in parts])
        for name in LINK_DEFAULTS
        if name != "nofollow" and any(name in part.links.column_names for part in parts)
    }
    keys, columns = _count_with_extras(keys, extras) if extras else _count(keys)
    fetches, targets = (keys >> 32).astype(np.int32), (keys.astype(np.uint32) >> 1).view(np.int32)
    informative = {
        name: column
        for name, column in {"nofollow": keys & 1 > 0, **columns}.items()
        if isinstance(column, pa.Array) or (column != LINK_DEFAULTS[name].as_py()).any()
    }
    return pa.table({"fetch": fetches, "target": targets, **informative})


def _count(keys: Ints) -> tuple[Ints, dict[str, Array]]:
    sort_pairs(keys)
    starts = run_starts(keys)
    if starts.all():
        return keys, {}
    places = np.flatnonzero(starts)
    return keys.take(places), {"repeats": np.diff(places, append=len(keys)).astype(np.int32)}


def _count_with_extras(keys: Ints, extras: dict[str, pa.Array]) -> tuple[Ints, dict[str, Array]]:
    """Links that differ in weight stay apart: adding weights here would make sums depend on the split."""
    repeats = to_numpy(extras.pop("repeats")) if "repeats" in extras else np.ones(len(keys), np.int32)
    codes = [to_numpy(column.dictionary_encode().indices) for column in extras.values()]
    order, starts = _sort_rows(keys, *codes)
    firsts = order[starts]
    columns = {name: _without_unused(column.take(firsts)) for name, column in extras.items()}
    if "weight" in columns:
        columns["weight"] = to_numpy(columns["weight"])
    repeats = np.add.reduceat(repeats[order], np.flatnonzero(starts), dtype=np.int32)
    return keys[firsts], {"repeats": repeats, **columns}


def _without_unused(column: pa.Array) -> pa.Array:
    """Parquet would store the whole of a dictionary, even the texts of links that were dropped."""
    if not pa.types.is_dictionary(column.type):
        return column
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


def _sort_rows(first: Array, *others: Array) -> tuple[Ints, Array]:
    """The order of rows by these columns, and where in that order a new distinct row starts."""
    columns = [first, *(column for column in others if (column != column[:1]).any())]
    order = stable_order(columns[-1]) if len(columns) > 1 else np.argsort(first)
    for column in columns[-2::-1]:
        order = order[stable_order(column[order])]
    return order, run_starts(*(column[order] for column in columns))


def _split(array: Array, lengths: list[int]) -> list[Array]:
    return np.split(array, offsets_from(np.array(lengths))[1:-1])
