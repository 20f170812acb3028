"""The loops behind `sketches`, which has their plain twin and says what they compute. Texts are in UTF-8."""

from typing import Any, NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import kernel

# Each character either separates words, continues a word, or starts a new one. A sign is a gap too.
GAP, SIGN, LETTER, DIGIT, OPENER = range(5)
# What a word is to the stable digest. A figure has a digit, or is long enough to be an id.
TIME_WORD, LABEL, UNIT, FIGURE, SHORT_FIGURE = 1, 2, 4, 8, 16
TOKEN_CHARACTERS, NUMBER_CHARACTERS = 20, 6
MANY_FIGURES = 32
BASE = 0x9E3779B1
MIXER = np.uint64(0x9E3779B97F4A7C15)
SLOTS_PER_WORD = 4
_SPACE, _NONE, _ONE, _HAS_DIGIT = ord(" "), np.int64(0), np.uint64(1), 1 << 32


class Tables(NamedTuple):
    classes: Array
    """By code point."""
    hashes: Array
    """A perfect hash table of the words that have `roles`. A slot is the top of a product with `factor`."""
    roles: Array
    factor: int


class Words(NamedTuple):
    """Room for those of the longest text, and one more."""

    hashes: Array
    ends: Array
    sizes: Ints
    """In characters, plus `_HAS_DIGIT` for each digit."""
    roles: Array


@kernel
def describe_texts(
    data: Array,
    bounds: Ints,
    of_stable: bool,
    tables: Tables,
    words: Words,
    seen: Ints,
    found: tuple[Array, ...],
) -> None:
    """Two line breaks must be before and after each text. `bounds` has the start of each, and of a next."""
    word_counts, stable, stable_ends, sketches, shingles = found
    end = 0
    for text in range(len(word_counts)):
        count = word_counts[text] = _find_words(data, bounds[text], bounds[text + 1], tables.classes, words)
        kept = stable[end : end + _keep_stable(data, tables, words, count, stable[end:])]
        end = stable_ends[text] = end + len(kept)
        shingles[text] = _sketch(kept if of_stable else words.hashes[:count], seen, sketches[text])


@kernel
def _character(data: Array, at: int) -> tuple[Any, int]:
    """Its code point, and its size in bytes."""
    code: Any = np.int64(data[np.uint64(at)])
    size = 1
    if code >= 0x80:
        size = 2 + (code >= 0xE0) + (code >= 0xF0)
        code &= 0x7F >> size
        for more in range(at + 1, at + size):
            code = code << 6 | data[np.uint64(more)] & 0x3F
    return code, size


@kernel
def _find_words(data: Array, at: int, stop: int, classes: Array, words: Words) -> int:
    """It masks where it could branch, since a processor cannot foresee the end of a word."""
    count, total, power, size = np.uint64(0), _NONE, _NONE + 1, _NONE
    while at < stop:
        code, width = data[np.uint64(at)] + 0, 1
        kind = classes[np.uint64(code)]
        words.hashes[count], words.ends[count], words.sizes[count] = total, at, size
        if code >= 0x80:
            code, width = _character(data, at)
            kind = classes[np.uint64(min(code, 0xFFFF))]
            if kind == OPENER and size:
                count, total, power, size = count + _ONE, _NONE, _NONE + 1, _NONE
        in_word = -np.int64(kind >= LETTER)
        count += np.uint64(size & ~in_word != 0)
        total = np.int64(np.uint32(total) + np.uint32(code) * np.uint32(power)) & in_word
        power = np.int64(np.uint32(np.uint32(power) * np.uint32(BASE))) & in_word | ~in_word & 1
        size = size + 1 + _HAS_DIGIT * (kind == DIGIT) & in_word
        at += width
    return int(np.int64(count))


