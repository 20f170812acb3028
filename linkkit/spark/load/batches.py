"""Segments of facts as messages, and a summary of each for the driver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Ints
from linkkit.crawl.answers import is_redirect
from linkkit.graph import NO_TIME, Event
from linkkit.options import NodeKind
from linkkit.resolve.facts import Facts
from linkkit.resolve.site_files import are_robots_urls
from linkkit.spark.load.partitioner import WorkSample
from linkkit.spark.runtime.shuffle import Message, Messages, report
from linkkit.store.tombstones import Tombstones

_SAMPLED_IN_ALL, _SAMPLE_SIZES = 200_000, (16, 1024)


class BatchSummary(NamedTuple):
    """What some facts hold. The driver leaves out the stages that they do not need."""

    samples: list[WorkSample]
    fetch_columns: frozenset[str]
    newest_fetch: int
    has_redirects: bool
    has_site_files: bool
    has_anchors: bool

    @classmethod
    def of(cls, sealed: Facts, sample_size: int) -> Self:
        rows = sealed.fetches
        return cls(
            [WorkSample.of(sealed, sample_size)],
            frozenset(rows.arrays),
            int(rows.time[rows.event == Event.FETCH].max(initial=NO_TIME)),
            bool(is_redirect(rows.status).any()),
            bool(len(site_files_in(sealed))),
            "anchor" in sealed.links.column_names,
        )

    @classmethod
    def combine(cls, summaries: Iterable[Self]) -> Self:
        samples, columns, times, *flags = zip(*summaries, strict=True)
        joined = [sample for some in samples for sample in some]
        return cls(joined, frozenset().union(*columns), max(times), *map(any, flags))


@dataclass(frozen=True)
class FactBatches:
    """All the facts of a store or of some input files."""

    kind: NodeKind
    messages: Messages
    """Checkpointed. Each message on the topic `facts` holds the number of an input and some of its facts."""
    summary: BatchSummary
    repeats: frozenset[int] = frozenset()
    """The inputs that are the same as an earlier one."""
    tombstones: Tombstones | None = None
    """What the store has forgotten."""


def as_messages(number: int, sealed: Facts, tasks: int) -> Iterator[Message]:
    yield Message(0, "facts", (number, sealed))
    yield report(BatchSummary.of(sealed, int(np.clip(_SAMPLED_IN_ALL // tasks, *_SAMPLE_SIZES))))


def site_files_in(facts: Facts) -> Ints:
    """The pages that have rows and are a robots.txt, a sitemap or a feed, with repeats."""
    rows = facts.fetches
    return np.asarray(
        rows.page[are_robots_urls(facts.pages)[rows.page] | np.isin(rows.event, (Event.SITEMAP, Event.FEED))]
    )
