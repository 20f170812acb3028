"""Where the authority changes in a list of normal URLs. Neighbours mostly share one."""

from linkkit.arrays import Array, Bools, Ints
from linkkit.jit import leaf
from linkkit.words import are_equal, find

_SLASH = ord("/")
_PAST_SCHEME = len("https://")


@leaf
def mark_authorities(offsets: Ints, text: Array, starts: Bools) -> None:
    """Mark the URLs that do not open with the `scheme://authority/` of the one before."""
    origin = length = 0
    for url in range(len(starts)):
        start = offsets[url]
        if not (
            length and length <= offsets[url + 1] - start and are_equal(text, start, text, origin, length)
        ):
            starts[url] = True
            origin, length = start, find(text, start + _PAST_SCHEME, _SLASH, 1) + 1 - start
