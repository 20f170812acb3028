import gzip
import random
import subprocess
import sys
import zlib

import pyarrow as pa
import pytest

from linkkit._runtime import resources
from linkkit.errors import InputError
from linkkit.graph import Event
from linkkit.readers.io import processes
from linkkit.readers.warc import batches, fetches, records, responses
from linkkit.readers.warc.hrefs import absolute
from linkkit.urls.normalise import normalise_url
from tests.readers.reading import record, response, wat_record

PAGE = "http://a.example/dir/page?q=1"
BODY = b'<!doctype html><p><a href="/one">One</a> <a href="/two">Two</a>'
TARGETS = ["http://a.example/one", "http://a.example/two"]


def chunked(data):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (data[:9], data[9:], b""))


def test_links_are_those_that_a_browser_finds(read):
    html = """<a href=before>x</a><base href="/base/"><base href="/ignored/"><link href="style.css">
        <A HREF="../up?a=1&amp;b=2#part" rel="NoFollow noopener"> Two\n <b>words</b></A><a name=top></a>
        <map><area href="//b.example" alt="Map"></map><a href=""><img alt="Logo"></a>
        <a href="mailto:x@a.example">m</a><!-- <a href="comment"> --><script>"<a href=script>"</script>"""
    assert read(response(PAGE, html), anchors=True).columns("target", "nofollow", "anchor") == [
        ("http://a.example/base/before", False, "x"),
        ("http://a.example/up?a=1&b=2", True, "Two words"),
        ("http://b.example/", False, "Map"),
        ("http://a.example/base/", False, "Logo"),
        ("mailto:x@a.example", False, "m"),
    ]


@pytest.mark.parametrize(
    "href",
    [
        "x",
        "?y",
        "#z",
        "",
        " ",
        " ?y",
        "\t#z",
        "..",
        "//[",
        "http:x",
        "http:",
        "www.b.com/a",
        "\\x",
        "a:b",
        "http://[ #",
    ],
)
def test_shortcuts_resolve_as_the_url_parser_does(href):
    assert normalise_url(absolute([href], PAGE)[0]) == normalise_url(href, PAGE)


def test_plain_hrefs_resolve_as_the_url_parser_does():
    chance = random.Random(1)
    parts = ["/", "/", "../", "../", "a", "b.c", ".", "?", "=", "%2e", "#", "é", "~"]
    for _ in range(5000):
        page = chance.choice([PAGE, "https://a.example:8080", "http://a.example//x/y/?z=/w/"])
        href = "".join(chance.choices(parts, k=chance.randint(1, 6)))
        if url := normalise_url(href, page)[0]:
            assert absolute([href], page) == [url], (href, page)


