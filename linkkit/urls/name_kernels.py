"""Kernels over names, given as `offsets` into `text`. They skip the long prefixes that URLs share."""

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.jit import folded_product, kernel
from linkkit._runtime.sort_kernel import sort_by_high_half
from linkkit._runtime.swar import are_equal, find, first_bytes, shared_length, word_at

_SLASH, _DOT, _AMPERSAND, _SEMICOLON, _EQUALS, _AT, _UPPER_Z, _UNDERSCORE, _A, _Z, _TILDE = b"/.&;=@Z_az~"
_PAST_SCHEME = len("https://")
_STEP = 3
_LOW, _LAST_KEY = 2**32 - 1, 2**63 - 1
_ONE = np.uint64(1)


@kernel
def number_origins(offsets: Ints, text: Array, salt: Array, slots: Ints, ids: Ints, bounds: Ints) -> int:
    """Number the distinct `scheme://authority/` of URLs as they first appear, and return their count.

    Text with no such slash is taken whole. `slots` is an empty hash table, with room to spare. A row of
    `bounds` gets each origin's place in `text`.
    """
    count = start = length = number = 0
    is_origin = False
    for url in range(np.uint64(len(ids))):
        own, stop = offsets[url], offsets[url + _ONE]
        if not (is_origin and length <= stop - own and are_equal(text, own, text, start, length)):
            slash = find(text, own + _PAST_SCHEME, stop, _SLASH)
            start, length, is_origin = own, min(slash + 1, stop) - own, slash < stop
            slot = _slot_of(text, start, length, salt, slots, bounds)
            if not slots[slot]:
                bounds[count, 0], bounds[count, 1] = start, start + length
                count += 1
                slots[slot] = count
            number = slots[slot] - 1
        ids[url] = number
    return count


@kernel
def _slot_of(text: Array, start: int, length: int, salt: Array, slots: Ints, bounds: Ints) -> int:
    """Where some text is in the table, or the empty slot that it belongs in."""
    slot = _hash(text, start, length, salt) & len(slots) - 1
    while slots[slot]:
        known, stop = bounds[slots[slot] - 1, 0], bounds[slots[slot] - 1, 1]
        if stop - known == length and are_equal(text, start, text, known, length):
            break
        slot = slot + 1 & len(slots) - 1
    return slot


@kernel
def _hash(text: Array, start: int, length: int, salt: Array) -> int:
    state = salt[0]
    for place in range(0, length, 8):
        word = first_bytes(word_at(text, start + place), min(8, length - place))
        state = folded_product(state ^ word, salt[1])
    return int(np.int64(state >> np.uint64(1)))


@kernel
def flag_marks(text: Array, marks: tuple[int, int, int, int], flags: Bools) -> None:
    """Flag each byte that is one of the marks. With no branch, the loop takes many bytes at a time."""
    one, two, three, four = np.uint8(marks[0]), np.uint8(marks[1]), np.uint8(marks[2]), np.uint8(marks[3])
    for place in range(np.uint64(len(text))):
        byte = text[place]
        flags[place] = (byte == one) | (byte == two) | (byte == three) | (byte == four)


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
def merge_names(offsets: Ints, text: Array, keys: Ints, is_new: Bools, merged: Ints, heap: Ints) -> None:
    """Like `sort_names`, into `merged`, where the keys are in sorted runs of distinct names.

    `heap` has a row for each run, with its start and its stop. No run is empty. `is_new` is all true.
    """
    count = len(heap)
    for root in range(count - 1, -1, -1):
        _sift_down(offsets, text, keys, heap, count, root)
    place = 0
    while count:
        # The first run's names come next for as long as they precede the head of the second.
        second = 2 if count > 2 and _precedes(offsets, text, keys[heap[2, 0]], keys[heap[1, 0]]) else 1
        start, stop, rival = heap[0, 0], heap[0, 1], keys[heap[second, 0]] if count > 1 else _LAST_KEY
        is_new[place] = place == 0 or _precedes(offsets, text, merged[place - 1], keys[start])
        while True:
            merged[np.uint64(place)], place, start = keys[np.uint64(start)], place + 1, start + 1
            if start == stop or not _precedes(offsets, text, keys[np.uint64(start)], rival):
                break
        if start == stop:
            count -= 1
            heap[0, 0], heap[0, 1] = heap[count, 0], heap[count, 1]
            _sift_down(offsets, text, keys, heap, count, 0)
        else:
            heap[0, 0], heap[0, 1] = heap[second, 0], heap[second, 1]
            heap[second, 0], heap[second, 1] = start, stop
            _sift_down(offsets, text, keys, heap, count, second)


@kernel
def _sift_down(offsets: Ints, text: Array, keys: Ints, heap: Ints, count: int, root: int) -> None:
    while 2 * root + 1 < count:
        child = 2 * root + 1
        if child + 1 < count and _precedes(offsets, text, keys[heap[child + 1, 0]], keys[heap[child, 0]]):
            child += 1
        if not _precedes(offsets, text, keys[heap[child, 0]], keys[heap[root, 0]]):
            return
        for column in range(2):
            heap[root, column], heap[child, column] = heap[child, column], heap[root, column]
        root = child


@kernel
def _precedes(offsets: Ints, text: Array, key: int, other_key: int) -> bool:
    if key >> 32 != other_key >> 32:
        return key < other_key
    name, other = np.uint64(key & _LOW), np.uint64(other_key & _LOW)
    start, other_start = offsets[name], offsets[other]
    length, other_length = offsets[name + _ONE] - start, offsets[other + _ONE] - other_start
    shared = shared_length(text, start, other_start, min(length, other_length))
    if shared == min(length, other_length):
        return bool(length < other_length)
    return bool(text[np.uint64(start + shared)] < text[np.uint64(other_start + shared)])


@kernel
def _rank_by_next_bytes(offsets: Ints, text: Array, keys: Ints, start: int, stop: int, depth: int) -> int:
    """Find where some names, alike up to `depth`, first differ. Rank each by its three bytes from there."""
    first = keys[start] & _LOW
    shared = offsets[first + 1] - offsets[first] - depth
    for place in range(start + 1, stop):
        name = keys[place] & _LOW
        shared = min(shared, offsets[name + 1] - offsets[name] - depth)
        shared = shared_length(text, offsets[first] + depth, offsets[name] + depth, shared)
    for place in range(start, stop):
        name = keys[place] & _LOW
        at = offsets[name] + depth + shared
        count, rank = min(_STEP, offsets[name + 1] - at), 0
        for byte in range(_STEP):
            rank = rank << 8 | (text[at + byte] if byte < count else 0)
        keys[place] = (rank << 2 | count) << 32 | name  # by the count, a name that ends comes first
    return int(depth + shared)
