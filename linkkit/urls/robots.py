"""What a robots.txt file asks of a crawler, by RFC 9309.

Libraries match one URL at a time, so here the rules become regexes that RE2 runs over a whole array. Most
sites have too few URLs to repay compiling those, and their rules are matched as globs. The tests hold both
ways to Google's cases and to Protego's answers.
"""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy

ROBOTS_PATH = "/robots.txt"
MAX_BYTES = 500 << 10
"""RFC 9309 lets a parser ignore whatever follows this many bytes."""
MAX_LINE_CHARACTERS = 2000
MAX_WILDCARDS = 2000
"""The limit on wildcards in all the rules that have several. Further such rules forbid more, not less."""

_FEW_URLS = 300
"""Compiling a typical file's regexes takes as long as matching this many URLs without them."""
_PATTERN_CHARACTERS_AT_ONCE = 2000
_REMEMBERED_LINES = 4096
"""Most lines are a program's stock rules, which many files share."""
_ORIGIN = r"^[^/]*//[^/]*"
# As in Google's parser, the colon may be missing and `disallow` may be misspelled.
_FIELD = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di[as]+l+[oa]w)|(?P<delay>crawl[- ]?delay)"
    r"|(?P<sitemap>site-?maps?))(?:\s*:|\s|$)\s*",
    re.IGNORECASE,
)
# An `Allow` of an index page also allows its folder, whose URL lacks the word.
_PLAIN_RULE = re.compile(
    r"^(?:Disallow|Allow): [/*?]*(?!index)(?P<word>\w+)[ -~]*\n", re.MULTILINE | re.ASCII
)
_EMPTY_RULE = "Allow:\n"
"""It takes the place of rules that are left out, since they may part two groups."""
_EMPTY_RULES = re.compile(f"^(?:{_EMPTY_RULE}){{2,}}", re.MULTILINE)
_OPENING = re.compile(rb"(?i)(?:\s|#.*+|(?!user-agent)[a-z-]++ *+:.*+)*+user-agent *+:")
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|\d*[a-z_-]*")
_BROWSER_PREFIX = re.compile(r"^Mozilla/.*?\bcompatible;", re.IGNORECASE)
"""Many crawlers call themselves `Mozilla/5.0 (compatible; ExampleBot/1.2)`."""
_ESCAPED_UNRESERVED = "(?i)%(?:2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)"
_UNPRINTABLE, _WILDCARDS = re.compile("[^!-~]+"), re.compile(r"\*+")
_RESPELLABLE = re.compile(r"%[0-9A-Fa-f]{2}|[^\w/.~-]")
"""The characters of a pattern that a URL may spell in more than one way."""
_UNUSUAL_ESCAPE = re.compile("%(?![89A-F][0-9A-F]|20|2F)")
"""A path without these spells each character as `_usual_spelling` does."""


class _Line(NamedTuple):
    field: str
    """The name of a group in `_FIELD`."""
    value: str
    text: str


class _Rule(NamedTuple):
    """Rules compare by precedence: the longest wins, and `Allow` wins a tie (section 2.2.2)."""

    length: int
    allows: bool
    pattern: str
    parts: tuple[str, ...]
    """What stands between the wildcards. A pattern without a closing `$` ends with a wildcard."""
    word: str
    """A text that is in every path that matches."""
    wildcards: int
    """How many there are before the last text."""

    def loosened(self) -> "_Rule":
        """A rule with at most one wildcard that matches all that this does. These run fast together."""
        if self.wildcards < 2:
            return self
        parts = self.parts[0], max(self.parts[1:], key=len), ""
        return self._replace(parts=parts, word="", wildcards=1)


def as_utf8(content: bytes) -> bytes:
    """A text without its byte-order mark, and in UTF-8 if that mark names another encoding."""
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):  # the first starts as UTF-16's does
        return content.decode("utf-32", "replace").encode()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace").encode()
    return content.lstrip(codecs.BOM_UTF8)


def read_robots(content: bytes) -> tuple[str, list[str]]:
    """The lines of a file that make its rules and delays, and the sitemaps that it names."""
    content = as_utf8(content)
    if len(content) > MAX_BYTES:
        content = content[: max(content.rfind(end, 0, MAX_BYTES) for end in b"\r\n") + 1]
    # Rules are compared as bytes, so those that are not UTF-8 are kept as escapes.
    text = content.decode(errors="surrogateescape")
    lines = _lines(re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text))
    rules = "".join(f"{line.text[:MAX_LINE_CHARACTERS]}\n" for line in lines if line.field != "sitemap")
    return rules, [line.value.split()[0] for line in lines if line.field == "sitemap" and line.value]


def opens_as_robots(content: bytes) -> bool:
    """Whether a `User-agent` line comes with only comments and other fields before it."""
    return bool(_OPENING.match(as_utf8(content)))


