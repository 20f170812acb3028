"""Permanent redirects, followed across blocks by pointer doubling: a chain of k takes log k rounds.

Each round, every redirect asks the owner of where it leads where that leads. The redirects that are asked
about get fewer every round until none is left, or only those on loops, which are then plain links.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.load.unresolved import UnresolvedBlock, renumbered, widened
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.urls.names import sort_distinct

_NO_NAMES = pa.array([], pa.large_string())


@dataclass(frozen=True)
class _Moves:
    """A block's own redirects."""

    pages: pa.Array
    first: pa.Array
    far: pa.Array
    asked: Bools


def drafted(block: int, unresolved: UnresolvedBlock, partitioner: Partitioner) -> Iterator[Message]:
    """What `fold` starts from."""
    locations = unresolved.pages.take(unresolved.locations)
    moves = _Moves(
        unresolved.pages.take(unresolved.moved), locations, locations, np.zeros(len(locations), bool)
    )
    yield Message(block, "unresolved", unresolved)
    yield from _asking(block, moves, partitioner)
    targets = unresolved.pages.take(np.unique(to_numpy(unresolved.links["target"])))
    yield from _questions(block, "targets", targets, partitioner)


def fold(unresolved: Messages, partitioner: Partitioner, options: GraphOptions) -> Messages:
    """Kept unresolved to announced ones, whose links lead to the ends of the chains."""
    state, before = unresolved, None
    while before != 0:
        answers = state.on_topics("moves", "question").reduce(
            len(partitioner), partial(_answer, "question", partitioner)
        )
        state = answers.reduce(len(partitioner), partial(_double, partitioner)).checkpoint()
        asked = sum(state.reports())
        if asked == before:
            state, asked = (
                state.on_topics("moves").reduce(len(partitioner), partial(_cut_loops, partitioner)),
                None,
            )
        before = asked
    questions = state.on_topics("moves") + unresolved.on_topics("targets")
    answers = questions.reduce(len(partitioner), partial(_answer, "targets", partitioner))
    return (answers + unresolved.on_topics("unresolved")).reduce(
        len(partitioner), partial(_apply, partitioner, options)
    )


def _asking(block: int, moves: _Moves, partitioner: Partitioner) -> Iterator[Message]:
    yield Message(block, "moves", moves)
    yield from _questions(block, "question", sort_distinct(moves.far, partitioner.kind)[0], partitioner)


def _questions(block: int, topic: str, names: pa.Array, partitioner: Partitioner) -> Iterator[Message]:
    return (Message(owner, topic, (block, names[span])) for owner, span in partitioner.spans(names))


def _answer(topic: str, partitioner: Partitioner, block: int, inbox: Inbox) -> Iterator[Message]:
    for moves in inbox["moves"]:
        places = locate(
            pa.concat_arrays([_NO_NAMES, *(names for _, names in inbox[topic])]),
            moves.pages,
            partitioner.kind,
        )
        asked = widened(np.ones(1, bool), places[places >= 0], len(moves.pages))
        yield Message(block, "moves", replace(moves, asked=asked))
        for asker, names in inbox[topic]:
            own, places = np.split(places, [len(names)])
            if len(found := own[own >= 0]):
                yield Message(asker, "answer", (moves.pages.take(found), moves.far.take(found)))


def _double(partitioner: Partitioner, block: int, inbox: Inbox) -> Iterator[Message]:
    (moves,) = inbox["moves"]
    pages, ends = _answers(inbox)
    far = pc.coalesce(ends.take(pc.index_in(moves.far, value_set=pages)), moves.far)
    yield report(int(moves.asked.sum()))
    yield from _asking(block, replace(moves, far=far), partitioner)


def _cut_loops(partitioner: Partitioner, block: int, inbox: Inbox) -> Iterator[Message]:
    (moves,) = inbox["moves"]
    pages, first = moves.pages.filter(~moves.asked), moves.first.filter(~moves.asked)
    return _asking(block, _Moves(pages, first, first, np.zeros(len(pages), bool)), partitioner)


def _apply(partitioner: Partitioner, options: GraphOptions, block: int, inbox: Inbox) -> Iterator[Message]:
    (moves,), (pages, ends) = inbox["moves"], _answers(inbox)
    unresolved, ids = inbox["unresolved"][0].with_pages(
        [moves.pages, moves.far, pages, ends], partitioner.kind
    )
    moved, locations, reached, their_ends = np.split(ids, np.cumsum([len(moves.pages)] * 2 + [len(pages)]))
    end_of = np.arange(len(unresolved.pages), dtype=np.int32)
    end_of[reached] = their_ends
    links = renumbered(unresolved.links.filter(~np.isin(to_numpy(unresolved.links["source"]), moved)), end_of)
    folded: UnresolvedBlock = replace(unresolved, links=links, moved=moved, locations=locations)
    return folded.announced(block, partitioner, options)


def _answers(inbox: Inbox) -> tuple[pa.Array, pa.Array]:
    pages, ends = map(pa.concat_arrays, zip((_NO_NAMES, _NO_NAMES), *inbox["answer"], strict=True))
    return pages, ends
