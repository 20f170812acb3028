"""How new pages, refetches and the other URLs share one list.

The walk takes them in turns. The first two turns keep a share of the budget and of every cap for URLs that
would otherwise never get in, and the last two give them whatever the new pages leave.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.groups import packed, stable_order, without_repeats
from linkkit.crawl.urls import UrlKind, UrlTable
from linkkit.graph import Flag
from linkkit.selection.candidates import Candidates, Settings
from linkkit.selection.caps import Cap
from linkkit.selection.order import Ranking
from linkkit.selection.refresh import Refetches
from linkkit.selection.rules import traps
from linkkit.selection.walk import places_of, walk, within_cap

_OTHERS_SHARE, _OTHERS_SHARE_OF_CAP = 0.1, 0.5
"""Sitemaps, redirects and the like lead to pages, but must not crowd them out."""
IS_FIRST_ANSWER = 1 << 8
"""In the key of a URL that is no page, this says that it has yet to answer. The rest is its kind."""


class Turn(IntEnum):
    RESERVED_OTHERS = 0
    RESERVED_REFETCHES = 1
    PAGES = 2
    REFETCHES = 3
    OTHERS = 4

    def budget(self, settings: Settings) -> int | None:
        """The most URLs that it may take."""
        if settings.budget is None or self >= Turn.PAGES:
            return settings.budget
        if self == Turn.RESERVED_OTHERS:
            return math.ceil(_OTHERS_SHARE * settings.budget)
        return round((settings.options.refresh or 0) * settings.budget)


class Queue(NamedTuple):
    """The rows that wait for a turn, and their order."""

    rows: Ints
    ranking: Ranking


def queues(candidates: Candidates, ranking: Ranking, refetches: Refetches | None) -> dict[Turn, Queue]:
    urls, found = candidates.urls, {}
    is_page = candidates.remain & urls.is_kind(UrlKind.PAGE)
    if len(others := np.flatnonzero(candidates.remain ^ is_page)):
        by_kind = Ranking.by_keys(urls, _keys_by_kind(urls, others), ranking.random_seed)
        found[Turn.RESERVED_OTHERS] = found[Turn.OTHERS] = Queue(others, by_kind)
    if refetches is not None:
        held = Queue(refetches.ids[is_page[refetches.ids]], refetches.ranking(ranking, candidates.waits.now))
        found[Turn.RESERVED_REFETCHES] = found[Turn.REFETCHES] = held
        is_page[held.rows] = False
    found[Turn.PAGES] = _by_promise(Queue(places_of(is_page), ranking), candidates)
    return dict(sorted(found.items()))


def shortlist(turn: Turn, queue: Queue, caps: Sequence[Cap], settings: Settings) -> Ints:
    """What a turn would take if it were the only one. Among the others it can take no row but these."""
    if turn == Turn.RESERVED_OTHERS:
        caps = [cap.scaled(_OTHERS_SHARE_OF_CAP) for cap in caps]
    elif turn == Turn.RESERVED_REFETCHES:
        caps = [cap.scaled(settings.options.refresh or 0) for cap in caps]
    return walk(queue.ranking, queue.rows, caps, turn.budget(settings))


def take_in_turns(
    shortlists: Mapping[Turn, Ints], caps: Sequence[Cap], settings: Settings, rechecks: int
) -> dict[Turn, Ints]:
    """One walk down the shortlists, end to end. `rechecks` rows of the first have answered before."""
    lists = dict(shortlists)
    if len(lists) == 1:
        return lists
    if (refetches := lists.get(Turn.RESERVED_REFETCHES)) is not None:
        # Sitemaps that are read again are refetches too, and may use up to half of that share.
        share = Turn.RESERVED_REFETCHES.budget(settings) or 0
        lists[Turn.RESERVED_REFETCHES] = refetches[: share - min(rechecks, share // 2)]
    rows = np.concatenate(list(lists.values()))
    turns = np.repeat(list(lists), [len(some) for some in lists.values()])
    places = without_repeats(rows)
    for cap in caps:
        if cap.is_nested:  # any other holds for one turn only, whose shortlist keeps to it already
            places = places[within_cap(rows[places], cap)]
    places = places[: settings.budget]
    return {turn: rows[places[turns[places] == turn]] for turn in lists}


def in_list_order(taken: Mapping[Turn, Ints]) -> Ints:
    """Refetches are spread among the new pages, so that a night that is cut short has had some of each."""
    first, early, new, late, last = (taken.get(turn, np.zeros(0, np.int32)) for turn in Turn)
    if len(old := np.append(early, late)):
        progress = np.concatenate([np.arange(len(rows)) / len(rows) for rows in (new, old) if len(rows)])
        new = np.append(new, old)[np.argsort(progress, kind="stable")]
    return np.concatenate([first, new, last]).astype(np.int32)


def count_rechecks(keys: Array) -> int:
    """How many of these keys of URLs that are no pages are of URLs that have answered before."""
    return int(np.count_nonzero(keys < IS_FIRST_ANSWER))


def _by_promise(queue: Queue, candidates: Candidates) -> Queue:
    """Each domain keeps the places that the policy gave it, and gives the best to its most promising URLs."""
    if not candidates.options.is_fetch_list or (priorities := traps.priorities(candidates)) is None:
        return queue
    ranking, domains = queue.ranking, candidates.graph.nodes.domains.ids
    is_mixed = np.zeros(len(candidates.graph.nodes.domains), bool)
    is_mixed[domains[queue.rows[priorities[queue.rows] > priorities.min(initial=0)]]] = True
    rows = ranking.sort(queue.rows[is_mixed[domains[queue.rows]]])
    stand_ins = np.arange(len(domains), dtype=np.int32)
    stand_ins[rows[stable_order(packed(domains[rows], priorities[rows]))]] = rows[stable_order(domains[rows])]
    return Queue(queue.rows, replace(ranking, keys=ranking.keys[stand_ins], stand_ins=stand_ins))


def _keys_by_kind(urls: UrlTable, rows: Ints) -> Array:
    state, keys = urls.state.take(rows), np.zeros(len(urls), np.uint64)
    has_answered: Bools = state.has(Flag.ANSWERED) & ~state.has(Flag.PENDING)
    keys[rows] = np.where(has_answered, 0, IS_FIRST_ANSWER) | urls.kinds[rows]
    return keys
