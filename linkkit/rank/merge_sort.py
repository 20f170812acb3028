"""The merging half of an external merge sort, for more scores than the memory budget can sort at once."""

from collections.abc import Iterable, Iterator

import numpy as np

from linkkit._runtime.arrays import Array, Ints, Spool, zeros


def merge_runs(values: Array, runs: Iterable[Ints], count: int, at_once: int) -> Ints:
    """The first `count` places of some runs, by falling value, sorting about `at_once` of them at a time.

    Each run holds places in `values`, best first. Among equal values, an earlier run comes first.
    """
    keys, places, ends = Spool(values.dtype), Spool(np.int64), []
    for run in runs:
        keys.append(-values[run])
        places.append(run)
        ends.append(len(places))
    result, filled, stride = zeros(count, np.int64), 0, max(at_once // len(ends), 1)
    for part in _merged(np.split(keys.finish(), ends[:-1]), np.split(places.finish(), ends[:-1]), stride):
        wanted = part[: count - filled]
        result[filled : filled + len(wanted)] = wanted
        filled += len(wanted)
        if filled == count:
            break
    return result


def _merged(keys: list[Array], places: list[Ints], stride: int) -> Iterator[Ints]:
    """The places of some sorted runs, in order of their keys.

    Every `stride`th key of each run is a splitter (regular sampling: Shi and Schaeffer 1992), so no run has
    more than `stride` keys between two splitters. Keys that equal a splitter may be many, but need no sort.
    """
    splitters = np.unique(np.concatenate([run[::-stride] for run in keys]))
    starts = [0] * len(keys)
    for splitter in splitters:
        below = [slice(start, run.searchsorted(splitter)) for start, run in zip(starts, keys, strict=True)]
        order = np.argsort(_joined(keys, below), kind="stable")
        yield _joined(places, below)[order]
        starts = [int(run.searchsorted(splitter, "right")) for run in keys]
        yield from (run[span.stop : stop] for run, span, stop in zip(places, below, starts, strict=True))


def _joined(runs: list[Array], parts: list[slice]) -> Array:
    return np.concatenate([run[part] for run, part in zip(runs, parts, strict=True)])
