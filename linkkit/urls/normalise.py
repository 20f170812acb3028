"""URL normalisation by the WHATWG URL Standard, which also drops the fragment and `user:password@`.

The parser is the `ada-url` library, which takes one URL at a time. Most URLs in a crawl are normal already,
and a strict regular expression can prove that for a whole array at once. So only the rest are parsed.
"""

import re
from enum import IntEnum

import ada_url
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, string_buffers, to_numpy
from linkkit._runtime.tuning import twin_of
from linkkit.urls.domains import could_be_host
from linkkit.urls.scanning import origins, with_unusual_bytes

MAX_URL_BYTES = 65_536


class Verdict(IntEnum):
    """What a piece of text turned out to be."""

    VALID = 0
    EMPTY = 1
    NOT_WEB = 2
    """A URL with a scheme other than http and https."""
    RELATIVE = 3
    MAYBE_HOST = 4
    """It has no scheme, and opens with what could be a host as well as a path."""
    INVALID = 5
    TOO_LONG = 6
    PLACEHOLDER = 7
    JOINED = 8
    """A URL that breaks off in its host, where another begins."""


PROBLEMS = {
    Verdict.EMPTY: "is empty",
    Verdict.NOT_WEB: "is not an http or https URL",
    Verdict.RELATIVE: "is not a URL: it has no http:// or https://",
    Verdict.MAYBE_HOST: "opens with a host name but has no http:// or https://",
    Verdict.INVALID: "is not a valid URL",
    Verdict.PLACEHOLDER: "is another program's null or list, and not a URL",
    Verdict.JOINED: "is two URLs run together",
    Verdict.TOO_LONG: f"is longer than {MAX_URL_BYTES:,} bytes",
}

# These patterns match only URLs that the parser would leave unchanged. So they reject a label with two
# hyphens in a row, which may be Punycode, and a last label that starts with a digit, which may be part of an
# IPv4 address. They also reject a path segment that starts with a dot or its escape, which may be `.` or
# `..`.
_LABEL = r"(?:-?[a-z0-9_])*"
_PATH_MARKS = r"\w!$&'()*+,:;=@~\-"
_SEGMENT = rf"(?:(?:[{_PATH_MARKS}]|%[013-9A-Fa-f]|%2[0-9A-DFa-df])[{_PATH_MARKS}.%]*)?"
_QUERY = r"\?[\w!$%&()*+,./:;=?@\[\]|~\-]*"
_NORMAL_ORIGIN = rf"^https?://(?:[a-z0-9_]{_LABEL}\.)*[a-z]{_LABEL}"
_NORMAL_BUT_FOR_FRAGMENT = rf"{_NORMAL_ORIGIN}(?:/{_SEGMENT})+(?:{_QUERY})?(?:#|$)"
_plainly_normal = re.compile(_NORMAL_BUT_FOR_FRAGMENT, re.ASCII).fullmatch
_SECONDS_SAVED_PER_URL = 7e-8

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.\-]*):")
_PLACEHOLDER = re.compile(r"(?:\\N|NULL|null|None|NaN|nan|NA|#?N/A|\[\])$|\[['\"]")
_JOINED = re.compile(r"https?://[^/?#]*https?://", re.IGNORECASE)
_CREDENTIALS = re.compile(r"^(https?://)[^/@]*@")
_FIRST_SEGMENT = re.compile(r"[^/?#]*")
_PADDING = "".join(map(chr, range(0x21)))
_NO_URL = "http://"  # normalises to INVALID
_IGNORED = dict.fromkeys(b"\t\n\r")


def normalise_url(text: str, base: str | None = None) -> tuple[str, Verdict]:
    """The normal form of one URL, which is empty unless the verdict is VALID.

    With a `base`, a relative reference is resolved as a browser would resolve it.
    """
    text = text.strip(_PADDING)
    if not text.isprintable():
        text = text.translate(_IGNORED)
    scheme = _SCHEME.match(text)
    if not (scheme and scheme[1].lower() in ("http", "https")):
        if base is None and text and could_be_host(_FIRST_SEGMENT.findall(text)[0]):
            return "", Verdict.MAYBE_HOST
        if scheme:
            return "", Verdict.NOT_WEB
        if base is None and _PLACEHOLDER.match(text):
            return "", Verdict.PLACEHOLDER
        if base is None:
            return "", Verdict.RELATIVE if text else Verdict.EMPTY
    if len(text) > MAX_URL_BYTES:
        return "", Verdict.TOO_LONG
    if _JOINED.match(text):
        return "", Verdict.JOINED
    try:
        url = ada_url.normalize_url(text) if base is None else ada_url.join_url(base, text)
    except ValueError:
        return "", Verdict.INVALID
    url = _CREDENTIALS.sub(r"\1", url.partition("#")[0])
    return (url, Verdict.VALID) if len(url) <= MAX_URL_BYTES else ("", Verdict.TOO_LONG)


