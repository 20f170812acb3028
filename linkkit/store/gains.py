"""What each night of each ingest tried, and what it gained: the pages and domains that were new."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.groups import rows_by_group
from linkkit.crawl.answers import is_success
from linkkit.graph import Nodes
from linkkit.graph.state import DAY_MS, NIGHTLY_MS, NO_TIME, Event
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.crawl import page_graph
from linkkit.resolve.facts import NO_LINKS, Facts, Segment
from linkkit.resolve.outcomes import has_links, is_answer, is_try
from linkkit.resolve.try_counts import TryCounter
from linkkit.store.snapshot import Snapshot
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hash_names, hosts_of

_NO_HASHES = np.zeros(0, np.uint64)


@dataclass
class _Night:
    counts: dict[str, int] = field(default_factory=dict)
    tries: list[slice] = field(default_factory=list)
    pages: list[Array] = field(default_factory=lambda: [_NO_HASHES])
    """Hashes of the URLs that it fetched with success."""
    domains: list[Array] = field(default_factory=lambda: [_NO_HASHES])


def gains(snapshot: Snapshot, nodes: Nodes | None = None) -> dict[int, dict[str, Any]]:
    """Each ingest's `nights`, by its id. `nodes` are the store's, under the default options.

    A night has `new_pages` and `new_domains`; the times `first_try` and `last_try`, if they are known; and
    its tries by outcome, unless it is the only night of an ingest that has `tries` (format 1 has none). They
    are counted afresh, so that they stay true after an `undo`. A merged ingest has no facts of its own, and
    keeps the counts that it had then.
    """
    manifest, kind = snapshot.manifest, snapshot.manifest.kind
    # Before store format 3, an ingest's gains were those of one undated night.
    found = {
        ingest.id: {"nights": ingest.gains.get("nights", [ingest.gains])}
        for ingest in manifest.ingests
        if ingest.merged
    }
    if kind is None:
        return found
    nodes = nodes or page_graph(snapshot.segments(), kind, GraphOptions()).nodes
    merged = _nights(
        snapshot.segments(manifest.merged_segments), np.array([NO_TIME]), kind, counts_tries=False
    )
    recent = {}
    for ingest in manifest.ingests:
        if not ingest.merged:
            segments = snapshot.segments(ingest.segments)
            recent[ingest.id] = _nights(segments, _night_starts(segments), kind, not ingest.tries)
    nights = [night for own in recent.values() for night in own]
    nights = merged + sorted(nights, key=lambda night: night.counts.get("first_try", NO_TIME))
    pages = _firsts([np.concatenate(night.pages) for night in nights], nodes)
    domains = _firsts([np.concatenate(night.domains) for night in nights])
    for night, new_pages, new_domains in zip(nights, pages, domains, strict=True):
        night.counts.update(new_pages=new_pages, new_domains=new_domains)
    return found | {number: {"nights": [night.counts for night in own]} for number, own in recent.items()}


def _night_starts(segments: Sequence[Segment]) -> Ints:
    """An ingest is one night if it answers a fetch list, or if all its tries were made within a day."""
    parts = [np.zeros(0, np.int64)]
    for rows in (segment.read_lean_fetches() for segment in segments):
        if (rows.event == Event.HANDED_OUT).any():
            return np.array([NO_TIME])
        parts.append(np.unique(rows.time[is_try(rows.event) & (rows.time != NO_TIME)]))
    times, starts, at = np.unique(np.concatenate(parts)), [NO_TIME], 0
    if len(times) and times[-1] - times[0] > NIGHTLY_MS + (DAY_MS - NIGHTLY_MS) // 2:
        while (at := int(times.searchsorted(times[at] + NIGHTLY_MS))) < len(times):
            starts.append(times[at])
    return np.array(starts)


def _nights(segments: Sequence[Segment], starts: Ints, kind: NodeKind, counts_tries: bool) -> list[_Night]:
    nights, counter = [_Night() for _ in starts], TryCounter()
    for segment in segments:
        names, all_rows = segment.read_pages(), segment.read_lean_fetches()
        for number, own in rows_by_group(starts.searchsorted(all_rows.time, "right") - 1).items():
            night, rows = nights[number], all_rows.take(own)
            if len(times := rows.time[is_answer(rows.event) & (rows.time != NO_TIME)]):
                night.counts["first_try"] = int(times.min(initial=night.counts.get("first_try", -NO_TIME)))
                night.counts["last_try"] = int(times.max(initial=night.counts.get("last_try", NO_TIME)))
            if counts_tries or len(nights) > 1:
                night.tries.append(counter.add(Facts(names, rows, NO_LINKS)))
            is_fetch = has_links(rows.event) & is_success(rows.status) & rows.is_page & ~rows.soft_404
            # Compaction may have dropped a page's successes, but then a summary has the time of the first.
            is_fetch |= (rows.event == Event.SUMMARY) & (rows.time != NO_TIME)
            fetched = names.take(np.unique(rows.page[is_fetch]))
            night.pages.append(hash_names(fetched))
            if kind != "name":
                night.domains.append(hash_names(domains_of(hosts_of(fetched, kind).dictionary)))
    for night in nights:
        night.counts.update(counter.count(night.tries))
    return nights


def _firsts(groups: list[Array], nodes: Nodes | None = None) -> list[int]:
    """For each group, how many distinct hashes it has that no earlier group has.

    Given the nodes, the hash of a URL that was merged into another stands for that other's.
    """
    hashes = np.concatenate(groups)
    if nodes is not None and len(nodes.aliases):
        aliases = hash_names(nodes.aliases)
        order = np.argsort(aliases)
        places = order[np.minimum(aliases[order].searchsorted(hashes), len(order) - 1)]
        is_alias = aliases[places] == hashes
        hashes[is_alias] = hash_names(nodes.names.take(nodes.alias_targets[places[is_alias]]))
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return list(np.bincount(owners[np.unique(hashes, return_index=True)[1]], minlength=len(groups)).tolist())
