"""What a page asks of all crawlers, in `<meta name="robots">` and in X-Robots-Tag headers."""

import re
from collections.abc import Iterable, Iterator

# These take a value after a colon. Any other word before one names the only crawler addressed.
_VALUED = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_ADDRESSED = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)", re.DOTALL)


def forbids_following(directives: Iterable[str]) -> bool:
    """Each directive is the content of one tag or header."""
    return any(word in ("nofollow", "none") for directive in directives for word in _words(directive))


def forbids_indexing(directives: Iterable[str]) -> bool:
    return any(word in ("noindex", "none") for directive in directives for word in _words(directive))


def _words(directive: str) -> Iterator[str]:
    for rule in re.split("[,;]", directive.lower()):
        if addressed := _ADDRESSED.match(rule):
            if addressed[1] in _VALUED:
                continue
            if addressed[1] != "robots":
                return
            rule = addressed[2]
        yield from rule.split()
