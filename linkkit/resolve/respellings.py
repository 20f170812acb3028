"""URLs that a crawler fetches under another spelling than the one on its list."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, to_numpy
from linkkit.graph.state import FetchState, Flag
from linkkit.urls.names import hash_names

# URLs may hold these marks as they are, but wget and others escape them. They also escape a stray `%`.
_MARKS = r"[|^\[\]{}`\\']"
_TOKEN = re.compile(rf"%[0-9A-Fa-f]{{2}}|%|{_MARKS}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
# The few URLs that `_respell` changes: marks, a `%` without upper-case hex digits, or a needless escape.
_UNUSUAL = rf"{_MARKS}|%(?:.?[^0-9A-F]|.?$|2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E)"
_OF_TRIES = ("status", "tries", "failures", "misses")


def spelling_hashes(urls: pa.Array) -> Array:
    """A hash of each URL that all its variants share."""
    return hash_names(_shared_spellings(urls))


def credit_respelled(names: pa.Array, state: FetchState) -> FetchState:
    """Mark as answered the pages that seem to have had no answer only because the crawler respelled them.

    Their tries are counted under the spelling that answered.
    """
    answered = state.has(Flag.ANSWERED)
    silent = np.flatnonzero(state.has(Flag.TRIED) & ~answered & (state.status == 0))
    if not len(silent):
        return state
    wanted, known = _shared_spellings(names.take(silent)), _shared_spellings(names.filter(answered))
    known = known.filter(pc.is_in(known, wanted))  # so that only the smaller side is put in a hash table
    pages = silent[to_numpy(pc.is_in(wanted, known))]
    kept = {name: column for name, column in state.take(pages).arrays.items() if name not in _OF_TRIES}
    return state.with_rows(pages, FetchState(**kept).with_flags({Flag.ANSWERED: np.arange(len(pages))}))


def _shared_spellings(urls: pa.Array) -> pa.Array:
    unusual = pc.match_substring_regex(urls, _UNUSUAL)
    spellings = [_TOKEN.sub(_respell, url) for url in urls.filter(unusual).to_pylist()]
    return pc.replace_with_mask(urls, unusual, pa.array(spellings, urls.type)) if spellings else urls


def _respell(token: re.Match[str]) -> str:
    text = token[0]
    if len(text) == 1:
        return f"%{ord(text):02X}"
    character = chr(int(text[1:], 16))
    return character if _UNRESERVED.match(character) else text.upper()
