"""The cache of arrays that are derived from a graph, such as its transpose and its scores."""

from collections.abc import Callable

from linkkit._runtime.arrays import Array

Arrays = dict[str, Array]


class Cache:
    """Named bundles of arrays, each computed once. A store's graphs have one that lasts on disk."""

    def __init__(self) -> None:
        self._bundles: dict[str, Arrays] = {}

    def get(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """The bundle of this name, read-only. The name must cover whatever `compute` depends on."""
        if name not in self._bundles:
            bundle = self._fetch(name, compute)
            for array in bundle.values():
                array.flags.writeable = False
            self._bundles[name] = bundle
        return self._bundles[name]

    def _fetch(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        return compute()
