"""URLs that a crawler fetches under another spelling than the one on its list."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.graph.state import FetchState, Flag

# URLs may hold these marks as they are, but wget and others escape them. They also escape a stray `%`.
_MARKS = r"[|^\[\]{}`\\']"
_TOKEN = re.compile(rf"%[0-9A-Fa-f]{{2}}|%|{_MARKS}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
# This matches every URL that `_respell` changes. Escapes of non-ASCII bytes in upper case do not match.
_UNUSUAL = rf"{_MARKS}|%(?:[^89A-F]|.[^0-9A-F]|.?$)"


def respelled(names: pa.Array, among: Bools) -> tuple[Ints, pa.Array]:
    """Those of some pages whose URL a crawler might respell, and the spelling that all variants share."""
    chosen = names.filter(among)
    unusual = pc.match_substring_regex(chosen, _UNUSUAL)
    spellings = [_TOKEN.sub(_respell, url) for url in chosen.filter(unusual).to_pylist()]
    return np.flatnonzero(among)[to_numpy(unusual)], pa.array(spellings, names.type)


def answered_as_respelled(names: pa.Array, state: FetchState) -> Ints:
    """The pages that seem to have had no answer, only because the crawler respelled them."""
    answered = state.has(Flag.ANSWERED)
    silent, spellings = respelled(names, state.has(Flag.TRIED) & ~answered)
    if not len(silent):
        return silent
    plain = names.filter(answered)
    known = [plain.filter(pc.is_in(plain, spellings)), respelled(names, answered)[1]]
    return np.asarray(silent[to_numpy(pc.is_in(spellings, pa.concat_arrays(known)))])


def credit_respelled(state: FetchState, pages: Ints) -> FetchState:
    """Mark these pages as answered. Their tries are counted under the spelling that answered."""
    if not len(pages):
        return state
    columns = {
        name: getattr(state, name).copy() for name in ("flags", "status", "tries", "failures", "misses")
    }
    columns["flags"][pages] |= np.uint16(Flag.ANSWERED)
    for name in columns.keys() - {"flags"}:
        columns[name][pages] = state.specs()[name].default
    return replace(state, **columns)


def _respell(token: re.Match[str]) -> str:
    text = token[0]
    if len(text) == 1:
        return f"%{ord(text):02X}"
    character = chr(int(text[1:], 16))
    return character if _UNRESERVED.match(character) else text.upper()
