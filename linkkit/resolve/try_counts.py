"""Counting an ingest's tries by outcome, so that a night on which most of them failed is noticed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Ints
from linkkit.graph import Event
from linkkit.resolve.facts import NO_LINKS, Facts, Segment
from linkkit.resolve.fetches import Fetches
from linkkit.resolve.outcomes import Outcome, is_answer, is_success, is_try, outcomes
from linkkit.resolve.respellings import shared_spellings
from linkkit.resolve.timelines import Visits, are_repeated, pages_with
from linkkit.resolve.tries import last_status
from linkkit.urls.names import hash_names

_REQUEST_TIMEOUT = 408

SegmentTries = tuple[Array, Fetches]
"""The rows of a segment that are tries, after a hash of each one's URL."""


def tries_in(sealed: Facts) -> SegmentTries:
    """Rows with neither times nor statuses are a mere list of links, so they give none."""
    keys = sealed.fetches.split_keys()[0]
    if not keys.keys() & {"time", "status"}:
        return np.zeros(0, np.uint64), Fetches.blank(0)
    rows = Fetches(**keys).take(is_try(sealed.fetches.event))
    urls: pa.Array = sealed.pages.take(rows.page)
    return hash_names(shared_spellings(urls)), rows


def count_tries(segments: Sequence[SegmentTries]) -> dict[str, int]:
    """A URL that was on a fetch list and left no other trace is one failed try."""
    if not any(len(rows) for _, rows in segments):
        return {}
    urls, pages = np.unique(np.concatenate([hashes for hashes, _ in segments]), return_inverse=True)
    rows = replace(Fetches.concatenate([rows for _, rows in segments]), page=pages)
    answers = is_answer(rows.event)
    silent = pages_with(rows, rows.event == Event.HANDED_OUT, len(urls)) & ~pages_with(
        rows, answers, len(urls)
    )
    repeated = are_repeated(rows, answers, len(urls))
    visits = Visits.of(rows, repeated)
    by_visit = replace(rows.take(visits.rows), page=visits.ids)
    statuses = [
        rows.status[answers & ~repeated],
        last_status(by_visit, np.ones(len(by_visit), bool), len(visits.page)),
        np.zeros(np.count_nonzero(silent), np.int16),
    ]
    return _by_outcome(np.concatenate(statuses))


def count_stored_tries(segments: Sequence[Segment]) -> dict[str, int]:
    """`count_tries` for an ingest of format 1, which did not record them."""
    return count_tries([tries_in(Facts(one.read_pages(), one.read_fetches(), NO_LINKS)) for one in segments])


def _by_outcome(status: Ints) -> dict[str, int]:
    ok, gone = is_success(status), outcomes(status) == Outcome.GONE
    kinds = {
        "ok": ok,
        "redirect": (status // 100 == 3) & ~ok,
        "gone": gone,
        "refused": (status // 100 == 4) & ~gone & (status != _REQUEST_TIMEOUT),
    }
    counts = {name: int(np.count_nonzero(which)) for name, which in kinds.items()}
    return counts | {"failed": len(status) - sum(counts.values())}
