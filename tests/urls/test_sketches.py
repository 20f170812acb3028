import random

import numpy as np
import pytest
import xxhash

from linkkit.urls import sketches
from linkkit.urls.sketches import NO_HASH

STORY = "The harbour was quiet when the ferry came in, and nobody on the pier looked up from the nets."


def describe(texts):
    return sketches.describe([" ".join(text.split()).encode() for text in texts])


def test_the_numbers_that_stores_keep_never_change():
    facts = describe([f"{STORY} 13 March 2026 naïve 東京の天気 ภาษาไทยไม่มีช่องว่าง 😀"])
    assert [int(part.sum()) for part in facts] == [5516162115161047626, 1527544994327115186, 23014770580, 35]


def test_a_sketch_is_the_smallest_hashes_of_the_distinct_shingles():
    chance = random.Random(2)
    texts = [" ".join(chance.choices(["a", "bb", "ccc", "é", "7"], k=size)) for size in (0, 2, 3, 9, 0, 200)]
    facts = describe(texts)
    for text, sketch, count in zip(texts, facts.sketch, facts.shingles, strict=True):
        words = text.split()
        shingles = {" ".join(words[at : at + 3]) for at in range(len(words) - 2)}
        hashes = sorted(describe([shingle]).sketch[0, 0] for shingle in shingles)
        assert (list(sketch), count) == ([*hashes, *[NO_HASH] * 16][:16], len(shingles))


def test_the_digest_is_of_the_whole_text():
    texts = ["", STORY, "é" * sketches.MAX_CHARACTERS + " end"]
    assert describe(texts).digest.tolist() == [xxhash.xxh3_64_intdigest(text.encode()) for text in texts]


def test_facts_do_not_depend_on_the_batch():
    alone, among = describe([STORY]), describe(["", "1", STORY, "2 x"])
    assert all(np.array_equal(one[0], many[2]) for one, many in zip(alone, among, strict=True))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Item 1", "Item 2"),
        ("2026-03-13T10:00:00Z", "2026-04-01T23:59:01Z"),
        ("Friday, March 13th, 9:05 AM", "Monday, April 6th, 11:15 PM"),
        ("Stand: 13. März 2026", "Stand: 1. Juni 2026"),
        ("2026年3月13日", "2026年12月1日"),
        ("session 3f2a9c1e-abcd-4def", "session deadbeef-0a1b-face"),
        ("token qWeRtYuIoPaSdFgHjKlZxC", "token mNbVcXzLkJhGfDsApOiUyT"),
        ("1 hour ago", "3 days ago"),
        ("13.03.2026 1.6.2026 13.03.26", "14.03.2026 2.6.2026 14.03.26"),
        ("10:05 $5, or 5 € 13 March", "10:06 $5, or 5 € 14 March"),
        ("Version 2026-03-13", "Version 2026-03-14"),
        ("1,204 views in 0.023 s from 10.0.0.1", "1,377 views in 0.051 s from 10.0.0.2"),
    ],
)
def test_dates_and_ids_make_another_page_but_no_change(before, after):
    facts = describe([f"{STORY} {before}", f"{STORY} {after}"])
    assert facts.digest[0] != facts.digest[1]
    assert facts.stable_digest[0] == facts.stable_digest[1]


@pytest.mark.parametrize(
    "amount",
    ["$1{}.99", "$19.9{}", "1{},50 €", "€ {}", "{} EUR", "Price: {}", "4.{}%", "10{}円", "version {}",
     "v2.{}", "Python 3.12.1{}"],
)  # fmt: skip
def test_a_new_price_or_version_is_a_change(amount):
    facts = describe([f"{STORY} 10:05, {amount.format(digit)} 13 March" for digit in (1, 2)])
    assert facts.stable_digest[0] != facts.stable_digest[1]


def test_no_amount_reaches_into_the_next_text():
    texts = ["", "a 5", "€ b version", "6 c $", "7 d 8", "USD e 1.", "2.3"]
    assert describe(texts).stable_digest.tolist() == [describe([text]).stable_digest[0] for text in texts]


def test_a_new_word_or_a_new_table_of_figures_is_a_change():
    tables = [" ".join(map(str, range(start, start + 50))) for start in (0, 1)]
    assert len(set(describe([STORY, STORY.replace("quiet", "busy"), *tables]).stable_digest)) == 4


@pytest.mark.parametrize(("first", "last"), [(0x4E00, 0x5200), (0xE01, 0xE2E), (0x1780, 0x17A2)])
def test_scripts_without_spaces(first, last):
    chance = random.Random(3)
    text, other = ("".join(chr(chance.randint(first, last)) for _ in range(900)) for _ in range(2))
    facts = describe([text, other[:7] + text, other])
    assert facts.shingles.min() > 200
    edited, unrelated = (len(set(facts.sketch[0]) & set(sketch)) for sketch in facts.sketch[1:])
    assert edited >= 14 and unrelated <= 2
