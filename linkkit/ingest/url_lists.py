"""Lists of URLs as inputs: a crawl's seeds, and the fetch lists that were handed to its crawler."""

import os
import time
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import files
from linkkit._runtime.arrays import Array, Ints, spans, string_buffers, to_numpy
from linkkit.errors import InputError
from linkkit.graph import Event
from linkkit.options import STDIN, ReadOptions
from linkkit.readers import NODE, read_table
from linkkit.readers.fields.times import AHEAD, latest_time
from linkkit.readers.rows import Input, Rows, linkless
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.resolve.facts import Facts
from linkkit.resolve.outcomes import is_answer, is_unrequested
from linkkit.resolve.respellings import spelling_hashes
from linkkit.urls.names import hosts_of, normalise_names
from linkkit.urls.normalise import Verdict

_PIECE_ROWS = 1 << 17


def seeds_input(path: str, options: ReadOptions) -> Input:
    """The file may be the one that scores take their seeds from, so it may have weights."""
    seeds = read_entries(path, "seeds", options)
    return _list_input(path, "seeds", "seeds", seeds.names, seeds.lines, event=Event.SEED)


class AttemptedList:
    """A list that a crawler was given. Its URLs count as tried at the time when it was written."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self._path = path
        self._written = (time.time_ns() if path == STDIN else os.stat(path).st_mtime_ns) // 1_000_000
        if self._written > latest_time():
            date = datetime.fromtimestamp(self._written / 1000, UTC).date()
            advice = "set it to the time of the crawl with 'touch -d'"
            raise InputError(path, f"its date, {date}, {AHEAD}; {advice}")
        listed = read_table(path, [NODE], options)
        self._urls, self._lines = listed[NODE.name].combine_chunks(), to_numpy(listed["line"])
        self._normal, verdicts = normalise_names(self._urls.cast(pa.string()), "url")
        self._valid = np.flatnonzero(verdicts == Verdict.VALID)
        self._hashes, firsts = np.unique(spelling_hashes(self._normal.take(self._valid)), return_index=True)
        self._places = self._valid[firsts]
        self._reached = 0

    def note_traces(self, facts: Facts) -> None:
        """Learn from some of the crawler's output how far down the list it got."""
        rows = facts.fetches
        traced = rows.page[is_answer(rows.event) | is_unrequested(rows.event)]
        if len(traced) and len(self._hashes):
            hashes = spelling_hashes(facts.pages.take(traced))
            found = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
            last = self._places[found[self._hashes[found] == hashes]].max(initial=-1)
            self._reached = max(self._reached, int(last) + 1)

    def as_input(self) -> Input:
        """Several hosts seldom fall silent at once, so such a tail means that the crawler was stopped."""
        events = np.full(len(self._urls), Event.HANDED_OUT, np.int8)
        tail = self._normal.take(self._valid[self._valid >= self._reached])
        if self._reached and len(hosts_of(tail, "url").dictionary.unique()) > 1:
            events[self._reached :] = Event.UNREACHED
        facts: dict[str, int | Array] = {"event": events, "fetched_at": self._written, "is_page": False}
        meaning = f"attempted {self._written}"
        return _list_input(self._path, "fetch list", meaning, self._urls, self._lines, **facts)


def _list_input(
    path: str, format_name: str, meaning: str, urls: pa.Array, lines: Ints, **facts: int | Array
) -> Input:
    """Two lists are the same input if they agree in `meaning` and URLs."""
    table = linkless(urls, line=lines, **facts)
    # Its lines are numbered from the start of the file already, so no piece moves the count on.
    pieces = (partial(Rows, table[span], line_count=0) for span in spans(len(urls), _PIECE_ROWS))
    digest = files.checksum(meaning.encode(), *(part.data for part in string_buffers(urls)))
    return Input(path, format_name, pieces, lambda: digest)
