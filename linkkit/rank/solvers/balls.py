"""Balls of growing radius round every node, as `harmonic` describes them.

A step pushes only the balls that the last step changed, so its work is that of their links, and a graph
with a few very long paths does not pay for all its nodes at every step.
"""

import math
from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Array, Floats, Ints, spans, zeros
from linkkit._runtime.jit import kernel, prefetch
from linkkit.graph import Adjacency

UNIT = 8 * math.lcm(*range(1, 31))
"""Exact sums are made of whole numbers of 1/UNIT, so that equal scores are equal in any order of adding."""
_WIDTH = 64
_BYTES_PER_NODE = 2 * _WIDTH + 25
# A kernel cannot be interrupted, so it comes back after about this many links.
_LINKS_PER_CALL = 1 << 26
_LOOK_AHEAD = np.uint64(64)


def _empty_weights() -> Floats:
    """What the empty registers add to the sum of 2^-register, by their number.

    This is the σ of Ertl (2017), with which one formula serves sets of every size, and never shrinks.
    """
    shares, powers = np.arange(_WIDTH) / _WIDTH, 2.0 ** np.arange(1, 16)
    sigma = shares + (shares[:, None] ** powers * powers / 2).sum(axis=1)
    return np.append(_WIDTH * sigma, np.inf)


_EMPTY_WEIGHTS = _empty_weights()
_SCALE = 0.709 * _WIDTH**2  # Flajolet and others (2007) give this constant for 64 registers


class Members(NamedTuple):
    """The nodes that balls are made of: each one's part, its byte there, and that byte's value."""

    nodes: Ints | None
    """Their ids, or None if every node is a member."""
    parts: Ints
    places: Ints
    values: Array
    exact: bool
    """Whether the bytes are a bit set rather than a HyperLogLog counter."""


class _Balls(NamedTuple):
    """The members of one part that are in each ball."""

    exact: bool
    balls: Array
    grown: Array
    """The same balls, as the step in hand makes them."""
    sizes: Floats
    sums: Floats
    changed: Ints
    touched: Ints
    is_touched: Array


def grow_balls(links: Adjacency, members: Members) -> tuple[Array, Array]:
    """Each node's sum of `UNIT`/distance over members at distance 2 or more, and how many reach it."""
    count, part_count = links.node_count, int(members.parts.max(initial=0)) + 1
    at_once = min(resources.threads(), resources.Share.VECTORS.holds(_BYTES_PER_NODE * count + 1))

    def grow(part: int) -> tuple[Floats, Floats]:
        state = _Balls(
            members.exact, _cache_lines(count), _cache_lines(count), zeros(count), zeros(count),
            zeros(count, np.int32), zeros(count + 1, np.int32), zeros(count, bool),
        )  # fmt: skip
        radius, changed = 0, _start(state, members, np.flatnonzero(members.parts == part))
        while changed and not resources.is_abandoned():
            radius, changed = _grow(state, links.offsets, links.indices, radius, changed)
        return state.sums, state.sizes

    farther, reach = zeros(count, np.int64 if members.exact else np.float64), zeros(count, np.float32)
    with progress.task("Measuring distances", part_count) as advance:
        for group in spans(part_count, at_once):
            for sums, sizes in resources.imap(grow, range(part_count)[group]):
                np.add(farther, sums, out=farther, dtype=farther.dtype, casting="unsafe")
                reach += sizes
                advance(1)
            del sums, sizes  # before the next group takes its memory
    return farther, reach


def _start(state: _Balls, members: Members, own: Ints) -> int:
    """Put each of these members in its own ball. Returns how many balls grew."""
    nodes = own if members.nodes is None else members.nodes[own]
    state.grown[nodes, members.places[own]], state.touched[: len(own)] = members.values[own], nodes
    return _settle(state, len(own), 0.0)


def _cache_lines(count: int) -> Array:
    """Zeros, aligned so that reading a row fetches one line."""
    memory = zeros((count + 1) * _WIDTH, np.uint8)
    return memory[-memory.ctypes.data % _WIDTH :][: count * _WIDTH].reshape(count, _WIDTH)


@kernel
def _grow(state: _Balls, offsets: Ints, targets: Ints, radius: int, changed: int) -> tuple[int, int]:
    work = 0
    while changed and work < _LINKS_PER_CALL:
        radius += 1
        touched, pushed = _push(state, offsets, targets, changed)
        changed = _settle(state, touched, np.rint(UNIT / radius) if radius > 1 else 0.0)
        work += pushed + touched
    return radius, changed


@kernel
def _push(state: _Balls, offsets: Ints, targets: Ints, changed: int) -> tuple[int, int]:
    """Add each changed ball to those of its targets. Returns the nodes touched and the links followed."""
    balls, grown, touched, is_touched = state.balls, state.grown, state.touched, state.is_touched
    count, pushed, last = 0, 0, np.uint64(len(targets) - 1)
    for node in state.changed[:changed]:
        source = np.uint32(node)
        for link in range(np.uint64(offsets[node]), np.uint64(offsets[node + 1])):
            # Changed balls are mostly neighbours, so the links that lie ahead will be followed soon.
            prefetch(grown, np.uint64(_WIDTH) * np.uint64(targets[min(link + _LOOK_AHEAD, last)]))
            target = np.uint32(targets[link])
            if state.exact:
                for place in range(_WIDTH):
                    grown[target, place] |= balls[source, place]
            else:
                for place in range(_WIDTH):
                    grown[target, place] = max(grown[target, place], balls[source, place])
            touched[np.uint64(count)] = target
            count += not is_touched[target]
            is_touched[target] = True
        pushed += offsets[node + 1] - offsets[node]
    if count > len(is_touched) // 32:  # so many that a scan is worth it, to visit them in order
        count = 0
        for node in range(len(is_touched)):
            touched[np.uint64(count)] = node
            count += is_touched[node]
    return count, pushed


@kernel
def _settle(state: _Balls, touched: int, weight: float) -> int:
    """Keep the touched balls that grew, and credit each new member. Returns how many grew."""
    balls, grown = state.balls.view(np.uint64), state.grown.view(np.uint64)
    count = 0
    for signed in state.touched[:touched]:
        node, difference = np.uint32(signed), np.uint64(0)
        state.is_touched[node] = False
        for word in range(_WIDTH // 8):
            difference |= balls[node, word] ^ grown[node, word]
            balls[node, word] = grown[node, word]
        if difference:
            size = _count_bits(grown, node) if state.exact else _estimate(state.grown, node)
            state.sums[node] += (size - state.sizes[node]) * weight
            state.sizes[node], state.changed[count] = size, node
            count += 1
    return count


@kernel
def _count_bits(words: Array, node: np.uint32) -> float:
    count = 0
    for place in range(_WIDTH // 8):
        word = np.int64(words[node, place])
        while word:  # this compiles to a population count
            word &= word - 1
            count += 1
    return float(count)


@kernel
def _estimate(registers: Array, node: np.uint32) -> float:
    # The narrow types are what lets the loop work on many registers at once.
    total, empty = np.uint32(0), np.uint8(0)
    for place in range(_WIDTH):
        total = np.uint32(total + (np.uint32(1 << 25) >> np.uint32(registers[node, place] & 31)))
        empty = np.uint8(empty + np.uint8(registers[node, place] == 0))
    return float(_SCALE / (total * 2.0**-25 - empty + _EMPTY_WEIGHTS[empty]))
