"""Redirects, followed to the ends of their chains."""

import numpy as np

from linkkit._runtime.arrays import Ints, run_starts


def standing_locations(sources: Ints, times: Ints, targets: Ints, *tie_breakers: Ints) -> Ints:
    """The place of one redirect for each source: its newest, and of those the first in node order."""
    order = np.lexsort((*tie_breakers, targets, -times, sources))
    return np.asarray(order[run_starts(sources[order])])


def chain_ends(sources: Ints, targets: Ints) -> Ints:
    """Where each redirect leads in the end, given one for each of some ascending sources.

    A page on a loop is its own end, and a chain that runs into a loop ends where it meets it.
    """
    pages, places = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    starts = places[: len(sources)]
    step = np.arange(len(pages))
    step[starts] = places[len(sources) :]
    # After more steps than there are pages, a walk has reached a chain's end or is going round a loop. Every
    # page of a loop is then the place of some walk, so making those places ends cuts all loops.
    resting = _walk_far(step)
    step[resting] = resting
    return np.asarray(pages[_walk_far(step)[starts]])


def _walk_far(step: Ints) -> Ints:
    """Where each page leads after more steps than there are pages, by pointer doubling."""
    for _ in range(len(step).bit_length()):
        step = step[step]
    return step.copy()
