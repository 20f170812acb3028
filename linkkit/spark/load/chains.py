"""Chains of redirects and merges that cross blocks: each block gets a copy of those that concern it.

An edge is a row with a `url` and its `target`. A block asks the owners of some URLs for all the edges that
they know to lie beyond them, and asks again wherever an answer leads on to a third block. Owners pass on
what they have learned meanwhile, so this is pointer doubling: k crossings take about log k rounds.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, concatenated_ranges, offsets_from, places_in, to_numpy
from linkkit._runtime.groups import rows_by_group
from linkkit.spark.load.parcels import split_like
from linkkit.spark.load.routing import Router
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.urls.names import sort_distinct


class Edges:
    """A table of edges, indexed for searches."""

    def __init__(self, table: pa.Table) -> None:
        urls = table["url"].combine_chunks().dictionary_encode()
        self._urls, sources = urls.dictionary, to_numpy(urls.indices)
        self._table = table.take(np.argsort(sources))
        self._offsets = offsets_from(np.bincount(sources, minlength=len(self._urls)))
        self._targets = self.find(self._table["target"].combine_chunks())

    def find(self, names: pa.Array) -> Ints:
        """An id for each name that has edges, and -1 for the others."""
        return places_in(names, self._urls)

    def reachable_from(self, ids: Ints) -> pa.Table:
        """The edges that a breadth-first search from these ids meets."""
        seen, rows = np.zeros(len(self._urls) + 1, bool), [np.zeros(0, np.int64)]
        seen[-1] = True
        while len(ids := np.unique(ids[~seen[ids]])):
            seen[ids] = True
            rows.append(concatenated_ranges(self._offsets[ids], self._offsets[ids + 1] - self._offsets[ids]))
            ids = self._targets[rows[-1]]
        return self._table.take(np.concatenate(rows))


def start(block: int, edges: pa.Table, wanted: pa.Array, router: Router) -> Iterator[Message]:
    """Every block must send these: the edges from its own pages, and the URLs whose chains it needs."""
    yield Message(block, "edges", edges)
    yield from _questions(block, wanted, router, block)
    yield report(len(edges))


def complete(started: Messages, router: Router) -> Messages:
    """From the checkpointed messages of `start`, each block's own and copied edges on the topic `edges`."""
    state = started
    while len(router) > 1 and sum(state.reports()):
        answers = state.on_topics("edges", "question").reduce(len(router), _answer)
        state = answers.reduce(len(router), partial(_learn, router)).checkpoint()
    return state.on_topics("edges")


def _questions(block: int, names: pa.Array, router: Router, answered_by: int) -> Iterator[Message]:
    names, _ = sort_distinct(names, router.kind)
    for owner, places in rows_by_group(router.owners(names)).items():
        if owner not in (block, answered_by):
            yield Message(owner, "question", (block, names.take(places)))


def _answer(block: int, inbox: Inbox) -> Iterator[Message]:
    (table,) = inbox["edges"]
    yield Message(block, "edges", table)
    if inbox["question"]:
        askers, names = zip(*inbox["question"], strict=True)
        edges = Edges(table)
        found = split_like(edges.find(pa.concat_arrays(names)), names)
        for asker, ids in zip(askers, found, strict=True):
            if len(answer := edges.reachable_from(ids)):
                yield Message(asker, "answer", (block, answer))


def _learn(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    (table,) = inbox["edges"]
    answers = [
        answer.append_column("sender", pa.repeat(sender, len(answer))) for sender, answer in inbox["answer"]
    ]
    questions: list[Message] = []
    if answers:
        new = pa.concat_tables(answers)
        new = new.filter(pc.invert(pc.is_in(new["url"], table["url"])))
        table = pa.concat_tables([table, new.group_by(table.column_names).aggregate([])])
        leading_on = new.filter(pc.invert(pc.is_in(new["target"], table["url"])))
        for sender, rows in rows_by_group(to_numpy(leading_on["sender"])).items():
            questions += _questions(block, leading_on["target"].take(rows).combine_chunks(), router, sender)
    yield Message(block, "edges", table)
    yield from questions
    yield report(len(questions))
