"""HITS. The authorities are the top eigenvector of M = AᵀA that steps from equal hubs lead to.

Plain steps can take thousands of rounds. So each round takes the best blend of three vectors: the
authorities, what a step would change in them, and their last change (Knyazev's LOBPCG). All three come from
the first authorities by steps, so the limit is the same, even where the top eigenvalue is repeated.
"""

import itertools
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress
from linkkit._runtime.arrays import Floats
from linkkit.errors import NotConvergedError
from linkkit.rank import ScoreOptions
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.graph import Built
from linkkit.spark.runtime.shuffle import Inbox, Letter, Mail, report

log = logging.getLogger(__name__)

# The error is the change over the gap between eigenvalues, so aim lower than is asked, but not into noise.
_MARGIN, _NOISE = 100, 1e-13
_PATIENCE = 10


class _State(NamedTuple):
    """Over nodes and ghosts."""

    basis: Floats
    """The authorities, the residual, and the last change."""
    images: Floats
    """M times the first and the last of those. The residual's is in the post."""


class _Figures(NamedTuple):
    """Of one block's own nodes, or summed over all."""

    gram: Floats
    """The basis times itself."""
    energy: Floats
    """The basis times M times itself."""
    sums: Floats
    """Of the basis."""
    hub_sum: float
    changes: Floats
    """The L1 size of the residual, and of the hubs that it makes."""


def hits(graph: Built, options: ScoreOptions) -> tuple[Mail, Callable[[Block, Inbox], tuple[Floats, ...]]]:
    """Kept letters, and how a block gets its authorities and hubs from them."""
    peak = max(graph.each(_peak).keep().reports()) if graph.options.weighted else min(graph.census.links, 1)
    first = graph.each(partial(_start, peak=peak or 1)).delivered(len(graph)).keep()
    with first.about("links").cached() as links, first.about("post").cached() as posts:
        last = _converge(first, links, posts, len(graph), options) if peak else first
        final = last.about("state").reduce(len(graph), _finish, links).keep()
    totals = np.maximum(final.total(), np.finfo(float).tiny)
    return final.about("hits"), lambda _, inbox: tuple(inbox["hits"][0] / totals[:, None])


def _converge(first: Mail, links: Mail, posts: Mail, blocks: int, options: ScoreOptions) -> Mail:
    last, blend, eigenvalue = first, np.array([0.0, 1.0, 0.0]), 0.0
    least, stalled = math.inf, 0
    with progress.task("HITS on Spark") as advance:
        for count in itertools.count():
            letters = last.about("votes").reduce(blocks, _sum_votes, posts) + last.about("state")
            following = letters.reduce(blocks, partial(_round, blend, eigenvalue), links).keep()
            if last is not first:
                last.discard()
            last, figures = following, _Figures(*following.total())
            advance(1)
            if count:
                change = 2 * max(figures.changes / [figures.sums[0], figures.hub_sum]) / eigenvalue
                log.info("a step changes HITS by %.1e after %d rounds", change, count)
                least, stalled = (change, 0) if change < least else (least, stalled + 1)
                is_last = count == options.max_iterations or (
                    stalled >= _PATIENCE and least < _MARGIN * _NOISE
                )
                if change < options.tol and (is_last or change < max(options.tol / _MARGIN, _NOISE)):
                    break
                if is_last:
                    mend = "--max-iterations or --tol" if count == options.max_iterations else "--tol"
                    raise NotConvergedError(
                        f"HITS is at {change:.1e} after {count:,} iterations; raise {mend}"
                    )
            blend, eigenvalue = _best_blend(figures)
    return last


def _best_blend(figures: _Figures) -> tuple[Floats, float]:
    """The unit vector in the span of the basis that M stretches most, and by how much."""
    lengths = np.sqrt(figures.gram.diagonal())
    scales = np.divide(1, lengths, out=np.zeros(3), where=lengths > 0)
    spreads, axes = np.linalg.eigh(figures.gram * np.outer(scales, scales))
    solid = spreads > 1e-10
    frame = scales[:, None] * axes[:, solid] / np.sqrt(spreads[solid])
    values, vectors = np.linalg.eigh(frame.T @ figures.energy @ frame)
    blend = frame @ vectors[:, -1]
    return math.copysign(1, blend @ figures.sums) * blend, values[-1]


def _peak(block: Block) -> Iterator[Letter]:
    """Weights are divided by the largest, so that no product overflows."""
    yield report(float(block.graph().inlinks.to_scipy().data.max(initial=0)))


def _start(block: Block, peak: float) -> Iterator[Letter]:
    """The first authorities pose as the image of a residual, which the first round makes the residual."""
    post, links = block.post, block.graph().inlinks
    links = links if links.weights is None else replace(links, weights=links.weights / peak)
    yield Letter(post.block, "post", post)
    yield Letter(post.block, "links", (post, links))
    yield Letter(post.block, "state", _State(np.zeros((3, post.size)), np.zeros((2, post.size))))
    yield from post.partial_sums("votes", links.to_scipy() @ np.ones(post.size))


def _sum_votes(_: int, inbox: Inbox) -> Iterator[Letter]:
    (post,) = inbox["post"]
    yield from post.to_ghosts("image", post.sums("votes", inbox))


def _round(blend: Floats, eigenvalue: float, block: int, inbox: Inbox) -> Iterator[Letter]:
    ((post, links),), ((basis, images),) = inbox["links"], inbox["state"]
    change = blend[1:] @ basis[1:]
    change_image = blend[1] * post.from_owners("image", inbox) + blend[2] * images[1]
    authorities, image = blend[0] * basis[0] + change, blend[0] * images[0] + change_image
    state = _State(
        np.array([authorities, image - eigenvalue * authorities, change]), np.array([image, change_image])
    )
    matrix = links.to_scipy()
    hubs = matrix.T @ state.basis.T
    yield Letter(block, "state", state)
    yield from post.partial_sums("votes", matrix @ hubs[:, 1])
    own, changes = state.basis[:, post.own], np.abs([state.basis[1, post.own], hubs[post.own, 1]]).sum(axis=1)
    yield report(_Figures(own @ own.T, hubs.T @ hubs, own.sum(axis=1), hubs[:, 0].sum(), changes))


def _finish(block: int, inbox: Inbox) -> Iterator[Letter]:
    ((post, links),), (state,) = inbox["links"], inbox["state"]
    authorities = np.maximum(state.basis[0], 0)
    columns = np.array([authorities, links.to_scipy().T @ authorities])[:, post.own]
    yield Letter(block, "hits", columns)
    yield report(columns.sum(axis=1))