def _tuned_normalise(texts: pa.Array) -> tuple[pa.Array, Array]:
    verdicts = np.zeros(len(texts), np.int8)
    # A URL is normal if its origin is, and if its path has only bytes that stand for themselves.
    distinct, ids = origins(texts)
    is_doubtful = ~to_numpy(pc.match_substring_regex(distinct, rf"{_NORMAL_ORIGIN}/$")).take(ids)
    is_doubtful |= to_numpy(pc.binary_length(texts)) > MAX_URL_BYTES
    is_doubtful[with_unusual_bytes(texts)] = True
    doubtful = texts.filter(is_doubtful)
    urls = _normalise_by_pattern(doubtful, own := verdicts[is_doubtful])
    verdicts[is_doubtful] = own
    return (texts if urls is doubtful else pc.replace_with_mask(texts, is_doubtful, urls)), verdicts


def origin_of(url: str) -> str:
    """`https://example.com:8080` of a normal URL."""
    return url[: url.index("/", len("https://"))]


def is_plainly_normal(text: str) -> bool:
    """Whether a pattern proves it a normal URL, which is several times quicker than the parser."""
    return len(text) <= MAX_URL_BYTES and "#" not in text and bool(_plainly_normal(text))


@twin_of(_tuned_normalise, lambda texts: len(texts) * _SECONDS_SAVED_PER_URL)
def normalise_urls(texts: pa.Array) -> tuple[pa.Array, Array]:
    """`normalise_url` over an array: the normal forms and the verdicts."""
    verdicts = np.zeros(len(texts), np.int8)
    return _normalise_by_pattern(texts, verdicts), verdicts


def _normalise_by_pattern(texts: pa.Array, verdicts: Array) -> pa.Array:
    """Set the verdicts that are not VALID. The result is `texts` itself if all are proven normal."""
    proven = pc.and_(
        pc.match_substring_regex(texts, _NORMAL_BUT_FOR_FRAGMENT),
        pc.less_equal(pc.binary_length(texts), MAX_URL_BYTES),
    )
    urls = _before(texts, "#")
    doubtful = pc.invert(proven)
    if doubtful.true_count:
        parsed, verdicts[to_numpy(doubtful)] = zip(
            *map(normalise_url, texts.filter(doubtful).to_pylist()), strict=True
        )
        urls = pc.replace_with_mask(urls, doubtful, pa.array(parsed, urls.type))
    return urls


def resolve(bases: pa.Array, references: pa.Array) -> pa.Array:
    """Relative references made absolute against normal URLs. The results are yet to be normalised."""
    references = references.cast(bases.type)
    distinct = bases.dictionary_encode()
    pages = _before(distinct.dictionary, "?")
    # For each form of reference, this is the part of the base that goes in front of it.
    prefixes = {
        r"^//": pc.replace_substring_regex(pages, r"//.*", ""),
        r"^/(?:[^/\\\t\n\r]|$)": pc.replace_substring_regex(pages, r"^([^/]*//[^/]*).*", r"\1"),
        r"^\?": pages,
        r"^#": distinct.dictionary,
        r"^[^/\\\x00-\x20]": pc.replace_substring_regex(pages, r"^(.*/)[^/]*$", r"\1"),
    }
    matches = [to_numpy(pc.match_substring_regex(references, pattern)) for pattern in prefixes]
    forms = np.select(matches, range(len(prefixes)), -1)
    odd = forms < 0
    places = pa.array(forms * len(pages) + to_numpy(distinct.indices), mask=odd)
    kept = pa.concat_arrays(prefixes.values()).take(places)
    joined = pc.binary_join_element_wise(kept, references, pa.scalar("", bases.type))
    pairs = zip(references.filter(odd).to_pylist(), bases.filter(odd).to_pylist(), strict=True)
    parsed = [normalise_url(reference, base)[0] or _NO_URL for reference, base in pairs]
    return pc.replace_with_mask(joined, odd, pa.array(parsed, joined.type))


def _before(texts: pa.Array, mark: str) -> pa.Array:
    if not (string_buffers(texts)[1] == ord(mark)).any():
        return texts
    parts = pc.split_pattern(texts, mark, max_splits=1)
    return parts.values.take(parts.offsets[:-1])
