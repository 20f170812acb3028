"""Which of the URLs that are not nodes get into a fetch list. This works on a graph in blocks too."""

import math
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, to_numpy
from linkkit.graph import Flag, Graph, Nodes
from linkkit.graph.nodes import locate
from linkkit.selection.caps import scaled
from linkkit.selection.extras import Extra, Extras, as_extras, extra_urls, without_links
from linkkit.selection.robots_files import RobotsFiles
from linkkit.selection.rules import BELOW_CUT, REASONS, RuleSet
from linkkit.selection.rules.excluded import Excluded
from linkkit.selection.rules.impossible_host import ImpossibleHost
from linkkit.selection.rules.private_address import PrivateAddress
from linkkit.selection.rules.robots import Robots
from linkkit.selection.walk import Budget, Walk
from linkkit.selection.whole import WholeGraph
from linkkit.urls.names import sort_distinct

RuledOut = Callable[[Graph], Array]
"""Gives a batch's reasons before the walk, as `RuleSet.reasons` does."""

_RESERVED_SHARE = 0.1


class ExtraWalks:
    """Selects the extra URLs in two walks.

    Before the pages, they get up to a tenth of the budget and half of each cap. Afterwards they get what is
    left.
    """

    def __init__(self, extras: Extras, rules: RuleSet) -> None:
        guards, self._options = rules.guards(), rules.options
        self.reasons = guards.reasons(extras.graph)
        self.reasons[extras.kinds == Extra.ROBOTS] = BELOW_CUT  # `robots_urls` has tested these
        is_candidate = self.reasons == BELOW_CUT
        self.caps = guards.caps(extras.graph, is_candidate) if len(extras.kinds) else []
        self._waiting, self._ranking = np.flatnonzero(is_candidate), extras.ranking(self._options.random_seed)

    def before(self, budget: Budget) -> Walk:
        reserved = None if self._options.n is None else math.ceil(_RESERVED_SHARE * self._options.n)
        walk = budget.walk(self._ranking, self._waiting, scaled(self.caps, 0.5), reserved)
        self._waiting = np.setdiff1d(self._waiting, walk.ids)
        return walk

    def after(self, budget: Budget) -> Walk:
        return budget.walk(self._ranking, self._waiting, self.caps)


def due_extras(whole: WholeGraph, rules: RuleSet, ruled_out: RuledOut, private_suffixes: bool) -> Extras:
    options = rules.options
    table = extra_urls(whole, options)
    if options.is_fetch_list and not options.require_robots and whole.kind == "url":
        files = RobotsFiles(whole, options)
        retries = robots_urls(files, unreachable_origins(whole, files, ruled_out), rules, private_suffixes)
        table = pa.concat_tables([table, as_extras(retries, Extra.ROBOTS)])
    if len(table):
        urls = table["url"].combine_chunks()
        table = table.filter(~_are_needless(whole, urls, ruled_out, options.refetch_after is None))
    return Extras.of(table, private_suffixes)


def unreachable_origins(whole: WholeGraph, files: RobotsFiles, ruled_out: RuledOut) -> pa.Array:
    """The origins that have candidates waiting because their robots.txt could not be read."""

    def waiting_in(batch: Graph) -> pa.Table:
        is_waiting = ruled_out(batch) == REASONS.index(Robots.reason)
        return pa.table({"row": np.unique(files.rows_of(batch.nodes)[is_waiting])})

    rows = np.flatnonzero(files.is_unreachable)
    if len(rows):
        rows = np.intersect1d(rows, to_numpy(whole.gather(waiting_in)["row"]))
    return files.table["origin"].take(rows).combine_chunks()


def robots_urls(files: RobotsFiles, origins: pa.Array, rules: RuleSet, private_suffixes: bool) -> pa.Array:
    """What to fetch for these origins. A robots.txt may redirect to anywhere, so its URLs are tested too."""
    urls, _ = sort_distinct(files.to_fetch(origins), "url")
    guards = rules.only(Excluded.reason, ImpossibleHost.reason, PrivateAddress.reason)
    return urls.filter(guards.reasons(without_links(Nodes("url", urls, private_suffixes))) == BELOW_CUT)


def _are_needless(whole: WholeGraph, urls: pa.Array, ruled_out: RuledOut, ends_go_first: bool) -> Bools:
    """The URLs that are candidates as nodes already, and the redirects whose ends are tried first."""
    nodes = whole.look_up(urls)
    ids = nodes.find(urls)
    ends = nodes.names.take(pa.array(ids, mask=ids < 0))
    wanted = pa.concat_arrays([urls, ends.drop_null()]).unique()

    def candidates_in(batch: Graph) -> pa.Table:
        found = locate(wanted, batch.nodes.names, "url")
        found = found[np.append(ruled_out(batch) == BELOW_CUT, False)[found]]
        is_new = ~batch.state.take(found).has(Flag.TRIED)
        return pa.table({"url": batch.nodes.names.take(found), "is_new": is_new})

    candidates = whole.gather(candidates_in)
    end_is_new = to_numpy(pc.is_in(ends, candidates["url"].filter(candidates["is_new"])))
    # Several redirects to one page are the sign of an outage, and then there is nothing to wait for.
    is_alone = np.bincount(ids + 1)[ids + 1] == 1
    return np.asarray((end_is_new & is_alone & ends_go_first) | to_numpy(pc.is_in(urls, candidates["url"])))
