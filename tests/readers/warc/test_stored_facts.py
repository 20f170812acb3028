"""What is kept of a response for the crawl's rules and for audits, from the reader through the store."""

import gzip
import zlib
from datetime import timedelta

import pyarrow as pa
import pytest

from linkkit import api
from linkkit.errors import InputError
from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.warc.archive import read_pages
from linkkit.resolve.details import current_details, entries
from linkkit.store.snapshot import Snapshot
from linkkit.urls.places import is_navigation
from linkkit.urls.sketches import describe_prose
from tests.readers.reading import record, response

try:
    from compression import zstd
except ImportError:
    from backports import zstd

SITE = "http://a.example/"
STORY = "The harbour was quiet when the ferry came in, and nobody on the pier looked up from the nets. " * 2
PAGE = f"""<title>Ferry</title><link rel=stylesheet href=/s.css>
<script src="//u:secret@cdn.example/a.js"></script>
<nav><ul id=menu-2 class="a b c d"><li><a href=/x>Page 12</a></ul></nav>
<main><p id=first>{STORY}<a href="/x#part" name=here><img src=i.png srcset="a,1.png 2x,data:x 3x" alt=Map></a>
<button>Share</button></main><div class=footer>All rights reserved<a href=#top>{"long " * 9}</a></div>"""


def test_places_and_labels(read):
    places, labels = zip(*read(response(SITE, PAGE)).columns("place", "label"), strict=True)
    assert places == (
        "nav: nav ul#menu-.a.b.c li a",
        "main: body main p#first a",
        "footer: html body div.footer a",
    )
    assert labels == ("page #", "map", "")
    assert is_navigation(pa.array([*places, ""])).tolist() == [True, False, True, False]


def test_prose_is_the_text_without_links_navigation_and_dates(read):
    expected = describe_prose([STORY.strip().encode()])
    page, text = (
        read(data).rows[0]
        for data in (response(SITE, PAGE), response(SITE, f"{STORY} 3 May", media="text/plain"))
    )
    assert page["prose_sketch"] == text["prose_sketch"] == expected.prose_sketch.tobytes()
    assert page["prose_digest"] == expected.prose_digest[0] != text["prose_digest"]
    assert (text["media_type"], text.get("digest")) == ("text/plain", None)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (["Retry-After: 604800"], 604800),
        (["Retry-After: Wed, 01 May 2024 13:00:00 GMT"], 3600),
        (["Retry-After: Wednesday, 01-May-24 13:00:00 GMT", "Date: Wed, 01 May 2024 12:59:00 GMT"], 60),
        (["Retry-After: " + "9" * 5000], 999_999_999),
        *(
            ([f"Retry-After: {value}"], None)
            for value in ("0", "-5", "soon", "", "Mon, 01 Jan 2001 00:00:00 GMT")
        ),
    ],
)
def test_retry_after(read, headers, seconds):
    (row,) = read(response(SITE, "", *headers, status=429)).rows
    assert row.get("retry_at") == (seconds and row["fetched_at"] + timedelta(seconds=seconds))


def test_a_request_with_no_answer_is_a_try(read):
    found = read(record("metadata", SITE, b"no-answer: timeout\r\n", media="application/warc-fields"))
    assert found.columns("source", "status") == [(SITE, 0)]


