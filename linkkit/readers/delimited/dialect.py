"""The one place that decides a delimited file's dialect: its delimiter, its title rows and its header.

A header that names the columns wanted settles everything. Without one, the delimiter is the one under which
the rows best fit those columns, and the leading rows that are unlike the rest are titles or a header.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from linkkit.errors import InputError
from linkkit.readers.delimited.sample import (
    MAX_TITLE_ROWS,
    Sample,
    SampleRow,
    cells_of,
    samples,
    shape,
    usual_shape,
    usual_width,
)
from linkkit.readers.delimited.tokenizer import SPACES

# Other tools write these for a missing value, and none as a column's name.
_NULLS = frozenset(["null", "NULL", "NA", "N/A", "NaN", "nan", "None"])
# A line of a list that is a host, a URL, a wildcard or a regular expression, perhaps with a remark after it.
_LIST_ENTRY = re.compile(r"\W*[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}\b|.*://|re:|\S*\*[./]|\S*[./]\*")


class Wanted(Protocol):
    """The columns that a caller is looking for."""

    @property
    def may_be_list(self) -> bool:
        """Whether one column would do, so that a line need not be split at all."""

    def named_by(self, cells: Sequence[str]) -> int:
        """How many of the columns a row names. Two show that it is a header, and one only suggests it."""

    def fit(self, rows: Sequence[SampleRow], delimiter: str) -> float:
        """How well rows with no header fit the columns: 0 if not at all, and 1 or more if all of them do."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: SampleRow | None
    rows: list[SampleRow]
    """The first rows below any titles and header."""
    top: int
    """How many lines of comments, titles and header open the file."""
    is_header_named: bool = False
    """False for a header that is known only by being unlike the rows below it."""

    @property
    def rows_with_header(self) -> list[SampleRow]:
        return [self.header, *self.rows] if self.header else self.rows


def detect_dialect(
    file: str, head: bytes, wanted: Wanted, delimiter: str | None = None, has_header: bool | None = None
) -> Dialect:
    """The dialect of the file that opens with these whole lines. `file` is what messages call it."""
    tried = samples(file, head, delimiter)
    if not tried:
        return Dialect("\t", None, [], len(head.splitlines()))
    tried = [tried[-1]] if _is_aligned_by_blanks(tried) else tried
    if has_header is not False:
        named = [(sample, _certain_header(file, sample, wanted, bool(has_header))) for sample in tried]
        if dialect := _best_named(named, wanted):
            return dialect
    best = _likeliest(file, tried, wanted)
    if has_header is None:
        # Any text has spaces, so a single name does not show that they are the delimiter.
        credible = [sample for sample in tried if sample is best or sample.delimiter != SPACES]
        if dialect := _best_named([(sample, _likely_header(sample, wanted)) for sample in credible], wanted):
            return dialect
    return _below_titles(best, wanted, has_header)


def _with_header(sample: Sample, header: SampleRow, is_named: bool) -> Dialect:
    rows = [row for row in sample.rows if row.line > header.line]
    return Dialect(sample.delimiter, header, rows, max(header.line, sample.preamble_lines), is_named)


def _best_named(found: Sequence[tuple[Sample, SampleRow | None]], wanted: Wanted) -> Dialect | None:
    def sort_key(pair: tuple[Sample, SampleRow]) -> tuple[int, bool]:
        sample, header = pair
        return wanted.named_by(header.cells), sample.delimiter != SPACES and len(header.cells) > 1

    best = max(((sample, header) for sample, header in found if header), key=sort_key, default=None)
    return _with_header(*best, is_named=True) if best else None


def _certain_header(file: str, sample: Sample, wanted: Wanted, is_promised: bool) -> SampleRow | None:
    """The first row that names two columns and fits the rows below it, or else a comment that does."""
    for index, row in enumerate(sample.rows[:MAX_TITLE_ROWS]):
        below = sample.rows[index + 1 :]
        if wanted.named_by(row.cells) < 2 or _is_sentence(row, below, sample.delimiter, wanted):
            continue
        data_above = 0 if is_promised else sum(_is_like(above, below) for above in sample.rows[:index])
        if data_above == 1:
            problem = "this looks like a header, but a line above it looks like a row; remove one of them"
            raise InputError(file, problem, row.line)
        return None if data_above else row
    comment = sample.comment
    if comment and len(comment.cells) == sample.width and not is_promised:
        cells = comment.cells[:2] if sample.delimiter == SPACES else comment.cells
        return comment if wanted.named_by(cells) > 1 else None
    return None


def _is_sentence(row: SampleRow, below: list[SampleRow], delimiter: str, wanted: Wanted) -> bool:
    """A title such as `Links from May to June` also names two columns, if spaces split it."""
    if delimiter != SPACES or not below:
        return False
    width = usual_width(below)
    return width < 2 or (len(row.cells) != width and wanted.named_by(row.cells[:2]) < 2)


def _likely_header(sample: Sample, wanted: Wanted) -> SampleRow | None:
    """The first row that names one column, unless it seems to be a node that is called `Page` or the like."""
    for index, row in enumerate(sample.rows[:MAX_TITLE_ROWS]):
        above, below = sample.rows[:index], sample.rows[index + 1 :]
        if any(shape(cell) in ("url", "number") for cell in row.cells[:1]) or _LIST_ENTRY.match(row.cells[0]):
            return None
        if not wanted.named_by(row.cells) or any(shape(cell) in ("url", "number") for cell in row.cells):
            continue
        has_tabs_below = 2 * sum(len(cells) > 1 or "\t" in cells[0] for cells in cells_of(below)) > len(below)
        is_narrow = len(row.cells) == 1 and has_tabs_below
        if (
            is_narrow
            or _recurs(row, below)
            or (sample.delimiter == SPACES and len(row.cells) != sample.width)
        ):
            continue
        if any(usual_shape(below, at) != "word" for at in range(min(8, len(row.cells)))):
            return row
        if not above or (row.line > above[-1].line + 1 and all(map(_is_phrase, above))):
            return row
    return None


