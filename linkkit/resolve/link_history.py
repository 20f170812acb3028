"""What the links of superseded fetches tell: which refetches changed them, and which links have left."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, Spool, run_starts, spans, to_numpy
from linkkit._runtime.groups import group_ids
from linkkit.crawl.answers import is_success
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_TIME, UNLINKED_MS, Event
from linkkit.resolve.facts import BLOCK_ROWS, BlockReader
from linkkit.resolve.timelines import Visits, are_repeated, latest
from linkkit.urls.spelling import Spelling

LinkReader = Callable[[Bools], Iterator[tuple[Ints, Ints]]]
"""Given a mask of fetch rows, it yields batches of their followed links, as rows and target pages."""

# Comparing links holds several copies of an 8-byte key.
_BYTES_PER_COMPARED_LINK = 32
_TARGET_BITS = 32


def link_reader(link_blocks: Iterable[tuple[BlockReader, slice, Ints]]) -> LinkReader:
    """Each block comes with the span of fetch rows and the page ids that its columns index."""
    blocks = list(link_blocks)

    def read_links(wanted: Bools) -> Iterator[tuple[Ints, Ints]]:
        def read(block: tuple[BlockReader, slice, Ints]) -> tuple[Ints, Ints]:
            read_block, span, page_ids = block
            links = read_block()
            fetch = to_numpy(links["fetch"])
            keep = wanted[span][fetch]
            if "nofollow" in links.column_names:
                keep &= ~to_numpy(links["nofollow"])
            return fetch[keep].astype(np.int64) + span.start, page_ids[to_numpy(links["target"])[keep]]

        return resources.imap(read, [block for block in blocks if wanted[block[1]].any()])

    return read_links


def all_links(links: LinkReader, wanted: Bools) -> Ints:
    """The rows and the targets of a few fetches' links, as the two rows of one array."""
    return np.concatenate([np.zeros((2, 0), np.int64), *map(np.array, links(wanted))], axis=1)


def read_once(links: LinkReader, among: Bools) -> LinkReader:
    """A reader for the links of only these rows, which decodes the segments once however often it is used."""
    spools = Spool(np.int64), Spool(np.int32)
    for batch in links(among):
        for spool, column in zip(spools, batch, strict=True):
            spool.append(column)
    rows, targets = (spool.finish() for spool in spools)

    def read_links(wanted: Bools) -> Iterator[tuple[Ints, Ints]]:
        for span in spans(len(rows), BLOCK_ROWS["links"]):
            keep = wanted[rows[span]]
            yield rows[span][keep], targets[span][keep]

    return read_links


def with_clean_targets(links: LinkReader, urls: pa.Array) -> LinkReader:
    """The same links, with one id for all targets that differ only in tracking or session parameters."""

    def read_links(wanted: Bools) -> Iterator[tuple[Ints, Ints]]:
        is_target = np.zeros(len(urls), bool)
        for _, targets in links(wanted):
            is_target[targets] = True
        pages = np.flatnonzero(is_target)
        clean_ids = np.zeros(len(urls), np.int32)
        clean_ids[pages] = group_ids(Spelling().apply(urls.take(pages)))
        return ((rows, clean_ids[targets]) for rows, targets in links(wanted))

    return read_links


def compare_links(visit_of: Ints, count: int, links: LinkReader) -> tuple[Bools, Bools]:
    """For each visit, whether it has a link that the visit before it lacks, and whether the reverse holds.

    `visit_of` gives each row's visit, or -1. Too many links for the budget are compared a share at a time.
    """
    gained, lost = np.zeros((2, count + 1), bool)
    wanted, shares = visit_of >= 0, [(0, 1)]
    while shares:
        remainder, modulus = shares.pop()
        parts, room = [np.zeros(0, np.int64)], resources.Share.BATCH.holds(_BYTES_PER_COMPARED_LINK)
        for rows, targets in links(wanted):
            mine = targets % modulus == remainder if modulus > 1 else slice(None)
            parts.append(targets[mine].astype(np.int64) << _TARGET_BITS | visit_of[rows[mine]])
            room -= len(parts[-1])
            if room < 0 and modulus < 1 << 10:
                shares += [(remainder, 2 * modulus), (remainder + modulus, 2 * modulus)]
                break
        else:
            keys = np.concatenate(parts)
            keys.sort()
            keys = keys[run_starts(keys)]
            # Sorted by target and then by visit, a link that stays has the very next key.
            starts = np.diff(keys, prepend=-2) != 1
            gained[keys[starts] % (1 << _TARGET_BITS)] = True
            lost[keys[np.roll(starts, -1)] % (1 << _TARGET_BITS) + 1] = True
    return gained[:count], lost[:count]


def unlinked_times(
    rows: Fetches, ignored: Bools, untried: Bools, links: LinkReader, withdrawn: Fetches
) -> Ints:
    """For each untried page, when a fetch that linked to it was last superseded, if that was recently.

    `ignored` are the rows whose links do not count for this, which include all the current ones. A page that
    was `withdrawn` from a sitemap or a feed counts from when it was last there.
    """
    page_count, fetches = len(untried), rows.event == Event.FETCH
    times = latest(rows, rows.event == Event.UNLINKED, page_count, NO_TIME)
    np.maximum.at(times, withdrawn.page, withdrawn.time)
    horizon = rows.time[fetches].max(initial=NO_TIME) - UNLINKED_MS
    if (superseded := fetches & ~ignored & is_success(rows.status)).any():
        visits = Visits.of(rows, are_repeated(rows, fetches, page_count))
        is_last = np.roll(run_starts(visits.page), -1)
        left_at = np.full(len(rows), NO_TIME)
        left_at[visits.rows] = np.where(is_last, visits.time, np.roll(visits.time, -1))[visits.ids]
        for sources, targets in links(superseded & (left_at >= horizon)):
            np.maximum.at(times, targets, left_at[sources])
    times[~untried | (times < horizon)] = NO_TIME
    return times
