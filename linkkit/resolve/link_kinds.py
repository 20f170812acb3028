"""The tables from which a crawl learns: how each URL is linked, and the text and prose of each fetch."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, run_starts, sort_pairs, to_numpy
from linkkit._runtime.groups import packed
from linkkit._runtime.indexing import gather
from linkkit.graph import FetchState, Flag, Nodes
from linkkit.graph.fetches import Fetches
from linkkit.graph.tables import SCHEMAS, Tables
from linkkit.options import GraphOptions
from linkkit.resolve.duplicates.content import Content
from linkkit.resolve.facts import BlockReader, link_column
from linkkit.resolve.history import History
from linkkit.resolve.page_nodes import PageNodes
from linkkit.resolve.reach import nofollow_of
from linkkit.resolve.spill import filtered
from linkkit.urls.sketches import PROSE_SKETCH_SIZE

_TEXTS = ("place", "label")


def tables_by_page(
    pages: pa.Array,
    link_blocks: Iterable[tuple[BlockReader, slice, Ints]],
    rows: Fetches,
    history: History,
    content: Content | None,
    options: GraphOptions,
) -> dict[str, pa.Table]:
    """Tables with a column `page`, which need only the facts of whole domains."""
    tables = {} if content is None else {"texts": content.table()}
    if "prose_shingles" not in history.content.arrays:  # a crawl that has no prose has no places either
        return tables
    domains = Nodes("url", pages, options.private_suffixes).domains.ids

    def distinct(block: tuple[BlockReader, slice, Ints]) -> pa.Table:
        read, span, page_ids = block
        links = read()
        fetch, targets = to_numpy(links["fetch"]), gather(page_ids, to_numpy(links["target"]))
        source_domains = np.where(history.current[span], gather(domains, rows.page[span]), -1)
        keep = gather(source_domains, fetch) == gather(domains, targets)
        keep &= gather(rows.page[span], fetch) != targets
        if (nofollow := nofollow_of(links, options)) is not None:
            keep &= ~nofollow
        places, labels = (link_column(links, name) for name in _TEXTS)
        keep &= to_numpy(pc.not_equal(places.dictionary, "").take(places.indices))
        return _distinct(targets[keep], places.filter(keep), labels.filter(keep))

    if parts := list(resources.imap(distinct, list(link_blocks), ahead=1)):
        tables["link_kinds"] = pa.concat_tables(parts)
    return tables | {"prose": _prose(history.content)}


def tables_by_node(
    by_page: dict[str, pa.Table], pages: pa.Array, chosen: PageNodes, own: FetchState
) -> Tables:
    """The graph's tables, once the nodes are chosen. This empties `by_page`, to free its memory."""
    tables = chosen.fetched_tables(pages, own, by_page.pop("texts", None))
    if (prose := by_page.pop("prose", None)) is not None:
        ids = to_numpy(prose["page"])
        columns = [chosen.node_of[ids], pages.take(ids), *prose.drop_columns("page").columns]
        tables["prose"] = pa.table(columns, schema=SCHEMAS["prose"])
    if parts := by_page.pop("link_kinds").to_batches() if "link_kinds" in by_page else []:
        is_tried_alias = own.has(Flag.TRIED) & ~chosen.is_node
        tables["link_kinds"] = _link_kinds(parts, pages, chosen.node_of, is_tried_alias)
    return tables


def _link_kinds(
    parts: list[pa.RecordBatch], pages: pa.Array, node_of: Ints, is_tried_alias: Bools
) -> pa.Table:
    """A link counts for its target's node, unless that very URL was tried and has an outcome of its own."""
    aliases = np.flatnonzero(is_tried_alias)
    # Those URLs are numbered first, and then the nodes, from -1.
    owner_of = node_of + np.int32(len(aliases) + 1)
    owner_of[aliases] = np.arange(len(aliases))
    targets = np.concatenate([gather(owner_of, to_numpy(part["page"])) for part in parts])
    texts = [with_sorted_dictionary([part[name] for part in parts]) for name in _TEXTS]
    parts.clear()
    resources.release_freed_memory()
    links = _distinct(targets, *texts)
    del targets, texts
    owners = to_numpy(links["page"])
    own = aliases[owners[: np.searchsorted(owners, len(aliases))]]
    nodes = np.append(node_of[own], owners[len(own) :] - np.int32(len(aliases) + 1))
    urls = pa.concat_arrays([pages.take(own), pa.nulls(len(links) - len(own), pages.type)])
    return pa.table([nodes, urls, *links.select(_TEXTS).columns], schema=SCHEMAS["link_kinds"])


def with_sorted_dictionary(columns: list[pa.DictionaryArray]) -> pa.DictionaryArray:
    """A sorted dictionary of only the texts in use is independent of how the store is divided."""
    are_used = [np.bincount(to_numpy(one.indices), minlength=len(one.dictionary)) > 0 for one in columns]
    used = [column.dictionary.filter(is_used) for column, is_used in zip(columns, are_used, strict=True)]
    texts, ranks = _ranked(pa.concat_arrays([pa.array([""], used[0].type), *used]))
    own_ranks = np.split(ranks, np.cumsum([1, *map(len, used)]))[1:-1]
    ids = [
        own.take((np.cumsum(is_used) - 1).take(to_numpy(column.indices)))
        for column, is_used, own in zip(columns, are_used, own_ranks, strict=True)
    ]
    return pa.DictionaryArray.from_arrays(np.concatenate(ids), texts)


def _ranked(values: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values in order, and the place of each value among them."""
    encoded = values.dictionary_encode()
    order = to_numpy(pc.sort_indices(encoded.dictionary))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return encoded.dictionary.take(order), ranks.take(to_numpy(encoded.indices))


def _distinct(pages: Ints, places: pa.DictionaryArray, labels: pa.DictionaryArray) -> pa.Table:
    """The distinct rows, in the order of their ids. Packed into one number each, they sort quickly."""
    kinds, ranks = _ranked(pa.array(packed(to_numpy(places.indices), to_numpy(labels.indices))))
    keys = packed(pages, ranks)
    del ranks
    sort_pairs(keys)
    keys = keys[run_starts(keys)]
    kind, page = keys.view("<i4").reshape(-1, 2).T
    label, place = to_numpy(kinds).view("<i4").reshape(-1, 2).T
    texts = (
        pa.DictionaryArray.from_arrays(ids[kind], column.dictionary)
        for ids, column in ((place, places), (label, labels))
    )
    return pa.table([page, *texts], ["page", *_TEXTS])


def _prose(content: Fetches) -> pa.Table:
    content = filtered(content, content.states("media_type") | content.states("prose_shingles"))
    hashes = np.ascontiguousarray(content.prose_sketch).view("<u4")
    columns = {
        "page": content.page,
        "media_type": pa.array(content.media_type, pa.string()),
        "shingles": np.ascontiguousarray(content.prose_shingles),
        "sketch": pa.FixedSizeListArray.from_arrays(hashes, PROSE_SKETCH_SIZE),
    }
    return pa.table(columns)
