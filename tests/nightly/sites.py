"""Small hand-made webs for the recipe's tests."""

import shutil
from collections import defaultdict

import pytest

from benchmarks.web.site import Response
from benchmarks.web.text import prose

needs_wget = pytest.mark.skipif(
    not (shutil.which("wget") and shutil.which("openssl")), reason="wget or openssl is not installed"
)


def page(url, links=(), headers=None):
    anchors = "".join(f'<a href="{href}">link</a> ' for href in links)
    body = f"<html><body><p>{prose(url, words=60)}</p>{anchors}</body></html>"
    return Response(200, "page", body.encode(), {"Content-Type": "text/html", **(headers or {})})


def robots(*forbidden):
    rules = "".join(f"Disallow: {path}\n" for path in forbidden)
    return Response(200, "robots.txt", f"User-agent: *\n{rules}".encode(), {"Content-Type": "text/plain"})


class SmallWeb:
    """`answers` maps each URL to its links, to a response, or to a function that makes one."""

    def __init__(self, answers):
        self.answers = answers
        self.night = 0
        self.fault = lambda url: None
        """May give a response in place of the usual one."""
        self.asked = defaultdict(list)
        """The nights on which each URL was asked for."""
        self.served = set()

    def get(self, url):
        self.asked[url].append(self.night)
        answer = self.fault(url) or self.answers.get(url, Response(404, "missing"))
        answer = answer() if callable(answer) else answer
        response = answer if isinstance(answer, Response) else page(url, answer)
        if response.status == 200:
            self.served.add(url)
        return response

    def asked_tonight(self):
        return {url for url, nights in self.asked.items() if self.night in nights and "robots" not in url}
