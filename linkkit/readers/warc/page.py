"""A response and its page, as the readers of WARC and WAT files both give them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from linkkit.readers.warc.headers import Headers, Relation
from linkkit.readers.warc.packing import packed


class Body(NamedTuple):
    content: bytes
    is_whole: bool


class Html(NamedTuple):
    """A page that is yet to be parsed."""

    content: bytes
    is_whole: bool
    content_type: str


class Links(NamedTuple):
    """Each is `packed`, with an entry for each link."""

    hrefs: bytes = b""
    rels: bytes = b""
    anchors: bytes = b""
    places: bytes = b""

    @classmethod
    def to(cls, href: str) -> "Links":
        return cls(packed([href]), b"\0", b"\0", b"\0")

    @classmethod
    def joined(cls, parts: Sequence["Links"]) -> "Links":
        return cls(*map(b"".join, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return self.rels.count(0)


@dataclass
class Page:
    """What a page's HTML says. Its URLs are as written. A WAT file cannot tell what is None by default."""

    links: Links = field(default_factory=Links)
    base: str | None = None
    directives: list[str] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    refreshes: list[str] = field(default_factory=list)
    resources: list[str] | None = None
    ids: bytes | None = None
    """They are `packed`."""
    headings: Sequence[str] = ()
    """The title, and the first `h1`."""
    text: bytes | None = None
    """In valid UTF-8, as is `prose`."""
    prose: bytes = b""
    """The body's text without its links, form controls and navigation. Headers stay, as they hold titles."""
    html: bytes = b""
    is_whole: bool = True


class Response(NamedTuple):
    """The body is read only on demand, which may raise ValueError."""

    url: str
    date: str
    status: int | None
    headers: Headers
    is_html: bool
    page: Callable[[], Page | Html]
    body: Callable[[], Body] | None = None
    """None in a WAT file, which keeps no bodies."""
    opening: Callable[[], bytes] = bytes
    """The first bytes of the body."""
    repeats: str | None = None
    """For a revisit, the URL whose body it repeats; empty if it does not say."""

    def header(self, name: str) -> str:
        return self.headers[name][0] if self.headers.get(name) else ""
