"""Chains of redirects and merges that cross blocks: each block gets a copy of those that concern it.

A block asks the owners of some pages for all the edges that they know to lie beyond them, and asks again
wherever an answer leads on to a third block. Owners pass on what they have learned meanwhile, so this is
pointer doubling: k crossings take about log k rounds.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Ints, with_columns
from linkkit.options import NodeKind
from linkkit.spark.load.parcels import Parcel, ends_of
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report


def start(block: int, names: pa.Array, owners: Ints, edges: pa.Table, wanted: Ints) -> Iterator[Message]:
    """Every block must send these: the edges from its own pages, and the pages whose chains it needs."""
    edges = with_columns(edges, owner=owners[ends_of(edges).columns])
    yield Message(block, "edges", Parcel.of(names, edges=edges).trimmed())
    yield from _questions(block, names, wanted, owners[wanted])
    yield report(len(edges))


def complete(started: Messages, kind: NodeKind) -> Messages:
    """From the checkpointed messages of `start`, a parcel of each block's own and copied `edges`."""
    state = started
    while state.blocks > 1 and sum(state.reports()):
        answers = state.on_topics("edges", "questions").reduce(partial(_answer, kind))
        state = answers.reduce(partial(_learn, kind)).checkpoint()
    return state.on_topics("edges")


def edges_met(known: Parcel, walks: Ints, pages: Ints, steps: float = math.inf) -> tuple[Ints, Ints]:
    """Search breadth first: walk `walks[i]` starts at `pages[i]`, and a walk may have many starts.

    Returns a pair of a walk and a row of `edges` for each edge that it meets within `steps`.
    """
    from scipy.sparse import csr_array

    sources, targets = known.columns("edges", "source", "target")
    edges, size = np.arange(len(sources)), len(known.names)

    def pairs(rows: Ints, columns: Ints, *shape: int) -> csr_array:
        return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)

    leaving, arriving = pairs(sources, edges, size, len(edges)), pairs(edges, targets, len(edges), size)
    met = newest = pairs(walks, pages, walks.max(initial=0) + 1, size) @ leaving
    while newest.nnz and (steps := steps - 1):
        newest = (newest @ arriving @ leaving) > met
        met = met + newest
    return met.nonzero()  # type: ignore[no-any-return]


def _questions(block: int, names: pa.Array, pages: Ints, owners: Ints) -> Iterator[Message]:
    questions = Parcel.of(names, questions={"page": pages, "asker": np.full(len(pages), block)})
    return questions.deal("questions", questions=np.where(owners == block, -1, owners))


def _answer(kind: NodeKind, block: int, inbox: Inbox) -> Iterator[Message]:
    yield Message(block, "edges", *inbox["edges"])
    known = Parcel.join(inbox["edges"] + inbox["questions"], kind)
    pages, askers = known.columns("questions", "page", "asker")
    askers, rows = edges_met(known, askers, pages)
    edges = known.tables["edges"].take(rows)
    leads = edges.select(["target", "owner"])
    # An answer is whole as far as this block's pages go.
    is_open = known.columns("edges", "owner")[0][rows] != block
    answers = Parcel.of(known.names, edges=edges, leads=leads)
    yield from answers.deal("answers", edges=askers, leads=np.where(is_open, askers, -1))


def _learn(kind: NodeKind, block: int, inbox: Inbox) -> Iterator[Message]:
    known = Parcel.join(inbox["edges"] + inbox["answers"], kind).distinct()
    yield Message(block, "edges", Parcel.of(known.names, edges=known.tables["edges"]))
    pages, owners = known.columns("leads", "target", "owner")
    is_unknown = ~np.isin(pages, known.columns("edges", "source"))
    questions = list(_questions(block, known.names, pages[is_unknown], owners[is_unknown]))
    yield from questions
    yield report(len(questions))
