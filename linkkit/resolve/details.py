"""The details of pages' newest fetches, which a graph is built without."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import to_numpy
from linkkit._runtime.groups import without_repeats
from linkkit.crawl.answers import is_success
from linkkit.graph import Merge, Nodes
from linkkit.graph.fetches import Fetches
from linkkit.resolve.facts import Crawl, Segment
from linkkit.resolve.history import resolve_fetches, with_soft_404s
from linkkit.resolve.timelines import Timelines

_RECORDS = ("time", "digest", "warc", "offset")


def current_details(
    segments: Sequence[Segment], names: Sequence[str], whole: bool = False
) -> Iterator[pa.Table]:
    """`url` and these facts, for each URL whose newest fetch is a success, a segment at a time.

    The URLs are as they were fetched, before any are merged. A null says that the input did not tell.
    `whole` leaves out the fetches that were cut short.
    """
    crawl = Crawl.merge(segments, "url")
    rows = Timelines(with_soft_404s(crawl.fetches), len(crawl.pages))
    is_current = resolve_fetches(rows).current & (rows.are_whole if whole else is_success(rows.status))
    newest, is_chosen = np.flatnonzero(rows.are_latest(is_current)), np.zeros(len(is_current), bool)
    is_chosen[newest[without_repeats(rows.page[newest])]] = True
    for segment, span in zip(segments, crawl.fetch_spans, strict=True):
        if (chosen := is_chosen[span]).any():
            stored = pa.concat_tables(read() for read in segment.fetches)
            columns = {
                name: stored[name] if name in stored.column_names else _nulls(name, len(stored))
                for name in names
            }
            yield pa.table({"url": crawl.pages.take(rows.page[span]), **columns}).filter(chosen)


def entries(lists: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of `resources`, `fragments` or `ids`, as lists of texts."""
    empty = pa.scalar([], pa.list_(pa.string()))
    return pc.if_else(pc.equal(lists, ""), empty, pc.split_pattern(lists, "\n"))


def records_of(urls: pa.Array, nodes: Nodes, segments: Sequence[Segment]) -> dict[str, pa.ChunkedArray]:
    """`digest`, `warc` and `offset` of each URL's newest whole response.

    A node that was fetched only under other spellings, or as copies, has those of the newest of them.
    """
    none = pa.table({"url": urls[:0], **{name: _nulls(name, 0) for name in _RECORDS}})
    known = pa.concat_tables([none, *(current_details(segments, _RECORDS, whole=True) if segments else ())])
    known = known.sort_by([("time", "descending"), ("url", "ascending")])
    is_copy = nodes.alias_reasons != Merge.REDIRECT
    owners = nodes.names.take(nodes.alias_targets[is_copy])
    owners = owners.take(pc.index_in(known["url"], nodes.aliases.filter(is_copy)))
    found = known.take(pc.coalesce(pc.index_in(urls, known["url"]), pc.index_in(urls, owners)))
    digests = found["digest"]
    texts = np.frombuffer(to_numpy(digests.fill_null(0)).astype(">u8").tobytes().hex().encode(), "S16")
    digest = pa.array(texts, mask=to_numpy(digests.is_null())).cast(pa.string())
    return {"digest": digest, "warc": found["warc"], "offset": found["offset"]}


def _nulls(name: str, count: int) -> pa.Array:
    return pa.nulls(count, Fetches.specs()[name].stored_as)
