"""A simulated crawl. Each round is `select`, run on the graph that the crawler has observed."""

import logging
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from linkkit._runtime.arrays import Bools, Floats, Ints
from linkkit.errors import InputError, UsageError
from linkkit.evaluate.simulate import Policy
from linkkit.evaluate.simulate.observed_graph import ObservedGraph, observe
from linkkit.graph import Flag, Graph
from linkkit.rank import ScoreOptions
from linkkit.rank.scoring import Scores
from linkkit.readers.sidefiles.entries import Entries, NodeValues, read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.caps import domain_limits
from linkkit.selection.policies import given_scores
from linkkit.selection.selection import select

log = logging.getLogger(__name__)


def options_for(shared: SelectOptions, policy: Policy, n: int, domain_cap: int | None) -> SelectOptions:
    """The shared options for one run, less the files that are for other policies."""
    if callable(policy):  # `Crawler.next_round` calls it, and fills in `scores`
        return replace(options_for(shared, "scores", n, domain_cap), scores=())
    return replace(
        shared,
        policy=policy,
        n=n,
        domain_cap=domain_cap,
        scoring=replace(shared.scoring, seeds=() if policy == "bfs" else None),  # see `Crawler.next_round`
        scores=shared.scores if policy == "scores" else None,
        model=shared.model if policy == "learned" else None,
        features=shared.features if policy == "learned" else None,
    )


def check_shared(shared: SelectOptions, policies: Collection[Policy], n: int) -> None:
    """Refuse shared options that `select` would refuse under some policy, or that no policy would use."""
    if shared.is_fetch_list or shared.scoring.seeds is not None:
        raise UsageError("a simulation fetches every round afresh, and takes its seeds from the plan")
    for policy in policies:
        options_for(shared, policy, n, None).check()
    replace(
        options_for(shared, "pagerank", n, None),
        scores=None if "scores" in policies else shared.scores,
        model=None if "learned" in policies else shared.model,
        features=None if "learned" in policies else shared.features,
    ).check()


class Crawler:
    """Chooses each round's pages.

    Side files are matched to the whole web, so it is not an error if one names no page observed so far.
    """

    def __init__(self, web: Graph, seeds: Entries, shared: SelectOptions, keep_unfetched: bool) -> None:
        self._can_pick = web.state.has(Flag.FETCHED) | keep_unfetched
        self._web, self._shared, self._seeds_file = web, shared, seeds.file
        self._seeds, _ = seeds.find(web.nodes)

    def first_round(self, n: int) -> Ints:
        """Breadth first from the seeds. It has no caps, so that every run starts from the same pages."""
        options = SelectOptions(
            "bfs",
            n,
            ScoreOptions(seeds=self._web.nodes.names.take(self._seeds).to_pylist()),
            include=self._shared.include,
            exclude=self._shared.exclude,
            allow_hosts=self._shared.allow_hosts,
        )
        pages = select(self._web, options, among=self._can_pick).ids
        if not len(pages):
            problem = "all that its seeds reach is gone, private or excluded, or was never fetched"
            raise InputError(self._seeds_file, f"{problem}; add a seed")
        return pages

    def crawl(
        self, start: Ints, first_observed: ObservedGraph, policy: Policy, options: SelectOptions, count: int
    ) -> list[Ints]:
        """The pages of round 0, which are `start`, and of `count` more rounds."""
        rounds = [start]
        for number in range(1, count + 1):
            previous = rounds[-1]
            # The same pages lead to the same choice, unless a function has a memory or draws at random.
            is_settled = number > 1 and not callable(policy) and np.array_equal(previous, rounds[-2])
            if is_settled or not len(previous):
                rounds.append(previous)
                continue
            log.info("%s, round %s", options.policy, number)
            observed = first_observed if number == 1 else observe(self._web, previous)
            rounds.append(self.next_round(observed, previous, policy, options))
        return rounds

    def next_round(
        self, observed: ObservedGraph, previous: Ints, policy: Policy, options: SelectOptions
    ) -> Ints:
        """The pages that a policy selects, best first, by their ids in the web."""
        members = observed.members
        if options.policy == "bfs":
            seeds = self._seeds[np.isin(self._seeds, members)]
            starts = self._web.nodes.names.take(seeds if len(seeds) else previous[:1])
            options = replace(options, scoring=replace(options.scoring, seeds=starts.to_pylist()))
        elif callable(policy):
            options = replace(options, scores=_as_scores(policy(observed.graph)))
        elif policy == "scores":
            options = replace(options, scores=_as_scores(self._given_scores[members]))
        if options.cap_by == "clicked-urls" and not self._in_clicked_domain[members].any():
            floor = min(cap for cap in (options.cap_floor, options.domain_cap) if cap is not None)
            options = replace(options, cap_by=None, clicks=None, domain_cap=floor)
        return members[select(observed.graph, options, among=self._can_pick[members]).ids].astype(np.int32)

    @cached_property
    def _given_scores(self) -> Floats:
        assert self._shared.scores is not None
        return given_scores(self._web.nodes, read_entries(self._shared.scores, "scores"))

    @cached_property
    def _in_clicked_domain(self) -> Bools:
        counting = SelectOptions(cap_by="clicked-urls", clicks=self._shared.clicks, cap_floor=0)
        return (domain_limits(self._web, counting) > 0)[self._web.nodes.domains.ids]


def _as_scores(result: Scores | ArrayLike) -> NodeValues:
    """A policy's numbers. Minus infinity, such as the logarithm of 0, is a node with no score."""
    values = np.asarray(result.values if isinstance(result, Scores) else result)
    if values.ndim != 1 or values.dtype.kind not in "biuf" or not (values < np.inf).all():
        raise UsageError("a policy must return a number for each node, in node order, and no NaN or infinity")
    count = len(values)
    return NodeValues("the policy's result", pa.nulls(count), values.astype(float), np.arange(count))
