"""Digests and sketches of pages' text.

A sketch is the smallest hashes of a text's three-word shingles: the bottom-k MinHash of Broder, "On the
resemblance and containment of documents" (1997). Stores keep these numbers, so nothing that goes into them
may ever change. That is why characters are classed by fixed ranges, and not by Python's Unicode tables.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import xxhash

from linkkit._runtime.arrays import Array, Bools, offsets_from
from linkkit._runtime.tuning import twin_of
from linkkit.urls import word_kernels as kernels
from linkkit.urls.word_kernels import DIGIT, GAP, LABEL, LETTER, MIXER, OPENER, SIGN, TIME_WORD, UNIT

SKETCH_SIZE = 16
PROSE_SKETCH_SIZE = 64
NO_HASH = 0xFFFFFFFF
"""Fills the sketch of a text that has too few shingles."""
MIN_SHINGLES = 20
"""A page with fewer shingles than this has next to no text."""
MAX_CHARACTERS = 1_000_000
"""Only `digest` looks past this many characters of a text."""

_GAPS = (
    (0x00, 0xBF), (0x60C, 0x60C), (0x964, 0x965), (0xF0B, 0xF0D), (0x2000, 0x2BFF), (0x3000, 0x3003),
    (0x3008, 0x3020), (0xFE00, 0xFE6F), (0xFEFF, 0xFF0F), (0xFF1A, 0xFF20), (0xFF5B, 0xFF65),
)  # fmt: skip
_LETTERS = ((0x2D, 0x2D), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A))
_DIGITS = ((0x30, 0x39), (0x660, 0x669), (0x6F0, 0x6F9), (0x966, 0x96F), (0xFF10, 0xFF19))
# Chinese and Japanese have no spaces, so each character is a word. U+FFFF stands for all above it.
_IDEOGRAPHS = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0xFF66, 0xFF9F), (0xFFFF, 0xFFFF))
# Thai, Lao, Burmese and Khmer have no spaces and small alphabets, so every third letter starts a word.
_UNSPACED_ALPHABETS = ((0xE00, 0xEFF), (0x1000, 0x109F), (0x1780, 0x17FF))

_TIME_WORDS = (
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday "
    "sunday mon tue wed thu fri sat sun am pm today yesterday second seconds minute minutes hour hours "
    "day days week weeks"
)
# A number is an amount if it follows one of these labels or precedes one of these units.
_LABELS = "price version release usd eur gbp chf"
_UNITS = "usd eur gbp chf euro euros dollars pounds kr zł kč руб 円 元 원"
_SIGNS = [ord(sign) for sign in "$£¥€₩₪₹₺₽%"]
_WORD = re.compile("[ldo][ld]*")  # in a text's classes, as `_CLASS_LETTERS` spells them
_CLASS_LETTERS = np.frombuffer(b" $ldo", np.uint8)
_TABLE_SLOTS = 1 << 12
_SECONDS_SAVED_PER_BYTE = 3e-7


class TextFacts(NamedTuple):
    """One entry for each text."""

    digest: Array
    """A hash of the whole text."""
    stable_digest: Array
    """A hash that dates, times, counters and session ids do not change."""
    sketch: Array
    """A row of `SKETCH_SIZE` hashes, in ascending order."""
    shingles: Array
    """How many distinct shingles the text has."""


class ProseFacts(NamedTuple):
    """One entry for each text that is a page's prose, without its links and navigation."""

    prose_digest: Array
    """A hash of the whole text, or 0 if it has fewer than `MIN_SHINGLES` words."""
    prose_sketch: Array
    """A row of `PROSE_SKETCH_SIZE` hashes, of shingles of the words that the stable digest keeps."""
    prose_shingles: Array


class _Description(NamedTuple):
    """One entry for each text."""

    word_counts: Array
    stable_words: list[Array]
    """The hashes of the words that are not dates, times, counters or ids."""
    sketches: Array
    shingles: Array


def describe(texts: Sequence[bytes]) -> TextFacts:
    """Each text is valid UTF-8, with single spaces between its words and none around them."""
    found = _describe([*map(_opening, texts)], SKETCH_SIZE, False)
    return TextFacts(_digests(texts), _digests(found.stable_words), found.sketches, found.shingles)


def describe_prose(texts: Sequence[bytes]) -> ProseFacts:
    """The texts are as for `describe`."""
    found = _describe([*map(_opening, texts)], PROSE_SKETCH_SIZE, True)
    return ProseFacts(_digests(texts) * (found.word_counts >= MIN_SHINGLES), found.sketches, found.shingles)


def _opening(text: bytes) -> bytes:
    return text if len(text) <= MAX_CHARACTERS else text.decode()[:MAX_CHARACTERS].encode()


def _digests(texts: Sequence[Any]) -> Array:
    return np.array([*map(xxhash.xxh3_64_intdigest, texts)], np.uint64)


def _tuned_describe(texts: list[bytes], size: int, of_stable: bool) -> _Description:
    data = np.frombuffer(b"\n\n".join([b"", *texts, b""]), np.uint8)
    lengths = np.array([len(text) + 2 for text in texts])
    # A word and the gap after it take two bytes or more, and so does a word that needs no gap.
    most = int(lengths.max()) // 2 + 2
    words = kernels.Words(*(np.empty(most, kind) for kind in (np.uint32, np.int64, np.int64, np.uint8)))
    counts, ends, shingles = np.empty((3, len(texts)), np.int32)
    stable, sketches = np.empty(len(data), "<u4"), np.full((len(texts), size), NO_HASH, "<u4")
    seen, found = (
        np.empty(kernels.SLOTS_PER_WORD * most, np.int64),
        (counts, stable, ends, sketches, shingles),
    )
    kernels.describe_texts(data, offsets_from(lengths) + 2, of_stable, _tables(), words, seen, found)
    kept = [stable[start:end] for start, end in pairwise([0, *ends.tolist()])]
    return _Description(counts, kept, sketches, shingles)


