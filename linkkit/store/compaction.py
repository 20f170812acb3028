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
from linkkit.graph.state import NO_TIME, Event
from linkkit.resolve.changes import change_history, comings_and_goings, unlinked_times
from linkkit.resolve.facts import NO_LINKS, Crawl, Facts
from linkkit.resolve.history import fetch_times, interpreted
from linkkit.resolve.outcomes import is_announcement, is_try
from linkkit.resolve.seal import in_segment_sizes, seal
from linkkit.resolve.timelines import SAME_FETCH_MS, Timelines
from linkkit.resolve.tries import try_totals
from linkkit.store.gains import gains
from linkkit.store.snapshot import Snapshot, read_facts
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
        old_segments = len(replace(manifest, ingests=old).segments)
        groups = in_segment_sizes(_compacted(Crawl.merge(snapshot.segments(), kind), old_segments))
        sealed = resources.imap(lambda group: seal(group, kind), groups)
        merged = [writer.add_segment(facts, merged=True) for facts in sealed]
        gained = gains(snapshot)  # these can no longer be counted once the ingests' own segments are gone
        old = [replace(ingest, gains=gained[ingest.id], segments=[], merged=True) for ingest in old]
        writer.commit(replace(manifest, ingests=old + recent, merged_segments=merged))
        return count


def _compacted(crawl: Crawl, old_segments: int) -> Iterator[Facts]:
    """The facts that replace the crawl's first `old_segments` segments."""
    if not old_segments:
        return
    end = crawl.fetch_spans[old_segments - 1].stop
    old = replace(crawl, fetches=interpreted(crawl.fetches.take(slice(end))))
    rows, recent = old.rows, Timelines(crawl.fetches.take(slice(end, None)), len(crawl.pages))
    needed = _still_needed(rows, recent) & (rows.event != Event.SUMMARY) & (rows.event != Event.UNLINKED)
    needed &= rows.event == crawl.fetches.event[:end]  # the lines of fetch lists that proved to be no tries

    with progress.task("Compacting", old_segments) as advance:
        for segment, span in zip(crawl.segments[:old_segments], crawl.fetch_spans, strict=False):
            if needed[span].any():
                yield read_facts(segment).keep(needed[span])
            advance(1)
    if not needed.all():
        added = _summaries(old, needed)
        for span in spans(len(added), _SUMMARIES_AT_ONCE):
            some = added.take(span)
            pages = crawl.pages.take(some.page).cast(pa.string())
            yield Facts(pages, replace(some, page=np.arange(len(some), dtype=np.int32)), NO_LINKS)


def _still_needed(rows: Timelines, recent: Timelines) -> Bools:
    """The rows that must be kept. Of the others, only their totals can bear on any result."""
    # The last whole fetch is kept even if the page has gone since, for the next one to be compared with.
    last_whole, visits = rows.latest(rows.are_whole), rows.visits(rows.are_whole | rows.are_unchanged)
    of_last = visits.ids[rows.are_latest(rows.are_whole)[visits.rows]]
    last_whole[visits.page[of_last]] = visits.time[of_last]
    last_success = rows.latest(rows.are_answers & is_success(rows.status))
    keeps_links = (rows.event == Event.FETCH) | (last_whole[rows.page] <= NO_TIME)
    since = np.where(keeps_links, last_whole[rows.page], last_success[rows.page])
    # A page keeps all its tries if a recent ingest, which may yet be undone, tried it out of order.
    is_early = is_try(recent.event) & (recent.time <= last_success[recent.page] + SAME_FETCH_MS)
    is_interleaved = recent.pages_with(is_early)[rows.page]
    needed = is_try(rows.event) & (is_interleaved | (rows.time >= since - SAME_FETCH_MS))

    turns = comings_and_goings(rows)
    needed[turns[rows.time[turns] >= last_whole[rows.page[turns]]]] = True
    for kind in (rows.are_unchanged, rows.are_logged_successes, rows.facts.states("robots")):
        needed |= rows.are_latest(kind)
    for event in set(np.unique(rows.event)) - {Event.FETCH, Event.ATTEMPT, Event.SUMMARY}:
        needed |= rows.are_latest(rows.event == event)
    named = np.flatnonzero(is_announcement(rows.event))
    needed[named] = _newest_announcements(rows.facts, named)
    return np.asarray(needed)


def _newest_announcements(rows: Fetches, named: Ints) -> Bools:
    """Of the rows in which one announcer says the same of a page, the last and the latest dated."""
    groups = group_ids(rows.page[named], rows.announcer[named], rows.event[named])
    grouped = Fetches(page=groups, time=rows.time[named], modified_at=rows.modified_at[named])
    is_best = grouped.modified_at == grouped.merged_column("modified_at", groups, len(named))[groups]
    said = Timelines(grouped, len(named))
    return said.are_latest(np.ones(len(named), bool)) | said.are_latest(is_best)


def _summaries(old: Crawl, needed: Bools) -> Fetches:
    """The rows that stand for the dropped ones: each page's totals, and the links that have left."""
    rows, before = old.rows, try_totals(old.rows) | change_history(old, old.links)
    # A dropped row becomes one that counts for nothing, so that rows keep their numbers.
    columns = {name: column for name, column in old.fetches.arrays.items() if name not in before}
    columns["event"] = np.where(needed, rows.event, np.int8(Event.LISTED))
    kept = replace(old, fetches=Fetches(**columns))
    after = try_totals(kept.rows) | change_history(kept, old.links)
    pages = np.flatnonzero(rows.pages_with(~needed & (is_try(rows.event) | (rows.event == Event.SUMMARY))))
    totals = {name: (total - after.get(name, 0))[pages] for name, total in before.items()}
    totals["changed_at"] = before["changed_at"][pages]  # this one is a greatest value, and no sum
    summaries = _rows(pages, fetch_times(rows)["first_fetched"], Event.SUMMARY, totals)
    left_at = unlinked_times(rows, needed, ~rows.pages_with(is_try(rows.event)), old.links, Fetches.blank(0))
    unlinked = _rows(np.flatnonzero(left_at != NO_TIME), left_at, Event.UNLINKED, {})
    return Fetches.concatenate([summaries, unlinked])


def _rows(pages: Ints, times: Ints, event: Event, totals: dict[str, Ints]) -> Fetches:
    events, is_page = np.full(len(pages), event), np.zeros(len(pages), bool)
    return Fetches.lean(page=pages, time=times[pages], event=events, is_page=is_page, **totals)
