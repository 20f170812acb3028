"""Limits on HTML that would stall its parser.

The HTML standard has the parser search its open elements at each tag, and open unclosed formatting tags
again in each new block. Both cost the square of a page's size, on a page made for it.
"""

import re
from collections import Counter, defaultdict

import numpy as np

MAX_DEPTH = 10_000
MAX_TAGS = 3_000_000

# Below both of these, a page is not worth a closer look.
_MANY_TAGS = 60_000
_MANY_UNCLOSED = 1000
# Tags that have no end, or that the next of their kind ends.
_FLAT = rb"a|area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|td|th|tr|track|wbr"
_TAG = re.compile(rb"<(/?)(?!(?:" + _FLAT + rb")[\s/>])([a-z][\w-]*+)([^<>]*+)")
_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())
_HARMLESS_REOPENED = 50


def check_nesting(body: bytes) -> None:
    """Raise ValueError for a page that is past a limit."""
    if len(body) < 3 * _MANY_UNCLOSED:
        return
    data = np.frombuffer(body, np.uint8)
    after = data[np.flatnonzero(data[:-1] == ord("<")) + 1]
    if len(after) > MAX_TAGS:
        raise ValueError(f"the page has more than {MAX_TAGS:,} tags")
    if len(after) > _MANY_TAGS or len(after) - 2 * np.count_nonzero(after == ord("/")) > _MANY_UNCLOSED:
        _check_open_elements(body, len(after))


def _check_open_elements(body: bytes, tags: int) -> None:
    depth, still_open, spellings = 0, Counter[bytes](), defaultdict[bytes, set[bytes]](set)
    most_open = Counter[bytes]()
    for closes, name, attributes in _TAG.findall(body.lower()):
        step = -bool(still_open[name]) if closes else not attributes.endswith(b"/")
        still_open[name] += step
        if (depth := depth + step) > MAX_DEPTH:
            raise ValueError(f"the page's elements are nested more than {MAX_DEPTH:,} deep")
        if name in _FORMATTING:
            spellings[name].add(attributes)
            most_open[name] = max(most_open[name], still_open[name])
    # The parser keeps only three of those that are spelled alike.
    reopened = sum(min(most_open[name], 3 * len(found)) for name, found in spellings.items())
    if reopened > _HARMLESS_REOPENED and reopened * tags > MAX_TAGS:
        raise ValueError(f"the page's unclosed formatting tags would repeat to more than {MAX_TAGS:,}")
