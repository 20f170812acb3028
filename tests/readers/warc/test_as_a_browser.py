"""A WARC means what a browser would have made of it."""

import codecs
import gzip
import io
import re
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest

from linkkit.errors import InputError
from linkkit.readers.warc import batches
from tests.readers.reading import read_path, record, response

FIXTURES = Path(__file__).parent / "fixtures"
SITE = "http://a.example/"
BODY = b'<!doctype html><p><a href="/1">One</a> <a href="/2">Two</a>'
LINKS = [(SITE, SITE + "1"), (SITE, SITE + "2")]


def paths(result):
    return [re.sub("^http://[^/]*", "", target) for target in result.column("target") if target]


def with_field(data, field):
    return data.replace(b"WARC-Date", field.encode() + b"\r\nWARC-Date", 1)


@pytest.fixture
def exported(linkkit, write):
    """The links of the graph that some records make."""
    return lambda data: [tuple(line.split("\t")) for line in linkkit("export", write(data)).out.splitlines()]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("location-utf8", ["/r1", "/r2", "/%D0%BF%D1%83%D1%82%D1%8C", "/caf%E9"]),
        ("query-charset", ["/caf%C3%A9?q=caf%E9"]),
        ("head-after-get", ["/1", "/2"]),
        ("revisit-redirect", ["/old1", "/old2", "/new1", "/new2"]),
        ("meta-refresh", ["/home/"]),
        ("frameset", ["/menu.html", "/main.html", "/inner.html"]),
        ("xhtml", ["/t"]),
        ("early-hints", ["/t"]),
        ("segmented", ["/one", "/two"]),
    ],
)
def test_faulty_archives(name, expected):
    found = read_path(FIXTURES / f"{name}.warc")
    assert (paths(found), found.rejects) == (expected, [])
    assert len(found.rows) == len(expected) + (name == "query-charset")


def test_charset_labels():
    found = paths(read_path(FIXTURES / "charsets.warc"))
    assert list(map(unquote, found)) == ["/日本", "/ไทย", "/朱镕基", "/髙橋①", "/똠방"]


def test_assets_are_not_nodes(linkkit):
    lines = linkkit("pagerank", FIXTURES / "assets.warc").out.splitlines()
    assert sorted(line.split("\t")[0] for line in lines) == ["http://a.com/", "http://a.com/p"]


@pytest.mark.parametrize(
    ("body", "media", "target"),
    [
        (b"<a href=/\x80>", "text/html; charset=latin1", "/%E2%82%AC"),
        ("<a href=/𠀀>".encode("gb18030"), 'text/html;charset="GB2312"', "/%F0%A0%80%80"),
        (b"<meta charset=utf-8><a href=/\xff>", "text/html; charset=cp1251", "/%D1%8F"),
        (b"<meta charset=cp1251><a href=/\xff>", "text/html; charset=utf-7", "/%D1%8F"),
        (b"<meta name=robots content=all charset=cp1251><a href=/\xff>", "text/html", "/%D1%8F"),
        (b"<meta http-equiv=refresh content=600 charset=cp1251><a href=/\xff>", "text/html", "/%D1%8F"),
        (b"<!--" + b"-" * 2000 + b"><meta charset=cp1251><a href=/\xff>", "text/html", "/%D1%8F"),
        (
            b"<meta http-equiv=Content-Type content='text/html;charset=cp1251'><a href=/\xff>",
            "text/html",
            "/%D1%8F",
        ),
        (b"<?xml version='1.0' encoding='cp1251'?><a href='/\xff'/>", "application/xhtml+xml", "/%D1%8F"),
        ("<meta charset=utf-16><a href=/я>".encode(), "text/html", "/%D1%8F"),
        (codecs.BOM_UTF8 + "<a href=/я>".encode(), "text/html; charset=cp1251", "/%D1%8F"),
        ("<a href=/?я>".encode("utf-16"), "text/html", "/?%D1%8F"),
        (b"<a href=/caf\xe9>", "text/html", "/caf%C3%A9"),
        (b"<a href=/caf\xc3\xa9>\xc3", "text/html", "/caf%C3%A9"),
        (b"<a href='/?q=&#1103;#\xe9'>", "text/html; charset=latin1", "/?q=%26%231103%3B"),
        ("<a href=/?q=日本>".encode("cp932"), "text/html; charset=sjis", "/?q=%93%FA%96{"),
    ],
)
def test_encodings(read, body, media, target):
    assert paths(read(response(SITE, body, media=media))) == [target]


@pytest.mark.parametrize(
    ("html", "header", "status", "targets"),
    [
        ("", "Refresh: 0;url=/new", 301, ["/new"]),
        (
            "<base href=/d/><meta http-equiv=REFRESH content=\" 0.5 , URL = 'new' x\">",
            "X: 1",
            301,
            ["/d/new"],
        ),
        ("<meta http-equiv=refresh content='0 new'>", "X: 1", 301, ["/new"]),
        ("<meta http-equiv=refresh content='5; url=/new'>", "X: 1", 200, ["/old", "/new"]),
        ("<meta http-equiv=refresh content=0>", "X: 1", 200, ["/old"]),
        ("<meta http-equiv=refresh content='0; url=/#top'>", "X: 1", 200, ["/old"]),
        ("<meta http-equiv=refresh content='url=/new'>", "X: 1", 200, ["/old"]),
        ("<meta http-equiv=refresh content='0; url=mailto:a@a.example'>", "X: 1", 200, ["/old"]),
        ("<noscript><meta http-equiv=refresh content='0; url=/new'></noscript>", "X: 1", 200, ["/old"]),
    ],
)
def test_refreshes(read, html, header, status, targets):
    found = read(response(SITE, html + "<a href=/old>x</a>", header), anchors=True)
    assert (paths(found), found.rows[0]["status"]) == (targets, status)