def crawl_delay(body: str, user_agent: str = "*") -> float:
    """The seconds between requests that the file asks of this crawler, or 0. They have no upper limit."""
    values = (line.value for line in _group(_lines(body), user_agent) if line.field == "delay")
    numbers = (re.match(r"[0-9]{0,9}\.[0-9]+|[0-9]{1,9}", value) for value in values)
    return max((float(number[0]) for number in numbers if number), default=0.0)


def forbidden(body: str, urls: pa.Array, user_agent: str = "*") -> Bools:
    """Which of these normal URLs the file forbids. Their schemes and hosts are not looked at."""
    verdicts = np.zeros(len(urls), bool)
    matches: Iterable[tuple[_Rule, Ints | int]] = ()
    if len(urls) <= _FEW_URLS:
        few = to_numpy(urls).tolist()
        matches = _globbed(_rules(_bearing_on(few, body), user_agent), few)
    elif not all(rule.allows for rule in _rules(body, user_agent)):
        matches = _first_matches(_rules(body, user_agent), urls)
    for rule, matched in matches:
        verdicts[matched] = not rule.allows
    return verdicts


def deciding_rule(body: str, url: str, user_agent: str = "*") -> str | None:
    """The rule that decides for one URL, such as `Disallow: /private/`. None if no rule matches it."""
    rules, urls = _rules(body, user_agent), [url]
    while len(rules) > 1:
        half = len(rules) // 2
        rules = rules[:half] if any(_globbed(rules[:half], urls)) else rules[half:]
    for rule, _ in _globbed(rules, urls):
        return f"{'Allow' if rule.allows else 'Disallow'}: {rule.pattern}"
    return None


def _bearing_on(urls: Sequence[str], body: str) -> str:
    """The file without the rules whose first word is in none of these URLs. That spares most parsing."""
    if body.count("*") > MAX_WILDCARDS:  # then each rule bears on how the others are read
        return body
    text = _unescaped(" ".join(urls))
    body = _PLAIN_RULE.sub(lambda rule: rule[0] if rule["word"] in text else _EMPTY_RULE, body)
    return _EMPTY_RULES.sub(_EMPTY_RULE, body)


def _globbed(rules: Sequence[_Rule], urls: Sequence[str]) -> Iterator[tuple[_Rule, Ints | int]]:
    """Like `_first_matches`, for a few URLs. Only those with unusual escapes need regexes."""
    left, text = dict(enumerate(urls)), _unescaped(" ".join(urls))
    rules = [rule for rule in rules if rule.word in text]
    if unusual := [place for place, url in left.items() if "%" in url and _UNUSUAL_ESCAPE.search(url)]:
        text = _unescaped(" ".join(odd := [left.pop(place) for place in unusual]))
        for rule, matched in _first_matches([rule for rule in rules if rule.word in text], pa.array(odd)):
            yield rule, np.take(unusual, matched)
    for rule in rules:
        parts, word = _usually_spelled(rule.parts), rule.word
        for place in [place for place, url in left.items() if word in url]:
            if _is_match(parts, "/" + left[place].split("/", 3)[-1]):
                del left[place]
                yield rule, place


def _is_match(parts: Sequence[str], path: str) -> bool:
    """The first place where a part fits is always the best, so there is no backtracking."""
    if len(parts) == 1 or not path.startswith(parts[0]):
        return path == parts[0]
    end = len(parts[0])
    for part in parts[1:-1]:
        if (start := path.find(part, end)) < 0:
            return False
        end = start + len(part)
    return path.endswith(parts[-1], end)


def _first_matches(rules: Sequence[_Rule], urls: pa.Array) -> Iterator[tuple[_Rule, Ints]]:
    """For each run of similar rules, yield the URLs that it is the first to match, and one of its rules."""
    urls = _with_unreserved_unescaped(urls.combine_chunks() if isinstance(urls, pa.ChunkedArray) else urls)
    is_open = np.ones(len(urls), bool)
    sizes = accumulate(len(rule.pattern) for rule in rules)
    for _, sized in groupby(
        zip(rules, sizes, strict=True), lambda pair: pair[1] // _PATTERN_CHARACTERS_AT_ONCE
    ):
        batch = [rule for rule, _ in sized]
        places = np.flatnonzero(_match(urls, map(_Rule.loosened, batch)) & is_open)
        # Rules with several wildcards run alone, as together they can make RE2's automaton explode.
        for _, alike in groupby(batch, lambda rule: (rule.allows, rule.wildcards < 2 or rule)):
            if not len(places):
                break
            run = list(alike)
            is_match = _match(urls.take(places), run)
            if is_match.any():
                yield run[0], places[is_match]
                is_open[places[is_match]] = False
                places = places[~is_match]


def _match(urls: pa.Array, rules: Iterable[_Rule]) -> Bools:
    regex = "|".join(_regex(rule.parts) for rule in rules)
    return to_numpy(pc.match_substring_regex(urls, f"{_ORIGIN}(?:{regex})"))


