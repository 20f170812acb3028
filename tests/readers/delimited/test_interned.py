"""The tuned splitter gives the plain reader's rows, or stands aside."""

import random

import pytest

from linkkit.readers.delimited import interned
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.fields.values import Numerals
from linkkit.readers.io import chunks
from tests.graphs import SAMPLES

NAMES = [
    b"a",
    b"bb",
    b"http://a.example/x",
    b"http://a.example/xy",
    b"12345678",
    b"123456789",
    "é".encode(),
    b"a!b",
]
ODD = [
    b"", b" ", b" a", b"a ", b"a b", b'"', b'a"b', b'"a""b"', b'"a\nb"', b'"a,b"', b'" a"', b'""', b"#a",
    b"\r", b"\n", b"\t", b",", b"\xff", b"\0", b"\xef\xbb\xbfa", b"source", b"Total", "\u00a0".encode(),
]  # fmt: skip


def random_text(rng, layout):
    oddness, quoting = rng.choice([0, 0.01, 0.05]), rng.choice([0, 0.5, 1])
    end = rng.choice([b"\n", b"\r\n"])
    usual = {"weight": [b"1", b"2.5"], "rel": [b"nofollow", b"me"]}
    choices = {at: usual.get(role, NAMES) for role, at in layout.roles.items()}

    def cell(at):
        text = rng.choice(choices.get(at, NAMES))
        return (
            rng.choice(ODD) if rng.random() < oddness else b'"%s"' % text if rng.random() < quoting else text
        )

    rows = (layout.delimiter.encode().join(map(cell, range(layout.width))) for _ in range(rng.randint(1, 12)))
    return b"".join(row + end for row in rows)


def plain(rows):
    return rows.table.to_pylist(), rows.line_count, rows.rejects, rows.skipped


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_the_plain_reader(kernels, monkeypatch, seed):
    kernels(True)
    monkeypatch.setattr(interned, "_FIRST_SLOTS", 2)
    rng, taken = random.Random(seed), 0
    for _ in range(300):
        width = rng.randint(2, 5)
        used = ["source", "target", "weight", "rel", "anchor"][: rng.randint(2, width)]
        roles = dict(zip(used, rng.sample(range(width), len(used)), strict=True))
        layout = Layout(rng.choice("\t,; |"), roles, width, Numerals("file", "."), rng.random() < 0.5)
        text = random_text(rng, layout)
        assert plain(interned.parse(layout, text, False)) == plain(layout.parse(text)), (text, layout)
        taken += interned.interned_cells(text, layout) is not None
    assert taken > 100


def test_a_real_crawl_gives_the_same_bytes(linkkit, kernels, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 200_000)
    outputs = []
    for wanted in (False, True):
        kernels(wanted)
        outputs.append(
            [linkkit(command, SAMPLES / "crawl.tsv.gz", "--weighted").raw for command in ("export", "info")]
        )
    assert outputs[0] == outputs[1]