@kernel
def _keep_stable(data: Array, tables: Tables, words: Words, count: int, stable: Array) -> int:
    """Copy the hashes of the stable words, and return how many they are."""
    roles, figures = words.roles, 0
    for at in range(count):
        word, size = words.hashes[at], words.sizes[at]
        slot = np.uint64(np.uint32(word * tables.factor)) * np.uint64(len(tables.hashes)) >> np.uint64(32)
        is_short = (size >= _HAS_DIGIT) & (size % _HAS_DIGIT <= NUMBER_CHARACTERS)
        role = tables.roles[slot] * (tables.hashes[slot] == word)
        roles[at] = role | FIGURE * (size >= TOKEN_CHARACTERS) | SHORT_FIGURE * is_short
        figures += size >= TOKEN_CHARACTERS
    roles[count] = kept = before = number_end = 0
    keeps_all, is_amount = figures > MANY_FIGURES and 2 * figures > count, False
    for at in range(count):
        role = roles[at]
        is_stable = not (role & (FIGURE | TIME_WORD) | before & roles[at + 1] & FIGURE)
        if role & SHORT_FIGURE:
            if at >= number_end:
                number_end, is_amount = _number(data, tables.classes, words, at)
            is_stable = is_amount
        stable[np.uint64(kept)] = words.hashes[at]
        kept, before = kept + (is_stable | keeps_all), role
    return kept


@kernel
def _number(data: Array, classes: Array, words: Words, first: int) -> tuple[int, bool]:
    """The first word after the number that starts with this one, and whether the number is an amount."""
    last = first
    while _figure_starts_at(data, words, last + 1, words.ends[last] + 1):
        if data[words.ends[last]] != ord(".") and data[words.ends[last]] != ord(","):
            break
        last += 1
    start, end = _back(data, words.ends[first], words.sizes[first] % _HAS_DIGIT), words.ends[last]
    earlier = words.roles[first - 1] if first else 0
    is_amount = bool(earlier & LABEL or words.roles[last + 1] & UNIT)
    is_amount |= last > first and data[start] == ord("v")
    is_amount |= last == first + 2 and (words.sizes[first] + words.sizes[last]) % _HAS_DIGIT < 4

    is_spaced = data[start - 1] == _SPACE
    sign = _back(data, start - is_spaced, 1)
    if classes[min(_character(data, sign)[0], 0xFFFF)] == SIGN:
        away = sign - words.ends[first - 1] if earlier & SHORT_FIGURE else -1
        is_amount |= not (away == 0 or (away == 1 and is_spaced and data[sign - 1] == _SPACE))
    is_spaced = data[end] == _SPACE
    code, width = _character(data, end + is_spaced)
    if classes[min(code, 0xFFFF)] == SIGN:
        is_amount |= not (is_spaced and _figure_starts_at(data, words, last + 1, end + 1 + width))
    return last + 1, is_amount


@kernel
def _figure_starts_at(data: Array, words: Words, word: int, place: int) -> bool:
    is_short = bool(words.roles[word] & SHORT_FIGURE)
    return is_short and _back(data, words.ends[word], words.sizes[word] % _HAS_DIGIT) == place


@kernel
def _back(data: Array, end: int, characters: int) -> int:
    at = end
    while characters:
        at -= 1
        characters -= data[at] & 0xC0 != 0x80
    return at


@kernel
def _sketch(words: Array, seen: Ints, smallest: Array) -> int:
    """Returns how many distinct shingles there are. `seen` is a hash table, which ends up nearly sorted."""
    slots, count = np.uint64((SLOTS_PER_WORD - 1) * len(words)), 0
    seen[: SLOTS_PER_WORD * len(words) + 1] = -1
    for at in range(len(words) - 2):
        mixed = ((np.uint64(words[at]) * MIXER + words[at + 1]) * MIXER + words[at + 2]) * MIXER
        shingle = ((mixed ^ (mixed >> np.uint64(32))) * MIXER) >> np.uint64(32)
        slot = shingle * slots >> np.uint64(32)
        while (seen[slot] >= 0) & (seen[slot] != np.int64(shingle)):
            slot += _ONE
        count += seen[slot] < 0
        seen[slot] = shingle
    taken = 0
    for other in seen:
        if other < 0 and taken >= min(count, len(smallest)):
            break
        if other >= 0:
            place, taken = min(taken, len(smallest) - 1), taken + 1
            if other < smallest[place]:
                while place and smallest[place - 1] > other:
                    smallest[place] = smallest[place - 1]
                    place -= 1
                smallest[place] = other
    return count
