"""What superseded fetches tell: how often each page changes, and which links have left their pages.

The totals are the sums of Cho and Garcia-Molina, "Estimating frequency of change" (2003), for irregular
visits.
"""

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, run_starts
from linkkit._runtime.groups import greatest_in_groups, group_ids, packed
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_TIME, UNLINKED_MS, Event
from linkkit.resolve.facts import Crawl, LinkReader
from linkkit.resolve.timelines import Timelines, Visits
from linkkit.urls.spelling import Spelling

_TOTALS = ("intervals", "changes", "changed_ms", "unchanged_ms", "discoveries")
# The best evidence comes last. It overrules the rest wherever both fetches have it.
_DIGESTS = ("digest", "stable_digest")
# Comparing links holds several copies of an 8-byte key.
_BYTES_PER_COMPARED_LINK, _MOST_SHARES = 32, 1 << 10


def change_history(crawl: Crawl, links: LinkReader) -> dict[str, Ints]:
    """`changed_at`, and the totals that any page has. Both include compaction's summaries.

    A page's first fetch is no change here.
    """
    rows, facts = crawl.rows, crawl.fetches
    summed = [*filter(facts.gives, _TOTALS), "changed_at"]
    totals = {name: facts.merged_column(name, rows.page, rows.page_count) for name in summed}
    turns = comings_and_goings(rows)
    np.maximum.at(totals["changed_at"], rows.page[turns], rows.time[turns])
    succeeded = (rows.are_whole | rows.are_unchanged) & (rows.time != NO_TIME)
    visits = rows.visits(succeeded, whole=rows.are_recorded | rows.are_unchanged)
    # An interval is known by the visit that ends it.
    ends = np.flatnonzero(~run_starts(visits.page))
    if not len(ends):
        return totals
    changed, gained = _compare(crawl, visits, links)[:, ends]
    lengths = visits.time[ends] - visits.time[ends - 1]
    amounts = (np.ones(len(ends)), changed, lengths * changed, lengths * ~changed, gained)
    for name, amount in zip(_TOTALS, amounts, strict=True):
        total = totals.setdefault(name, np.zeros(rows.page_count, facts.specs()[name].dtype))
        np.add.at(total, visits.page[ends], amount.astype(total.dtype))
    np.maximum.at(totals["changed_at"], visits.page[ends[changed]], visits.time[ends[changed]])
    return totals


def comings_and_goings(rows: Timelines) -> Ints:
    """The rows that first show a page gone or moved after it was there, or there after it was not."""
    is_away = (rows.event == Event.FETCH) & ~rows.are_whole
    shown = is_away | rows.are_whole | rows.are_unchanged
    order = np.flatnonzero(shown & rows.pages_with(is_away)[rows.page])
    order = order[np.lexsort((is_away[order], rows.time[order], rows.page[order]))]
    order = order[run_starts(rows.page[order], rows.time[order])]  # at one instant, a success stands
    return np.asarray(order[run_starts(is_away[order]) & ~run_starts(rows.page[order])])


def _compare(crawl: Crawl, visits: Visits, links: LinkReader) -> Bools:
    """For each visit, whether the page had changed since its last whole fetch, and had gained a link."""
    is_whole = crawl.rows.are_whole[visits.rows]
    members, ids = visits.rows[is_whole], visits.ids[is_whole]
    starts = run_starts(ids)
    fetches, fetch_ids = ids[starts], np.cumsum(starts) - 1
    fetch_of = np.full(len(crawl.fetches), -1)
    fetch_of[members] = fetch_ids
    gained, lost = _compare_links(crawl, fetch_of, len(fetches), links)
    changed = gained | lost
    for name in filter(crawl.fetches.gives, _DIGESTS):
        digests = greatest_in_groups(fetch_ids, getattr(crawl.fetches, name)[members], len(fetches), 0)
        before = np.roll(digests, 1)
        changed = np.where((digests != 0) & (before != 0), digests != before, changed)
    found = np.zeros((2, len(visits.page)), bool)
    found[:, fetches] = np.array([changed, gained]) & ~run_starts(visits.page[fetches])
    return found


def _compare_links(crawl: Crawl, fetch_of: Ints, count: int, links: LinkReader) -> tuple[Bools, Bools]:
    """For each of `count` fetches, whether it has a link that the one before it lacks, and the reverse.

    `fetch_of` gives each row's fetch, or -1. Too many links for the budget are compared a share at a time.
    """
    wanted, is_target, total = fetch_of >= 0, np.zeros(len(crawl.pages), bool), 0
    for _, targets in links(wanted):
        is_target[targets], total = True, total + len(targets)
    ids = np.arange(len(crawl.pages), dtype=np.int32)
    if crawl.kind == "url":  # targets that differ only in tracking or session parameters are one
        ids[is_target] = group_ids(Spelling().apply(crawl.pages.filter(is_target)))
    shares = min(-(-total // resources.Share.BATCH.holds(_BYTES_PER_COMPARED_LINK)), _MOST_SHARES)
    gained, lost = np.zeros((2, count + 1), bool)
    for share in range(shares):
        parts = (packed(ids[targets], fetch_of[rows]) for rows, targets in links(wanted))
        keys = np.concatenate([part[(part >> 32) % shares == share] for part in parts])
        keys.sort()
        keys = keys[run_starts(keys)]
        # Sorted by target and then by fetch, a link that stays has the very next key.
        starts = np.diff(keys, prepend=-2) != 1
        gained[keys[starts].astype(np.int32)] = True
        lost[keys[np.roll(starts, -1)].astype(np.int32) + 1] = True
    return gained[:count], lost[:count]


def unlinked_times(
    rows: Timelines, ignored: Bools, untried: Bools, links: LinkReader, withdrawn: Fetches
) -> Ints:
    """For each untried page, when a fetch that linked to it was last superseded, if that was recently.

    `ignored` are the rows whose links do not count for this, which include all the current ones. A page that
    was `withdrawn` from a sitemap or a feed counts from when it was last there.
    """
    fetches, times = rows.event == Event.FETCH, rows.latest(rows.event == Event.UNLINKED, NO_TIME)
    np.maximum.at(times, withdrawn.page, withdrawn.time)
    horizon = rows.time[fetches].max(initial=NO_TIME) - UNLINKED_MS
    if (superseded := rows.are_whole & ~ignored).any():
        visits = rows.visits(fetches)
        is_last = np.roll(run_starts(visits.page), -1)
        left_at = np.full(len(fetches), NO_TIME)
        left_at[visits.rows] = np.where(is_last, visits.time, np.roll(visits.time, -1))[visits.ids]
        for sources, targets in links(superseded & (left_at >= horizon)):
            np.maximum.at(times, targets, left_at[sources])
    times[~untried | (times < horizon)] = NO_TIME
    return times
