"""Numbers as people write them: `1.5`, `1,5`, `1,234.5`, `1.234,5`, `1 234,5` and `1.44E7`."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

_SPACING = "[ '\u00a0\u202f\u2019]"


class DoubtfulNumberError(ValueError):
    """A number such as `1,234`, in a column that does not show which mark is its decimal one."""

    def __init__(self, text: str, row: int) -> None:
        super().__init__(
            f"{text!r} could have a decimal mark or a thousands mark; say which mark is the decimal one "
            "with --decimal . or --decimal ,"
        )
        self.row = row


def _pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{other}|{_SPACING})\d{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"


NUMBER = f"{_pattern('.')}|{_pattern(',')}"


def decimal_mark(texts: pa.Array) -> Mark | None:
    """The decimal mark, if some of these numbers can be read with only one, and all of those agree."""
    point, comma = _readable(texts)
    points, commas = pc.and_not(point, comma).true_count, pc.and_not(comma, point).true_count
    return None if bool(points) == bool(commas) else "." if points else ","


def parse_numbers(texts: pa.Array, mark: Mark | None, doubt_points: bool = False) -> pa.Array:
    """Floats; null for what is no number. `mark` settles the likes of `1,234`, if the column does not.

    `1.234` is taken as it stands unless `doubt_points`, which suits files from places that write `1,5`.
    """
    if mark == "." or not (mark or doubt_points):
        try:
            return texts.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    point, comma = _readable(texts)
    mark = mark or decimal_mark(texts)
    if mark is None:
        marked = pc.match_substring_regex(texts, "[.,]" if doubt_points else ",")
        if (row := pc.index(pc.and_(pc.and_(point, comma), marked), True).as_py()) >= 0:
            raise DoubtfulNumberError(texts[row].as_py(), row)
    by_comma = comma if mark == "," else pc.and_not(comma, point)
    with_point = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    plain = pc.if_else(by_comma, with_point, pc.if_else(point, pc.replace_substring(texts, ",", ""), None))
    return pc.replace_substring_regex(plain, _SPACING, "").cast(pa.float64())


def _readable(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    return pc.match_substring_regex(texts, _pattern(".")), pc.match_substring_regex(texts, _pattern(","))
