"""A page's links made absolute, as a browser would."""

from collections.abc import Sequence
from functools import lru_cache

from linkkit.urls.normalise import Verdict, normalise_url

_WEB = ("https://", "http://")


def absolute(hrefs: Sequence[str], page: str, base: str | None = None) -> list[str]:
    """What is not a web address, or is no address at all, stays so, to be skipped or rejected later."""
    address = (base and normalise_url(base, page)[0]) or normalise_url(page)[0]
    if not address:
        return list(hrefs)
    # Pages in one folder share most of their links, and a path means the same from any of them.
    folder = address[: address.partition("?")[0].rfind("/") + 1]
    return [
        href
        if href.startswith(_WEB)
        else _resolved(path, folder if path[0] > " " and path[0] != "?" and ":" not in path else address)
        if (path := href.partition("#")[0])
        else address
        for href in hrefs
    ]


def is_web(url: str) -> bool:
    return url[:8].lower().startswith(_WEB)


def _resolved(href: str, base: str) -> str:
    return _resolve(href, base) if len(href) + len(base) < 1000 else _resolve.__wrapped__(href, base)


@lru_cache(1 << 15)
def _resolve(href: str, base: str) -> str:
    url, verdict = normalise_url(href, base)
    if verdict == Verdict.VALID:
        return url
    # Left relative, it would be tried again against the wrong base.
    return href.strip() if verdict == Verdict.NOT_WEB or is_web(href.strip()) else f"http://[{href.strip()}"
