"""Kernels over names, given as `offsets` into `text`. They skip the long prefixes that URLs share."""

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.jit import WIDTH, count_equal, kernel
from linkkit._runtime.sort_kernel import sort_by_high_half

_SLASH, _DOT, _AMPERSAND, _SEMICOLON, _EQUALS, _AT, _UPPER_Z, _UNDERSCORE, _A, _Z, _TILDE = b"/.&;=@Z_az~"
_PAST_SCHEME = len("https://")
_STEP = 3
_LOW = 2**32 - 1
_ONE = np.uint64(1)


@kernel
def number_origins(offsets: Ints, text: Array, ids: Ints, bounds: Ints) -> int:
    """Number the runs of URLs that share a `scheme://authority/`, and return their count.

    Text with no such slash is taken whole. A row of `bounds` gets each run's origin, as a range of `text`.
    """
    count = start = length = 0
    is_origin = False
    for url in range(np.uint64(len(ids))):
        own, stop = offsets[url], offsets[url + _ONE]
        if not (is_origin and _shared_length(text, own, start, min(length, stop - own)) == length):
            slash = own + _PAST_SCHEME
            while slash < stop and text[np.uint64(slash)] != _SLASH:
                slash += 1
            start, length, is_origin = own, min(slash + 1, stop) - own, slash < stop
            bounds[count, 0], bounds[count, 1] = start, start + length
            count += 1
        ids[url] = count - 1
    return count


@kernel
def flag_unusual(text: Array, flags: Bools) -> None:
    """After the first byte, flag each dot after a slash, and all but letters, digits and &'()*+,-./:;=@_~."""
    for place in range(_ONE, np.uint64(len(text))):
        byte = text[place]
        is_usual = _is_in(byte, _AMPERSAND, _SEMICOLON) | _is_in(byte, _AT, _UPPER_Z) | _is_in(byte, _A, _Z)
        is_usual |= (byte == _EQUALS) | (byte == _UNDERSCORE) | (byte == _TILDE)
        flags[place] = (not is_usual) | (byte == _DOT) & (text[place - _ONE] == _SLASH)


@kernel
def _is_in(byte: np.uint8, first: int, last: int) -> bool:
    return bool((byte >= first) & (byte <= last))


@kernel
def write_reversed_labels(offsets: Ints, text: Array, out: Array) -> None:
    """Write each host to the same place in `out`, with its labels in the opposite order."""
    for host in range(len(offsets) - 1):
        first, written = offsets[host], offsets[host]
        stop = offsets[host + 1]
        while stop >= first:
            start = stop
            while start > first and text[np.uint64(start - 1)] != _DOT:
                start -= 1
            for place in range(stop - start):
                out[np.uint64(written + place)] = text[np.uint64(start + place)]
            written += stop - start
            if start > first:
                out[written] = _DOT
            written, stop = written + 1, start - 1


@kernel
def sort_names(offsets: Ints, text: Array, keys: Ints, is_new: Bools, spare: Ints, stack: Ints) -> None:
    """Sort `keys`, which each pack a rank and a name's place, by that rank and then by the name's bytes.

    Marks in `is_new` the first of each run of equal names. This is an MSD radix sort, which passes
    over whatever all the names of a group have in common, so no prefix is compared twice.
    `spare` is as long as `keys`, and `stack` has a row of three for every other key and one more.
    """
    stack[0, 0], stack[0, 1], stack[0, 2], groups = 0, len(keys), -_STEP, 1
    while groups:
        groups -= 1
        start, stop, depth = stack[groups, 0], stack[groups, 1], stack[groups, 2]
        if depth >= 0:
            depth = _rank_by_next_bytes(offsets, text, keys, start, stop, depth)
        sort_by_high_half(keys[start:stop], spare[start:stop])
        for end in range(start + 1, stop + 1):
            if end == stop or keys[end] >> 32 != keys[start] >> 32:
                is_new[start] = True
                if end - start > 1 and (depth < 0 or keys[start] >> 32 & _STEP == _STEP):
                    stack[groups, 0], stack[groups, 1], stack[groups, 2] = start, end, depth + _STEP
                    groups += 1
                start = end


@kernel
def _rank_by_next_bytes(offsets: Ints, text: Array, keys: Ints, start: int, stop: int, depth: int) -> int:
    """Find where some names, alike up to `depth`, first differ. Rank each by its three bytes from there."""
    first = keys[start] & _LOW
    shared = offsets[first + 1] - offsets[first] - depth
    for place in range(start + 1, stop):
        name = keys[place] & _LOW
        shared = min(shared, offsets[name + 1] - offsets[name] - depth)
        shared = _shared_length(text, offsets[first] + depth, offsets[name] + depth, shared)
    for place in range(start, stop):
        name = keys[place] & _LOW
        at = offsets[name] + depth + shared
        count, rank = min(_STEP, offsets[name + 1] - at), 0
        for byte in range(_STEP):
            rank = rank << 8 | (text[at + byte] if byte < count else 0)
        keys[place] = (rank << 2 | count) << 32 | name  # by the count, a name that ends comes first
    return int(depth + shared)


@kernel
def _shared_length(text: Array, start: int, other_start: int, limit: int) -> int:
    """How many bytes from these two places are the same, up to `limit`."""
    length, room = 0, len(text) - WIDTH - max(start, other_start)
    while length < min(limit, room):
        equal = count_equal(text, start + length, text, other_start + length)
        if equal < WIDTH:
            return int(min(limit, length + equal))
        length += WIDTH
    while length < limit and text[start + length] == text[other_start + length]:
        length += 1
    return min(limit, length)
