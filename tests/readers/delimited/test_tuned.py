"""The tuned tokenizer gives the general one's rows, whatever it has to set aside."""

import random

import pytest

from linkkit.readers.delimited import intern_kernel, pieces, tuned
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.io import chunks
from linkkit.urls.normalise import normalise_url
from tests.graphs import SAMPLES
from tests.readers.reading import read_path

NAMES = [
    b"a",
    b"bb",
    b"12345678",
    b"123456789",
    b"1234567890123456",
    "é\uff01".encode(),
    b"a!b",
    b"a#b",
    b"http://a.example/x",
    b"http://a.example/xy",
    b"http://a.example/x#top",
    b"https://a.example/" + b"y" * 40 + b"#",
]
ODD = [
    b"",
    b" ",
    b" a",
    b"a ",
    b"a b",
    b'"',
    b'a"b',
    b'"a""b"',
    b'"a\nb"',
    b'"a,b"',
    b'" a"',
    b'""',
    b"#a",
    b'"a',
    b'a"',
    b' "a\n\nb" ',
    b"\r",
    b"\n",
    b"\t",
    b",",
    b"\xff",
    b"\0",
    b"\xef\xbb\xbfa",
    b'\xef\xbb\xbf"a\nb"',
    b"source",
    b"Total",
    "\u00a0".encode(),
    b"http://a.example/x #top",
    b"http://a.example/#\xff",
    b"http://u:p#w@a.example/",
    b'http://a.example/#a"b',
    b"http://a.example/#a b",
]


def random_text(rng, layout):
    oddness, quoting = rng.choice([0, 0.02, 0.1]), rng.choice([0, 0.5, 1])
    end = rng.choice([b"\n", b"\r\n"])
    usual = {"weight": [b"1", b"2.5"], "rel": [b"nofollow", b"me"]}
    choices = {at: usual.get(role, NAMES) for role, at in layout.roles.items()}

    def cell(at):
        text = rng.choice(choices.get(at, NAMES))
        return (
            rng.choice(ODD) if rng.random() < oddness else b'"%s"' % text if rng.random() < quoting else text
        )

    def row():
        width = layout.width + (rng.choice([-1, 1]) if rng.random() < oddness else 0)
        return layout.delimiter.encode().join(map(cell, range(width))) + end

    return b"".join(row() for _ in range(rng.randint(1, 14))).removesuffix(rng.choice([b"", end]))


def outcome(cells, of_urls):
    rows = link_rows(cells, Notation("file"))
    found = rows.table.to_pylist()
    for row in found if of_urls else ():
        row |= {end: normalise_url(row[end])[0] or row[end] for end in ("source", "target")}
    return found, rows.line_count, rows.rejects, rows.skipped


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_the_general_tokenizer(monkeypatch, seed):
    monkeypatch.setattr(intern_kernel, "FIRST_SLOTS", 2)
    monkeypatch.setattr(tuned, "FIRST_RECORDS", 1)
    rng, taken = random.Random(seed), 0
    for _ in range(300):
        monkeypatch.setattr(tuned, "BLOCK_BYTES", rng.choice([300, 5000]))
        width = rng.randint(2, 5)
        used = ["source", "target", "weight", "rel", "anchor"][: rng.randint(2, width)]
        roles = dict(zip(used, rng.sample(range(width), len(used)), strict=True))
        layout = Layout(
            "file", rng.choice("\t,; |"), roles, width, rng.random() < 0.5, of_urls=rng.random() < 0.5
        )
        text = random_text(rng, layout)
        if cells := tuned.tokenize(layout, text, 0, len(text)):
            assert outcome(cells, layout.of_urls) == outcome(layout.cells(text), layout.of_urls), (
                text,
                layout,
            )
            taken += 1
    assert taken > 270


@pytest.fixture
def ranges(kernels, monkeypatch):
    """Even a small file is then read by the kernel, in several byte ranges."""
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(pieces, "RANGE_ROWS", 2000)
    kernels(True)


def test_bad_rows_are_set_aside_alone(write, ranges, monkeypatch):
    lines = [f"http://a.example/{n // 9}\thttp://b.example/{n}#top" for n in range(6000)]
    lines[500::1000] = ["no target", "http://a/\thttp://bhttp://c/\thttp://d/", '"http://a/'] * 2
    general, cells = [], Layout.cells
    monkeypatch.setattr(Layout, "cells", lambda self, text: general.append(len(text)) or cells(self, text))
    result = read_path(write("source\ttarget\n" + "\n".join(lines)))
    assert list(result.bad) == list(range(502, 6002, 1000))
    assert result.columns("target", "line") == [
        (f"http://b.example/{n}", n + 2) for n in range(6000) if n % 1000 != 500
    ]
    assert sum(general) < 200


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_ranges_give_each_record_once(write, ranges, kernels, end, monkeypatch):
    monkeypatch.setattr(tuned, "BLOCK_BYTES", 5000)
    rows = "".join(
        f'{n},{n + 1},"two{end}lines"{end}' if n % 50 == 0 else f"{n},{n + 1},x{end}" for n in range(7000)
    )
    path = write(f"Title{end}source,target,anchor{end}{rows}")
    ranged = read_path(path, anchors=True)
    with open(path, "ab"):  # so it cannot be mapped
        assert ranged == read_path(path, anchors=True)
    kernels(False)
    assert ranged == read_path(path, anchors=True) and len(ranged.rows) == 7000


def test_a_long_line_in_a_range_is_one_bad_row(write, ranges, monkeypatch):
    for module, name, value in [(chunks, "MAX_LINE_BYTES", 5000), (tuned, "BLOCK_BYTES", 4000)]:
        monkeypatch.setattr(module, name, value)
    result = read_path(write("a\tb\n" * 900 + "c\t" + "x" * 30_000 + "\nd\te\n"))
    assert (result.bad, result.columns("source", "line")[-1]) == ({901: chunks.LONG_LINE}, ("d", 902))


def test_names_keep_their_fragments(write, ranges):
    path = write("http://a.example/#a\thttp://a.example/#b\n" * 5000)
    assert set(read_path(path, nodes="name").links) == {("http://a.example/#a", "http://a.example/#b")}


def test_a_real_crawl_gives_the_same_bytes(linkkit, kernels, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 200_000)
    outputs = []
    for wanted in (False, True):
        kernels(wanted)
        outputs.append(
            [linkkit(command, SAMPLES / "crawl.tsv.gz", "--weighted").raw for command in ("export", "info")]
        )
    assert outputs[0] == outputs[1]