def test_a_204_has_no_body_whatever_its_length(read):
    found = read(response(SITE + "robots.txt", "", "Content-Length: 25", status=204, media=None))
    assert found.columns("status", "robots") == [(204, "")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_record_can_be_read_again_from_its_offset(read, pack):
    records = [response(f"{SITE}{n}", bytes(range(256)) * 3000 * n, media="image/png") for n in range(6)]
    data = b"".join(map(pack, records))
    for offset, expected in zip(read(data).column("offset"), records, strict=True):
        unpacked = data[offset:] if pack is bytes else zlib.decompressobj(31).decompress(data[offset:])
        assert unpacked.startswith(expected)


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_zstd_with_a_dictionary(read, pack):
    records = [response(f"{SITE}{n}", f"<a href=/to/{n}>") for n in range(60)]
    dictionary = zstd.train_dict(records, 600)
    stored = pack(dictionary.dict_content)
    frames = b"".join(zstd.compress(one, zstd_dict=dictionary) for one in records)
    data = b"\x5d\x2a\x4d\x18" + len(stored).to_bytes(4, "little") + stored + frames
    assert read(data).column("target") == [f"{SITE}to/{n}" for n in range(60)]
    with pytest.raises(InputError, match="cut short"):
        read(data[:-5])


def test_sitemaps_that_swell_are_read_one_at_a_time(read, monkeypatch):
    monkeypatch.setattr("linkkit.readers.warc.fetches.MAX_LINK_BYTES", 1 << 20)
    monkeypatch.setattr("linkkit.readers.io.processes.call", lambda work: work())
    entries = "".join(f"<url><loc>{SITE}{'a' * 1900}/{n}</loc></url>" for n in range(400))
    packed = gzip.compress(f"<urlset>{entries}</urlset>".encode())
    data = response(SITE + "sitemap.xml.gz", packed, media="application/gzip") * 3
    found = read(data)  # in one batch, they are limited together
    assert (list(found.bad), found.column("event").count(Event.IN_SITEMAP)) == ([2, 3], 400)
    monkeypatch.setattr("linkkit.readers.warc.batches._BATCH_BYTES", 500_000)
    assert read(data).column("event").count(Event.IN_SITEMAP) == 1200
    monkeypatch.setattr("linkkit.readers.warc.fetches._HARMLESS_SITEMAP_BYTES", 500_000)
    assert all("over 64 times" in reason for reason in map(read(data).bad.get, (1, 2, 3)))


def test_a_change_to_a_document_shows(read):
    found = read(
        b"".join(response(SITE, body, media="application/pdf") for body in ("%PDF-1", "%PDF-2", "%PDF-1"))
    )
    first, changed, same = found.column("stable_digest")
    assert first == same != changed


def test_files_of_html_are_read_as_pages():
    (piece,) = read_pages([(SITE + "d/", PAGE.encode())], ReadOptions(anchors=True))
    assert piece().table["target"].to_pylist() == [SITE + "x", SITE + "x", SITE + "d/"]


def test_the_store_keeps_the_newest_details_through_compaction(tmp_path, linkkit):
    store = tmp_path / "s.lk"
    for day in range(1, 11):
        url, body = (SITE, PAGE if day == 2 else "<img src=old.png>") if day < 3 else (f"{SITE}{day}", "")
        (path := tmp_path / f"{day}.warc").write_bytes(
            response(url, body, f'ETag: "{day}"', date=f"2024-05-{day:02}T00:00:00Z")
        )
        linkkit("ingest", path, "--into", store, *(["--anchors"] if day < 10 else []))
    linkkit("compact", store)
    segments = Snapshot.open(store).segments()
    table = pa.concat_tables(current_details(segments, ["etag", "warc", "resources", "fragments", "ids"]))
    lists = (entries(table[name]).to_pylist() for name in ("resources", "fragments", "ids"))
    found = {
        url: rest
        for url, *rest in zip(table["url"].to_pylist(), table["etag"].to_pylist(), *lists, strict=True)
    }
    assert found[SITE] == [
        '"2"',
        [SITE + "s.css", "http://cdn.example/a.js", SITE + "i.png", SITE + "a,1.png"],
        [SITE + "x#part", SITE + "#top"],
        ["menu-2", "first", "here"],
    ]
    assert (found[SITE + "9"], found[SITE + "10"]) == (['"9"', [], [], []], ['"10"', [], None, None])
    assert sorted(segments[0].read_links()["label"].to_pylist()) == ["", "map", "page #"]
    assert "resources" not in segments[0].read_lean_fetches().arrays
    assert SITE + "s.css" not in api.load(store).nodes.names.to_pylist()