@pytest.mark.parametrize("method", ["HEAD", "POST", "OPTIONS"])
@pytest.mark.parametrize("style", ["wget", "heritrix", "no ids"])
def test_only_a_get_tells_of_a_page(read, monkeypatch, method, style):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 1)
    monkeypatch.setattr("linkkit.readers.io.processes.call", lambda work: work())
    later = "2024-05-02T00:00:00Z"
    asked = record("request", SITE, f"{method} / HTTP/1.1\r\n\r\n".encode(), later)
    answer = response(SITE, "", "Location: /thanks", status=302, date=later)
    pair = {
        "wget": with_field(asked, "WARC-Record-ID: <a>") + with_field(answer, "WARC-Concurrent-To: <a>"),
        "heritrix": with_field(answer, "WARC-Record-ID: <a>") + with_field(asked, "WARC-Concurrent-To: <a>"),
        "no ids": asked + answer,
    }[style]
    found = read(response(SITE, BODY) + pair)
    assert (found.links, found.skipped) == (LINKS, 1)


@pytest.mark.parametrize(
    "later",
    [
        response(SITE, BODY[:33], "Content-Range: bytes 0-32/60", status=206),
        response(SITE, b"", "Content-Length: 60"),
        response(SITE, BODY[:33], "Content-Length: 60"),
        with_field(response(SITE, BODY[:33]), "WARC-Truncated: length"),
        with_field(response(SITE, BODY[:33]), "WARC-Segment-Number: 1"),
    ],
)
def test_part_of_an_answer_does_not_replace_a_whole_one(exported, later):
    assert exported(response(SITE, BODY) + later.replace(b"2024-05-01", b"2024-05-09")) == LINKS


def test_a_page_that_was_only_ever_cut_short_gives_the_links_that_it_has(read, exported):
    data = with_field(response(SITE, BODY[:33]), "WARC-Truncated: time")
    assert (exported(data), read(data).column("digest")) == (LINKS[:1], [None])


@pytest.mark.parametrize(
    "data",
    [
        response(SITE, gzip.compress(BODY), "Content-Encoding: x-gzip"),
        response(SITE, gzip.compress(BODY) + b"\n<!-- cached -->", "Content-Encoding: GZIP"),
        response(SITE, gzip.compress(gzip.compress(BODY)), "Content-Encoding: gzip, gzip"),
        response(SITE, BODY, "Content-Encoding: identity"),
        response(SITE, BODY, status=" 200 "),
        response(SITE, BODY, "Content-Range: bytes 0-59/60", status=206),
        response(SITE, BODY, media="*/*"),
        response(SITE, gzip.compress(BODY), "Content-Encoding: gzip", media=None),
        record("response", SITE, b"HTTP/2 200\nno colon\ncontent-type:\n text/html\n\n" + BODY),
        record("response", SITE, b"HTTP/1.1 100 Continue\r\n\r\n" * 2 + b"HTTP/1.1 200\r\n\r\n" + BODY),
        response(SITE, b"<title/><textarea/>" + BODY, media="application/xhtml+xml"),
        response(SITE, BODY + b"<iframe></iframe><iframe src=/3 srcdoc=x></iframe>"),
    ],
)
def test_responses_that_browsers_accept(read, data):
    found = read(data)
    assert (found.links, bool(found.rows[0]["digest"])) == (LINKS, True)


@pytest.mark.parametrize("error", [-20, -5, -1, 1, 4, 5, 20])
def test_a_length_that_is_a_few_bytes_off(read, error):
    good = response(SITE, BODY)
    off = re.sub(rb"(?<=Content-Length: )\d+", lambda size: b"%d" % (int(size[0]) + error), good)
    found, expected = (
        [row | {"offset": 0} for row in read(data).rows] for data in (off + good + off, good * 3)
    )
    assert found == expected


def test_segments_with_other_records_between(read):
    first = with_field(response(SITE, BODY[:25]), "WARC-Segment-Number: 1")
    last = with_field(record("continuation", SITE, BODY[40:]), "WARC-Segment-Total-Length: 1")
    found = read(first + record("warcinfo", "", b"") + record("continuation", SITE, BODY[25:40]) + last)
    assert (found.links, found.lines, bool(found.rows[0]["digest"])) == (LINKS, 4, True)


def wacz(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
        for name, content in members.items():
            package.writestr(name, content)
    return buffer.getvalue()


def test_wacz(read):
    data = wacz(
        {
            "indexes/index.cdx": b"",
            "archive/b.warc": response(SITE + "b", BODY),
            "archive/a.warc.gz": gzip.compress(response(SITE, BODY)),
            "datapackage.json": b"{}",
        }
    )
    assert read(data).column("source") == [SITE, SITE, SITE + "b", SITE + "b"]
    assert (
        read(wacz({"one.wacz": data, "two.wacz": data, "datapackage.json": b"{}"})).links
        == 2 * read(data).links
    )
    with pytest.raises(InputError, match="cannot be read as a WACZ"):
        read(data[:-30])
    with pytest.raises(InputError, match="no WARC file in it"):
        read(wacz({"datapackage.json": b"{}"}))
