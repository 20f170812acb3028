"""A site: its pages, the template round them, and the hooks by which troubles change its answers."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from urllib.parse import SplitResult

from benchmarks.web.text import name, prose

Link = tuple[str, str]
"""An href and its text."""


@dataclass
class Page:
    """What is shown inside the template."""

    title: str
    text: str = ""
    links: list[Link] = field(default_factory=list)
    identity: str | None = None
    """The page worth having that this is, or is a copy of. None for what is not worth having."""
    kind: str = "page"
    """What a request for it is counted as, unless it brings a new page."""
    canonical: str | None = None
    noindex: bool = False
    has_template: bool = True


@dataclass
class Response:
    status: int
    """0 for no answer."""
    kind: str
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    identity: str | None = None


def redirect(location: str, status: int = 301) -> Response:
    return Response(status, "redirect", headers={"Location": location})


def target_of(url: SplitResult) -> str:
    return f"{url.path}?{url.query}" if url.query else url.path


class Site:
    def __init__(self, domain: str, seed: int) -> None:
        self.domain = domain
        self.key = (seed, domain)
        self.rng = rng = random.Random(repr(self.key))
        self.host = rng.choice(["", "www."]) + domain
        self.origin = f"{rng.choice(['http', 'https'])}://{self.host}"
        self.night = 0
        self.troubles: list[str] = []
        self.pages: dict[str, Callable[[], Page]] = {}
        """The pages worth having, by path and query."""
        self.articles: list[str] = []
        """Those of the pages that are no lists."""
        self.stories: set[str] = set()
        self.menu: list[Link] = [("/", "Home")]
        self.elsewhere: dict[str, list[Link]] = {}
        """Each page's links to other sites."""
        self.disallowed: list[str] = []
        self.sitemaps: list[str] = []
        self.guards: list[Callable[[SplitResult], Response | None]] = []
        """Asked first, and may answer in the site's place."""
        self.routes: list[Callable[[SplitResult], Page | Response | None]] = []
        """Asked about the URLs that are not among the pages."""
        self.decorators: list[Callable[[Page, SplitResult], None]] = []
        """Change each page before it is shown."""
        self.each_night: list[Callable[[], None]] = []
        self.has_twins = False
        self.has_canonicals = rng.random() < 0.4
        self._footer = prose(self.key, "footer", words=rng.choice([25, 50, 90, 160, 260]))
        self._shows_date = rng.random() < 0.15

    def title(self, target: str) -> str:
        return name(self.key, target, words=3).capitalize()

    def link(self, target: str) -> Link:
        return target, self.title(target)

    def add(self, target: str, links: Callable[[], list[Link]], words: int, period: int = 0) -> None:
        """Add a page. With a `period`, its last paragraph is rewritten once in so many nights."""
        phase = self.rng.randrange(period or 1)

        def page() -> Page:
            text = prose(self.key, target, words=words)
            if period:
                text += " " + prose(self.key, target, (self.night + phase) // period, words=words // 2)
            canonical = self.origin + target if self.has_canonicals else None
            shown = links() + self.elsewhere.get(target, [])
            return Page(self.title(target), text, shown, self.domain + target, "duplicate", canonical)

        self.pages[target] = page

    def forbids(self, url: SplitResult) -> bool:
        return target_of(url).startswith(tuple(self.disallowed))

    def get(self, url: SplitResult) -> Response:
        for guard in self.guards:
            if response := guard(url):
                return response
        is_own_host = url.netloc.removeprefix("www.") == self.domain
        if is_own_host and f"{url.scheme}://{url.netloc}" != self.origin and not self.has_twins:
            return redirect(self.origin + target_of(url))
        if url.path == "/robots.txt":
            return self._robots()
        found = self.find(url)
        if isinstance(found, Page):
            for decorate in self.decorators:
                decorate(found, url)
            return self._render(found)
        return found or Response(404, "broken link", b"<h1>Not found</h1>", {"Content-Type": "text/html"})

    def find(self, url: SplitResult) -> Page | Response | None:
        if url.netloc.removeprefix("www.") == self.domain and (make := self.pages.get(target_of(url))):
            return make()
        return next(filter(None, (route(url) for route in self.routes)), None)

    def _robots(self) -> Response:
        if not self.disallowed and not self.sitemaps:
            return Response(404, "robots.txt")
        lines = ["User-agent: *", *(f"Disallow: {prefix}" for prefix in self.disallowed or [""])]
        lines += [f"Sitemap: {self.origin}{path}" for path in self.sitemaps]
        return Response(200, "robots.txt", "\n".join(lines).encode(), {"Content-Type": "text/plain"})

    def _render(self, page: Page) -> Response:
        def anchors(links: list[Link]) -> str:
            return "".join(f'<li><a href="{escape(href)}">{text}</a></li>\n' for href, text in links)

        head = f'<meta charset="utf-8"><title>{page.title}</title>'
        if page.canonical:
            head += f'<link rel="canonical" href="{escape(page.canonical)}">'
        if page.noindex:
            head += '<meta name="robots" content="noindex, follow">'
        # Plain divs, so that the markup does not give away where the template ends.
        body = f"<div><h1>{page.title}</h1><p>{page.text}</p><ul>{anchors(page.links)}</ul></div>"
        if page.has_template:
            date = f"Today is {self.night + 1} March." if self._shows_date else ""
            body = f"<div><ul>{anchors(self.menu)}</ul></div>{body}<div>{self._footer} {date}</div>"
        html = f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"
        headers = {"Content-Type": "text/html; charset=utf-8"}
        return Response(200, page.kind, html.encode(), headers, page.identity)
