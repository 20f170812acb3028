"""Compaction: merging a store's older ingests, and dropping the rows that no result needs.

What the dropped rows added to a page's tries and change history is kept in one summary row. Its totals
are those of all the rows less those of the kept rows, so resolving gives the same totals as before.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Bools, Ints, spans
from linkkit._runtime.groups import group_ids
from linkkit.crawl.answers import is_success
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_TIME, Event, Flag
from linkkit.options import NodeKind
from linkkit.resolve.changes import change_history, comings_and_goings
from linkkit.resolve.crawl import Crawl
from linkkit.resolve.facts import NO_LINKS, Facts
from linkkit.resolve.history import (
    interpreted,
    is_logged_success,
    is_unchanged,
    is_whole_fetch,
    resolve_fetches,
)
from linkkit.resolve.link_history import LinkReader, link_reader, unlinked_times
from linkkit.resolve.outcomes import SAME_FETCH_MS, is_announcement, is_answer, is_try
from linkkit.resolve.seal import in_segment_sizes, seal
from linkkit.resolve.timelines import Visits, are_latest, are_repeated, latest, pages_with
from linkkit.resolve.tries import try_totals
from linkkit.resolve.try_counts import count_stored_tries
from linkkit.store.gains import gains
from linkkit.store.manifest import Ingest
from linkkit.store.snapshot import Snapshot
from linkkit.store.writer import writing

UNDOABLE_INGESTS = 7
_SUMMARIES_AT_ONCE = 1 << 16


def compact(store: Path, wait: bool = False) -> int:
    """Merge all but the last few ingests, and return how many were merged."""
    with writing(store, wait=wait) as writer:
        manifest = writer.manifest
        old, recent = manifest.ingests[:-UNDOABLE_INGESTS], manifest.ingests[-UNDOABLE_INGESTS:]
        kind, count = manifest.kind, sum(not ingest.merged for ingest in old)
        if kind is None or not count:
            return 0
        snapshot = Snapshot.open(store)
        crawl = Crawl.merge(snapshot.segments(), kind)
        old_segments = len(replace(manifest, ingests=old).segments)
        groups = in_segment_sizes(_compacted(crawl, kind, old_segments))
        sealed = resources.imap(lambda group: seal(group, kind), groups)
        merged = [writer.add_segment(facts, merged=True) for facts in sealed]
        writer.commit(replace(manifest, ingests=_as_merged(snapshot, old) + recent, merged_segments=merged))
        return count


def _as_merged(snapshot: Snapshot, ingests: list[Ingest]) -> list[Ingest]:
    """Their records, with the counts that can no longer be made once their own segments are gone."""
    gained = gains(snapshot)
    return [
        replace(
            ingest,
            tries=ingest.tries or count_stored_tries(snapshot.segments(ingest.segments)),
            gains=gained[ingest.id],
            segments=[],
            merged=True,
        )
        for ingest in ingests
    ]


def _compacted(crawl: Crawl, kind: NodeKind, old_segments: int) -> Iterator[Facts]:
    """The facts that replace the crawl's first `old_segments` segments."""
    if not old_segments:
        return
    page_count, end = len(crawl.pages), crawl.fetch_spans[old_segments - 1].stop
    old, recent = interpreted(crawl.fetches.take(slice(end))), crawl.fetches.take(slice(end, None))
    links = link_reader(block for block in crawl.link_blocks() if block[1].stop <= end)
    needed = _still_needed(old, page_count) | _interleaved(old, recent, page_count)
    needed &= (old.event != Event.SUMMARY) & (old.event != Event.UNLINKED)
    needed &= old.event == crawl.fetches.event[:end]  # the lines of fetch lists that proved to be no tries

    with progress.task("Compacting", old_segments) as advance:
        for number, segment in enumerate(crawl.segments[:old_segments]):
            if (kept := needed[crawl.fetch_spans[number]]).any():
                pages = crawl.pages.take(crawl.page_ids[number]).cast(pa.string())
                yield Facts(pages, segment.read_fetches(), segment.read_links()).keep(kept)
            advance(1)
    if not needed.all():
        added = _summaries(crawl.pages, kind, old, needed, links)
        for span in spans(len(added), _SUMMARIES_AT_ONCE):
            rows = added.take(span)
            pages = crawl.pages.take(rows.page).cast(pa.string())
            yield Facts(pages, replace(rows, page=np.arange(len(rows), dtype=np.int32)), NO_LINKS)


