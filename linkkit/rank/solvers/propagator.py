"""The tuned `Propagator`: steps over `terms`, in fixed point, with `ghosts` for the far ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Floats, Ints, offsets_from, zeros
from linkkit.rank.solvers import term_kernels as kernels
from linkkit.rank.solvers import terms
from linkkit.rank.solvers.ghosts import Ghosts, most_ghosts
from linkkit.rank.solvers.matrix import Update
from linkkit.rank.solvers.term_kernels import RowRange
from linkkit.rank.solvers.transition import Transition
from linkkit.rank.solvers.vectors import elementwise

_LARGEST_SUM = 0.9 * 2.0**63


class TunedPropagator:
    """It leaves out the rows of dangling nodes, from which nothing comes back."""

    steps_per_call = 12

    def __init__(self, walk: Transition) -> None:
        sources, shares, mask = len(walk.shares), walk.shares, 0
        slots = terms.slot_count(sources)
        if walk.links.weights is not None:
            # The mask leaves room for ghosts whether or not the budget does, so that weights round alike.
            mask = (1 << (slots + most_ghosts(sources)).bit_length()) - 1
            shares = elementwise(np.asarray, np.broadcast_to(walk.damping, sources))
        ghosts = Ghosts(sources, slots, mask)
        rows = _terms_of(walk, mask, ghosts)
        self._walk = kernels.Walk(rows, mask, shares, ghosts.copies(), ghosts.are_full)
        self._damping, self._parts = walk.damping, terms.parts_of(rows, resources.threads())
        self._sums = [zeros(slots + ghosts.count, np.int64) for _ in range(2)]

    def propagate(self, mass: Floats, norm: float, steps: int, update: Update) -> None:
        walk, (sums, next_sums) = self._walk, self._sums
        largest_norm = norm * sum(self._damping**step for step in range(steps + 1))
        scale = _LARGEST_SUM / max(largest_norm, 1e-280)

        def start(rows: RowRange) -> None:
            kernels.accumulate(mass, walk.shares, scale, walk.mask, sums, rows)
            kernels.copy_to_ghosts(walk.copies, sums, rows)

        def step(rows: RowRange) -> None:
            kernels.step(walk, scale, mass, sums, next_sums, rows)

        resources.run_all(start, self._parts)
        for _ in range(steps):
            resources.run_all(step, self._parts)
            sums, next_sums = next_sums, sums
        resources.run_all(partial(kernels.finish, walk, scale, mass, next_sums, sums, *update), self._parts)


def _terms_of(walk: Transition, mask: int, ghosts: Ghosts) -> kernels.Terms:
    links, slots, blocks = walk.links, terms.slots_of(walk.is_source), terms.blocks_of(walk.links)
    whole = None
    if links.weights is not None:  # the number of terms is known, so threads can write them in place

        def count(block: slice) -> int:
            return int(np.diff(links.offsets[block.start : block.stop + 1])[walk.is_source[block]].sum())

        starts = offsets_from(np.array([*resources.imap(count, blocks)]))
        whole = zeros(int(starts[-1]) + kernels.PADDING, np.uint64)

    def make(number: int) -> tuple[Ints, Array, Ints]:
        block = blocks[number]
        rows = terms.rows_in(links, walk.is_source, block)
        if whole is None or links.weights is None:
            ends, words = terms.runs_in(rows, slots)
        else:
            ends, words = np.empty(len(rows.ids), np.int64), whole[starts[number] : starts[number + 1]]
            kernels.weigh_links(rows, slots, links.weights, walk.out_weights, mask, ends, words)
        return ends, words, ghosts.far_terms(words, int(slots[block.start]), int(slots[block.stop - 1]))

    def with_ghosts() -> Iterator[terms.TermBlock]:
        for ends, words, far in resources.imap(make, range(len(blocks))):
            ghosts.adopt(words, far)
            yield ends, words

    return terms.joined(with_ghosts(), whole)
