"""The one place that decides a delimited file's dialect: its delimiter, its title rows and its header.

The first rows are read under each delimiter, and the first of these tests that any reading passes decides:

1. its header names two of the columns wanted;
2. it is by tabs, and they split most rows;
3. its header names one column;
4. its rows fit the columns best.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from linkkit.errors import InputError
from linkkit.readers.delimited.sample import Row, Sample, Table, samples, shape, usual_shape, usual_width
from linkkit.readers.delimited.tokenizer import SPACES

MAX_TITLE_ROWS = 30

# Other tools write these for a missing value, and none as a column's name.
_NULLS = frozenset(["null", "NULL", "NA", "N/A", "NaN", "nan", "None"])
# A line of a list that is a host, a URL, a wildcard or a regular expression, perhaps with a remark after it.
_LIST_ENTRY = re.compile(r"\W*[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}\b|.*://|re:|\S*\*[./]|\S*[./]\*")
_COMPARED_COLUMNS = 8


class Wanted(Protocol):
    """The columns that a caller is looking for."""

    @property
    def may_be_list(self) -> bool:
        """Whether one column would do, so that a line need not be split at all."""

    def named_by(self, cells: Sequence[str]) -> int:
        """How many of the columns a row names. Two show that it is a header, and one only suggests it."""

    def fit(self, rows: Sequence[Row], delimiter: str) -> float:
        """How well rows with no header fit the columns: 0 if not at all, and 1 or more if all of them do."""


def detect_dialect(
    file: str, head: bytes, wanted: Wanted, delimiter: str | None = None, has_header: bool | None = None
) -> Sample:
    """The right reading of the file that opens with these whole lines."""
    tried = samples(file, head, delimiter)
    if not tried:
        return Sample(file, head, "\t", [], len(head.splitlines()))
    tried = tried[-1:] if _is_aligned_by_blanks(tried) else tried
    readings = [_reading(sample, wanted, has_header) for sample in tried]
    if named := [reading for reading in readings if reading.named > 1]:
        return max(named, key=lambda reading: reading.named)
    if tried[0].split_share >= 0.5:
        return readings[0]
    # Any text has spaces, so a single name does not show that they are the delimiter.
    if named := [reading for reading in readings if reading.named and reading.delimiter != SPACES]:
        return max(named, key=lambda reading: len(reading.header or ()) > 1)
    return _best_fitting(tried, readings, wanted)


def _best_fitting(tried: list[Sample], readings: list[Sample], wanted: Wanted) -> Sample:
    """Of equals the first wins. That is the reading by tabs, which leaves a list's lines whole."""

    def merit(sample: Sample, rows: list[Row]) -> tuple[float, ...]:
        fit = wanted.fit(rows, sample.delimiter) if rows else 0
        if wanted.may_be_list and (fit < 1 or tried[0].split_share):
            return (0,)
        if not fit:
            return 0, sample.split_share
        return fit, usual_shape(rows) != "word", sample.delimiter != SPACES, round(sample.regularity, 1)

    merits = {one.delimiter: merit(sample, one.rows) for sample, one in zip(tried, readings, strict=True)}
    best = max(readings, key=lambda reading: merits[reading.delimiter])
    is_tied = best.delimiter == ";" and merits.get(",") == merits[";"]
    if is_tied and any(re.search(r",\S", cell) for row in best.rows for cell in row[:2]):
        problem = "either commas or semicolons could separate its fields; say which with `delimiter`"
        raise InputError(best.file, problem, best.rows[0].line)
    return best


def is_plain_link(cells: Sequence[str]) -> bool:
    """Whether a row is two names of one shape, with no delimiter left in them, and then only numbers."""
    return (
        len(cells) > 1
        and shape(cells[0]) == shape(cells[1])
        and not cells[0].endswith((",", ";"))
        and not any(mark in cell for cell in cells[:2] for mark in ",;|" if shape(cell) != "url")
        and all(shape(cell) == "number" for cell in cells[2:])
    )


def _is_aligned_by_blanks(tried: list[Sample]) -> bool:
    """Whether typed columns are lined up with runs of tabs, or with a mix of tabs and spaces."""
    tabs, spaces = tried[0], tried[-1]
    if (tabs.delimiter, spaces.delimiter) != ("\t", SPACES) or spaces.regularity < 1:
        return False
    is_uneven = 0 < tabs.split_share < 1 or any(len(row) > 2 and not row[1] for row in tabs.rows)
    return is_uneven and all(map(is_plain_link, spaces.rows[1:] or spaces.rows))


