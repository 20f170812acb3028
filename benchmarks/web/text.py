"""Prose with the statistics of real text: Zipf's law for words, stock phrases, and a topic for each page."""

import random
from itertools import accumulate, product

_COMMON = """the of and to in a is that for it as was with be by on not this are or from at which but have an
they you were there been one all we their has would when if so no will more about up out can other into
some than its only over new also after first two may any these now such our most made many before through
where much well should because each people how between under never same another while last might"""
_PHRASES = """one of the, as well as, in order to, a number of, at the same time, on the other hand,
part of the, at the end of, for the first time, according to the, in addition to, there is no,
the rest of the"""
_SYLLABLES = [a + b + c for a, b, c in product("bcdfghlmnprstvw", "aeiou", ("", "n", "r", "l"))]

_random = random.Random(0)
_RARE = list(dict.fromkeys("".join(_random.choices(_SYLLABLES, k=2 + i % 2)) for i in range(20_000)))
_WORDS = _COMMON.split() + [phrase.strip() for phrase in _PHRASES.split(",")] + _RARE
_CUMULATIVE = list(accumulate(1 / (rank + 2.7) for rank in range(len(_WORDS))))


def name(*key: object, words: int = 1) -> str:
    """A few rare words, as for a title. The same key always gives the same words."""
    return " ".join(random.Random(repr(key)).sample(_RARE, words))


def prose(*key: object, words: int) -> str:
    """Sentences of about this many words in all. The same key always gives the same text."""
    rng = random.Random(repr(key))
    topic = rng.sample(_RARE, 8)
    drawn = rng.choices(_WORDS, cum_weights=_CUMULATIVE, k=words)
    drawn = [rng.choice(topic) if rng.random() < 0.1 else word for word in drawn]
    sentences = []
    while drawn:
        length = rng.randint(7, 22)
        sentences.append(" ".join(drawn[:length]).capitalize() + ".")
        del drawn[:length]
    return " ".join(sentences)
