"""The tuned products for weighted links. One thread adds each row, so threads cannot change a bit."""

from linkkit._runtime.arrays import Bools, Floats, zeros
from linkkit.graph import Adjacency
from linkkit.rank.solvers import link_kernels as kernels
from linkkit.rank.solvers.sums import row_sums
from linkkit.rank.solvers.vectors import scattered, selected


class WeightedMatrix:
    """A `Matrix`."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._links, self._is_source = inlinks, is_source

    def times(self, values: Floats) -> Floats:
        return row_sums(self._links, scattered(values, self._is_source))

    def transposed_times(self, values: Floats) -> Floats:
        result = zeros(len(values))
        kernels.scatter(kernels.Inlinks.of(self._links), values, result)
        return selected(result, self._is_source)
