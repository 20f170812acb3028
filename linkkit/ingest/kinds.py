"""Which kind of node an input holds."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.errors import InputError
from linkkit.options import NodeKind
from linkkit.urls.domains import could_be_host

SAMPLE_ROWS = 10_000
PLURALS: dict[NodeKind, str] = {"url": "URLs", "host": "host names", "name": "plain names"}
_NEARLY_ALL = 0.9
# In a short file, this many rows of another kind are taken for mistakes and not for a mix.
_ODD_ROWS = 2


def count_kinds(sources: pa.Array, targets: pa.Array) -> Counter[NodeKind]:
    """How many of the first rows are of each kind."""
    sources, targets = sources[:SAMPLE_ROWS], targets[:SAMPLE_ROWS]
    is_url = pc.or_(
        *(pc.match_substring_regex(column, r"^(?i:https?):[/\\]") for column in (sources, targets))
    )
    counts: Counter[NodeKind] = Counter({"url": pc.sum(is_url, min_count=0).as_py()})
    others = (column.filter(pc.invert(is_url)).to_pylist() for column in (sources, targets))
    for source, target in zip(*others, strict=True):
        counts["host" if could_be_host(source) and (not target or could_be_host(target)) else "name"] += 1
    return +counts


def prevailing(counts: Counter[NodeKind]) -> NodeKind | None:
    """The kind of nearly all rows, if there is one."""
    if not counts:
        return "name"
    ((kind, count),) = counts.most_common(1)
    rest = counts.total() - count
    return kind if count >= _NEARLY_ALL * counts.total() or (rest <= _ODD_ROWS and rest < count) else None


def detect_kind(sources: pa.Array, targets: pa.Array, file: object = "the input") -> NodeKind:
    counts = count_kinds(sources, targets)
    if kind := prevailing(counts):
        return kind
    mix = " and ".join(f"{count:,} of {PLURALS[kind]}" for kind, count in counts.most_common())
    raise InputError(
        file, f"its first rows are a mix, {mix}; say which it holds with `nodes` url, host or name"
    )
