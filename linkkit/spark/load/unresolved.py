"""A block before it is known which of its pages are nodes: its fetches judged, and its links in force."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntFlag

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit.graph import NO_TIME, FetchState
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.facts import Facts, Fetches
from linkkit.resolve.history import answered_as_respelled, resolve_fetches, respelled
from linkkit.resolve.redirects import choose_locations
from linkkit.resolve.seal import seal
from linkkit.spark.load.batches import gathered, part_of
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.shuffle import Inbox, Message
from linkkit.urls.names import sort_distinct

_NO_IDS = np.zeros(0, np.int32)
_NO_LINKS = pa.table({"fetch": _NO_IDS, "target": _NO_IDS})
_NO_FACTS = Facts(
    pa.array([], pa.string()),
    Fetches(*(np.zeros(0, dtype) for dtype in (np.int32, np.int64, np.int16, np.int8, bool))),
    _NO_LINKS,
)


class Mark(IntFlag):
    """What one block can know of a page that its owner must be told."""

    FOLLOWED = 1
    NOFOLLOWED = 2
    END = 4
    """A folded redirect ends at it."""
    ANSWERED = 8
    """Under another spelling."""


@dataclass(frozen=True)
class UnresolvedBlock:
    pages: pa.Array
    """In node order: the block's own sources, and all that their links name."""
    is_page: Bools
    state: FetchState
    links: pa.Table
    """`source`, `target` and the optional columns of facts."""
    marks: Array
    moved: Ints
    """The pages that are permanent redirects, ascending."""
    locations: Ints
    """Where each leads: one step at first, and all the way once they are folded."""

    @classmethod
    def of(cls, parts: list[Facts], kind: NodeKind) -> "UnresolvedBlock":
        facts = seal(parts or [_NO_FACTS], kind)
        fetches, pages = facts.fetches, facts.pages.cast(pa.large_string())
        history = resolve_fetches(fetches, len(pages))
        fetch, target = to_numpy(facts.links["fetch"]), to_numpy(facts.links["target"])
        links = facts.links.set_column(0, "source", [fetches.page[fetch]]).filter(history.current[fetch])
        moves = history.moved[fetch]
        moved, locations = choose_locations(
            fetches.page[fetch[moves]], fetches.time[fetch[moves]], target[moves]
        )
        marks = np.zeros(len(pages), np.uint8)
        marks[answered_as_respelled(pages, history.state)] = Mark.ANSWERED
        return cls(pages, history.is_page, history.state, links, marks, moved, locations)

    def with_pages(self, names: Iterable[pa.Array], kind: NodeKind) -> tuple["UnresolvedBlock", Ints]:
        """The same unresolved with room for more pages, and their ids."""
        pages, ids = sort_distinct(pa.concat_arrays([self.pages, *names]), kind)
        old, new = np.split(ids, [len(self.pages)])
        is_page, marks = (widened(column, old, len(pages)) for column in (self.is_page, self.marks))
        state, links = widened_state(self.state, old, len(pages)), renumbered(self.links, old)
        return UnresolvedBlock(pages, is_page, state, links, marks, old[self.moved], old[self.locations]), new

    def unfolded(self) -> "UnresolvedBlock":
        return replace(self, moved=_NO_IDS, locations=_NO_IDS)

    def announced(self, block: int, partitioner: Partitioner, options: GraphOptions) -> Iterator[Message]:
        """Tell each owner what the links reach. The nofollow links have then done their part."""
        links, marks = self.links, self.marks.copy()
        if "nofollow" in links.column_names:
            if not options.keep_nofollow:
                marks[to_numpy(links["target"].filter(links["nofollow"]))] |= np.uint8(Mark.NOFOLLOWED)
                links = links.filter(pc.invert(links["nofollow"]))
            links = links.drop_columns("nofollow")
        marks[to_numpy(links["target"])] |= np.uint8(Mark.FOLLOWED)
        marks[self.locations] |= np.uint8(Mark.END)
        yield Message(block, "unresolved", replace(self, links=links, marks=marks))
        names, marks = self.pages.filter(marks > 0), marks[marks > 0]
        for owner, span in partitioner.spans(names):
            if owner != block:
                yield Message(owner, "marks", (block, names[span], marks[span]))


def unresolved_in(inbox: Inbox, kind: NodeKind) -> UnresolvedBlock:
    """A block whose pages are only linked to has had no facts."""
    return inbox["unresolved"][0] if inbox["unresolved"] else UnresolvedBlock.of([], kind)


def route(batches: Iterable[Facts], partitioner: Partitioner, columns: list[str]) -> Iterator[Message]:
    """Send each fetch, with its links and these optional columns of theirs, to the owner of its source."""
    used = {"fetch", "target", "nofollow", *columns}
    for group in gathered(batches):
        lean = [
            replace(part, links=part.links.drop_columns([*{*part.links.column_names} - used]))
            for part in group
        ]
        sealed = lean[0] if len(lean) == 1 else seal(lean, partitioner.kind)
        fetch = to_numpy(sealed.links["fetch"])
        sources, firsts = np.unique(sealed.fetches.page, return_index=True)
        firsts = np.append(firsts, len(sealed.fetches.page))
        names = sealed.pages.take(sources)
        for block, span in partitioner.spans(names):
            yield Message(
                block, "facts", part_of(sealed, fetch, slice(int(firsts[span.start]), int(firsts[span.stop])))
            )
        yield from _respellings(sealed, sources, partitioner)


def _respellings(sealed: Facts, sources: Ints, partitioner: Partitioner) -> Iterator[Message]:
    """Spellings of one URL must meet, so copies of their fetches go to the owner of the escaped one."""
    pages, spellings = respelled(
        sealed.pages, widened(np.ones(len(sources), bool), sources, len(sealed.pages))
    )
    differs = to_numpy(pc.not_equal(sealed.pages.take(pages), spellings))
    distinct, places = sort_distinct(spellings.filter(differs), partitioner.kind)
    for block, span in partitioner.spans(distinct):
        guests = np.sort(pages[differs][(places >= span.start) & (places < span.stop)])
        fetches = sealed.fetches.take(np.isin(sealed.fetches.page, guests))
        fetches = fetches._replace(page=np.searchsorted(guests, fetches.page))
        yield Message(block, "facts", Facts(sealed.pages.take(guests), fetches, _NO_LINKS))


def renumbered(links: pa.Table, ids: Ints) -> pa.Table:
    for at, end in enumerate(("source", "target")):
        links = links.set_column(at, end, [ids[to_numpy(links[end])]])
    return links


def widened(values: Array, places: Ints, count: int, filler: int = 0) -> Array:
    wide = np.full(count, filler, values.dtype)
    wide[places] = values
    return wide


def widened_state(state: FetchState, places: Ints, count: int) -> FetchState:
    flags, tries = (widened(column, places, count) for column in (state.flags, state.tries))
    return FetchState(flags, tries, widened(state.last_tried, places, count, NO_TIME))
