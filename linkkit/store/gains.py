"""What each ingest gained: the pages and domains that no earlier ingest had fetched."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array
from linkkit.graph.state import NO_TIME, Event
from linkkit.options import NodeKind
from linkkit.resolve.facts import Segment
from linkkit.resolve.outcomes import has_links, is_success
from linkkit.store.snapshot import Snapshot
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hash_names, hosts_of


def gains(snapshot: Snapshot) -> dict[int, dict[str, int]]:
    """`new_pages` and `new_domains`, by the ingest's id.

    They are counted afresh, so that they stay true after an `undo`. A merged ingest has no facts of its
    own, and keeps the counts that it had then.
    """
    manifest = snapshot.manifest
    counts = {ingest.id: ingest.gains for ingest in manifest.ingests if ingest.merged}
    recent = [ingest for ingest in manifest.ingests if not ingest.merged]
    if manifest.kind is None:
        return counts
    groups = [manifest.merged_segments, *(ingest.segments for ingest in recent)]
    pages, domains = zip(
        *(_fetched(snapshot.segments(group), manifest.kind) for group in groups), strict=True
    )
    for ingest, new_pages, new_domains in zip(recent, _firsts(pages)[1:], _firsts(domains)[1:], strict=True):
        counts[ingest.id] = {"new_pages": new_pages, "new_domains": new_domains}
    return counts


def _fetched(segments: Iterable[Segment], kind: NodeKind) -> tuple[Array, Array]:
    """Hashes of the pages that these segments fetched with success, and of their domains."""
    pages, domains = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint64)]
    for segment in segments:
        rows = segment.read_fetches()
        is_fetch = has_links(rows.event) & is_success(rows.status) & rows.is_page
        # Compaction may have dropped a page's successes, but then a summary has the time of the first.
        is_fetch |= (rows.event == Event.SUMMARY) & (rows.time != NO_TIME)
        names = pa.concat_tables(read() for read in segment.pages)["name"].combine_chunks()
        names = names.take(np.unique(rows.page[is_fetch]))
        pages.append(hash_names(names))
        if kind != "name":
            domains.append(hash_names(domains_of(hosts_of(names, kind).dictionary)))
    return np.concatenate(pages), np.concatenate(domains)


def _firsts(groups: Iterable[Array]) -> list[int]:
    """For each group, how many distinct values it has that no earlier group has."""
    groups = list(groups)
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    first_places = np.unique(np.concatenate(groups), return_index=True)[1]
    return [int(count) for count in np.bincount(owners[first_places], minlength=len(groups))]
