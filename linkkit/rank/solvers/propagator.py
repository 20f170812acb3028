"""The tuned `Propagator`: steps over `terms`, in fixed point, with `ghosts` for the far ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Floats, Ints, zeros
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
        rows = terms.joined(_term_blocks(walk, mask, ghosts))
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


def _term_blocks(walk: Transition, mask: int, ghosts: Ghosts) -> Iterator[terms.TermBlock]:
    links, slots = walk.links, terms.slots_of(walk.is_source)

    def make(block: slice) -> tuple[Ints, Array, Ints]:
        rows = terms.rows_in(links, walk.is_source, block)
        if links.weights is None:
            ends, words = terms.made_by(kernels.find_runs, rows, slots)
        else:
            ends, words = terms.made_by(
                kernels.weigh_links, rows, slots, links.weights, walk.out_weights, mask
            )
        return ends, words, ghosts.far_terms(words, int(slots[block.start]), int(slots[block.stop - 1]))

    for ends, words, far in resources.imap(make, terms.blocks_of(links)):
        ghosts.adopt(words, far)
        yield ends, words
