"""PageRank in few rounds, since on a cluster a round costs far more than a sweep over a block's links.

It solves y = v + dPy, where v is the teleport and P drops what pages without links hold; PageRank is y/Σy.
In each round a block takes what flows in from the others as given, and sweeps its own links until they
have settled (block Jacobi). Only the flow between blocks is then left to converge, and that is sped up by
Anderson mixing: the next inflow is the mixture of the last few whose errors cancel best. Errors are linear in
the flows, so the driver finds the mixture from small sketches of them, and that takes no stage of its own.

The stopping rule uses the true residual, r = v + dPy - y.
The L1 error is at most (|r| + |Σr|) / (Σy (1 - d)).
"""

import itertools
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress
from linkkit._runtime.arrays import Array, Floats, Ints
from linkkit.errors import NotConvergedError
from linkkit.graph import Adjacency
from linkkit.rank import ScoreOptions
from linkkit.rank.solvers.transition import rounding_error
from linkkit.spark.load.blocks import Block, GhostExchange
from linkkit.spark.load.graph import PartitionedGraph, PendingScore
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.urls.names import hash_names

log = logging.getLogger(__name__)

_DEPTH = 8
"""How many rounds' inflows are mixed."""
_SKETCH = 256
"""How many cells a sketch has."""
# A block stops sweeping when this share of its error is left: the next inflow would undo the rest.
_SETTLED = 1e-2


@dataclass(frozen=True)
class Teleport:
    """A vector that sums to 1, of which each block works out its own part."""

    weights: Callable[[Block, Inbox], Floats]
    messages: Messages | None = None
    """What `weights` needs in its inbox."""


@dataclass(frozen=True)
class _Walk:
    """A block's part of the random walk, which every round needs."""

    exchange: GhostExchange
    inlinks: Adjacency
    shares: Floats
    """The share of each own node's score that a link of weight 1 carries."""
    teleport: Floats
    border: Ints
    """The own nodes that have ghosts."""
    codes: Array
    """The cell and the sign of each node and ghost in a count sketch (Charikar et al. 2002)."""

    @classmethod
    def of(cls, block: Block, damping: float, teleport: Floats) -> "_Walk":
        exchange, links = block.exchange, block.graph().inlinks
        if links.weights is not None:  # scaled by source, so that no total overflows
            peaks = np.zeros(exchange.size)
            np.maximum.at(peaks, links.indices, links.weights)
            links = replace(links, weights=links.weights / np.where(peaks > 0, peaks, 1)[links.indices])
        totals = np.bincount(links.indices, links.weights, exchange.size)[exchange.own]
        shares = np.divide(damping, totals, out=np.zeros(len(totals)), where=totals > 0)
        border = np.unique(np.concatenate([np.zeros(0, np.int32), *exchange.mirrored.values()]))
        codes = (hash_names(block.names) % (2 * _SKETCH)).astype(np.uint16)
        return cls(exchange, links, shares, teleport, border, codes)

    def follower(self, rows: slice | None = None) -> Callable[[Floats], Floats]:
        """A function from the own nodes' scores to what their links carry to these rows, or to all."""
        matrix, carried = self.inlinks.to_scipy(rows), np.zeros(self.exchange.size)

        def follow(scores: Floats) -> Floats:
            np.multiply(scores, self.shares, out=carried[self.exchange.own])
            return np.asarray(matrix @ carried)

        return follow


class _Iterate(NamedTuple):
    scores: Floats
    inflows: list[Floats]
    """The inflow from other blocks in the last few rounds, which Anderson mixing combines."""


class _Progress(NamedTuple):
    """One block's figures, or their sums. The first three describe the scores that the round began with."""

    total: float
    residual: float
    signed_residual: float
    sketch: Floats
    """A sketch of the flow that the new scores send, less the flow that they assumed."""


def pagerank(graph: PartitionedGraph, options: ScoreOptions, teleport: Teleport) -> PendingScore:
    damping, exact = options.damping, options.iterations is not None
    floor, nodes, weights = options.tol * (1 - damping) / 8, graph.counts.nodes, teleport.weights

    def start(block: Block, inbox: Inbox) -> Iterator[Message]:
        walk = _Walk.of(block, damping, weights(block, inbox))
        yield Message(block.exchange.block, "walk", walk)
        if exact:
            yield from _stepped(walk, np.full(block.exchange.own_count, 1 / nodes))
        else:
            yield from _swept(walk, walk.teleport, [], np.zeros(len(walk.border)), floor, (0, 0, 0))

    first = graph.each_with(teleport.messages, start).shuffled(len(graph)).checkpoint()
    with first.on_topics("walk").cached() as walks, progress.task("PageRank on Spark") as advance:

        def advanced(last: Messages, work: Callable[[_Walk, Inbox], Iterator[Message]]) -> Messages:
            messages = last.on_topics("state", "flow")
            following = messages.reduce(
                len(graph), lambda _, inbox: work(inbox["walk"][0], inbox), walks
            ).checkpoint()
            advance(1)
            return following

        if options.iterations is None:
            last, total = _converge(first, advanced, options, floor, rounding_error(nodes, damping))
        else:
            last, total = _power_steps(first, advanced, options.iterations), 1.0
    return PendingScore(last.on_topics("state"), lambda _, inbox: (inbox["state"][0].scores / total,))


