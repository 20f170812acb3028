"""What a robots.txt file forbids, by RFC 9309.

Protego parses the file, and puts its rules in order of precedence. Its own matcher takes one URL at a time,
so the rules are run over a whole array by RE2 instead. The tests hold the two to the same answers.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple
from urllib.parse import unquote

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

_PATTERN_CHARACTERS_AT_ONCE = 2000
_ORIGIN = r"^[^/]*//[^/]*"
# Protego knows the common misspellings of these.
_RULE_LINE = re.compile(r"(?:user[- ]?agent|allow|di[as]+l+[oa]w)\b", re.IGNORECASE)
_AGENT_LINE = re.compile(r"^user[- ]?agent\b[ \t]*:?(.*)", re.IGNORECASE | re.MULTILINE)
_SITEMAP_LINE = re.compile(r"site-?maps?[ \t]*:[ \t]*(\S+)", re.IGNORECASE)
_OPENING = re.compile(rb"(?i)(?:\xef\xbb\xbf)?(?:\s|#.*+|(?!user-agent)[a-z-]++ *+:.*+)*+user-agent *+:")
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|\d*[a-z_-]*")
_BROWSER_PREFIX = re.compile(r"^Mozilla/.*?\bcompatible;", re.IGNORECASE)
"""Many crawlers call themselves `Mozilla/5.0 (compatible; ExampleBot/1.2)`."""
_ESCAPED_UNRESERVED = "(?i)%(?:2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)"
_PATTERN_PART = re.compile(r"%EF%BF%BD|%[0-9A-F]{2}|[^\w/-]")


class _Rule(NamedTuple):
    allows: bool
    pattern: str
    """The path pattern as Protego spells it, with every reserved character escaped."""
    regex: str
    loose_regex: str
    """A regex with at most one wildcard that matches all that `regex` does. These run fast together."""


def read_robots(content: bytes) -> tuple[str, list[str]]:
    """The lines of a file that make its rules, and the sitemaps that it names."""
    if len(content) > MAX_BYTES:
        content = content[: max(content.rfind(end, 0, MAX_BYTES) for end in b"\r\n") + 1]
    # Rules are compared as bytes, so those that are not UTF-8 are kept as escapes.
    text = content.lstrip(b"\xef\xbb\xbf").decode(errors="surrogateescape")
    text = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    rules = "".join(f"{line[:MAX_LINE_CHARACTERS]}\n" for line in lines if _RULE_LINE.match(line))
    return rules, [found[1] for found in map(_SITEMAP_LINE.match, lines) if found]


def opens_as_robots(content: bytes) -> bool:
    """Whether a `User-agent` line comes with only comments and other fields before it."""
    return bool(_OPENING.match(content))


def forbidden(body: str, urls: pa.Array, user_agent: str = "*") -> Bools:
    """Which of these normal URLs the file forbids. Their schemes and hosts are not looked at."""
    rules = _rules(body, user_agent)
    verdicts = np.zeros(len(urls), bool)
    if not all(rule.allows for rule in rules):
        for rule, matched in _first_matches(rules, urls):
            verdicts[matched] = not rule.allows
    return verdicts


def deciding_rule(body: str, url: str, user_agent: str = "*") -> str | None:
    """The rule that decides for one URL, such as `Disallow: /private/`. None if no rule matches it."""
    rules, urls = _rules(body, user_agent), pa.array([url])
    while len(rules) > 1:
        half = len(rules) // 2
        rules = rules[:half] if any(_first_matches(rules[:half], urls)) else rules[half:]
    for rule, _ in _first_matches(rules, urls):
        return f"{'Allow' if rule.allows else 'Disallow'}: {unquote(rule.pattern)}"
    return None


def _first_matches(rules: Sequence[_Rule], urls: pa.Array) -> Iterator[tuple[_Rule, Ints]]:
    """For each run of similar rules, yield the URLs that it is the first to match, and one of its rules."""
    urls = _with_unreserved_unescaped(urls.combine_chunks() if isinstance(urls, pa.ChunkedArray) else urls)
    is_open = np.ones(len(urls), bool)
    sizes = accumulate(len(rule.pattern) for rule in rules)
    for _, sized in groupby(
        zip(rules, sizes, strict=True), lambda pair: pair[1] // _PATTERN_CHARACTERS_AT_ONCE
    ):
        batch = [rule for rule, _ in sized]
        places = np.flatnonzero(_match(urls, [rule.loose_regex for rule in batch]) & is_open)
        # Rules with several wildcards run alone, as together they can make RE2's automaton explode.
        for _, alike in groupby(batch, lambda rule: (rule.allows, rule.regex == rule.loose_regex or rule)):
            if not len(places):
                break
            run = list(alike)
            is_match = _match(urls.take(places), [rule.regex for rule in run])
            if is_match.any():
                yield run[0], places[is_match]
                is_open[places[is_match]] = False
                places = places[~is_match]


def _match(urls: pa.Array, regexes: list[str]) -> Bools:
    return to_numpy(pc.match_substring_regex(urls, f"{_ORIGIN}(?:{'|'.join(regexes)})"))


def _with_unreserved_unescaped(urls: pa.Array) -> pa.Array:
    is_odd = pc.match_substring_regex(urls, _ESCAPED_UNRESERVED)
    if not is_odd.true_count:
        return urls
    odd = urls.filter(is_odd).to_pylist()
    plain = [re.sub(_ESCAPED_UNRESERVED, lambda escape: unquote(escape[0]), url) for url in odd]
    return pc.replace_with_mask(urls, is_odd, pa.array(plain, urls.type))


@lru_cache(256)
def _rules(body: str, user_agent: str) -> tuple[_Rule, ...]:
    """The rules of the crawler's group, in order of precedence."""
    from protego import Protego

    # Protego copies each rule for each agent that its group names, so all other agents get one name.
    names = {_product_token(_BROWSER_PREFIX.sub("", user_agent)): "this", "*": "*"}
    lines = _AGENT_LINE.sub(
        lambda line: f"User-agent: {names.get(_product_token(line[1]), 'other')}",
        read_robots(body.encode())[0],
    )
    group = Protego.parse(lines)._get_matching_rule_set("this")
    rules, wildcards = [_rule(True, f"{ROBOTS_PATH}$"), _rule(True, f"{ROBOTS_PATH}%3F")], 0
    for field, value in group._rules if group else ():
        if not value._pattern.startswith(("/", "*")):
            continue
        rule = _rule(field == "allow", value._pattern)
        wildcards += rule.pattern.count("*") if rule.regex != rule.loose_regex else 0
        if wildcards <= MAX_WILDCARDS or rule.regex == rule.loose_regex:
            rules.append(rule)
        elif not rule.allows:
            rules.append(rule._replace(regex=rule.loose_regex))
    return tuple(rules)


