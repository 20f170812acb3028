"""Finding the URLs that are to be forgotten: in any spelling, and where they stand inside other text."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.options import NodeKind
from linkkit.resolve.site_files import are_robots_urls
from linkkit.urls.domains import could_be_host
from linkkit.urls.names import hosts_of, matches
from linkkit.urls.normalise import Verdict, normalise_urls
from linkkit.urls.robots import ROBOTS_PATH
from linkkit.urls.spelling import Spelling, normalise_escapes

NameTest = Callable[[pa.Array], Bools]
"""Says which of some normalised names are to be forgotten."""

_WORD = re.compile(r"[^\s\"<>\\]+")
# An address starts with a scheme, with a host, or with a path that is the value of a parameter.
_START = re.compile(r"(?i)https?://|(?<![\w.-])(?<!://)(?P<host>[\w-]++(?:\.[\w-]++)+(?::\d+)?)|(?<==)/")
# These may belong to a URL, or may end it in running text, a query or a CSV row.
_POSSIBLE_END = re.compile(r"[&,;|'()\[\]{}]|[.!?:]+$")
# With these limits on each address, the work is in proportion to the text, however deeply URLs are nested.
_MAX_ENDS, _MAX_INNER_ADDRESSES = 32, 4
_ADDRESSES_AT_ONCE = 1 << 13
_SLASH = "(?:/|%2F|%252F)"
_MAY_HOLD_A_URL = rf"(?i)//[^/]*/.*(?:https?(?::|%3A|%253A)|(?:=|%3D){_SLASH}|\.[\w:%-]+{_SLASH})"
_MAY_HOLD_AN_ADDRESS = r"(?i)\S\.\S|https?[:%]"
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9A-Fa-f]{4})+|\\/")
_ROBOTS_RULE = re.compile(r"(?i)(\s*(allow|di[as]+l+[oa]w)[\s:]+)([/*]\S*)\s*")
_AGENT_LINE = re.compile(r"(?i)\s*user[- ]?agent\b")


class Matcher:
    """Applies a test of names to names, and to the texts that may mention them."""

    def __init__(self, kind: NodeKind, test: NameTest) -> None:
        self.kind, self._test = kind, test

    def names(self, names: pa.Array) -> Bools:
        """The names that match, and the URLs that hold one that does, as a web archive's URLs do."""
        found = self._in_any_spelling(names)
        if self.kind == "url":
            holders = matches(names, _MAY_HOLD_A_URL) & ~found
            found[holders] = self._any(map(_addresses_in_url, names.filter(holders).to_pylist()))
            # Without its robots.txt, what is left of a site would be open to the crawl.
            files = found & are_robots_urls(names)
            homes = pc.replace_substring_regex(names.filter(files), f"{ROBOTS_PATH}$", "/")
            found[files] = self._test(homes) & self._test(pc.replace_substring_regex(homes, "/$", "/any"))
        return found

    def urls(self, texts: pa.Array) -> Bools:
        """`names`, for URLs that are not normalised yet."""
        return self._once_normalised(texts, self.names)

    def texts(self, texts: pa.Array) -> Bools:
        """The texts that mention a name that matches."""
        encoded = texts if pa.types.is_dictionary(texts.type) else texts.fill_null("").dictionary_encode()
        distinct = encoded.dictionary
        if self.kind == "name":
            found = self._any(map(_names_in, distinct.to_pylist()))
        else:
            found = matches(distinct, _MAY_HOLD_AN_ADDRESS).copy()
            found[found] = self._any(map(_addresses_in, distinct.filter(found).to_pylist()))
        return np.asarray(found[to_numpy(encoded.indices)])

    def robots_file(self, url: str, body: str) -> str:
        """A robots.txt body that mentions nothing that matches, and still forbids all that it forbade."""
        origin, lines = "/".join(url.split("/")[:3]), re.split(r"\r\n?|\n", body)
        bare = [line.partition("#")[0] for line in lines]
        rules = [_ROBOTS_RULE.fullmatch(line) for line in bare]
        paths = [rule[3].rstrip("$*") if rule else "" for rule in rules]
        names_a_path = self._any([origin + path] if path.startswith("/") else [] for path in paths)
        cleaned, mentions = list(lines), self.texts(pa.array(bare))
        for number in np.flatnonzero(names_a_path | self.texts(pa.array(lines))):
            if not (rule := rules[number]) or not names_a_path[number]:
                restricts = _AGENT_LINE.match(bare[number]) or (rule and rule[2].lower() != "allow")
                if restricts or not mentions[number]:
                    cleaned[number] = bare[number]
                    continue
            if rule and rule[2].lower() != "allow":
                cleaned[number] = rule[1] + self._masked(origin, rule[3])
            else:  # an empty rule still ends its group, which would otherwise join the next
                cleaned[number] = rule[1] if rule else ""
        return body if cleaned == lines else "\n".join(cleaned)

    def _masked(self, origin: str, pattern: str) -> str:
        """The pattern with `*` for its last characters. It matches more, and being as long wins as often."""
        end = len(pattern.rstrip("$*"))
        while end > len("/a") and self._any([[origin + pattern[:end]]])[0]:
            segment = pattern.rfind("/", 0, end - 1) + 1
            end = max((segment + end) // 2, len("/a"))
        if (escape := pattern.rfind("%", max(end - 2, 0), end)) > 0:
            end = escape
        hidden = quote(pattern[end:], safe="/%*$?&=")  # a rule's length is counted in its escaped form
        return pattern[:end] + re.sub("[^/]", "*", hidden)

    def _in_any_spelling(self, names: pa.Array) -> Bools:
        found = self._test(names).copy()
        if self.kind == "url":
            places, cleaned, _ = Spelling().changes(names)
            found[places] |= self._test(cleaned) | self._test(normalise_escapes(names.take(places)))
        return found

    def _any(self, groups: Iterable[Iterable[str]]) -> Bools:
        """For each group of raw names, whether one of them matches."""
        groups = list(groups)
        found = np.zeros(len(groups), bool)
        pairs = ((number, name) for number, group in enumerate(groups) for name in group)
        while batch := set(islice(pairs, _ADDRESSES_AT_ONCE)):
            numbers, texts = zip(*batch, strict=True)
            names, test = pa.array(texts, pa.string()), self._in_any_spelling
            is_match = test(names) if self.kind == "name" else self._once_normalised(names, test)
            found[np.array(numbers)[is_match]] = True
        return found

    def _once_normalised(self, texts: pa.Array, test: NameTest) -> Bools:
        """Which texts are URLs whose names pass a test. In a store of hosts, a URL's name is its host."""
        urls, verdicts = normalise_urls(texts.cast(pa.string()))
        found: Bools = verdicts == Verdict.VALID
        names = urls.filter(found)
        found[found] = test(hosts_of(names, "url").dictionary_decode() if self.kind == "host" else names)
        return found


def _without_json_escapes(text: str) -> str:
    """A bad row is kept as it was written, and JSON may escape a slash or any other character."""

    def plain(found: re.Match[str]) -> str:
        units = found[0].replace("\\/", "002f").replace("\\u", "")
        return bytes.fromhex(units).decode("utf-16-be", "replace")

    return _JSON_ESCAPES.sub(plain, text)


def _names_in(text: str) -> list[str]:
    return [text, *re.split(r"[\s,;\"]+", f"{text} {_without_json_escapes(text)}")]


def _addresses_in_url(url: str) -> Iterator[str]:
    scheme, _, authority, rest = url.split("/", 3)
    return _addresses_in(rest, f"{scheme}//{authority}")


def _addresses_in(text: str, origin: str | None = None) -> Iterator[str]:
    """The URLs that a text may spell out, with or without a scheme. `origin` is for the rest of a URL."""
    plain = _without_json_escapes(text)
    for word in _WORD.findall(" ".join({plain, unquote(plain), unquote(unquote(plain))})):
        starts = list(_START.finditer(word))
        limits = [start.start() for start in starts[_MAX_INNER_ADDRESSES + 1 :]]
        for number, start in enumerate(starts):
            address = word[start.start() : limits[number] if number < len(limits) else None]
            openings = [""]
            if host := start["host"]:
                # In a URL, most names with a dot are those of files.
                is_host = not origin or (could_be_host(host) and address.startswith(f"{host}/"))
                openings = ["http://", "https://"] if is_host else []
            elif start[0] == "/":
                openings = [origin] if origin else []
            ends = [None, *(end.start() for end in islice(_POSSIBLE_END.finditer(address), _MAX_ENDS))]
            yield from (opening + address[:end] for opening in openings for end in ends)