def _reading(sample: Sample, wanted: Wanted, has_header: bool | None) -> Sample:
    """Leading rows that are unlike the rest are titles. A header is among them, or is the next row."""
    rows, count = sample.rows, 0
    if has_header is not False and (header := _certain_header(sample, wanted, bool(has_header))):
        return sample.below(header, wanted.named_by(header))
    while count < min(len(rows) - 1, MAX_TITLE_ROWS) and _is_title(rows[count], rows[count + 1 :], wanted):
        count += 1
    # A title that is as wide as the table is a header with unknown names.
    wide = [row for row in rows[:count] if row.filled > 1 and len(row) == usual_width(rows)]
    if has_header:
        return sample.below(
            wide[-1] if wide else next((row for row in rows[count:] if row.filled > 1), rows[0])
        )
    if has_header is None and (header := _likely_header(sample, wanted, count)):
        return sample.below(header, 1)
    if has_header is None and len(wide) == 1:
        return replace(sample, rows=rows[count:]).below(wide[0])
    start = rows.index(wide[0]) if wide else count
    return replace(sample, rows=rows[start:], top=rows[start].line - 1)


def _certain_header(sample: Sample, wanted: Wanted, is_promised: bool) -> Row | None:
    """The first row that names two columns, unless it is far down among the rows; or a comment that does."""

    def names_columns(row: Row, is_full: bool) -> bool:
        # A title such as `Links from May to June` also names two columns, if spaces split it.
        return wanted.named_by(row if is_full or sample.delimiter != SPACES else row[:2]) > 1

    for index, row in enumerate(sample.rows[:MAX_TITLE_ROWS]):
        below = sample.rows[index + 1 :]
        if not names_columns(row, len(row) == usual_width(below or [row])):
            continue
        if sample.delimiter == SPACES and usual_width(below) == 1:
            continue
        data_above = 0 if is_promised else sum(_is_like(above, below) for above in sample.rows[:index])
        if data_above == 1:
            problem = "this looks like a header, but a line above it looks like a row; remove one of them"
            raise InputError(sample.file, problem, row.line)
        return None if data_above else row
    first = next((row for row in sample.rows[:MAX_TITLE_ROWS] if row.filled > 1), sample.rows[0])
    comment = sample.comment_above(first)
    fits = comment and not is_promised and len(comment) == usual_width(sample.rows)
    return comment if comment and fits and names_columns(comment, is_full=False) else None


def _likely_header(sample: Sample, wanted: Wanted, title_count: int) -> Row | None:
    """A row that names one column, unless it is a title or a node that is called `Page` or the like."""
    rows, width = sample.rows, usual_width(sample.rows)
    for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if _LIST_ENTRY.match(row[0]) or any(shape(cell) in ("url", "number") for cell in row):
            break
        is_apart = row.line > rows[at - 1].line + 1 and all(map(_is_phrase, rows[:at]))
        stands_out = at <= title_count or is_apart or _has_values(rows[at + 1 :], range(len(row)))
        may_differ_in_width = sample.delimiter != SPACES and (len(row) > 1 or sample.delimiter != "\t")
        has_width = len(row) == width or may_differ_in_width
        if wanted.named_by(row) and stands_out and has_width and not _names_a_node(row, rows[at + 1 :]):
            return row
    return None


def _is_title(row: Row, below: list[Row], wanted: Wanted) -> bool:
    """Whether a leading row is unlike those below it."""
    if _NULLS.intersection(row[:2]) or _names_a_node(row, below):
        return False
    if wanted.may_be_list and (_LIST_ENTRY.match(row[0]) or (row.filled == 1 and not _is_phrase(row))):
        return False
    is_full, usual = len(row) == usual_width(below), usual_shape(below)
    if usual != "word":
        compared = row if is_full else row[:1]
        return not any(shape(cell) in (usual, "url") or "://" in cell for cell in compared)
    is_words = is_full and all(cell and shape(cell) == "word" for cell in row)
    if is_words and _has_values(below, range(2, len(row))):
        return True
    # Among plain names, only a phrase that stands alone or apart is a title.
    if row.filled == 1 and not wanted.may_be_list and not any(" " in other[0] for other in below):
        return _is_phrase(row)
    is_apart = below[0].line > row.line + 1 and row.filled != usual_width(below)
    return is_apart and " " in " ".join(row).strip()


def _has_values(rows: Table, positions: range) -> bool:
    """Whether any of these columns holds URLs, numbers or the like, which no header would."""
    return any(usual_shape(rows, at) != "word" for at in positions[:_COMPARED_COLUMNS])


def _is_phrase(row: Row) -> bool:
    return row.filled == 1 and " " in row[0]


def _is_like(row: Row, rows: Table) -> bool:
    """Whether a row could be one of these."""
    is_full = len(row) == usual_width(rows) and all(row[:2])
    return is_full and all(shape(cell) == usual_shape(rows, at) for at, cell in enumerate(row[:3]))


def _names_a_node(row: Row, below: Table) -> bool:
    """Whether one of a row's first two cells is a node further down."""
    names = set(filter(None, row[:2]))
    return any(names.intersection(other[:2]) for other in below if other != row)