@pytest.mark.parametrize(
    ("meta", "header", "nofollow"),
    [
        ('<meta name="ROBOTS" content="noindex,NOFOLLOW">', "X-Other: 1", True),
        ('<meta name="robots" content="none">', "X-Other: 1", True),
        ('<meta name="robots" content="max-image-preview:none">', "X-Other: 1", False),
        ('<meta name="googlebot" content="nofollow">', "X-Other: 1", False),
        ("", "x-robots-tag: noarchive\r\nX-Robots-Tag: max-snippet: 5, nofollow", True),
        ("", "X-Robots-Tag: otherbot: noindex, nofollow", False),
    ],
)
def test_robots_directives(read, meta, header, nofollow):
    assert read(response(PAGE, meta.encode() + BODY, header)).column("nofollow") == [nofollow] * 2


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (chunked(BODY), ["Transfer-Encoding: chunked"]),
        (BODY, ["Transfer-Encoding: chunked"]),
        (b"\r\n" + BODY, ["Transfer-Encoding: chunked"]),
        (chunked(BODY)[:-5], ["Transfer-Encoding: chunked"]),
        (gzip.compress(BODY), ["Content-Encoding: gzip"]),
        (gzip.compress(BODY)[:-8], ["Content-Encoding: gzip"]),
        (zlib.compress(BODY), ["Content-Encoding: deflate"]),
        (zlib.compress(BODY, wbits=-15), ["Content-Encoding: deflate"]),
        (BODY, ["Content-Encoding: gzip"]),
        (BODY, ["Content-Encoding: br"]),
        (BODY, ["Content-Encoding: UTF-8"]),
        (chunked(gzip.compress(BODY)), ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        (gzip.compress(BODY), ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        (chunked(BODY), ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
        *(
            (pa.compress(BODY, codec, asbytes=True), [f"Content-Encoding: {name}"])
            for codec, name in (("brotli", "br"), ("zstd", "zstd"))
        ),
    ],
)
def test_bodies_rightly_and_wrongly_marked(read, body, headers):
    assert read(response(PAGE, body, *headers)).column("target") == TARGETS


@pytest.mark.parametrize(
    ("meta", "media"), [("", "text/html; charset=windows-1251"), ("<meta charset=windows-1251>", "text/html")]
)
def test_charsets(read, meta, media):
    body = f'{meta}<a href="/я">Яша</a>'.encode("cp1251")
    found = read(response(PAGE, body, media=media), anchors=True)
    assert found.columns("target", "anchor") == [("http://a.example/%D1%8F", "Яша")]


def test_each_kind_of_record(read):
    site = "http://a.example/"
    result = read(
        record("request", site, b"GET / HTTP/1.1\r\n\r\n")
        + response(f"<{site}empty>", "<p>No links")
        + response(site + "moved", BODY, "Location: ../new", status=301, media=None)
        + response(site + "lost", BODY, status=302)
        + response(site + "same", b"", "Location: /x", status=304)
        + response(site + "gone", BODY, status=404)
        + response(site + "image", BODY, media="image/png")
        + response(site + "again", kind="revisit")
        + record("revisit", site + "bare", b"")
        + record("resource", site + "saved", b'<a href="x">', media="text/html")
        + response(site + "untyped", b'<html><a href="y">', media=None)
        + record("response", "dns:a.example", b"20240501 a.example. IN A", media="text/dns")
        + record("response", site + "garbled", b"no status line")
        + response(site + "undated", date="yesterday")
        + response(
            site + "packed", gzip.compress(BODY)[:10] + bytes(range(255, 0, -1)), "Content-Encoding: gzip"
        )
    )
    assert [
        (
            row["source"].removeprefix(site),
            row["target"],
            row["status"],
            row["event"],
            row["is_page"] is not False,
        )
        for row in result.rows
    ] == [
        ("empty", "", 200, None, True),
        ("moved", site + "new", 301, None, True),
        ("lost", "", 302, None, True),
        ("same", "", 304, Event.UNCHANGED, True),
        ("gone", "", 404, None, True),
        ("image", "", 200, None, False),
        ("again", "", 200, Event.UNCHANGED, True),
        ("bare", "", None, Event.UNCHANGED, False),
        ("saved", site + "x", 200, None, True),
        ("untyped", site + "y", 200, None, True),
        ("packed", "", 200, Event.ATTEMPT, False),
    ]
    assert (result.skipped, list(result.bad), result.kind) == (1, [13, 14, 15], "url")
    assert result.rows[0]["fetched_at"].isoformat() == "2024-05-01T12:00:00+00:00"


@pytest.mark.parametrize("kept", [3, 40, -20])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_off_archive(read, kept, pack, caplog):
    data = pack(response(PAGE, BODY) + response("http://b.example/", BODY)[:kept])
    with pytest.raises(InputError, match=r"cut short in record 2.*salvage=True"):
        read(data)
    assert read(data, salvage=True).column("target") == TARGETS
    assert len(caplog.records) == 1


def test_a_wrong_length_is_damage(read):
    with pytest.raises(InputError, match="record 2 does not start where"):
        read(response(PAGE, BODY).replace(b"Two", b"Two, and more than was counted") * 2)


def test_limits(read, monkeypatch):
    for module in (records, responses):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 300_000)
    monkeypatch.setattr(fetches, "MAX_LINKS", 5)
    huge = b"x" * 400_000
    result = read(
        response(PAGE, huge)
        + response(PAGE, gzip.compress(huge), "Content-Encoding: gzip")
        + response(PAGE, BODY * 3)
        + response(PAGE, huge, media="video/mp4")
        + response(PAGE, BODY)
    )
    causes = ["larger than", "once decompressed", "links"]
    assert all(cause in reason for cause, reason in zip(causes, result.bad.values(), strict=True))
    assert result.column("target") == ["", "", "", "", *TARGETS]
    assert result.column("event")[:4] == [Event.ATTEMPT] * 3 + [None]


def test_wat(read):
    links = [
        {"path": "A@/href", "url": "x?a=1&amp;copy=2&reg=3", "text": "X", "rel": "ugc"},
        {"path": "IMG@/src", "url": "logo.png"},
        {"path": "AREA@/href", "url": "//b.example/"},
    ]
    result = read(
        wat_record(PAGE, kind="request")
        + wat_record(PAGE, links, {"Base": "/base/"})
        + wat_record(PAGE, links[2:], {"Metas": [{"name": "robots", "content": "nofollow"}]})
        + wat_record(PAGE, status="301", headers={"location": ["/new", "/other"]})
    )
    assert result.columns("target", "nofollow", "status") == [
        ("http://a.example/base/x?a=1&copy=2&reg=3", True, 200),
        ("http://b.example/", False, 200),
        ("http://b.example/", True, 200),
        ("http://a.example/new", False, 301),
    ]
    assert (result.format, result.rows[0]["fetched_at"].month) == ("wat", 5)


def test_a_wat_record_that_leaves_the_address_to_its_own_header(read):
    block = (
        b'{"Envelope": {"Payload-Metadata": {"HTTP-Response-Metadata": {"HTML-Metadata": {"Links": %s}}}}}'
    )
    links = b'[{"path": "A@/href", "url": "/one"}]'
    assert read(record("metadata", PAGE, block % links)).links == [(PAGE, TARGETS[0])]


def test_helper_processes_give_the_same_rows_and_then_end(read, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 1)
    calls, call = [], processes.call
    monkeypatch.setattr(processes, "call", lambda work: calls.append(work) or call(work))
    data = b"".join(response(f"{PAGE}{n}", BODY) for n in range(6)) + response(PAGE, date="never")
    with resources.limits(threads=1):
        alone = read(data)
    assert not calls
    with resources.limits(threads=2):
        assert read(data) == alone
    assert (len(calls), processes.are_running()) == (7, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_forked_helper_holds_none_of_the_callers_files_and_can_be_stopped():
    script = """
import os
from linkkit.readers.io import processes
def survey():
    try:
        with processes.bounded(0.01, 1 << 30):
            while True: pass
    except processes.OverrunError:
        pass
def files():
    return [os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")]
held = open(os.__file__)
processes.fork_ahead(2)
assert os.path.realpath(held.name) not in processes.call(files)
assert processes.call(survey) is None
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_helper_processes_do_not_run_the_callers_script(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\nfrom linkkit.readers.io import processes\n"
        "print(processes.call(os.getppid) == os.getpid())"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, check=True).stdout == b"True\n"
