"""A store that is fed night by night from a made-up web, with times that the test sets."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.graphs import write

START = datetime(2024, 3, 1, tzinfo=UTC)
SITE = "https://a.example"


def day(number):
    return START + timedelta(days=number)


def page(*links, text=None):
    """An answer of 200 with these links. Pages with the same `text` are copies."""
    return 200, links, text


def redirect(location, status=301):
    return status, [location], None


def failure(status):
    return status, [], None


class Crawl:
    def __init__(self, linkkit):
        self.run = linkkit

    def record(self, night, answers, *options):
        """Ingest one night's list and its answers. An answer of None leaves no trace."""
        when = day(night).timestamp()
        rows = [
            f"{url}\t{link}\t{int(when) + 60}\t{answer[0]}\t{answer[2] or ''}\n"
            for url, answer in answers.items()
            if answer
            for link in answer[1] or [""]
        ]
        os.utime(write("list.txt", "".join(f"{url}\n" for url in answers)), (when, when))
        inputs = [write("night.tsv", "source\ttarget\tfetched_at\tfetch_status\tdigest\n" + "".join(rows))]
        self.run("ingest", *inputs[: len(rows)], "--attempted", "list.txt", "--into", "s.lk", *options)

    def record_file(self, night, url, body="", status=200, headers="", media_type="text/plain"):
        """Ingest a WARC with one answer, such as a robots.txt or a sitemap."""
        http = f"HTTP/1.1 {status} X\r\nContent-Type: {media_type}\r\n{headers}\r\n{body}".encode()
        head = (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\n"
            f"WARC-Date: {day(night):%Y-%m-%dT%H:%M:%SZ}\r\n"
            "Content-Type: application/http; msgtype=response\r\n"
            f"Content-Length: {len(http)}\r\n\r\n"
        )
        Path("file.warc").write_bytes(head.encode() + http + b"\r\n\r\n")
        self.run("ingest", "file.warc", "--into", "s.lk")

    def select(self, night, *options):
        return self.run("select", "s.lk", "--now", day(night).isoformat(), *options).lines

    def unfetched(self, night, *options):
        return set(self.select(night, "--unfetched", *options))

    def explain(self, night, url, *options):
        return self.run("explain", "s.lk", url, "--now", day(night).isoformat(), "--json", *options).json[0]

    def night(self, night, web, *options):
        """Select, ask the web, which is a function of the URL, and ingest. Returns the list."""
        urls = self.select(night + 0.01 * night, *options or ["--unfetched"])
        if urls:
            self.record(night, {url: web(url) for url in urls})
        return urls


def pages(count, site=SITE):
    return [f"{site}/p{number}" for number in range(count)]
