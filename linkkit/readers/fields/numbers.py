"""Numbers as people write them: `1.5`, `1,5`, `1,234.5`, `1.234,5`, `1 234,5` and `1.44E7`."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

_SPACING = "[ '\u00a0\u202f\u2019]"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


class DoubtfulNumberError(ValueError):
    """A number such as `1,234`, in a column that does not show which mark is its decimal one."""

    def __init__(self, text: str, row: int) -> None:
        super().__init__(
            f"{text!r} could have a decimal mark or a thousands mark; say which mark is the decimal one "
            "with `decimal='.'` or `decimal=','`"
        )
        self.row = row


def _pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{other}|{_SPACING})\d{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"


NUMBER = f"{_pattern('.')}|{_pattern(',')}"


def ambiguous(texts: pa.Array) -> pa.Array:
    """Which numbers mean one thing with a decimal point and another with a decimal comma."""
    return pc.match_substring_regex(texts, _AMBIGUOUS)


def marks_shown(texts: pa.Array) -> set[Mark]:
    """The decimal marks of those numbers that can be read in only one way."""
    point, comma = _readable(texts)
    only: dict[Mark, pa.Array] = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, numbers in only.items() if numbers.true_count}


def parse_numbers(texts: pa.Array, mark: Mark | None) -> pa.Array:
    """Floats, with null for what is not a number.

    `mark` settles numbers such as `1,234`. Without it, the other numbers do, or else `1.234` has a decimal
    point and `1,234` raises DoubtfulNumberError.
    """
    if mark != ",":
        try:
            return texts.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    if mark is None and len(marks := marks_shown(texts)) == 1:
        (mark,) = marks
    if mark is None:
        doubtful = pc.and_(ambiguous(texts), pc.match_substring(texts, ","))
        if (row := pc.index(doubtful, True).as_py()) >= 0:
            raise DoubtfulNumberError(texts[row].as_py(), row)
    point, comma = _readable(texts)
    by_comma = comma if mark == "," else pc.and_not(comma, point)
    with_point = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    plain = pc.if_else(by_comma, with_point, pc.if_else(point, pc.replace_substring(texts, ",", ""), None))
    return pc.replace_substring_regex(plain, _SPACING, "").cast(pa.float64())


def unambiguous(number: str) -> str:
    """A number that came with a type, as text: `7.0` is the id 7, and `1.234` gains a fourth decimal."""
    has_three_decimals = number[-4:-3] == "." and number[-3:].isdecimal()
    return f"{number}0" if has_three_decimals else number.removesuffix(".0")


def _readable(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    return pc.match_substring_regex(texts, _pattern(".")), pc.match_substring_regex(texts, _pattern(","))