def _with_unreserved_unescaped(urls: pa.Array) -> pa.Array:
    is_odd = pc.match_substring_regex(urls, _ESCAPED_UNRESERVED)
    if not is_odd.true_count:
        return urls
    plain = [_unescaped(url) for url in urls.filter(is_odd).to_pylist()]
    return pc.replace_with_mask(urls, is_odd, pa.array(plain, urls.type))


def _unescaped(text: str) -> str:
    return re.sub(_ESCAPED_UNRESERVED, lambda escape: unquote(escape[0]), text) if "%" in text else text


def _lines(text: str) -> list[_Line]:
    return list(filter(None, map(_line, text.splitlines())))


@lru_cache(_REMEMBERED_LINES)
def _line(text: str) -> _Line | None:
    found = _FIELD.match(text := text.partition("#")[0].strip())
    return _Line(str(found.lastgroup), text[found.end() :], text) if found else None


def _group(lines: Iterable[_Line], user_agent: str) -> list[_Line]:
    """The lines of all the groups that name this crawler or, if none does, of those for `*`."""
    own = _product_token(_BROWSER_PREFIX.sub("", user_agent))
    groups: dict[str, list[_Line]] = {}
    addressed: set[str] = set()
    for names_agents, run in groupby(lines, lambda line: line.field == "agent"):
        members = list(run)
        if names_agents:
            addressed = {_product_token(line.value) for line in members} & {own, "*"}
        for agent in addressed:
            groups.setdefault(agent, []).extend(members)
    return groups.get(own, groups.get("*", []))


@lru_cache(_REMEMBERED_LINES)
def _product_token(agent: str) -> str:
    """The name in a user agent: `examplebot` for `ExampleBot/1.2`."""
    return str(_PRODUCT_TOKEN.findall(agent.strip().lower())[0])


@lru_cache(256)
def _rules(body: str, user_agent: str) -> tuple[_Rule, ...]:
    """The rules of the crawler's group, in order of precedence."""
    # A Crawl-delay between two User-agent lines does not part them (section 2.2.4).
    lines = _group([line for line in _lines(body) if line.field != "delay"], user_agent)
    rules, wildcards = [*_ROBOTS_TXT_RULES], 0
    for rule in sorted(chain.from_iterable(map(_rules_in, lines)), reverse=True):
        if rule.wildcards < 2 or (wildcards := wildcards + rule.wildcards) <= MAX_WILDCARDS:
            rules.append(rule)
        elif not rule.allows:
            rules.append(rule.loosened())
    return tuple(rules)


@lru_cache(_REMEMBERED_LINES)
def _rules_in(line: _Line) -> list[_Rule]:
    if line.field == "agent" or not line.value.startswith(("/", "*")):
        return []
    pattern = _unescaped(_UNPRINTABLE.sub(lambda found: quote(found[0]), line.value))
    # As Google does, take leave to fetch a folder's index page as leave to fetch the folder.
    if line.field == "allow" and pattern.endswith("/index.html"):
        return [_rule(True, pattern), _rule(True, pattern.removesuffix("index.html") + "$")]
    return [_rule(line.field == "allow", pattern)]


def _rule(allows: bool, pattern: str) -> _Rule:
    parts = tuple(_WILDCARDS.split(pattern[:-1] if pattern.endswith("$") else pattern + "*"))
    word = max(_RESPELLABLE.split(pattern), key=len)
    return _Rule(len(pattern), allows, pattern, parts, word, len(parts) - 1 - (not parts[-1]))


_ROBOTS_TXT_RULES = _rule(True, f"{ROBOTS_PATH}$"), _rule(True, f"{ROBOTS_PATH}?")


@lru_cache(_REMEMBERED_LINES)
def _regex(parts: tuple[str, ...]) -> str:
    first, *others = (_RESPELLABLE.sub(_spellings, part).replace(".", r"\.") for part in parts)
    # A path starts with a slash, which keeps a leading wildcard from matching in the host.
    first = first or ("(?:/.*)?" + others.pop(0) if others[0].startswith("/") else "/")
    return (".*".join([first, *others]) + "$").removesuffix(".*$")


@lru_cache(_REMEMBERED_LINES)
def _usually_spelled(parts: tuple[str, ...]) -> list[str]:
    return [_RESPELLABLE.sub(_usual_spelling, part) if "%" in part else part for part in parts]


def _usual_spelling(found: re.Match[str]) -> str:
    """The character itself if it is printable, or else its escape in capitals."""
    character = unquote(found[0], "latin-1")
    return character if "!" <= character <= "~" and character not in "/%" else found[0].upper()


def _spellings(found: re.Match[str]) -> str:
    """A regex for each way in which a URL may spell this character of a pattern."""
    code = ord(unquote(found[0], "latin-1"))
    if len(found[0]) == 3 and (code >= 0x80 or chr(code) in "/%"):
        return f"(?i:{found[0]})"
    return rf"(?:\x{code:02x}|(?i:%{code:02x}))"
