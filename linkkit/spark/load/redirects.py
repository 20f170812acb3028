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
from linkkit.spark.load.partitioner import Cuts
from linkkit.spark.load.unresolved import Draft, renumbered, widened
from linkkit.spark.runtime.shuffle import Inbox, Letter, Mail, report
from linkkit.urls.names import sort_distinct

_NO_NAMES = pa.array([], pa.large_string())


@dataclass(frozen=True)
class _Moves:
    """A block's own redirects."""

    pages: pa.Array
    first: pa.Array
    far: pa.Array
    asked: Bools


def drafted(block: int, draft: Draft, cuts: Cuts) -> Iterator[Letter]:
    """What `fold` starts from."""
    locations = draft.pages.take(draft.locations)
    moves = _Moves(draft.pages.take(draft.moved), locations, locations, np.zeros(len(locations), bool))
    yield Letter(block, "draft", draft)
    yield from _asking(block, moves, cuts)
    targets = draft.pages.take(np.unique(to_numpy(draft.links["target"])))
    yield from _questions(block, "targets", targets, cuts)


def fold(drafts: Mail, cuts: Cuts, options: GraphOptions) -> Mail:
    """Kept drafts to announced ones, whose links lead to the ends of the chains."""
    state, before = drafts, None
    while before != 0:
        answers = state.about("moves", "question").reduce(len(cuts), partial(_answer, "question", cuts))
        state = answers.reduce(len(cuts), partial(_double, cuts)).keep()
        asked = sum(state.reports())
        if asked == before:
            state, asked = state.about("moves").reduce(len(cuts), partial(_cut_loops, cuts)), None
        before = asked
    questions = state.about("moves") + drafts.about("targets")
    answers = questions.reduce(len(cuts), partial(_answer, "targets", cuts))
    return (answers + drafts.about("draft")).reduce(len(cuts), partial(_apply, cuts, options))


def _asking(block: int, moves: _Moves, cuts: Cuts) -> Iterator[Letter]:
    yield Letter(block, "moves", moves)
    yield from _questions(block, "question", sort_distinct(moves.far, cuts.kind)[0], cuts)


def _questions(block: int, topic: str, names: pa.Array, cuts: Cuts) -> Iterator[Letter]:
    return (Letter(owner, topic, (block, names[span])) for owner, span in cuts.spans(names))


def _answer(topic: str, cuts: Cuts, block: int, inbox: Inbox) -> Iterator[Letter]:
    for moves in inbox["moves"]:
        places = locate(
            pa.concat_arrays([_NO_NAMES, *(names for _, names in inbox[topic])]), moves.pages, cuts.kind
        )
        asked = widened(np.ones(1, bool), places[places >= 0], len(moves.pages))
        yield Letter(block, "moves", replace(moves, asked=asked))
        for asker, names in inbox[topic]:
            own, places = np.split(places, [len(names)])
            if len(found := own[own >= 0]):
                yield Letter(asker, "answer", (moves.pages.take(found), moves.far.take(found)))


def _double(cuts: Cuts, block: int, inbox: Inbox) -> Iterator[Letter]:
    (moves,) = inbox["moves"]
    pages, ends = _answers(inbox)
    far = pc.coalesce(ends.take(pc.index_in(moves.far, value_set=pages)), moves.far)
    yield report(int(moves.asked.sum()))
    yield from _asking(block, replace(moves, far=far), cuts)


def _cut_loops(cuts: Cuts, block: int, inbox: Inbox) -> Iterator[Letter]:
    (moves,) = inbox["moves"]
    pages, first = moves.pages.filter(~moves.asked), moves.first.filter(~moves.asked)
    return _asking(block, _Moves(pages, first, first, np.zeros(len(pages), bool)), cuts)


def _apply(cuts: Cuts, options: GraphOptions, block: int, inbox: Inbox) -> Iterator[Letter]:
    (moves,), (pages, ends) = inbox["moves"], _answers(inbox)
    draft, ids = inbox["draft"][0].with_pages([moves.pages, moves.far, pages, ends], cuts.kind)
    moved, locations, reached, their_ends = np.split(ids, np.cumsum([len(moves.pages)] * 2 + [len(pages)]))
    end_of = np.arange(len(draft.pages), dtype=np.int32)
    end_of[reached] = their_ends
    links = renumbered(draft.links.filter(~np.isin(to_numpy(draft.links["source"]), moved)), end_of)
    folded: Draft = replace(draft, links=links, moved=moved, locations=locations)
    return folded.announced(block, cuts, options)


def _answers(inbox: Inbox) -> tuple[pa.Array, pa.Array]:
    pages, ends = map(pa.concat_arrays, zip((_NO_NAMES, _NO_NAMES), *inbox["answer"], strict=True))
    return pages, ends
