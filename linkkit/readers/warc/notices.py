"""Answers that stand in for a page, whatever their status: bot challenges, outages, and "not found".

To take a real page for one of these loses it, so no one phrase decides. A notice is short, and speaks to
its visitor, while a page about such notices is long, or quotes them. The phrases are in notices.toml.
"""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from linkkit.readers.warc.page import Page, Response

# Lengths are in UTF-8 bytes, which measure what is said more evenly across scripts than characters do.
_ONE_SENTENCE, _ONE_PARAGRAPH, _FEW_PARAGRAPHS = 120, 400, 1500
# A challenge links at most to its vendor and to the site's terms. A vendor's may have the site's footer too.
_GENERIC_LINKS, _VENDOR_LINKS = 5, 30
_SIGNS_OF_A_CHALLENGE = 3
_QUOTATION = re.compile(r"""[“"«„「][^“”"«»「」]{0,200}[”"»“」]|(?<!\w)['‘][^'‘]{0,200}'(?!\w)""")
_TITLE_SEPARATOR = re.compile(r" (?:[-–—·•»/]|::) |[|｜]")


def is_challenge(response: Response, page: Page | None) -> bool:
    for name in _phrases()["challenge_headers"].keys() & response.headers.keys():
        if _pattern("challenge_headers", name).search(response.header(name).lower()):
            return True
    if "location" in response.headers and _marks_in(response.header("location").encode(), "marks"):
        return True
    if page is None or page.text is None or len(page.text) > _FEW_PARAGRAPHS * 2:
        return False
    # A challenge stands in for any URL, so it cannot link to a folder above.
    if page.links.size > _VENDOR_LINKS or b"\0../" in b"\0" + page.links.hrefs:
        return False
    # A page about challenges shows the marks in its text.
    if any(mark not in page.text for mark in _marks_in(page.html, "marks")):
        return True
    if not (page.text or page.links.hrefs):
        return bool(_marks_in(page.html, "sensors"))
    is_short = len(page.text) <= _FEW_PARAGRAPHS and page.links.size <= _GENERIC_LINKS
    return is_short and _reads_as_challenge(response, page, page.text.decode().lower(), len(page.text))


def _reads_as_challenge(response: Response, page: Page, text: str, length: int) -> bool:
    said = _unquoted(text)
    demands = sum(
        bool(_challenge("demands", name).search(said)) for name in _phrases()["challenge"]["demands"]
    )
    if not demands or _challenge("other_fields").search(html := page.html.decode(errors="replace").lower()):
        return False
    signs = (
        _challenge("asides", "wait").search(said),
        _challenge("widgets").search(html) and not _challenge("widgets").search(text),
        _challenge("actions").search(html) and length <= _ONE_PARAGRAPH,
        length <= _ONE_SENTENCE,
        not page.links.hrefs,
        response.status != 200,
    )
    return demands + sum(map(bool, signs)) >= _SIGNS_OF_A_CHALLENGE


def is_outage(page: Page) -> bool:
    """Whether a page says that its site is out of order."""
    if page.text is None or len(page.text) > _ONE_PARAGRAPH or page.links.size > _GENERIC_LINKS:
        return False
    return any(_pattern("outage", "headings").fullmatch(_words_of(part)) for part in _heading_parts(page))


def is_soft_404(url: str, page: Page) -> bool:
    if page.text is None or len(page.prose) > _FEW_PARAGRAPHS:
        return False
    length = len(page.prose)
    if not (notices := set(filter(None, map(_notice_in, _heading_parts(page))))):
        return length <= _ONE_PARAGRAPH // 2 and _says_not_found(page.prose)
    # A page about the error has such a heading too, and so has the 404th of a series. Their URLs show it.
    if re.search(r"404|not.?found", url.partition("//")[2].partition("/")[2], re.IGNORECASE):
        is_bare = length <= _ONE_SENTENCE // 2 and notices != {"404"}
        return is_bare or (length <= _ONE_PARAGRAPH and _says_not_found(page.prose))
    return length <= _ONE_PARAGRAPH or (length <= _FEW_PARAGRAPHS and _says_not_found(page.prose))


def _heading_parts(page: Page) -> list[str]:
    return [part for heading in page.headings for part in _TITLE_SEPARATOR.split(heading[:_ONE_PARAGRAPH])]


def _words_of(heading: str) -> str:
    return " ".join(re.findall(r"[\w']+", heading.lower().replace("’", "'")))


@lru_cache(1 << 10)  # a site's name is in all its titles
def _notice_in(heading: str) -> str:
    words = _words_of(heading)
    return words if _heading_pattern().fullmatch(words) else ""


def _says_not_found(prose: bytes) -> bool:
    stated = _pattern("not_found", "conditions").sub("", _unquoted(prose.decode().lower()))
    return bool(_pattern("not_found", "sentences").search(stated))


def _unquoted(text: str) -> str:
    return _QUOTATION.sub(" ", text.replace("’", "'"))


def _marks_in(data: bytes, kind: str) -> list[bytes]:
    return [mark for mark in _vendor_marks(kind) if mark in data]


@cache
def _vendor_marks(kind: str) -> list[bytes]:
    return [mark.encode() for mark in _phrases()["vendors"][kind]]


def _challenge(*keys: str) -> re.Pattern[str]:
    return _pattern("challenge", *keys)


@cache
def _heading_pattern() -> re.Pattern[str]:
    keys = ("fillers", "subjects", "headings", "sentences")
    filler, subject, heading, sentence = (_pattern("not_found", key).pattern for key in keys)
    notice = rf"404|(?:(?:{subject}) ?){{0,3}}(?:{heading})|(?:\w+ ){{0,2}}(?:{sentence})\w*"
    return re.compile(rf"(?:(?:{filler}) )*(?:{notice})(?: (?:{filler}))*")


@cache
def _pattern(*keys: str) -> re.Pattern[str]:
    entry = _phrases()
    for key in keys:
        entry = entry[key]
    return re.compile("|".join(entry))


@cache
def _phrases() -> Any:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
