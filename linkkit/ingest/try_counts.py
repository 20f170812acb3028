"""Counting an ingest's tries by outcome, so that a night on which most of them failed is noticed."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Ints
from linkkit.graph import Event
from linkkit.resolve.facts import Facts
from linkkit.resolve.fetches import Fetches
from linkkit.resolve.outcomes import Outcome, is_answer, is_success, is_try, outcomes
from linkkit.resolve.respellings import shared_spellings
from linkkit.resolve.timelines import Visits, are_repeated, pages_with
from linkkit.resolve.tries import last_status
from linkkit.urls.names import hash_names

log = logging.getLogger(__name__)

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
    urls, pages = np.unique(np.concatenate([hashes for hashes, _ in segments]), return_inverse=True)
    if not len(urls):
        return {}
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


def warn_if_most_failed(store: object, tries: dict[str, int]) -> None:
    failed, refused, total = tries.get("failed", 0), tries.get("refused", 0), sum(tries.values())
    if 2 * (failed + refused) > total:
        log.warning(
            "%s: most tries failed: of %s, %s had a 5xx or no answer and %s were refused; check the "
            "crawler and its network",
            store,
            *(f"{count:,}" for count in (total, failed, refused)),
        )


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
