"""PageRank's tuned steps among the sources: over `terms`, in fixed point, with `ghosts` for the far ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Floats, Ints, spans, zeros
from linkkit._runtime.jit import fetch_add, kernel, prefetch, sched_yield
from linkkit.rank.solvers import terms
from linkkit.rank.solvers.ghosts import Copies, Ghosts, copy_to_ghosts, most_ghosts
from linkkit.rank.solvers.sums import Inlinks
from linkkit.rank.solvers.terms import CHUNK, ONE, RowRange, Terms, accumulate, sum_terms
from linkkit.rank.solvers.transition import Transition

# Rounded chances may add up to a little over 1.
_LARGEST_SUM = 0.9 * 2.0**63
# A task's sums are still in the cache when they are copied to ghosts. Threads must have tasks to share, too.
_ROWS_PER_TASK, _TASKS_PER_THREAD = 1 << 15, 8
# A kernel cannot be interrupted, so it comes back after the step that takes it past this many terms.
_TERMS_PER_CALL = 1 << 28
_LOOK_AHEAD = np.uint64(64)
_BEGUN, _DONE = range(2)


class _Walk(NamedTuple):
    terms: Terms
    shares: Floats
    copies: Copies
    tasks: Ints
    """The first row of each of a step's tasks, and the row past its last."""
    sums: Ints
    """Two integer vectors. A step reads one and writes the other."""


class TunedPropagator:
    """It leaves out the rows of dangling nodes, from which nothing comes back."""

    def __init__(self, walk: Transition) -> None:
        sources = len(walk.shares)
        slots, most = terms.slot_count(sources), most_ghosts(sources, walk.links.link_count)
        # The mask leaves room for ghosts whether or not the budget does, so that weights round alike.
        mask = 0 if walk.links.weights is None else (1 << (slots + most).bit_length()) - 1
        ghosts = Ghosts(most, slots, mask)
        rows = terms.joined(_blocks_of_terms(walk, mask, ghosts))
        rows = rows._replace(mask=mask, prefetches=ghosts.are_full or ghosts.count > sources)
        tasks = terms.parts_of(rows, max(sources // _ROWS_PER_TASK, _TASKS_PER_THREAD * resources.threads()))
        copies, sums = ghosts.copies(), zeros(2 * (slots + ghosts.count), np.int64).reshape(2, -1)
        self._walk = _Walk(rows, walk.shares, copies, np.array(tasks), sums)

    def __call__(self, mass: Floats, norm: float, vectors: Floats) -> None:
        walk, scale = self._walk, _LARGEST_SUM / max(norm, 1e-280)
        threads = min(resources.threads(), len(walk.tasks))
        for steps in spans(len(vectors) + 1, _TERMS_PER_CALL // len(walk.terms.words) + 1):
            arguments = walk, mass, scale, vectors, (steps.start, steps.stop), np.zeros(2, np.int64)
            resources.run_all(lambda shared: _take_steps(*shared), [arguments] * threads)


def _blocks_of_terms(walk: Transition, mask: int, ghosts: Ghosts) -> Iterator[tuple[Ints, Array]]:
    links, slots = walk.links, terms.slots_of(walk.is_source)

    def weighted_in(block: slice) -> tuple[Ints, Array]:
        rows = block.start + np.flatnonzero(walk.is_source[block])
        ends = np.cumsum(links.offsets[rows + 1] - links.offsets[rows])
        words = np.empty(ends[-1] if len(ends) else 0, np.uint64)
        _weigh_links(Inlinks.of(links), rows, slots, walk.out_weights, walk.damping, mask, words)
        return ends, words

    def make(block: slice) -> tuple[Ints, Array, Ints]:
        ends, words = weighted_in(block) if mask else terms.runs_in(links, block, walk.is_source, slots)
        return ends, words, ghosts.far_terms(words, int(slots[block.start]), int(slots[block.stop - 1]))

    for ends, words, far in resources.imap(make, links.blocks(terms.BLOCK_LINKS)):
        ghosts.adopt(words, far)
        yield ends, words


@kernel
def _weigh_links(
    links: Inlinks, rows: Ints, slots: Array, totals: Floats, damping: float, mask: int, words: Array
) -> None:
    """Write these rows' terms. Chances are rounded to the nearest that the mask allows."""
    (offsets, sources, weights), end, last = links, np.uint64(0), np.uint64(len(links.sources) - 1)
    for row in rows:
        for link in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            coming = sources[min(link + _LOOK_AHEAD, last)]
            prefetch(slots, coming)
            prefetch(totals, coming)
            chance = weights[link] / totals[sources[link]] if weights[link] else 0.0
            units = min(chance * damping * 2.0**63 + mask / 2, 2.0**63 - 2**11)
            words[end] = np.uint64(units) & ~np.uint64(mask) | slots[sources[link]] + ONE
            end += ONE


@kernel
def _take_steps(
    walk: _Walk, mass: Floats, scale: float, vectors: Floats, steps: tuple[int, int], counters: Ints
) -> None:
    """Take tasks in turn with whichever other threads call this. Step 0 only brings in the mass.

    A step can take under a millisecond, so threads wait for its end here. The pool is too slow to wake them.
    """
    count, task = len(walk.tasks), fetch_add(counters, _BEGUN, 1)
    while task < (steps[1] - steps[0]) * count:
        while fetch_add(counters, _DONE, 0) < task - task % count:
            sched_yield()
        step, (first, stop) = steps[0] + task // count, walk.tasks[task % count]
        values, sums = vectors[step - 1] if step else mass, walk.sums[step % 2]
        # `high_product` takes a chance for half of what it is.
        unit = (2 if walk.terms.mask else 1) / scale
        for start in range(first, stop, CHUNK):
            rows = start, min(start + CHUNK, stop)
            if step:
                sum_terms(walk.terms, walk.sums[1 - step % 2], unit, values, rows)
            if step < len(vectors):
                _send(walk, values, scale, sums, rows)
        if step < len(vectors):
            copy_to_ghosts(walk.copies, sums, (first, stop))
        fetch_add(counters, _DONE, 1)
        task = fetch_add(counters, _BEGUN, 1)


@kernel
def _send(walk: _Walk, values: Floats, scale: float, sums: Ints, chunk: RowRange) -> None:
    """Put a chunk's values where the next step's terms read them."""
    if walk.terms.mask:
        own, slots = values[chunk[0] : chunk[1]], sums[chunk[0] + chunk[0] // CHUNK + 1 :]
        for place in range(np.uint64(len(own))):
            slots[place] = np.rint(own[place] * scale)
    else:
        accumulate(values, walk.shares, scale, sums, chunk)
