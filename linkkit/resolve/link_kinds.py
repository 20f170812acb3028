"""The table from which a crawl learns: each distinct place and label with which a URL is linked."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, run_starts, sort_pairs, to_numpy
from linkkit._runtime.groups import first_rows, group_ids, packed
from linkkit._runtime.indexing import gather
from linkkit.graph.nodes import new_ids
from linkkit.graph.tables import SCHEMAS
from linkkit.options import GraphOptions
from linkkit.resolve.facts import Crawl, StoredLinks, link_column, nofollow_of

_TEXTS = ("place", "label")


def kinds_by_page(crawl: Crawl, current: Bools, options: GraphOptions) -> list[pa.Table]:
    """For each block, the distinct `page`, `place` and `label` of its current links within domains."""
    domains = crawl.domain_ids(options.private_suffixes)

    def distinct(block: StoredLinks) -> pa.Table:
        read, span, page_ids = block
        links, sources = read(), crawl.fetches.page[span]
        fetch, targets = to_numpy(links["fetch"]), gather(page_ids, to_numpy(links["target"]))
        source_domains = np.where(current[span], gather(domains, sources), -1)
        keep = gather(source_domains, fetch) == gather(domains, targets)
        keep &= gather(sources, fetch) != targets
        if (nofollow := nofollow_of(links, options.keep_nofollow)) is not None:
            keep &= ~nofollow
        places, labels = (link_column(links, name) for name in _TEXTS)
        keep &= to_numpy(pc.not_equal(places.dictionary, "").take(places.indices))
        ids = group_ids(targets[keep], to_numpy(places.indices)[keep], to_numpy(labels.indices)[keep])
        rows = np.flatnonzero(keep)[first_rows(ids)]
        return pa.table([targets, places, labels], ["page", *_TEXTS]).take(rows)

    return list(resources.imap(distinct, crawl.link_blocks(), ahead=1))


def kinds_by_node(
    parts: list[pa.RecordBatch], pages: pa.Array, node_of: Ints, is_tried_alias: Bools
) -> pa.Table:
    """A link counts for its target's node, unless that very URL was tried and has an outcome of its own."""
    aliases = np.flatnonzero(is_tried_alias)
    # Those URLs are numbered first, and then the nodes, from -1.
    owner_of = node_of + np.int32(len(aliases) + 1)
    owner_of[aliases] = np.arange(len(aliases))
    keys = np.concatenate([gather(owner_of, to_numpy(part["page"])) for part in parts])
    places, labels = (with_sorted_dictionary([part[name] for part in parts]) for name in _TEXTS)
    parts.clear()
    resources.release_freed_memory()
    # Packed into one number each, the rows sort quickly.
    kinds, ranks = _ranked(pa.array(packed(to_numpy(places.indices), to_numpy(labels.indices))))
    keys, dictionaries = packed(keys, ranks), (places.dictionary, labels.dictionary)
    del places, labels, ranks
    sort_pairs(keys)
    kind, owners = keys[run_starts(keys)].view("<i4").reshape(-1, 2).T
    label, place = to_numpy(kinds).view("<i4").reshape(-1, 2).T
    texts = map(pa.DictionaryArray.from_arrays, (place[kind], label[kind]), dictionaries)
    own = aliases[owners[: np.searchsorted(owners, len(aliases))]]
    nodes = np.append(node_of[own], owners[len(own) :] - np.int32(len(aliases) + 1))
    urls = pa.concat_arrays([pages.take(own), pa.nulls(len(owners) - len(own), pages.type)])
    return pa.table([nodes, urls, *texts], schema=SCHEMAS["link_kinds"])


def with_sorted_dictionary(columns: list[pa.DictionaryArray]) -> pa.DictionaryArray:
    """A sorted dictionary of only the texts in use is independent of how the store is divided."""
    are_used = [np.bincount(to_numpy(one.indices), minlength=len(one.dictionary)) > 0 for one in columns]
    used = [column.dictionary.filter(is_used) for column, is_used in zip(columns, are_used, strict=True)]
    texts, ranks = _ranked(pa.concat_arrays([pa.array([""], used[0].type), *used]))
    ids = [
        gather(ranks[start + np.cumsum(is_used)], to_numpy(column.indices))
        for column, is_used, start in zip(columns, are_used, np.cumsum([0, *map(len, used)]), strict=False)
    ]
    return pa.DictionaryArray.from_arrays(np.concatenate(ids), texts)


def _ranked(values: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values in order, and the place of each value among them."""
    encoded = values.dictionary_encode()
    order = to_numpy(pc.sort_indices(encoded.dictionary))
    return encoded.dictionary.take(order), gather(new_ids(order, len(order)), to_numpy(encoded.indices))
