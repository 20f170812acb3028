"""The first rows of delimited text, split by each delimiter that it might have, and the shapes of cells."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

from linkkit.errors import InputError, UsageError
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.tokenizer import SPACES, TokenizedText
from linkkit.readers.fields.numbers import NUMBER
from linkkit.readers.io.chunks import LONG_LINE, MAX_LINE_BYTES, last_line_end, size_of_lines, without_boms
from linkkit.readers.io.streams import ByteStream

Shape = Literal["url", "time", "number", "host", "word"]
Table = Sequence[Sequence[str]]

HEAD_BYTES = 1 << 18
SAMPLE_LINES = 200

_DELIMITERS = ("\t", ";", ",", "|", SPACES)
_MAX_COLUMNS = 20_000
_NAMED = {"tab": "\t", "\\t": "\t", "space": SPACES, "spaces": SPACES, "comma": ",", "semicolon": ";"}
# Above the rows: blanks, comments (KONECT's too), Excel's note of the separator and a Markdown fence.
_PREAMBLE = re.compile(rb"(?:(?:#[^\r\n]*|%(?:[ \t%][^\r\n]*)?|\"?sep=.\"?|```\w*|[ \t]*)(?:\r\n?|\n|\Z))*+")
_SHAPES: dict[Shape, re.Pattern[str]] = {
    "url": re.compile(r"(?i)https?://\S*"),
    "time": re.compile(
        r"\[?(?:(?:19|20)\d\d[-/][01]\d(?:[-/][0-3]\d)?|\d\d?[/.]\d\d?[/.](?:19|20)\d\d|\d\d:\d\d:\d\d)"
        r"(?:[T .,]\d[\d:.,+Z ]*)?\]?"
    ),
    "number": re.compile(NUMBER),
    "host": re.compile(r"(?:[\w-]+\.)+[\w-]+\.?(?::\d+)?"),
}


class Row(list[str]):
    """The cells of one row, with its line and whether its first cell was in quotes."""

    def __init__(self, cells: list[str], line: int, is_quoted: bool) -> None:
        super().__init__(cells)
        self.line, self.is_quoted = line, is_quoted

    @property
    def filled(self) -> int:
        """How many cells are not empty."""
        return sum(map(bool, self))


@dataclass(frozen=True)
class Sample:
    """The first rows of a file under one delimiter."""

    file: str
    """What messages call it."""
    head: bytes
    delimiter: str
    rows: list[Row]
    top: int
    """How many lines of comments, titles and header lie above the rows."""
    header: Row | None = None
    named: int = 0
    """How many of the columns wanted the header names: 0 if it is known only by being unlike the rows."""

    @property
    def regularity(self) -> float:
        """The share of rows that have the usual number of fields."""
        return Counter(map(len, self.rows))[usual_width(self.rows)] / len(self.rows)

    @property
    def split_share(self) -> float:
        """The share of rows that the delimiter splits."""
        return sum(len(row) > 1 for row in self.rows) / len(self.rows)

    def comment_above(self, row: Row) -> Row | None:
        """The cells of the last comment above a row."""
        lines = without_boms(self.head).splitlines()
        for above in reversed(range(row.line - 1)):
            if lines[above].startswith((b"#", b"% ")):
                comment = TokenizedText(lines[above].lstrip(b"#% ")[:HEAD_BYTES], self.delimiter)
                return next(iter(_rows(comment, above)), None)
        return None

    def below(self, header: Row, named: int = 0) -> Self:
        rows = [row for row in self.rows if row.line > header.line]
        return replace(self, rows=rows, top=max(header.line, self.top), header=header, named=named)

    def layout(self, roles: Mapping[str, int], width: int, open_ended: bool) -> Layout:
        names = self.header if self.header and self.named else []
        shift = max(0, max(roles.values()) + 1 - len(names))  # R's header has no name for its row numbers
        header = tuple(names[at - shift] for at in roles.values())[:2] if names else ()
        top_bytes = size_of_lines(self.head, self.top)
        return Layout(self.file, self.delimiter, roles, width, open_ended, header, self.top, top_bytes)


def head_of(stream: ByteStream) -> bytes:
    """Whole lines from the start of some text: enough to reach past its comments."""
    size = HEAD_BYTES
    while len(head := stream.peek(size)) == size or stream.cut_short:
        whole = head[: last_line_end(head)]
        if len(head) < size or not _PREAMBLE.fullmatch(without_boms(whole)):
            return whole
        if size > MAX_LINE_BYTES:
            problem = LONG_LINE if len(whole) < size // 2 else "it opens with more than 16 MB of comments"
            raise InputError(stream.name, f"{problem}; is this the right file?", whole.count(b"\n") + 1)
        size = min(4 * size, MAX_LINE_BYTES + 1)
    return head


def samples(file: str, head: bytes, delimiter: str | None) -> list[Sample]:
    """A sample for the chosen delimiter, or else for each, with tabs first and spaces last.

    There are none if the text has no rows.
    """
    text = _PREAMBLE.sub(b"", without_boms(head), count=1)
    top = len(without_boms(head).removesuffix(text).splitlines())
    text = text[: size_of_lines(text, SAMPLE_LINES)]
    found = []
    for candidate in [_parse_delimiter(delimiter)] if delimiter else _DELIMITERS:
        tokenized = TokenizedText(text, candidate)
        if tokenized.widths.max(initial=0) > _MAX_COLUMNS:
            continue
        if not (rows := _rows(tokenized, top)):
            return []
        found.append(Sample(file, head, candidate, rows, top))
    if not found:
        raise InputError(file, f"has more than {_MAX_COLUMNS:,} columns; is this the right file?")
    return found


def column(rows: Table, position: int) -> list[str]:
    """The cells of a column that are not empty."""
    return [row[position] for row in rows if len(row) > position and row[position]]


def usual_width(rows: Table) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width > 1, -width), default=0)


@lru_cache(1 << 12)
def shape(cell: str) -> Shape:
    return next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(cell[:300])), "word")


def usual_shape(rows: Table, position: int = 0) -> Shape:
    """The shape of most cells in a column, going by its lower half, which is clear of any title."""
    shapes = Counter(map(shape, column(rows[len(rows) // 2 :], position)))
    return next((name for name, count in shapes.items() if count > 0.7 * shapes.total()), "word")


def _parse_delimiter(text: str) -> str:
    delimiter = _NAMED.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise UsageError(f"`delimiter`: {text!r} is not one ASCII character, 'tab' or 'space'")
    return delimiter


def _rows(tokenized: TokenizedText, lines_above: int) -> list[Row]:
    lines, quoted = (tokenized.lines + lines_above).tolist(), tokenized.is_quoted(0).tolist()
    return [row for row in map(Row, tokenized.to_lists(), lines, quoted) if any(row)]
