"""Permanent redirects, followed to the ends of their chains."""

import numpy as np

from linkkit._runtime.arrays import Ints, run_starts


def choose_locations(sources: Ints, times: Ints, targets: Ints) -> tuple[Ints, Ints]:
    """One target for each source: its newest, and of those the first in node order. Sources ascend."""
    order = np.lexsort((targets, -times, sources))
    chosen = order[run_starts(sources[order])]
    return sources[chosen], targets[chosen]


def chain_ends(sources: Ints, targets: Ints) -> Ints:
    """Where each redirect leads in the end, given one for each of some ascending sources.

    A page on a loop is its own end, and a chain that runs into a loop ends where it meets it.
    """
    pages, places = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    starts = places[: len(sources)]
    step = np.arange(len(pages))
    step[starts] = places[len(sources) :]
    # After more steps than there are pages, a walk rests at a chain's end or goes round a loop, and
    # every page of a loop is where some walk then stands.
    resting = _walk_far(step)
    step[resting] = resting
    return np.asarray(pages[_walk_far(step)[starts]])


def _walk_far(step: Ints) -> Ints:
    for _ in range(len(step).bit_length()):
        step = step[step]
    return step.copy()
