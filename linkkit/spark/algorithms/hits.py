"""HITS. The authorities are the top eigenvector of M = AᵀA, as power steps from equal hubs would find it.

Plain steps can take thousands of rounds. So each round takes the best mixture of three vectors: the
authorities, what a step would change in them, and their last change (Knyazev's LOBPCG). All three come from
the first authorities by steps, so the limit is the same, even where the top eigenvalue is repeated.
"""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress
from linkkit._runtime.arrays import Floats
from linkkit.errors import NotConvergedError
from linkkit.rank import ScoreOptions
from linkkit.rank.hits import MAX_ITERATIONS
from linkkit.spark.load.graph import Block, PartitionedGraph, PendingScore
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report

log = logging.getLogger(__name__)

# The error is the last change divided by the gap between eigenvalues. So aim below the tolerance, but stay
# above rounding noise.
_MARGIN, _NOISE = 100, 1e-13
_PATIENCE = 10
"""After this many rounds with no progress, near the level of noise, the iteration gives up."""


class _SearchSpace(NamedTuple):
    """The vectors that LOBPCG combines. Each has an entry for every node and ghost."""

    basis: Floats
    """The authorities, the residual, and the last change."""
    images: Floats
    """M times the first and the last of those. M times the residual arrives in the next round's messages."""


class _Products(NamedTuple):
    """Inner products over one block's own nodes, or their sums over all blocks."""

    gram: Floats
    """The basis times itself."""
    energy: Floats
    """The basis times M times itself."""
    sums: Floats
    """The sum of each vector of the basis."""
    hub_sum: float
    changes: Floats
    """The L1 size of the residual, and of the hubs that it makes."""


def hits(graph: PartitionedGraph, options: ScoreOptions) -> PendingScore:
    largest = min(graph.counts.links, 1)
    if graph.options.weighted:
        largest = max(graph.each(_largest_weight).reports())
    first = graph.each(partial(_start, largest=largest or 1)).shuffled().checkpoint()
    with first.on_topics("links").cached() as links, first.on_topics("exchange").cached() as exchanges:
        last = _converge(first, links, exchanges, options) if largest else first
        final = last.on_topics("state").reduce(_finish, links).checkpoint()
    totals = np.maximum(final.total(), np.finfo(float).tiny)
    return PendingScore(final.on_topics("hits"), lambda _, inbox: inbox["hits"][0] / totals[:, None])


def _converge(first: Messages, links: Messages, exchanges: Messages, options: ScoreOptions) -> Messages:
    last, mixture, eigenvalue = first, np.array([0.0, 1.0, 0.0]), 0.0
    least, stalled, limit = math.inf, 0, options.max_iterations or MAX_ITERATIONS
    with progress.task("HITS on Spark") as advance:
        for count in itertools.count():
            images = last.on_topics("products").reduce(_sum_products, exchanges)
            messages = images + last.on_topics("state")
            following = messages.reduce(partial(_round, mixture, eigenvalue), links).checkpoint()
            if last is not first:
                last.discard()
            last, products = following, _Products(*following.total())
            advance(1)
            if count:
                change = 2 * max(products.changes / [products.sums[0], products.hub_sum]) / eigenvalue
                log.info("a step changes HITS by %.1e after %d rounds", change, count)
                least, stalled = (change, 0) if change < least else (least, stalled + 1)
                is_last = count == limit or (stalled >= _PATIENCE and least < _MARGIN * _NOISE)
                if change < options.tol and (is_last or change < max(options.tol / _MARGIN, _NOISE)):
                    break
                if is_last:
                    remedy = "`max_iterations` or `tol`" if count == limit else "`tol`"
                    raise NotConvergedError(
                        f"HITS is at {change:.1e} after {count:,} iterations; raise {remedy}"
                    )
            mixture, eigenvalue = _best_mixture(products)
    return last


def _best_mixture(products: _Products) -> tuple[Floats, float]:
    """The Rayleigh-Ritz step: the unit vector in the basis's span that M stretches most, and by how much."""
    lengths = np.sqrt(products.gram.diagonal())
    scales = np.divide(1, lengths, out=np.zeros(3), where=lengths > 0)
    spreads, axes = np.linalg.eigh(products.gram * np.outer(scales, scales))
    independent = spreads > 1e-10
    frame = scales[:, None] * axes[:, independent] / np.sqrt(spreads[independent])
    values, vectors = np.linalg.eigh(frame.T @ products.energy @ frame)
    mixture = frame @ vectors[:, -1]
    return math.copysign(1, mixture @ products.sums) * mixture, values[-1]


def _largest_weight(block: Block) -> Iterator[Message]:
    """Weights are divided by the largest, so that no product overflows."""
    yield report(float(block.graph().inlinks.to_scipy().data.max(initial=0)))


def _start(block: Block, largest: float) -> Iterator[Message]:
    """Send the first authorities as if they were M times a residual, so that round 0 is like the others."""
    exchange, links = block.exchange, block.graph().inlinks
    links = links if links.weights is None else replace(links, weights=links.weights / largest)
    yield Message(exchange.block, "exchange", exchange)
    yield Message(exchange.block, "links", (exchange, links))
    nothing = _SearchSpace(np.zeros((3, exchange.size)), np.zeros((2, exchange.size)))
    yield Message(exchange.block, "state", nothing)
    yield from exchange.partial_sums("products", links.to_scipy() @ np.ones(exchange.size))


def _sum_products(_: int, inbox: Inbox) -> Iterator[Message]:
    (exchange,) = inbox["exchange"]
    yield from exchange.to_ghosts("image", exchange.sums("products", inbox))


def _round(mixture: Floats, eigenvalue: float, block: int, inbox: Inbox) -> Iterator[Message]:
    ((exchange, links),), ((basis, images),) = inbox["links"], inbox["state"]
    change = mixture[1:] @ basis[1:]
    change_image = mixture[1] * exchange.from_owners("image", inbox) + mixture[2] * images[1]
    authorities, image = mixture[0] * basis[0] + change, mixture[0] * images[0] + change_image
    state = _SearchSpace(
        np.array([authorities, image - eigenvalue * authorities, change]), np.array([image, change_image])
    )
    matrix = links.to_scipy()
    hubs = matrix.T @ state.basis.T
    yield Message(block, "state", state)
    yield from exchange.partial_sums("products", matrix @ hubs[:, 1])
    own = state.basis[:, exchange.own]
    changes = np.abs([own[1], hubs[exchange.own, 1]]).sum(axis=1)
    yield report(_Products(own @ own.T, hubs.T @ hubs, own.sum(axis=1), hubs[:, 0].sum(), changes))


def _finish(block: int, inbox: Inbox) -> Iterator[Message]:
    ((exchange, links),), (state,) = inbox["links"], inbox["state"]
    authorities = np.maximum(state.basis[0], 0)
    columns = np.array([authorities, links.to_scipy().T @ authorities])[:, exchange.own]
    yield Message(block, "hits", columns)
    yield report(columns.sum(axis=1))
