"""The fetch rules: which rows make up a page's newest fetch, and what its tries add up to.

Every rule looks only at the set of one page's rows, so the order of ingests cannot matter.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, to_numpy
from linkkit.graph import NO_TIME, Event, FetchState, Flag
from linkkit.resolve.facts import NO_STATUS, Fetches

SAME_FETCH_MS = 60_000
# URLs may hold these as they are, but wget and others escape them before they fetch.
_RESPELLED = {mark: f"%{ord(mark):02X}" for mark in "|^[]{}`\\'"}


class Outcome(IntEnum):
    """How a fetch ended. Of two at the same instant, the higher stands."""

    UNSTATED = 0
    GONE = 1
    DETOUR = 2
    MOVED = 3
    SUCCESS = 4


_OUTCOMES = 8


def outcomes(status: Ints) -> Array:
    """The `Outcome` of fetches with these statuses."""
    table = np.full(601, Outcome.UNSTATED, np.int8)  # NO_STATUS finds the last entry
    table[200:300], table[300:400] = Outcome.SUCCESS, Outcome.DETOUR
    table[[301, 308]], table[[404, 410]] = Outcome.MOVED, Outcome.GONE
    return table.take(np.minimum(status, 600))


def is_redirect(status: Ints) -> Bools:
    return np.asarray((status >= 300) & (status < 400) & (status != 304))


def tells_links(status: Ints, has_target: Bools) -> Bools:
    """Whether a row with this status is a fetch. If not, it is only an attempt."""
    outcome = outcomes(status)
    settled = (status == NO_STATUS) | (outcome == Outcome.SUCCESS) | (outcome == Outcome.GONE)
    return np.asarray(settled | (is_redirect(status) & has_target))


@dataclass(frozen=True)
class History:
    """What a set of fetch rows comes to."""

    current: Bools
    """Per row: its links are its page's links."""
    moved: Bools
    """Per row: it is current, and its link is a permanent redirect."""
    is_page: Bools
    """Per page: it is a node even if nothing links to it."""
    state: FetchState
    """Per page."""


def resolve_fetches(rows: Fetches, page_count: int) -> History:
    newest, outcome = _newest(rows, page_count)
    own, ended = outcomes(rows.status), outcome[rows.page]
    moved = newest & (ended == Outcome.MOVED) & (own == Outcome.MOVED)
    current = moved | (newest & (ended != Outcome.MOVED) & (ended != Outcome.GONE) & (own != Outcome.GONE))

    fetched = _pages_with(rows, newest, page_count)
    speaks = newest | ~fetched[rows.page] | (rows.event == Event.LISTED)
    tried = rows.event != Event.LISTED
    answered = _pages_with(rows, _has_answer(rows), page_count)
    flags = (
        fetched * np.uint8(Flag.FETCHED)
        | _pages_with(rows, tried, page_count) * np.uint8(Flag.TRIED)
        | answered * np.uint8(Flag.ANSWERED)
        | (outcome == Outcome.GONE) * np.uint8(Flag.GONE)
    )
    tries = _count_tries(rows.take(tried & ~answered[rows.page]), page_count)
    state = FetchState(flags, tries, _latest(rows.page, rows.time, page_count))
    return History(current, moved, _pages_with(rows, speaks & rows.is_page, page_count), state)


def still_needed(rows: Fetches, page_count: int) -> Bools:
    """The rows that can bear on `resolve_fetches`, whatever rows are added later."""
    newest, _ = _newest(rows, page_count)
    fetched = _pages_with(rows, newest, page_count)
    last_try = rows.time == _latest(rows.page, rows.time, page_count)[rows.page]
    return np.asarray(newest | last_try | ~fetched[rows.page] | (rows.event == Event.LISTED))


def answered_as_respelled(names: pa.Array, state: FetchState) -> Ints:
    """The pages that seem to have had no answer, only because the crawler escaped some of their marks."""
    silent, spellings = respelled(names, state.tries > 0)
    if not len(silent):
        return silent
    return np.asarray(silent[to_numpy(pc.is_in(spellings, respelled(names, state.has(Flag.ANSWERED))[1]))])


def respelled(names: pa.Array, among: Bools) -> tuple[Ints, pa.Array]:
    """Those of some pages that hold such a mark or its escape, and their names with all marks escaped."""
    either_spelling = "|".join(rf"\{mark}|{escape}" for mark, escape in _RESPELLED.items())
    spellings = names.filter(among)
    affected = pc.match_substring_regex(spellings, either_spelling)
    spellings = spellings.filter(affected)
    for mark, escape in _RESPELLED.items():
        spellings = pc.replace_substring(spellings, mark, escape)
    return np.flatnonzero(among)[to_numpy(affected)], spellings


def _newest(rows: Fetches, page_count: int) -> tuple[Bools, Array]:
    """Which rows belong to their page's newest fetch, and how each page's newest fetch ended."""
    is_fetch = rows.event == Event.FETCH
    stamps = (rows.time * _OUTCOMES + outcomes(rows.status))[is_fetch]
    newest = _latest(rows.page[is_fetch], stamps, page_count, NO_TIME * _OUTCOMES)
    in_window = rows.time >= newest[rows.page] // _OUTCOMES - SAME_FETCH_MS
    return is_fetch & in_window, (newest % _OUTCOMES).astype(np.int8)


def _has_answer(rows: Fetches) -> Bools:
    failed = (rows.status == 0) | (rows.status == 429) | (rows.status >= 500)
    return np.asarray((rows.event == Event.FETCH) | ((rows.event == Event.ATTEMPT) & ~failed))


def _count_tries(rows: Fetches, page_count: int) -> Array:
    """One try can leave a line in a fetch list and another in a log, so the larger count stands."""
    tries = np.zeros(page_count, np.uint8)
    for event, same_try_ms in ((Event.HANDED_OUT, 0), (Event.ATTEMPT, SAME_FETCH_MS)):
        own = rows.take(rows.event == event)
        own = own.take(np.lexsort((own.time, own.page)))
        new_try = run_starts(own.page) | (np.diff(own.time, prepend=NO_TIME) > same_try_ms)
        pages, counts = np.unique(own.page[new_try], return_counts=True)
        tries[pages] = np.maximum(tries[pages], np.minimum(counts, 255))
    return tries


def _pages_with(rows: Fetches, which: Bools, page_count: int) -> Bools:
    found = np.zeros(page_count, bool)
    found[rows.page[which]] = True
    return found


def _latest(pages: Ints, times: Ints, page_count: int, never: int = NO_TIME) -> Ints:
    latest = np.full(page_count, never)
    np.maximum.at(latest, pages, times)
    return latest
