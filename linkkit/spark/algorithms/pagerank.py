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
from linkkit.spark.load.graph import Block, GhostExchange, PartitionedGraph, PendingScore
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.urls.names import hash_names

log = logging.getLogger(__name__)

_DEPTH = 8
"""How many rounds' inflows are mixed."""
_SKETCH = 256
"""How many cells a sketch has."""
# A block stops sweeping when this share of its error is left: the next inflow would undo the rest.
_SETTLED = 1e-2


class Teleport(NamedTuple):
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
    """The own nodes that other blocks link to, and so keep copies (ghosts) of."""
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
        codes = (hash_names(block.nodes.names) % (2 * _SKETCH)).astype(np.uint16)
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
    """One block's figures, or their sums. The last three describe the scores that the round began with."""

    sketch: Floats
    """A sketch of the flow that the new scores send, less the flow that they assumed."""
    total: float = 0
    residual: float = 0
    signed_residual: float = 0


_Round = Callable[[_Walk, Inbox], Iterator[Message]]


def pagerank(graph: PartitionedGraph, options: ScoreOptions, teleport: Teleport) -> PendingScore:
    damping, steps, nodes, weights = options.damping, options.iterations, graph.counts.nodes, teleport.weights
    floor = options.tol * (1 - damping) / 8

    def start(block: Block, inbox: Inbox) -> Iterator[Message]:
        walk = _Walk.of(block, damping, weights(block, inbox))
        yield Message(block.exchange.block, "walk", walk)
        if steps is None:
            yield from _swept(walk, _Iterate(walk.teleport, []), np.zeros(len(walk.border)), floor)
        else:
            yield from _stepped(walk, np.full(block.exchange.own_count, 1 / nodes))

    rounds = [graph.each_with(teleport.messages, start).shuffled().checkpoint()]
    with rounds[0].on_topics("walk").cached() as walks, progress.task("PageRank on Spark") as advance:

        def run(work: _Round) -> Messages:
            if len(rounds) > 2:  # the first has the walks, and the last but one may be the answer
                rounds.pop(1).discard()
            last = rounds[-1].on_topics("state", "flow")
            rounds.append(last.reduce(lambda _, inbox: work(inbox["walk"][0], inbox), walks).checkpoint())
            advance(1)
            return rounds[-1]

        for _ in range(steps or 0):
            run(partial(_step, followed=math.fsum(rounds[-1].reports())))
        total = _converge(rounds[0], run, options, floor, nodes) if steps is None else 1.0
    answer = rounds[-2 if steps is None else -1].on_topics("state")
    return PendingScore(answer, lambda _, inbox: (inbox["state"][0].scores / total,))


def _converge(
    first: Messages, run: Callable[[_Round], Messages], options: ScoreOptions, floor: float, nodes: int
) -> float:
    """Run rounds until one finds that the scores it began with are good enough, and return their sum."""
    sketches, rounding = [_Progress(*first.total()).sketch], rounding_error(nodes, options.damping)
    least, stalled, depth = math.inf, 0, _DEPTH
    for count in itertools.count(1):
        sketch, total, residual, signed = run(
            partial(_round, mixture=_mixture(sketches), floor=floor)
        ).total()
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
        sketches = [*sketches, sketch][-depth:]
    return float(total)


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
    return _swept(walk, _Iterate(scores, inflows), assumed, floor, *figures)


def _swept(walk: _Walk, last: _Iterate, assumed: Floats, floor: float, *figures: float) -> Iterator[Message]:
    """Sweep the block's links, given the `assumed` inflow at its border, and send on the flow."""
    exchange, given, scores = walk.exchange, walk.teleport.copy(), last.scores
    given[walk.border] += assumed
    follow, changes = walk.follower(exchange.own), [math.inf]
    while True:
        before, scores = scores, given + follow(scores)
        changes.append(float(np.abs(scores - before).sum()))
        if changes[-1] <= max(_SETTLED * changes[1], floor * scores.sum()) or changes[-1] >= changes[-2]:
            break
    flows = walk.follower()(scores)
    yield Message(exchange.block, "state", last._replace(scores=scores))
    flows[exchange.own] = 0
    yield from exchange.to_owners("flow", flows)
    errors = flows.copy()
    errors[exchange.own][walk.border] = -assumed
    cells: Array = np.bincount(walk.codes, errors, 2 * _SKETCH)
    yield report(_Progress(cells[:_SKETCH] - cells[_SKETCH:], *figures))


def _step(walk: _Walk, inbox: Inbox, followed: float) -> Iterator[Message]:
    return _stepped(walk, walk.exchange.sums("flow", inbox) + (1 - followed) * walk.teleport)


def _stepped(walk: _Walk, scores: Floats) -> Iterator[Message]:
    flows = walk.follower()(scores)
    yield Message(walk.exchange.block, "state", _Iterate(scores, []))
    yield from walk.exchange.partial_sums("flow", flows)
    yield report(float(flows.sum()))
