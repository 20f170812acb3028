"""Sealed facts in batches small enough to be messages, with what the driver must know to route them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.options import NodeKind
from linkkit.resolve.facts import Facts, Fetches
from linkkit.resolve.history import Outcome, outcomes
from linkkit.spark.load.partitioner import WorkSample
from linkkit.spark.runtime.shuffle import Message, Messages, report

_BATCH_BYTES = 16 << 20
_SAMPLED_IN_ALL, _SAMPLE_SIZES = 200_000, (16, 1024)


class BatchSummary(NamedTuple):
    """What a batch holds."""

    sample: WorkSample
    has_moves: bool
    has_anchors: bool


@dataclass(frozen=True)
class FactBatches:
    """All the facts of a GRAPH."""

    kind: NodeKind
    messages: Messages
    """Kept. Each message about `facts` holds the number of an input and some of its facts."""
    labels: list[BatchSummary]
    repeats: frozenset[int] = frozenset()
    """The inputs that are the same as an earlier one."""


def as_messages(number: int, sealed: Facts, tasks: int) -> Iterator[Message]:
    size = int(np.clip(_SAMPLED_IN_ALL // tasks, *_SAMPLE_SIZES))
    has_moves = bool((outcomes(sealed.fetches.status) == Outcome.MOVED).any())
    yield Message(0, "facts", (number, sealed))
    yield report(BatchSummary(WorkSample.of(sealed, size), has_moves, "anchor" in sealed.links.column_names))


def gathered(parts: Iterable[Facts]) -> Iterator[list[Facts]]:
    """A batch's worth at a time."""
    group, size = [], 0
    for part in parts:
        group.append(part)
        if (size := size + part.size) >= _BATCH_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def split(sealed: Facts) -> Iterator[Facts]:
    """Facts of any size as batches."""
    count = -(-sealed.size // _BATCH_BYTES)
    fetch = to_numpy(sealed.links["fetch"])
    done = np.cumsum(np.bincount(fetch, minlength=len(sealed.fetches.page)) + 1)
    bounds = np.unique([0, *np.searchsorted(done, np.arange(1, count) * done[-1] / count), len(done)])
    return (part_of(sealed, fetch, slice(*pair)) for pair in pairwise(bounds.tolist()))


def part_of(sealed: Facts, fetch: Ints, rows: slice) -> Facts:
    """Some consecutive fetches with their links and pages, sealed. `fetch` is that column of the links."""
    start, stop = np.searchsorted(fetch, np.array([rows.start, rows.stop], fetch.dtype))
    links, fetches = sealed.links[start:stop], Fetches(*(column[rows] for column in sealed.fetches))
    pages, ids = np.unique(np.concatenate([fetches.page, to_numpy(links["target"])]), return_inverse=True)
    sources, targets = np.split(ids.astype(np.int32), [len(fetches.page)])
    links = links.set_column(0, "fetch", [fetch[start:stop] - rows.start]).set_column(1, "target", [targets])
    return Facts(sealed.pages.take(pages), fetches._replace(page=sources), links)
