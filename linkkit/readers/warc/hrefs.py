"""A page's links made absolute, as a browser would."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.readers.warc.packing import distinct
from linkkit.urls.normalise import Verdict, is_plainly_normal, normalise_url, origin_of

_WEB = ("https://", "http://")
_CACHED_CHARACTERS = 300
# How much of its page's address an href depends on.
_NOTHING, _ORIGIN, _FOLDER, _ADDRESS = range(4)
Bases = tuple[str, ...]
"""What an href is resolved against, in each of those cases."""
# Most hrefs go up some folders, and then down a path that the URL parser would leave as it is.
_PLAIN_HREF = re.compile(r"(/|(?:\.\./)*+)((?:[\w~-][\w.~-]*+/?)++(?:\?[\w&=.~-]*+)?)", re.ASCII)


def absolute(hrefs: Sequence[str], page: str, base: str | None = None) -> list[str]:
    """An href that is no web address is left as it is, for ingest to skip or reject."""
    bases = bases_of(page, base)
    return [_resolve(path, bases[part]) for path, part in map(_reference, hrefs)]


def all_absolute(hrefs: bytes, counts: list[int], bases: list[Bases]) -> tuple[list[str], Ints]:
    """`absolute` for the packed hrefs of many pages, each with its count of them and its bases.

    Pages share most of their links. So it returns few targets, and each link's place among them.
    """
    texts, ids = distinct(hrefs)
    pages = np.repeat(np.arange(len(counts)), counts)
    references = [*map(_reference, texts)]
    paths = pa.array([path for path, _ in references], pa.string()).dictionary_encode()
    parts = np.array([part for _, part in references], np.int64)
    prefixes = pa.array(chain.from_iterable(bases), pa.string()).dictionary_encode()
    prefix_ids = to_numpy(prefixes.indices).reshape(-1, _ADDRESS + 1)[pages, parts[ids]]
    pairs = pa.array(prefix_ids.astype(np.int64) << 32 | to_numpy(paths.indices)[ids]).dictionary_encode()
    keys = to_numpy(pairs.dictionary)
    own = to_numpy(paths.dictionary)[keys & 0xFFFFFFFF], to_numpy(prefixes.dictionary)[keys >> 32]
    return [*map(_resolve, *own)], to_numpy(pairs.indices)


def bases_of(page: str, base: str | None) -> Bases:
    if not (address := (base and normalise_url(base, page)[0]) or normal(page)):
        return ("",) * (_ADDRESS + 1)
    folder = address[: address.partition("?")[0].rfind("/") + 1]
    return "", origin_of(folder) + "/", folder, address


def web_urls(hrefs: Sequence[str], page: str, base: str | None = None) -> list[str]:
    """The distinct web addresses among the hrefs, in their normal form."""
    return list(dict.fromkeys(filter(None, map(normal, absolute(hrefs, page, base))))) if hrefs else []


def normal(url: str) -> str:
    """Its normal form, or empty if it has none."""
    return _short_normal(url) if len(url) < _CACHED_CHARACTERS else normalise_url(url)[0]


@lru_cache(1 << 12)
def _short_normal(url: str) -> str:
    return url if is_plainly_normal(url) else normalise_url(url)[0]


def is_web(url: str) -> bool:
    return url[:8].lower().startswith(_WEB)


def _reference(href: str) -> tuple[str, int]:
    """The part of an href that counts, and what it depends on."""
    if href.startswith(_WEB):
        return href, _NOTHING
    path = href.partition("#")[0]
    if (first := path[:1]) == "/":
        return path, _ORIGIN
    return path, _FOLDER if first > " " and first != "?" and ":" not in path else _ADDRESS


@lru_cache(32)
def _above(folder: str, steps: str) -> str:
    return folder.rsplit("/", min(1 + steps.count("../"), folder.count("/") - 2))[0] + "/"


def _resolve(path: str, base: str) -> str:
    if not (path and base):
        return path or base
    if plain := _PLAIN_HREF.fullmatch(path):
        return _above(base, plain[1]) + plain[2]
    url, verdict = normalise_url(path, base)
    if verdict == Verdict.VALID:
        return url
    # Ingest would resolve a relative href again, against the wrong base. An open bracket keeps it invalid.
    return path.strip() if verdict == Verdict.NOT_WEB or is_web(path.strip()) else f"http://[{path.strip()}"