def _still_needed(rows: Fetches, page_count: int) -> Bools:
    """The rows that must be kept. Of the others, only their totals can bear on any result."""
    whole, tried = is_whole_fetch(rows), is_try(rows.event)
    # The last whole fetch is kept even if the page has gone since, for the next one to be compared with.
    last_whole = latest(rows, whole, page_count)
    visits = Visits.of(rows, are_repeated(rows, whole | is_unchanged(rows), page_count))
    of_last = visits.ids[(whole & (rows.time == last_whole[rows.page]))[visits.rows]]
    last_whole[visits.page[of_last]] = visits.time[of_last]
    last_success = latest(rows, is_answer(rows.event) & is_success(rows.status), page_count)
    keeps_links = (rows.event == Event.FETCH) | (last_whole[rows.page] <= NO_TIME)
    since = np.where(keeps_links, last_whole[rows.page], last_success[rows.page])

    needed = tried & (rows.time >= since - SAME_FETCH_MS)
    turns = comings_and_goings(rows, page_count)
    needed[turns[rows.time[turns] >= last_whole[rows.page[turns]]]] = True
    for kind in (is_unchanged(rows), is_logged_success(rows), rows.states("robots")):
        needed |= are_latest(rows, kind, page_count)
    for event in set(np.unique(rows.event)) - {Event.FETCH, Event.ATTEMPT, Event.SUMMARY}:
        needed |= are_latest(rows, rows.event == event, page_count)
    named = np.flatnonzero(is_announcement(rows.event))
    needed[named] = _newest_announcements(rows, named)
    return np.asarray(needed)


def _newest_announcements(rows: Fetches, named: Ints) -> Bools:
    """Of the rows in which one announcer says the same of a page, the last and the latest dated."""
    groups = group_ids(rows.page[named], rows.announcer[named], rows.event[named])
    grouped = Fetches(page=groups, time=rows.time[named], modified_at=rows.modified_at[named])
    is_best = grouped.modified_at == grouped.merged_column("modified_at", groups, len(named))[groups]
    is_last = are_latest(grouped, np.ones(len(named), bool), len(named))
    return is_last | are_latest(grouped, is_best, len(named))


def _interleaved(old: Fetches, recent: Fetches, page_count: int) -> Bools:
    """The tries of each page that a recent ingest, which may yet be undone, tried out of order."""
    last_success = latest(old, is_answer(old.event) & is_success(old.status), page_count)
    is_early = is_try(recent.event) & (recent.time <= last_success[recent.page] + SAME_FETCH_MS)
    return np.asarray(is_try(old.event) & pages_with(recent, is_early, page_count)[old.page])


def _summaries(names: pa.Array, kind: NodeKind, rows: Fetches, needed: Bools, links: LinkReader) -> Fetches:
    """The rows that stand for the dropped ones: each page's totals, and the links that have left."""
    page_count = len(names)

    def totals_of(some: Fetches) -> dict[str, Ints]:
        return try_totals(some, page_count) | change_history(names, kind, some, links)

    before = totals_of(rows)
    # A dropped row becomes one that counts for nothing, so that rows keep their numbers.
    kept = {name: column for name, column in rows.arrays.items() if name not in before}
    after = totals_of(Fetches(**kept | {"event": np.where(needed, rows.event, np.int8(Event.LISTED))}))
    history = resolve_fetches(rows, page_count)
    summed = ~needed & (is_try(rows.event) | (rows.event == Event.SUMMARY))
    pages = np.flatnonzero(pages_with(rows, summed, page_count))
    totals = {name: (total - after.get(name, 0))[pages] for name, total in before.items()}
    totals["changed_at"] = before["changed_at"][pages]  # this one is a greatest value, and no sum
    summaries = _rows(pages, history.state.first_fetched, Event.SUMMARY, totals)

    left_at = unlinked_times(rows, needed, ~history.state.has(Flag.TRIED), links, Fetches.blank(0))
    return Fetches.concatenate(
        [summaries, _rows(np.flatnonzero(left_at != NO_TIME), left_at, Event.UNLINKED, {})]
    )


def _rows(pages: Ints, times: Ints, event: Event, totals: dict[str, Ints]) -> Fetches:
    events, is_page = np.full(len(pages), event), np.zeros(len(pages), bool)
    return Fetches.lean(page=pages, time=times[pages], event=events, is_page=is_page, **totals)
