"""The first rows of delimited text, split in each way that it might be meant."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from linkkit.errors import InputError, UsageError
from linkkit.readers.delimited.tokenizer import SPACES, Grid
from linkkit.readers.fields.numbers import NUMBER
from linkkit.readers.io.chunks import LONG_LINE, MAX_LINE_BYTES, last_line_end, without_marks
from linkkit.readers.io.streams import ByteStream

DELIMITERS = ("\t", ";", ",", "|", SPACES)
MAX_TITLE_ROWS = 30

_HEAD_BYTES = 1 << 18
_SAMPLE_LINES = 200
_MAX_COLUMNS = 20_000
_NAMED_DELIMITERS = {
    "tab": "\t",
    "\\t": "\t",
    "space": SPACES,
    "spaces": SPACES,
    "comma": ",",
    "semicolon": ";",
}
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")
# Above the rows: blanks, comments (KONECT's too), Excel's note of the separator and a Markdown fence.
_PREAMBLE = re.compile(rb"(?:(?:#[^\r\n]*|%(?:[ \t%][^\r\n]*)?|\"?sep=.\"?|```\w*|[ \t]*)(?:\r\n?|\n|\Z))*+")
_SHAPES = {
    "url": re.compile(r"(?i)https?://\S*"),
    "number": re.compile(NUMBER),
    "host": re.compile(r"(?:[\w-]+\.)+[\w-]+\.?(?::\d+)?"),
}


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Sample:
    """The first rows under one delimiter."""

    delimiter: str
    records: list[Record]
    comment: Record | None
    """The last comment above the first row of several fields, which may name the columns."""
    preamble_lines: int
    has_quotes: bool

    @cached_property
    def width(self) -> int:
        return usual_width(self.records)

    @cached_property
    def regularity(self) -> float:
        """The share of rows that have the usual number of fields."""
        return sum(len(record.cells) == self.width for record in self.records) / len(self.records)

    @cached_property
    def split_share(self) -> float:
        return sum(len(record.cells) > 1 for record in self.records) / len(self.records)

    @cached_property
    def urls(self) -> float:
        """How many cells of a row are whole URLs, on average."""
        cells = (cell for record in self.records for cell in record.cells[:8])
        return sum(shape(cell) == "url" for cell in cells) / len(self.records)


def head_of(stream: ByteStream) -> bytes:
    """Whole lines from the start of some text: enough to reach past its comments."""
    size = _HEAD_BYTES
    while len(head := stream.peek(size)) == size or stream.cut_short:
        whole = head[: last_line_end(head)]
        if len(head) < size or _preamble_end(bytes(without_marks(whole))) < len(without_marks(whole)):
            return whole
        if size > MAX_LINE_BYTES:
            problem = LONG_LINE if len(whole) < size // 2 else "it opens with more than 16 MB of comments"
            raise InputError(stream.name, f"{problem}; is this the right file?", whole.count(b"\n") + 1)
        size = min(4 * size, MAX_LINE_BYTES + 1)
    return head


def samples(file: str, head: bytes, delimiter: str | None) -> list[Sample]:
    """A sample for the chosen delimiter, or else for each, likeliest first; none if it has no rows."""
    head = bytes(without_marks(head))
    start = _preamble_end(head)
    preamble = head[:start].splitlines()
    text = b"".join(line[0] for line in islice(_LINE.finditer(head, start), _SAMPLE_LINES))
    lines = [*preamble, *text.splitlines()]
    found = []
    for candidate in [parse_delimiter(delimiter)] if delimiter else DELIMITERS:
        grid = Grid(text, candidate)
        if grid.widths.max(initial=0) > _MAX_COLUMNS:
            continue
        records = _records(grid, len(preamble))
        if not records:
            return []
        top = next((record.line for record in records[:MAX_TITLE_ROWS] if record.filled > 1), records[0].line)
        comment = _last_comment(lines[: top - 1], candidate)
        found.append(Sample(candidate, records, comment, len(preamble), b'"' in text))
    if not found:
        raise InputError(file, f"has more than {_MAX_COLUMNS:,} columns; is this the right file?")
    return found


def parse_delimiter(text: str) -> str:
    delimiter = _NAMED_DELIMITERS.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise UsageError(f"--delimiter: {text!r} is not one ASCII character, 'tab' or 'space'")
    return delimiter


def usual_width(records: Sequence[Record]) -> int:
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda width: (counts[width], width > 1, -width), default=0)


def shape(cell: str) -> str:
    """`url`, `number`, `host` or `word`."""
    return next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(cell[:300])), "word")


def usual_shape(records: Sequence[Record], position: int = 0) -> str:
    """The shape of most cells in a column, going by its lower half, which is clear of any title."""
    cells = [
        record.cells[position] for record in records[len(records) // 2 :] if len(record.cells) > position
    ]
    shapes = Counter(shape(cell) for cell in cells if cell)
    return next((name for name, count in shapes.items() if count > 0.7 * shapes.total()), "word")


def _last_comment(lines: list[bytes], delimiter: str) -> Record | None:
    for above in reversed(range(len(lines))):
        if lines[above].startswith((b"#", b"% ")):
            return next(
                iter(_records(Grid(lines[above].lstrip(b"#% ")[:_HEAD_BYTES], delimiter), above)), None
            )
    return None


def _preamble_end(head: bytes) -> int:
    preamble = _PREAMBLE.match(head)
    return preamble.end() if preamble else 0


def _records(grid: Grid, lines_above: int) -> list[Record]:
    rows = zip((grid.lines + lines_above).tolist(), grid.records(), strict=True)
    return [Record(line, cells) for line, cells in rows if any(cells)]
