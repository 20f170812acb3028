"""Numbers as people write them: `1.5`, `1,5`, `1,234.5`, `1.234,5`, `1 234,5` and `1.44E7`."""

from contextlib import suppress
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

_SPACING = "[ '\u00a0\u202f\u2019]"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def _pattern(mark: str) -> str:
    other = "," if mark == "." else r"\."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{other}|{_SPACING})\d{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$"


NUMBER = f"{_pattern('.')}|{_pattern(',')}"


def mostly_numbers(texts: pa.Array) -> bool:
    """Whether most of the cells that are not empty hold numbers."""
    return bool(2 * pc.match_substring_regex(texts, NUMBER).true_count > pc.not_equal(texts, "").true_count)


def ambiguous(texts: pa.Array) -> pa.Array:
    """Which numbers mean one thing with a decimal point and another with a decimal comma."""
    return pc.match_substring_regex(texts, _AMBIGUOUS)


def marks_shown(texts: pa.Array) -> set[Mark]:
    """The decimal marks of those numbers that can be read in only one way."""
    point, comma = _readable(texts)
    only: dict[Mark, pa.Array] = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, numbers in only.items() if numbers.true_count}


def parse_numbers(texts: pa.Array, mark: Mark) -> pa.Array:
    """Floats, with null for what is not a number. `mark` is the decimal one in numbers such as `1,234`."""
    if mark != ",":
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.float64())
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