def _product_token(agent: str) -> str:
    """The name in a user agent: `examplebot` for `ExampleBot/1.2`."""
    return str(_PRODUCT_TOKEN.findall(agent.strip().lower())[0])


def _rule(allows: bool, pattern: str) -> _Rule:
    end = "$" if pattern.endswith("$") else ""
    path = re.sub(r"\*+", "*", pattern.removesuffix("$"))
    first, *others = (
        _PATTERN_PART.sub(_spellings, part) for part in (path if end else path.rstrip("*")).split("*")
    )
    # A path starts with a slash, which keeps a leading wildcard from matching in the host.
    first = first or ("/" if not others or not others[0].startswith("/") else "(?:/.*)?" + others.pop(0))
    regex = ".*".join([first, *others]) + end
    return _Rule(allows, pattern, regex, f"{first}.*{max(others, key=len)}" if len(others) > 1 else regex)


def _spellings(found: re.Match[str]) -> str:
    """A regex for each way in which a URL may spell this character of a pattern."""
    part = found[0]
    if part == "%EF%BF%BD":  # Protego's stand-in for bytes that are not UTF-8
        return "(?i:%[89a-f][0-9a-f]){1,3}"
    if part == "=" or (len(part) == 3 and part < "%80" and part not in ("%2F", "%25")):
        return rf"(?:\x{ord(unquote(part)):02x}|(?i:%{ord(unquote(part)):02x}))"
    return f"(?i:{part})" if len(part) == 3 else re.escape(part)
