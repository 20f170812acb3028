"""Check that the trap and duplicate rules lose no real pages.

    python -m benchmarks.real_sites [PACKAGE...]        (after python -m benchmarks.docs_crawl)

Each of docs-crawl's sites is crawled from its front page twice: without the rules until nothing is left, and
with them for as many nights and a few more. Pages with the same visible text count once.
"""

import hashlib
import mimetypes
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from benchmarks.docs_crawl import SITES
from benchmarks.harness import WORK
from benchmarks.web.crawler import QuickCrawler
from benchmarks.web.site import Response, redirect
from linkkit.options import GraphOptions

PAGES_A_NIGHT = 1000
SPARE_NIGHTS = 3
"""The slow start delays a pattern's pages by a night or two."""


class Mirror:
    """A site served from its package's files."""

    def __init__(self, package: str) -> None:
        folder, self.base = SITES[package]
        self.folder = WORK / "sites" / package / "usr/share/doc" / folder
        self.texts: set[bytes] = set()

    def front_pages(self) -> list[str]:
        top = [*self.folder.glob("index.html")] or sorted(self.folder.glob("*/index.html"))
        return [self.base + page.relative_to(self.folder).as_posix() for page in top]

    def get(self, url: str) -> Response:
        address = urlsplit(url)._replace(query="").geturl()
        path = self.folder / unquote(address.removeprefix(self.base)).lstrip("/")
        if path.is_dir() and not address.endswith("/"):
            return redirect(address + "/")
        path = path / "index.html" if path.is_dir() else path
        if not address.startswith(self.base) or not path.is_file():
            return Response(404, "missing")
        media_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
        body = path.read_bytes() if media_type == "text/html" else b""
        if body:
            page = LexborHTMLParser(body)
            page.strip_tags(["script", "style"])
            if not page.css_first('meta[http-equiv="refresh" i]'):
                self.texts.add(hashlib.sha1(" ".join(page.root.text().split()).encode()).digest())
        return Response(200, "page", body, {"Content-Type": media_type})


def crawl(package: str, with_rules: bool, nights: int = 1000) -> list[set[bytes]]:
    """The texts that are held after each night."""
    site = Mirror(package)
    host = urlsplit(site.base).netloc
    # A URL pattern in `include` overrules the trap rule, where a host does not.
    include = [[host if with_rules else f"*://{host}/*"]]
    held: list[set[bytes]] = []
    with tempfile.TemporaryDirectory() as folder:
        graph = GraphOptions(keep_duplicates=not with_rules)
        crawler = QuickCrawler(Path(folder), site.get, site.front_pages(), graph)
        while len(held) < nights and crawler.night(include=include, domain_cap=PAGES_A_NIGHT):
            held.append(set(site.texts))
    return held


def main(packages: list[str]) -> None:
    print(f"| site | pages | nights | held by then | {SPARE_NIGHTS} nights later |\n|---|---|---|---|---|")
    for package in packages or SITES:
        plain = crawl(package, with_rules=False)
        ruled = crawl(package, with_rules=True, nights=len(plain) + SPARE_NIGHTS)
        pages = plain[-1]
        shares = (len(held & pages) / len(pages) for held in (ruled[: len(plain)][-1], ruled[-1]))
        cells = [package, f"{len(pages):,}", str(len(plain)), *(f"{share:.1%}" for share in shares)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
