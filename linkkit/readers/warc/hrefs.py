"""A page's links made absolute, as a browser would."""

import re
from collections.abc import Sequence
from functools import lru_cache

from linkkit.urls.normalise import Verdict, normalise_url

_WEB = ("https://", "http://")
_CACHED_CHARACTERS = 1000
# Most hrefs go up some folders, and then down a path that the URL parser would leave as it is.
_PLAIN_HREF = re.compile(r"(/|(?:\.\./)*+)((?:[\w~-][\w.~-]*+/?)++(?:\?[\w&=.~-]*+)?)", re.ASCII)


def absolute(hrefs: Sequence[str], page: str, base: str | None = None) -> list[str]:
    """An href that is no web address is left as it is, for ingest to skip or reject."""
    address = (base and normalise_url(base, page)[0]) or normalise_url(page)[0]
    if not address:
        return list(hrefs)
    # Pages in one folder share most of their links, and a path means the same from any of them.
    folder = address[: address.partition("?")[0].rfind("/") + 1]
    urls = []
    for href in hrefs:
        if href.startswith(_WEB):
            urls.append(href)
        elif path := href.partition("#")[0]:
            is_plain_path = path[0] > " " and path[0] != "?" and ":" not in path
            # Long URLs are kept out of the cache, to bound its size.
            resolve = _resolve if len(path) + len(address) < _CACHED_CHARACTERS else _resolve.__wrapped__
            urls.append(resolve(path, folder if is_plain_path else address))
        else:
            urls.append(address)
    return urls


def is_web(url: str) -> bool:
    return url[:8].lower().startswith(_WEB)


@lru_cache(1 << 15)
def _resolve(href: str, base: str) -> str:
    if plain := _PLAIN_HREF.fullmatch(href):
        depth = base.count("/") - 3
        steps_up = depth if plain[1] == "/" else min(plain[1].count("/"), depth)
        return f"{base.rsplit('/', 1 + steps_up)[0]}/{plain[2]}"
    url, verdict = normalise_url(href, base)
    if verdict == Verdict.VALID:
        return url
    # Ingest would resolve a relative href again, against the wrong base. An open bracket keeps it invalid.
    return href.strip() if verdict == Verdict.NOT_WEB or is_web(href.strip()) else f"http://[{href.strip()}"
