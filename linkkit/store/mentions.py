"""Finding the URLs that are to be forgotten where they stand inside other text."""

import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.options import NodeKind
from linkkit.urls.names import hosts_of
from linkkit.urls.normalise import Verdict, normalise_urls

NameTest = Callable[[pa.Array], Bools]
"""Says which of some normalised names are to be forgotten."""

# A lookahead, so that a URL inside another is found as well.
_URL = re.compile(r"(?i)(?=(https?://[^\s\"<>\\]{1,8192}))")
_URL_WITHOUT_SCHEME = re.compile(r"(?<![\w.-])(?:[\w-]+\.)+[\w-]+(?::\d+)?(?:/[^\s\"<>\\]*)?")
_HOLDS_A_URL = r"(?i).https?(?::|%3A|%253A)"
_MAY_HOLD_AN_ADDRESS = r"(?i)\S\.\S|https?[:%]"
# These may belong to a URL, or may end it in running text, a query or a CSV row.
_POSSIBLE_END = re.compile(r"[&,;|'()\[\]{}]|[.!?:]+$")
_MAX_ENDS = 32
_ROBOTS_RULE = re.compile(r"(?i)\s*(allow|disallow)\s*:\s*(/[^\s#*$]*)[$*]?\s*(?:#.*)?")
_RESTRICTING_LINE = re.compile(r"(?i)\s*(?:user-agent\s*:|disallow\s*:\s*[/*])")


class Matcher:
    """Applies a test of names to names, and to the texts that may mention them."""

    def __init__(self, kind: NodeKind, test: NameTest) -> None:
        self._kind, self._test = kind, test

    def names(self, names: pa.Array) -> Bools:
        """The names that match, and the URLs that hold one that does, as a web archive's URLs do."""
        found = self._test(names).copy()
        if self._kind == "url":
            holders = to_numpy(pc.match_substring_regex(names, _HOLDS_A_URL))
            found[holders] |= self._any(_urls_in(name[1:]) for name in names.filter(holders).to_pylist())
        return found

    def texts(self, texts: pa.Array) -> Bools:
        """The texts that mention a name that matches."""
        encoded = texts.fill_null("").dictionary_encode()
        distinct = encoded.dictionary
        if self._kind == "name":
            found = self._any([text, *re.split(r"[\s,;\"]+", text)] for text in distinct.to_pylist())
        else:
            found = to_numpy(pc.match_substring_regex(distinct, _MAY_HOLD_AN_ADDRESS)).copy()
            found[found] = self._any(map(_addresses_in, distinct.filter(found).to_pylist()))
        return np.asarray(found[to_numpy(encoded.indices)])

    def robots_file(self, url: str, body: str) -> str:
        """A robots.txt body that mentions nothing that matches, and still forbids all that it forbade."""
        origin, lines = "/".join(url.split("/")[:3]), re.split(r"\r\n?|\n", body)
        cleaned = [
            line.partition("#")[0] if has_mention else line
            for line, has_mention in zip(lines, self.texts(pa.array(lines)), strict=True)
        ]
        rules = [_ROBOTS_RULE.fullmatch(line) for line in cleaned]
        names_a_path = self._any([origin + rule[2]] if rule else [] for rule in rules)
        for number, has_mention in enumerate(self.texts(pa.array(cleaned))):
            if (rule := rules[number]) and names_a_path[number]:
                is_allow = rule[1].lower() == "allow"
                cleaned[number] = "" if is_allow else f"Disallow: {self._safe_prefix(origin, rule[2])}"
            elif has_mention and not _RESTRICTING_LINE.match(cleaned[number]):
                cleaned[number] = ""
        return body if cleaned == lines else "\n".join(cleaned)

    def _safe_prefix(self, origin: str, path: str) -> str:
        """Halve the path's last segment until it matches no more. A shorter prefix only forbids more."""
        while len(path) > len("/a") and self._any([[origin + path]])[0]:
            parent, _, segment = path.rstrip("/").rpartition("/")
            path = f"{parent}/{segment[: max(len(segment) // 2, 0 if parent else 1)]}"
        return path

    def _any(self, groups: Iterable[Iterable[str]]) -> Bools:
        """For each group of raw names, whether one of them matches."""
        lists = pa.array([list(group) for group in groups], pa.list_(pa.string()))
        names, owners = lists.flatten(), to_numpy(pc.list_parent_indices(lists))
        if self._kind != "name":
            urls, verdicts = normalise_urls(names)
            names, owners = urls.filter(verdicts == Verdict.VALID), owners[verdicts == Verdict.VALID]
        if self._kind == "host":
            names = hosts_of(names, "url").dictionary_decode()
        found = np.zeros(len(lists), bool)
        if len(names):
            found[owners[self._test(names)]] = True
        return found


def _addresses_in(text: str) -> Iterator[str]:
    """The URLs in a text, and those that it writes without a scheme."""
    yield from _urls_in(text)
    for decoded in _decodings(text):
        for address in _URL_WITHOUT_SCHEME.findall(decoded):
            yield from (
                f"{scheme}://{part}" for part in _with_shorter(address) for scheme in ("http", "https")
            )


def _urls_in(text: str) -> Iterator[str]:
    for decoded in _decodings(text):
        for url in _URL.findall(decoded):
            yield from _with_shorter(url)


def _decodings(text: str) -> set[str]:
    """The text as it is, and with JSON's and up to two layers of percent escapes undone."""
    plain = text.replace("\\/", "/")
    return {plain, unquote(plain), unquote(unquote(plain))}


def _with_shorter(url: str) -> list[str]:
    """The URL, and its prefixes up to each place where it may really end."""
    return [url, *[url[: end.start()] for end in _POSSIBLE_END.finditer(url)][:_MAX_ENDS]]
