"""One page costs bounded time and memory, whatever it holds."""

import gzip
import signal
import subprocess
import sys

import pytest

from linkkit.readers.warc import fetches, markup
from linkkit.readers.warc.page import Html
from tests.readers.reading import response

SITE = "http://a.example/"
GOOD = response(SITE + "good", b"<li><br>" * 10_000 + b"<a href=/1>")
DEEP = b"<div/>" * 80_000


def test_pages_that_stall_the_parser_are_bad_rows_and_the_rest_are_read(read):
    attributes = b"<p %s>" % b" ".join(b"a%d" % n for n in range(80_000))
    reopened = b"".join(b"<p><b id=%d>" % n for n in range(4000))
    found = read(b"".join(GOOD + response(SITE, body) for body in (DEEP, attributes, reopened)) + GOOD)
    assert found.links == ([(SITE + "good", SITE + "1"), (SITE, "")] * 4)[:-1]
    assert list(found.bad) == [2, 4, 6]
    assert all("parsing the page takes more than" in reason for reason in found.bad.values())


@pytest.mark.parametrize(
    ("url", "base"),
    [(SITE, f"<base href=/{'b' * 60_000}/>"), (SITE + "u" * 60_000 + "/", "")],
    ids=["base", "url"],
)
def test_links_that_would_be_huge_as_whole_urls(read, url, base):
    found = read(response(url, base + "".join(f"<a href={n}></a>" for n in range(5000))))
    assert "links would take more than 32 MB" in found.bad[1]


def test_many_such_pages_are_limited_together(read, monkeypatch):
    monkeypatch.setattr(fetches, "MAX_LINK_BYTES", 1 << 20)
    swollen = response(SITE, f"<base href=/{'b' * 4000}/>" + "<a href=x>" * 100)
    found = read(swollen * 4 + response(SITE, "<a href=x>" * 100))
    assert (list(found.bad), sum(map(bool, found.column("target")))) == ([3, 4], 300)


def test_the_worst_page_that_is_parsed_with_no_limit_is_small():
    opened = b"<p>" + b"".join(b"<b a=%x>" % n for n in range(markup._HARMLESS_BYTES // 18))
    body = opened + b"<p>x" * ((markup._HARMLESS_BYTES - len(opened)) // 4)
    assert len(markup._parsed(Html(body, True, ""), markup.UTF8).tags("b")) < 500_000


def test_sigterm_is_heard(write, tmp_path):
    # These would take twenty minutes. The signal comes once a helper has been given them.
    path = write(response(SITE, gzip.compress(DEEP), "Content-Encoding: gzip") * 1000)
    script = """
import os, signal
from linkkit.cli.main import main
from linkkit.readers.io import processes
send = processes._send
processes._send = lambda *message: (send(*message), os.kill(os.getpid(), signal.SIGTERM))
main()
"""
    command = [sys.executable, "-c", script, "ingest", path, "--into", tmp_path / "store", "--threads", "2"]
    assert subprocess.run(command, timeout=120).returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_entities_that_are_longer_once_decoded(read):
    pages = [response(SITE, "<a href=/1>" + text * 5000) for text in ("&nGt;", "&nLt;", "≪⃒")]
    first, *others = read(b"".join(pages)).column("digest")
    assert first != others[0] == others[1]
