"""Each page's change history, as the sums from which its rate of change can be estimated.

They are the sums of Cho and Garcia-Molina, "Estimating frequency of change" (2003), for irregular visits.
"""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, run_starts
from linkkit._runtime.groups import greatest_in_groups
from linkkit.crawl.answers import is_success
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_TIME, Event
from linkkit.options import NodeKind
from linkkit.resolve.history import is_recorded, is_unchanged, is_whole_fetch
from linkkit.resolve.link_history import LinkReader, compare_links, with_clean_targets
from linkkit.resolve.timelines import Visits, are_repeated, pages_with

CHANGE_TOTALS = ("intervals", "changes", "changed_ms", "unchanged_ms", "discoveries")
# The best evidence comes last. It overrules the rest wherever both fetches have it.
_DIGESTS = ("digest", "stable_digest")


def change_history(names: pa.Array, kind: NodeKind, rows: Fetches, links: LinkReader) -> dict[str, Ints]:
    """`changed_at`, and those of `CHANGE_TOTALS` that any page has. Both include compaction's summaries.

    A page's first fetch is no change here.
    """
    page_count = len(names)
    summed = [name for name in CHANGE_TOTALS if name in rows.arrays]
    totals = {name: rows.merged_column(name, rows.page, page_count) for name in [*summed, "changed_at"]}
    whole = is_whole_fetch(rows)
    succeeded = (whole | is_unchanged(rows)) & (rows.time != NO_TIME)
    turns = comings_and_goings(rows, page_count)
    np.maximum.at(totals["changed_at"], rows.page[turns], rows.time[turns])
    is_exact = is_recorded(rows) | is_unchanged(rows)
    visits = Visits.of(rows, are_repeated(rows, succeeded, page_count), whole=is_exact)
    # An interval is known by the visit that ends it.
    ends = np.flatnonzero(~run_starts(visits.page))
    if not len(ends):
        return totals
    links = with_clean_targets(links, names) if kind == "url" else links
    changed, gained = (column[ends] for column in _compare(rows, visits, whole, links))
    lengths = visits.time[ends] - visits.time[ends - 1]
    amounts = (np.ones(len(ends)), changed, lengths * changed, lengths * ~changed, gained)
    for name, amount in zip(CHANGE_TOTALS, amounts, strict=True):
        total = totals.setdefault(name, np.zeros(page_count, rows.specs()[name].dtype))
        np.add.at(total, visits.page[ends], amount.astype(total.dtype))
    np.maximum.at(totals["changed_at"], visits.page[ends[changed]], visits.time[ends[changed]])
    return totals


def comings_and_goings(rows: Fetches, page_count: int) -> Ints:
    """The rows that first show a page gone or moved after it was there, or there after it was not."""
    is_away = (rows.event == Event.FETCH) & ~is_success(rows.status)
    shown = is_away | is_whole_fetch(rows) | is_unchanged(rows)
    order = np.flatnonzero(shown & pages_with(rows, is_away, page_count)[rows.page])
    order = order[np.lexsort((is_away[order], rows.time[order], rows.page[order]))]
    order = order[run_starts(rows.page[order], rows.time[order])]  # at one instant, a success stands
    return np.asarray(order[run_starts(is_away[order]) & ~run_starts(rows.page[order])])


def _compare(rows: Fetches, visits: Visits, whole: Bools, links: LinkReader) -> tuple[Bools, Bools]:
    """For each visit, whether the page had changed since its last whole fetch, and had gained a link."""
    is_whole = whole[visits.rows]
    members, ids = visits.rows[is_whole], visits.ids[is_whole]
    starts = run_starts(ids)
    fetches, fetch_ids = ids[starts], np.cumsum(starts) - 1
    fetch_of = np.full(len(rows), -1)
    fetch_of[members] = fetch_ids
    gained, lost = compare_links(fetch_of, len(fetches), links)
    changed = gained | lost
    for name in (name for name in _DIGESTS if name in rows.arrays):
        digests = greatest_in_groups(fetch_ids, getattr(rows, name)[members], len(fetches), 0)
        before = np.roll(digests, 1)
        changed = np.where((digests != 0) & (before != 0), digests != before, changed)

    is_refetch = ~run_starts(visits.page[fetches])
    found = np.zeros((2, len(visits.page)), bool)
    found[:, fetches] = changed & is_refetch, gained & is_refetch
    return found[0], found[1]
