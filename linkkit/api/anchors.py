"""The anchor text that points at pages."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.api.sources import open_source
from linkkit.errors import InputError
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.rank.scoring import best_first, round_digits
from linkkit.resolve.graphs import LinkRules, merge_nodes
from linkkit.resolve.sites import on_sites
from linkkit.store.manifest import Ingest
from linkkit.structure.anchors import Anchored, check_options, count_anchors, find_pages, no_anchors
from linkkit.writers import Stream

log = logging.getLogger(__name__)


def anchors(
    path: StrPath,
    nodes: Sequence[str] = (),
    options: GraphOptions | None = None,
    reading: ReadOptions | None = None,
    *,
    words: bool = False,
    limit: int | None = None,
) -> Stream:
    """`node, text, count` for these nodes, or for all: the highest count first, then by node and text.

    With `words`, each text is a word in lower case.
    """
    options = options or GraphOptions()
    check_options(options)
    source = open_source(path, replace(reading or ReadOptions(), anchors=True))
    if source.kind is None or source.ingests:
        require_anchors(source.name, source.ingests)
    pages = on_sites(source.pages(options, anchors=True), options.sites)
    rules = LinkRules(pages.nodes, options)
    table = pages.nodes if rules.groups is None else merge_nodes(pages.nodes, rules.groups)
    wanted = np.full(len(table), not nodes)
    wanted[find_pages(nodes, table)] = True

    def batches() -> Iterator[Anchored]:
        found = not pages.blocks
        for raw, texts in resources.imap(lambda read: read(), pages.blocks):
            if texts is not None:
                links, keep = rules.apply(raw)
                found, keep = True, keep & wanted[links.columns]
                yield links.take(keep), texts.filter(keep)
        if not found:
            raise no_anchors(source.name)

    counts = count_anchors(batches(), options.weighted, words)
    rounded = round_digits(to_numpy(counts["count"]))

    def batch(rows: Ints) -> pa.RecordBatch:
        ids, texts, _ = (column.combine_chunks() for column in counts.take(rows).columns)
        return pa.record_batch({"node": table.names.take(ids), "text": texts, "count": rounded[rows]})

    return Stream.in_order(best_first(rounded, limit), batch)


def require_anchors(store: str, ingests: Sequence[Ingest]) -> None:
    """Refuse a store none of whose ingests kept anchor text, and warn if only some did."""
    of_links = [one.inputs for one in ingests if any(record.format != "fetch list" for record in one.inputs)]
    lacking = sum(not any(record.options.get("anchors") for record in inputs) for inputs in of_links)
    if lacking == len(of_links):
        raise InputError(store, "it has no anchor text; ingest into a new store with `anchors=True`")
    if lacking:
        problem = f"{lacking} of its ingests were made without `anchors=True`, so their links have no text"
        log.warning("%s: %s", store, problem)
