"""The cells of a table of links, checked and given their types."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.errors import InputError
from linkkit.readers.fields.cells import Cells, mask, shown
from linkkit.readers.fields.numbers import DoubtfulNumberError, Mark, decimal_mark, parse_numbers
from linkkit.readers.fields.times import AHEAD, latest_time, parse_time
from linkkit.readers.rows import ROW_SCHEMA, Rows
from linkkit.urls.names import hash_names

_TIME = ROW_SCHEMA.field("fetched_at").type
_NOFOLLOW = re.compile(r"(?<![\w-])(?:nofollow|ugc|sponsored)(?![\w-])", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d\d0")
_STATUS = re.compile(r"(0|[1-9][0-9][0-9])(?:\.0*| [A-Za-z].*)?")
# With the words that spreadsheets write in German, French, Spanish, Italian, Dutch and Portuguese.
_YES = frozenset("true t yes y 1 1.0 wahr vrai verdadero vero waar verdadeiro".split())  # noqa: SIM905
_NO = frozenset("false f no n 0 0.0 falsch faux falso onwaar".split())  # noqa: SIM905
_NOTHING = frozenset(["na", "n/a", "nan", "null", "none", "\\n", "-"])


@dataclass(frozen=True)
class Numerals:
    """How a file writes numbers."""

    file: str
    mark: Mark | None = None
    doubt_points: bool = False

    @classmethod
    def shown_by(cls, file: str, numbers: list[str], delimiter: str, mark: Mark | None) -> Self:
        """What a delimited file's first numbers suggest, unless `mark` is given."""
        if not numbers:
            return cls(file, mark, delimiter == ";")
        # Whoever writes 12 without decimals would not write 1.200 with them.
        is_grouped = any(map(str.isdecimal, numbers)) and any(map(_GROUPED.fullmatch, numbers))
        return cls(file, mark or decimal_mark(pa.array(numbers)), delimiter == ";" or is_grouped)

    def convert(self, cells: Cells, role: str, lines_known: bool = False, signed: bool = False) -> None:
        """Make a column finite floats, with null for an empty cell."""
        written = cells.columns[role]
        if pa.types.is_string(written.type):
            written = pc.if_else(pc.equal(written, ""), None, written)
            try:
                numbers = parse_numbers(written, self.mark, self.doubt_points)
            except DoubtfulNumberError as doubt:
                line = int(cells.lines[doubt.row]) if lines_known else None
                raise InputError(self.file, f"the {role} {doubt}", line) from None
        else:
            numbers = written.cast(pa.float64(), safe=False)
        cells.columns[role] = numbers
        unreadable = mask(written.is_valid()) & ~mask(pc.is_finite(numbers))
        cells.reject(
            unreadable if signed else unreadable | mask(pc.less(numbers, 0)),
            lambda row: (
                f"the {role} {shown(written[row])} is {'not a number' if unreadable[row] else 'negative'}"
            ),
        )


def link_rows(cells: Cells, numerals: Numerals, lines_known: bool = False) -> Rows:
    """Rows from columns named by their roles. The source and target are trimmed text."""
    for role in ("source", "target"):
        if cells.columns[role].null_count:
            cells.reject(cells.columns[role].is_null(), f"the {role} is missing")
    if "weight" in cells.columns:
        numerals.convert(cells, "weight", lines_known)
    if "fetched_at" in cells.columns:
        _convert_times(cells)
    if "status" in cells.columns:
        cells.convert("status", parse_status, pa.int16())
    if "canonical" in cells.columns:
        cells.columns["canonical"] = _without_blanks(cells.columns["canonical"])
    if "digest" in cells.columns:
        digests = _without_blanks(cells.columns["digest"]).dictionary_encode()
        cells.columns["digest"] = pa.array(hash_names(digests.dictionary)).take(digests.indices)
    if "nofollow" in cells.columns:
        cells.convert("nofollow", parse_nofollow, pa.bool_())
    if "rel" in cells.columns:
        cells.convert("rel", is_nofollow, pa.bool_())
        add_nofollow(cells, cells.columns.pop("rel"))
    return cells.rows()


def _without_blanks(texts: pa.Array) -> pa.Array:
    """Text with nulls in place of empty cells and of the words that other programs write for them."""
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(["", *_NOTHING])), None, texts)


def add_nofollow(cells: Cells, flags: pa.Array) -> None:
    if flags.true_count:
        earlier = cells.columns.get("nofollow")
        cells.columns["nofollow"] = flags if earlier is None else pc.or_kleene(earlier, flags)


def is_nofollow(rel: str) -> bool:
    return bool(_NOFOLLOW.search(unicodedata.normalize("NFKC", rel)))


def parse_flag(text: str) -> bool:
    if text.lower() not in _YES | _NO:
        raise ValueError(f"{shown(text)} is neither true nor false")
    return text.lower() in _YES


def parse_nofollow(text: str) -> bool:
    """A flag, or the tokens of a `rel`."""
    if text.lower() in _NOTHING or re.search(r"(?i)follow|ugc|sponsored|noopener|noreferrer", text):
        return is_nofollow(text)
    return parse_flag(text)


def parse_status(text: str) -> int | None:
    if text.lower() in _NOTHING:
        return None
    if not (status := _STATUS.fullmatch(text)):
        raise ValueError(f"{shown(text)} is not an HTTP status")
    return int(status[1])


def _convert_times(cells: Cells) -> None:
    written = cells.columns["fetched_at"]
    if pa.types.is_timestamp(written.type) or pa.types.is_date(written.type):
        cells.columns["fetched_at"] = times = written.cast(_TIME, safe=False)
        cells.reject(pc.greater(times.cast(pa.int64()), latest_time()), f"the fetched_at {AHEAD}")
        return
    if pa.types.is_floating(written.type):  # Arrow would write these with an exponent
        encoded = written.dictionary_encode()
        texts = [f"{value:.3f}" if value == value else "" for value in encoded.dictionary.to_pylist()]
        cells.columns["fetched_at"] = pa.array(texts, pa.string()).take(encoded.indices)
    cells.convert("fetched_at", parse_time, _TIME)
