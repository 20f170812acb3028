"""The compiled loops behind `arrays`."""

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import kernel, prefetch

_LOOK_AHEAD = np.uint64(128)


@kernel
def count_ids(ids: Array, counts: Ints) -> None:
    last = np.uint64(len(ids) - 1)
    for place in range(np.uint64(len(ids))):
        prefetch(counts, ids[min(place + _LOOK_AHEAD, last)])
        counts[ids[place]] += 1
