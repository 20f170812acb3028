"""Counting an ingest's tries by outcome, so that a night on which most of them failed is noticed."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Spool, concatenated_ranges
from linkkit.crawl.answers import Answer, means
from linkkit.graph import Event
from linkkit.graph.columns import ColumnsSpool
from linkkit.graph.fetches import Fetches
from linkkit.resolve.facts import Facts
from linkkit.resolve.history import with_soft_404s
from linkkit.resolve.outcomes import is_try, is_unrequested
from linkkit.resolve.respellings import spelling_hashes
from linkkit.resolve.timelines import Timelines

_OUTCOMES = {
    "ok": Answer.PAGE,
    "redirect": Answer.REDIRECT,
    "gone": Answer.GONE,
    "refused": Answer.REFUSED | Answer.BAD_REQUEST,
}
_BYTES_PER_ROW = 128
_ROWS_THAT_FIT_THE_CACHE = 1 << 18


class TryCounter:
    """Keeps the rows that are tries, with a hash of each one's URL, within the memory budget."""

    def __init__(self) -> None:
        self._hashes, self._rows, self._lock = Spool(np.uint64), ColumnsSpool(Fetches), threading.Lock()

    def add(self, sealed: Facts) -> slice:
        """Take in a segment, on any thread, and return its place for `count`."""
        rows = with_soft_404s(sealed.fetches).keys()
        if not rows.gives("time", "status"):  # it is a mere list of links
            return slice(0, 0)
        rows = rows.take(is_try(rows.event) | is_unrequested(rows.event))
        hashes = spelling_hashes(sealed.pages.take(rows.page))
        order = np.argsort(hashes)
        with self._lock:
            self._hashes.append(hashes[order])
            return self._rows.append(rows.take(order))

    @cached_property
    def _tries(self) -> tuple[Array, Fetches]:
        return self._hashes.finish(), self._rows.finish()

    def count(self, places: Sequence[slice]) -> dict[str, int]:
        """The tries at these places by outcome, a range of hashes at a time. Nothing can be added after."""
        hashes, rows = self._tries
        size = min(resources.Share.BATCH.holds(_BYTES_PER_ROW, per_thread=True), _ROWS_THAT_FIT_THE_CACHE)
        ranges = -(-sum(span.stop - span.start for span in places) // size)
        bounds = np.array([(number << 64) // ranges for number in range(ranges)], np.uint64)
        cuts = np.array([[*(span.start + hashes[span].searchsorted(bounds)), span.stop] for span in places])

        def count_range(number: int) -> dict[str, int]:
            chosen = concatenated_ranges(cuts[:, number], cuts[:, number + 1] - cuts[:, number])
            urls, pages = np.unique(hashes[chosen], return_inverse=True)
            return _by_outcome(Timelines(replace(rows.take(chosen), page=pages), len(urls)))

        counts: Counter[str] = Counter()
        for part in resources.imap(count_range, range(ranges)):
            counts.update(part)
        return dict(counts)


def _by_outcome(rows: Timelines) -> dict[str, int]:
    """A URL that was on a fetch list and left no other trace is one failed try."""
    visits = rows.visits(rows.are_answers)
    by_visit = Timelines(replace(rows.facts.take(visits.rows), page=visits.ids), len(visits.page))
    only_answers = rows.status[rows.are_answers & ~rows.are_repeated(rows.are_answers)]
    status = np.append(only_answers, by_visit.last_status(by_visit.are_answers))
    counts = {name: int(np.count_nonzero(means(status, answers))) for name, answers in _OUTCOMES.items()}
    silent = int(np.count_nonzero(~rows.pages_with(rows.event != Event.HANDED_OUT)))
    return counts | {"failed": len(status) + silent - sum(counts.values())}
