"""The general tokenizer: any delimited text to rows and fields, a whole chunk at a time.

One pass finds the separators, and a column is copied out only when it is asked for. Ragged rows,
comments and stray quotes cost no more than clean rows, and numpy and Arrow do it all free of the GIL.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, offsets_from
from linkkit.readers.delimited import quotes
from linkkit.readers.io.chunks import Text, last_line_end, line_finder, without_boms
from linkkit.urls.names import matches

SPACES = " "
"""As a delimiter, any run of spaces and tabs."""

_LF, _CR = b"\n\r"


class TokenizedText:
    """The rows of some whole lines, less comments and blank rows."""

    lines: Ints
    """The line that each row starts on, from 1."""
    widths: Ints
    """How many fields each row has."""
    _firsts: Ints
    _row_ends: Ints

    def __init__(self, text: Text, delimiter: str) -> None:
        text = without_boms(text)
        self._text = text if text.endswith(b"\n") else text + b"\n"
        self._data = data = np.frombuffer(self._text, np.uint8)
        self._mark = rf"\x{ord(delimiter):02x}"
        marks, ends_line = _separators(data, delimiter, b"\r" in text)
        line_ends = marks[ends_line]
        self.line_count, self.text_at = len(line_ends) if text else 0, line_finder(self._text)
        spans = None
        if b'"' in text:
            spans = quotes.quoted_spans(data, _separator_bytes(delimiter))
            spans = quotes.without_false_spans(spans, data, line_ends, delimiter)
            outside = quotes.span_of(spans, marks) < 0
            marks, ends_line = marks[outside], ends_line[outside]
        row_starts = self._split(marks, ends_line, spans, drops_empty=delimiter == SPACES)
        self.lines = np.arange(1, len(row_starts) + 1)
        if len(row_starts) < len(line_ends):
            self.lines = np.searchsorted(line_ends, row_starts) + 1
        opening = data[row_starts + (data[row_starts] == quotes.QUOTE)]
        is_blank = (opening <= ord(" ")) | (opening == ord(delimiter)) | (opening == quotes.QUOTE)
        suspects = quotes.slices(data, row_starts[is_blank], self._row_ends[is_blank])
        is_blank[is_blank] = matches(suspects, rf'^(?:[\s{self._mark}]|"\s*")*$')
        self.keep((data[row_starts] != ord("#")) & ~is_blank)

    def keep(self, rows: Bools) -> None:
        if not rows.all():
            self.lines, self.widths = self.lines[rows], self.widths[rows]
            self._firsts, self._row_ends = self._firsts[rows], self._row_ends[rows]

    def column(self, position: int) -> pa.BinaryArray:
        """One field of each row, without its quotes; null where the row is too short."""
        present, fields = self.widths > position, self._fields_at(position)
        cells = quotes.slices(self._data, self._starts[fields], self._ends[fields])
        if b'"' in self._text and quotes.QUOTE in np.frombuffer(cells.buffers()[2] or b"", np.uint8):
            cells = pc.if_else(self._quoted[fields], pc.replace_substring(cells, '""', '"'), cells)
        return cells if present.all() else pc.if_else(present, cells, None)

    def is_quoted(self, position: int) -> Bools:
        return self._quoted[self._fields_at(position)]

    def opens_with_stray_quote(self, position: int) -> Bools:
        fields = self._fields_at(position)
        return np.asarray((self._data[self._starts[fields]] == quotes.QUOTE) & ~self._quoted[fields])

    def filled_from(self, position: int, among: Bools) -> Bools:
        """Which of these rows have more than spaces in the fields from `position` on."""
        return self.matching_from(position, rf'[^\s"{self._mark}]', among)

    def matching_from(self, position: int, pattern: str, among: Bools) -> Bools:
        """Which of these rows have a pattern in their text from the field at `position` on."""
        found = among & (self.widths > position)
        starts = self._starts[self._firsts[found] + position]
        found[found] = matches(quotes.slices(self._data, starts, self._row_ends[found]), pattern)
        return found

    def to_lists(self) -> list[list[str]]:
        """Every field, for looking at a few rows."""

        def cell(field: int) -> str:
            text = self._text[self._starts[field] : self._ends[field]].decode(errors="replace")
            return (text.replace('""', '"') if self._quoted[field] else text).strip()

        rows = zip(self._firsts.tolist(), self.widths.tolist(), strict=True)
        return [[cell(field) for field in range(first, first + width)] for first, width in rows]

    def _fields_at(self, position: int) -> Ints:
        """Each row's field at a position, or its last."""
        return np.asarray(self._firsts + np.minimum(position, self.widths - 1))

    def _split(self, marks: Ints, ends_line: Bools, spans: quotes.Spans | None, drops_empty: bool) -> Ints:
        """Find the fields between these separators. Returns where each row starts."""
        starts = np.concatenate([[0], marks[:-1] + 1])
        ends = marks - ((self._data[marks - 1] == _CR) & (marks > starts)) if b"\r" in self._text else marks
        lasts = np.flatnonzero(ends_line)
        firsts = np.concatenate([[0], lasts[:-1] + 1])
        row_starts, self._row_ends, self.widths = starts[firsts], ends[lasts], lasts - firsts + 1
        if drops_empty and not (filled := ends > starts).all():
            before = offsets_from(filled)
            firsts, self.widths = before[firsts], before[lasts + 1] - before[firsts]
            starts, ends = starts[filled], ends[filled]
        self._quoted: Bools = np.zeros(len(starts), bool)
        if spans:
            fields = np.searchsorted(ends, spans.opens)
            starts[fields], ends[fields], self._quoted[fields] = spans.opens + 1, spans.closes, True
        self._starts, self._ends, self._firsts = starts, ends, firsts
        return np.asarray(row_starts)


def last_record_end(text: Text, delimiter: str) -> int:
    """The last line end outside quotes, or 0. It needs only the text's tail, as a quoted field is short."""
    end = last_line_end(text)
    start = max(0, end - quotes.MAX_QUOTED_BYTES)
    if text.find(b'"', start, end) < 0:
        return end
    start = max(text.rfind(b"\n", 0, start), text.rfind(b"\r", 0, start)) + 1
    data = np.frombuffer(text[start:end], np.uint8)
    spans = quotes.quoted_spans(data, _separator_bytes(delimiter))
    line_ends = np.flatnonzero(data[: spans.unclosed] == data[-1])
    line_ends = line_ends[quotes.span_of(spans, line_ends) < 0]
    return start + int(line_ends[-1]) + 1 if len(line_ends) else start


def _separator_bytes(delimiter: str) -> bytes:
    return b" \t" if delimiter == SPACES else delimiter.encode()


def _separators(data: Array, delimiter: str, has_returns: bool) -> tuple[Ints, Bools]:
    """Where the delimiters and the line ends are, and which of them are line ends."""
    separators = _separator_bytes(delimiter)
    highest = max(*separators, _CR)
    marks = np.flatnonzero(data <= highest if highest <= ord(" ") else (data <= _CR) | (data == highest))
    found = data[marks]
    ends_line = found == _LF
    if has_returns:
        returns = np.flatnonzero(found == _CR)
        ends_line[returns] = data[marks[returns] + 1] != _LF
    wanted = ends_line | (found == separators[0]) | (found == separators[-1])
    return (marks, ends_line) if wanted.all() else (marks[wanted], ends_line[wanted])
