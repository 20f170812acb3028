"""Whether a page asks that none of its links be followed."""

import re
from collections.abc import Iterable

# These take a value after a colon. Any other word before one names the only crawler addressed.
_VALUED = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_ADDRESSED = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)", re.DOTALL)


def forbids_following(directives: Iterable[str]) -> bool:
    """Each directive is the content of a `<meta name="robots">`, or an X-Robots-Tag header."""
    return any(map(_forbids, directives))


def _forbids(directive: str) -> bool:
    for rule in re.split("[,;]", directive.lower()):
        if addressed := _ADDRESSED.match(rule):
            if addressed[1] in _VALUED:
                continue
            if addressed[1] != "robots":
                return False
            rule = addressed[2]
        if not {"nofollow", "none"}.isdisjoint(rule.split()):
            return True
    return False
