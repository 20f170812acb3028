"""The kernels that read a page give what their plain twins give."""

import random

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from linkkit._runtime import tuning
from linkkit.readers.warc import scan_kernel, scanning, vocabulary
from linkkit.urls import sketches

TAGS = [
    *"a a a a area div div p li b h1 h2 svg math table td frame frameset noscript template x-é:1 xmp".split(),  # noqa: SIM905
    *("nav", "aside", "footer", "header", "main", "article", "foreignObject", "t" * 40),
    *vocabulary.STATING_TAGS,
    *vocabulary.TAGS_WITHOUT_PROSE,
    *vocabulary.UNSEEN_TAGS,
]
NAMES = [
    *vocabulary.STATING_ATTRIBUTES,
    *["href", "id", "class", "role"] * 3,
    "alt",
    "title",
    "srcdoc",
    "xlink:href",
]
SPACES = [space for space in map(chr, range(0x3001)) if space.isspace()]
WORDS = [
    *vocabulary.LANDMARK_BY_NAME,
    "",
    " ",
    " ",
    "a1 b-2  c_3 d",
    "&amp;",
    "\0",
    "é—東😀",
    "7",
    "x" * 50,
    "\x01",
]


def soup(chance):
    def words():
        return "".join(
            chance.choice(chance.choice([WORDS, WORDS, SPACES])) for _ in range(chance.randrange(3))
        )

    def part():
        tag = chance.choice(TAGS)
        attributes = "".join(f' {name}="{words()}"' for name in chance.sample(NAMES, chance.randrange(4)))
        return chance.choice(
            [f"<{tag}{attributes}>"] * 3 + [f"</{tag}>", words(), words(), "<!-- a -->", "<a href>"]
        )

    return "".join(part() for _ in range(chance.randrange(60))).encode().replace(b"\x01", b"\xe2\x80 ")


def check(html, scan):
    tree = LexborHTMLParser(html)
    found = scan(tree)
    valid = found._make(part.decode(errors="replace").encode() for part in found)
    assert valid == scanning.scan(tree), html
    # Stored digests are of this text.
    tree.strip_tags(["script", "style", "iframe"])
    assert valid.text.decode() == " ".join(tree.root.text(separator=" ").split()), html


def test_tag_soup():
    chance, scan = random.Random(1), scan_kernel.Scanner([0])
    for _ in range(1500):
        check(soup(chance), scan)


@pytest.mark.parametrize(
    "html",
    [
        b"<div>" * 5000 + b"<a href=/deep>x</a>",
        b"<div class='%b'>" % (b"long" * 9 + b" ") * 3 + b"<a href>" * 3000,
        b"<p><a href='%b' title='%b'>" % (b"h" * 900, b"t " * 900) + b"<p> " * 200,
        b"<h1><textarea>" + b"\0" * 5000,
    ],
    ids=["deep", "places", "cloned links", "text"],
)
def test_results_that_are_larger_than_the_page(html):
    check(html, scan_kernel.Scanner([len(html)]))


def test_sketches():
    chance = random.Random(2)
    words = [*"ab 12 1 v v2 1234567 $ € , . May USD version é 東 ภา ษ 😀 ٣".split(), *"    ", "x" * 19]  # noqa: SIM905
    texts = [
        " ".join("".join(chance.choices(parts, k=size)).split()).encode()
        for parts in (words, [*"1$€.,v  ", "22"])
        for size in [0, 1, 5, 12, 30, 90, 400] * 40
    ]
    for describe in (sketches.describe, sketches.describe_prose):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tuning, "kernel_pays", lambda _seconds: False)
            plain = describe(texts)
        with tuning.forcing_kernels():
            assert all(map(np.array_equal, describe(texts), plain))