@twin_of(_tuned_describe, lambda texts, *_: sum(map(len, texts)) * _SECONDS_SAVED_PER_BYTE)
def _describe(texts: list[bytes], size: int, of_stable: bool) -> _Description:
    """The sketches are of all the words, or only of the stable ones."""
    counts, shingles = np.empty((2, len(texts)), np.int32)
    kept, sketches = [], np.full((len(texts), size), NO_HASH, "<u4")
    for row, text in enumerate(map(bytes.decode, texts)):
        classes = _classes_of(text)
        words = list(_WORD.finditer(classes))
        hashes = [_hash(text[word.start() : word.end()]) for word in words]
        kept.append(np.array(hashes, "<u4")[_are_stable(text, classes, words, hashes)])
        wide = np.array(kept[-1] if of_stable else hashes, np.uint64)
        mixed = ((wide[:-2] * MIXER + wide[1:-1]) * MIXER + wide[2:]) * MIXER
        distinct = np.unique(((mixed ^ (mixed >> np.uint64(32))) * MIXER) >> np.uint64(32))
        counts[row], shingles[row], sketches[row, : len(distinct)] = (
            len(words),
            len(distinct),
            distinct[:size],
        )
    return _Description(counts, kept, sketches, shingles)


def _classes_of(text: str) -> str:
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    return _CLASS_LETTERS[_classes().take(codes, mode="clip")].tobytes().decode()


@lru_cache(1 << 14)
def _hash(word: str) -> int:
    """A polynomial hash, as in Karp and Rabin (1987)."""
    return reduce(lambda total, letter: (total * kernels.BASE + ord(letter)) % 2**32, reversed(word), 0)


def _are_stable(text: str, classes: str, words: list[re.Match[str]], hashes: list[int]) -> Bools:
    roles = np.array([*(_roles().get(word, 0) for word in hashes), 0])
    is_figure = np.array(["d" in word[0] or len(word[0]) >= kernels.TOKEN_CHARACTERS for word in words], bool)
    # In a page that is mostly figures, such as a table of results, the figures are the content.
    if is_figure.sum() > max(kernels.MANY_FIGURES, len(words) // 2):
        return np.ones(len(words), bool)
    is_volatile = is_figure | (roles[:-1] & TIME_WORD > 0)
    # A word between two numbers is most often a month, in whatever language.
    is_volatile[1:-1] |= is_figure[:-2] & is_figure[2:]
    numbers: list[list[int]] = []  # each is some words, as is 1,299.00
    parts = [
        at for at in np.flatnonzero(is_figure).tolist() if len(words[at][0]) <= kernels.NUMBER_CHARACTERS
    ]
    for at in parts:
        if not numbers or text[words[numbers[-1][-1]].end() : words[at].start()] not in (".", ","):
            numbers.append([])
        numbers[-1].append(at)
    starts, ends = {words[at].start() for at in parts}, {words[at].end() for at in parts}
    # Prices, percentages and versions are stable. Any other number may be a date or a counter.
    for number in numbers:
        first, last = words[number[0]], words[number[-1]]
        is_named = roles[number[0] - 1] & LABEL or roles[number[-1] + 1] & UNIT
        # As are v2.1 and 3.12.10. A date with dots has more digits at its ends.
        is_version = len(number) > 1 and text[first.start()] == "v"
        is_version |= len(number) == 3 and len(first[0]) + len(last[0]) < 4
        if is_named or is_version or _has_sign(text, classes, first.start(), last.end(), starts, ends):
            is_volatile[number] = False
    return np.asarray(~is_volatile)


def _has_sign(text: str, classes: str, start: int, end: int, starts: set[int], ends: set[int]) -> bool:
    """A sign between two numbers goes with the nearer, as in "10:05 $5", or else with the earlier."""
    before = start - 1 - text.endswith(" ", 0, start)
    after = end + text.startswith(" ", end)
    is_taken = before in ends or (before < start - 1 and before - 1 in ends and text[before - 1] == " ")
    has_before = classes.endswith("$", 0, before + 1) and not is_taken
    return has_before or (classes.startswith("$", after) and not (after > end and after + 1 in starts))


@cache
def _roles() -> dict[int, int]:
    """By the hash of each word in lower, title and upper case."""
    roles: dict[int, int] = defaultdict(int)
    for words, role in ((_TIME_WORDS, TIME_WORD), (_LABELS, LABEL), (_UNITS, UNIT)):
        for word in f"{words} {words.title()} {words.upper()}".split():
            roles[_hash(word)] |= role
    return roles


@cache
def _tables() -> kernels.Tables:
    known, factor = np.array(list(_roles()), np.uint32), kernels.BASE
    while len(set(slots := (known * np.uint32(factor) // (2**32 // _TABLE_SLOTS)).tolist())) < len(known):
        factor = factor * kernels.BASE % 2**32
    hashes, roles = np.zeros(_TABLE_SLOTS, np.uint32), np.zeros(_TABLE_SLOTS, np.uint8)
    hashes[slots], roles[slots] = known, list(_roles().values())
    return kernels.Tables(_classes(), hashes, roles, factor)


@cache
def _classes() -> Array:
    table = np.full(0x10000, LETTER, np.uint8)
    for ranges, kind in ((_GAPS, GAP), (_LETTERS, LETTER), (_DIGITS, DIGIT), (_IDEOGRAPHS, OPENER)):
        for first, last in ranges:
            table[first : last + 1] = kind
    for first, last in _UNSPACED_ALPHABETS:
        table[first : last + 1 : 3] = OPENER
    table[_SIGNS] = SIGN
    return table