_Advance = Callable[[Messages, Callable[[_Walk, Inbox], Iterator[Message]]], Messages]


def _converge(
    first: Messages, advanced: _Advance, options: ScoreOptions, floor: float, rounding: float
) -> tuple[Messages, float]:
    last, sketches = first, [_Progress(*first.total()).sketch]
    least, stalled, depth = math.inf, 0, _DEPTH
    for count in itertools.count(1):
        sketches = sketches[-depth:]
        following = advanced(last, partial(_round, mixture=_mixture(sketches), floor=floor))
        total, residual, signed, sketch = following.total()
        error = (residual + abs(signed)) / total / (1 - options.damping) + rounding
        log.info("PageRank is within %.1e after %d rounds", error, count)
        if error <= options.tol:
            break
        least, stalled = (residual, 0) if residual < least else (least, stalled + 1)
        if count == options.max_iterations or (stalled > 1 and depth == 1) or rounding >= options.tol:
            raise NotConvergedError(
                f"PageRank is within {error:.1e} after {count} iterations; raise `tol` or `max_iterations`"
            )
        # Mixing can stall. Without it, only rounding can stop the residual from falling.
        if stalled == _DEPTH:
            least, stalled, depth = math.inf, 0, 1
        if last is not first:
            last.discard()
        last, sketches = following, [*sketches, sketch]
    return last, total


def _mixture(sketches: list[Floats]) -> Floats:
    """The weights, summing to 1, under which the errors cancel best."""
    *older, newest = sketches
    changes = np.reshape(older, (-1, _SKETCH)).T - newest[:, None]
    scales = np.maximum(np.linalg.norm(changes, axis=0), np.finfo(float).tiny)
    weights = np.linalg.lstsq(changes / scales, -newest, rcond=1e-8)[0] / scales
    return np.append(weights, 1 - weights.sum())


def _round(walk: _Walk, inbox: Inbox, mixture: Floats, floor: float) -> Iterator[Message]:
    scores, inflows = inbox["state"][0]
    inflow = walk.exchange.sums("flow", inbox)
    residual = walk.teleport + walk.follower(walk.exchange.own)(scores) + inflow - scores
    inflows = [*inflows, inflow[walk.border]][-len(mixture) :]
    assumed = np.maximum(mixture @ np.array(inflows), 0)
    figures = scores.sum(), np.abs(residual).sum(), residual.sum()
    return _swept(walk, scores, inflows, assumed, floor, figures)


def _swept(
    walk: _Walk,
    scores: Floats,
    inflows: list[Floats],
    assumed: Floats,
    floor: float,
    figures: tuple[float, float, float],
) -> Iterator[Message]:
    """Sweep the block's links, given the `assumed` inflow at its border, and send on the flow."""
    exchange, given = walk.exchange, walk.teleport.copy()
    given[walk.border] += assumed
    follow, changes = walk.follower(exchange.own), [math.inf]
    while True:
        before, scores = scores, given + follow(scores)
        changes.append(float(np.abs(scores - before).sum()))
        if changes[-1] <= max(_SETTLED * changes[1], floor * scores.sum()) or changes[-1] >= changes[-2]:
            break
    flows = walk.follower()(scores)
    yield Message(exchange.block, "state", _Iterate(scores, inflows))
    flows[exchange.own] = 0
    yield from exchange.to_owners("flow", flows)
    errors = flows.copy()
    errors[exchange.own][walk.border] = -assumed
    cells: Array = np.bincount(walk.codes, errors, 2 * _SKETCH)
    yield report(_Progress(*figures, cells[:_SKETCH] - cells[_SKETCH:]))


def _power_steps(first: Messages, advanced: _Advance, steps: int) -> Messages:
    last = first
    for _ in range(steps):
        following = advanced(last, partial(_step, followed=math.fsum(last.reports())))
        if last is not first:
            last.discard()
        last = following
    return last


def _step(walk: _Walk, inbox: Inbox, followed: float) -> Iterator[Message]:
    return _stepped(walk, walk.exchange.sums("flow", inbox) + (1 - followed) * walk.teleport)


def _stepped(walk: _Walk, scores: Floats) -> Iterator[Message]:
    flows = walk.follower()(scores)
    yield Message(walk.exchange.block, "state", _Iterate(scores, []))
    yield from walk.exchange.partial_sums("flow", flows)
    yield report(float(flows.sum()))