def _is_aligned_by_blanks(tried: list[Sample]) -> bool:
    """Whether typed columns are lined up with runs of tabs, or with a mix of tabs and spaces."""
    tabs, spaces = tried[0], tried[-1]
    if (tabs.delimiter, spaces.delimiter) != ("\t", SPACES) or spaces.regularity < 1:
        return False
    is_uneven = 0 < tabs.split_share < 1 or any(
        len(cells) > 2 and not cells[1] for cells in cells_of(tabs.rows)
    )
    return is_uneven and all(is_plain_link(cells) for cells in cells_of(spaces.rows[1:] or spaces.rows))


def is_plain_link(cells: Sequence[str]) -> bool:
    """Whether a row is two names of one shape, with no delimiter left in them, and then only numbers."""
    return (
        len(cells) > 1
        and shape(cells[0]) == shape(cells[1])
        and not cells[0].endswith((",", ";"))
        and not any(mark in cell for cell in cells[:2] for mark in ",;|" if shape(cell) != "url")
        and all(shape(cell) == "number" for cell in cells[2:])
    )


def _likeliest(file: str, tried: list[Sample], wanted: Wanted) -> Sample:
    first = tried[0]
    if len(tried) == 1 or (first.delimiter == "\t" and first.split_share >= 0.5):
        return first
    if wanted.may_be_list and first.split_share:
        return first
    sort_keys = {sample.delimiter: _sort_key(sample, wanted) for sample in tried}
    best = max(tried, key=lambda sample: sort_keys[sample.delimiter])
    fit = sort_keys[best.delimiter][0]
    if wanted.may_be_list and fit < 1:
        return first
    if not fit:
        return max(tried, key=lambda sample: sample.split_share)
    is_tied = best.delimiter == ";" and sort_keys.get(",") == sort_keys[";"]
    if is_tied and any(re.search(r",\S", cell) for row in best.rows for cell in row.cells[:2]):
        problem = "either commas or semicolons could separate its fields; say which with `delimiter`"
        raise InputError(file, problem, best.rows[0].line)
    return best


def _sort_key(sample: Sample, wanted: Wanted) -> tuple[float, bool, bool, float]:
    rows = _below_titles(sample, wanted, None).rows
    fit = wanted.fit(rows, sample.delimiter)
    return fit, usual_shape(rows) != "word", sample.delimiter != SPACES, round(sample.regularity, 1)


def _below_titles(sample: Sample, wanted: Wanted, has_header: bool | None) -> Dialect:
    """Leading rows that are unlike the rest are titles. The last that fills a row is a header."""
    rows, count = sample.rows, 0
    while count < min(len(rows) - 1, MAX_TITLE_ROWS) and _is_unlike(rows[count], rows[count + 1 :], wanted):
        count += 1
    full = [row for row in rows[:count] if row.filled > 1 and len(row.cells) == sample.width]
    if has_header:
        header = full[-1] if full else next((row for row in rows[count:] if row.filled > 1), rows[0])
        return _with_header(sample, header, is_named=False)
    if has_header is None and len(full) == 1:
        return replace(_with_header(sample, full[0], is_named=False), rows=rows[count:])
    start = rows.index(full[0]) if full else count
    return Dialect(sample.delimiter, None, rows[start:], rows[start].line - 1)


def _is_unlike(row: SampleRow, below: list[SampleRow], wanted: Wanted) -> bool:
    if _NULLS.intersection(row.cells[:2]) or _recurs(row, below):
        return False
    if wanted.may_be_list and (_LIST_ENTRY.match(row.cells[0]) or (row.filled == 1 and not _is_phrase(row))):
        return False
    is_full, usual = len(row.cells) == usual_width(below), usual_shape(below)
    if usual != "word":
        cells = row.cells if is_full else row.cells[:1]
        return not any(shape(cell) in (usual, "url") or "://" in cell for cell in cells)
    is_words = is_full and all(cell and shape(cell) == "word" for cell in row.cells)
    if is_words and any(usual_shape(below, at) != "word" for at in range(2, min(8, len(row.cells)))):
        return True
    # Among plain names, only a phrase that stands alone or apart is a title.
    if row.filled == 1 and not wanted.may_be_list and not any(" " in cells[0] for cells in cells_of(below)):
        return _is_phrase(row)
    is_apart = below[0].line > row.line + 1 and row.filled != usual_width(below)
    return is_apart and " " in " ".join(row.cells).strip()


def _is_like(row: SampleRow, rows: list[SampleRow]) -> bool:
    """Whether a row could be one of these."""
    if not rows or len(row.cells) != usual_width(rows) or not all(row.cells[:2]):
        return False
    return all(shape(cell) == usual_shape(rows, at) for at, cell in enumerate(row.cells[:3]))


def _is_phrase(row: SampleRow) -> bool:
    return row.filled == 1 and " " in row.cells[0]


def _recurs(row: SampleRow, below: list[SampleRow]) -> bool:
    """Whether one of a row's first two cells is a node further down."""
    names = set(filter(None, row.cells[:2]))
    return any(names.intersection(cells[:2]) for cells in cells_of(below) if cells != row.cells)
