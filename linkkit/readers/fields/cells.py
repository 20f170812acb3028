"""Some columns of a piece, whatever its format, from which bad rows are taken out as they are found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.readers.delimited.tokenizer import Grid
from linkkit.readers.io.chunks import Text, excerpt, without_marks
from linkkit.readers.rows import ROW_SCHEMA, Reject, Rows

NOT_UTF8 = "is not UTF-8 text; name the file's encoding with --encoding"

_TAIL = r"[\x80-\xbf]"
_UTF8 = (
    rf"^(?:[\x00-\x7f]|[\xc2-\xdf]{_TAIL}|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef]{_TAIL}|\xed[\x80-\x9f]){_TAIL}"
    rf"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3]{_TAIL}|\xf4[\x80-\x8f]){_TAIL}{_TAIL})*$"
)
_SHOWN_CHARACTERS = 60


@dataclass
class Cells:
    """Columns by their role. A null is a cell that the row does not have."""

    columns: dict[str, pa.Array]
    lines: Ints
    line_count: int
    text_at: Callable[[int], str] | None = None
    """A line as written, where the format has such a thing."""
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0

    @classmethod
    def from_grid(cls, grid: Grid, positions: Mapping[str, int]) -> Self:
        """Columns of bytes. Rows of nothing but separators are left out."""
        columns = {role: grid.column(position) for role, position in positions.items()}
        cells = cls(columns, grid.lines, grid.line_count, grid.text_at)
        doubtful = first_bytes(next(iter(columns.values()))) <= ord(" ")
        cells.drop(doubtful & ~grid.filled_from(0, among=doubtful))
        return cells

    @classmethod
    def from_lines(cls, text: Text, pattern: str) -> Self:
        """The named groups of a pattern, as bytes, in each line that is no blank or comment; else nulls."""
        text = without_marks(text).replace(b"\r\n", b"\n").replace(b"\r", b"\n").removesuffix(b"\n")
        lines = pc.split_pattern(pa.array([bytes(text)]), "\n").flatten()
        groups = pc.extract_regex(lines, pattern)
        columns = dict(zip(groups.type.names, groups.flatten(), strict=True))
        cells = cls(
            columns, np.arange(1, len(lines) + 1), len(lines), lambda line: excerpt(lines[line - 1].as_py())
        )
        cells.drop(pc.match_substring_regex(lines, r"^(?:#|\s*$)"))
        return cells

    def decode(self) -> None:
        """Turn the columns of bytes into trimmed text."""
        for role in [role for role, column in self.columns.items() if column.type == pa.binary()]:
            self._decode(role)

    def _decode(self, role: str) -> None:
        column = self.columns[role]
        text = np.frombuffer(column.buffers()[2] or b"", np.int8)
        lowest = text.min(initial=127)  # negative if any byte is outside ASCII
        try:
            column = column.cast(pa.string()) if lowest < 0 else column.view(pa.string())
        except pa.ArrowInvalid:
            if role == "anchor":  # no reason to lose a link
                column = pa.array(
                    [(cell or b"").decode(errors="replace") for cell in column.to_pylist()], pa.string()
                )
            else:
                self.reject(pc.invert(pc.match_substring_regex(column, _UTF8)), f"the {role} {NOT_UTF8}")
                column = self.columns[role].cast(pa.string())
        self.columns[role] = trimmed(column) if lowest <= ord(" ") else column

    def drop(self, rows: Bools | pa.Array) -> int:
        """Take out some rows, and say how many."""
        rows = mask(rows)
        if count := int(np.count_nonzero(rows)):
            kept = pa.array(~rows)
            self.columns = {role: column.filter(kept) for role, column in self.columns.items()}
            self.lines = self.lines[~rows]
        return count

    def reject(self, rows: Bools | pa.Array, reason: str | Callable[[int], str]) -> None:
        """Take out some bad rows. A reason that varies is given each row's index."""
        rows = mask(rows)
        for row in np.flatnonzero(rows).tolist():
            why = reason if isinstance(reason, str) else reason(row)
            self.rejects.append(Reject(int(self.lines[row]), why, self._text_of(row)))
        self.drop(rows)

    def convert(self, role: str, parse: Callable[[str], Any], kind: pa.DataType) -> None:
        """Parse each distinct text of a column once. A ValueError makes its rows bad."""
        encoded = self.columns[role].cast(pa.string()).dictionary_encode()
        values, problems = [], {}
        for code, text in enumerate(encoded.dictionary.to_pylist()):
            try:
                values.append(parse(text) if text else None)
            except ValueError as error:
                values.append(None)
                problems[code] = f"the {role} {error}"
        self.columns[role] = pa.array(values, kind).take(encoded.indices)
        if problems:
            codes = to_numpy(encoded.indices.fill_null(-1))
            self.reject(np.isin(codes, list(problems)), lambda row: problems[codes[row]])

    def ends_with_total(self, role: str) -> bool:
        """Whether the last row is labelled as a spreadsheet's row of sums."""
        return len(self.lines) > 1 and str(self.columns[role][-1]).lower() in (
            "total",
            "totals",
            "grand total",
        )

    def move_down(self, lines: int) -> None:
        """Allow for lines above those that were parsed."""
        if lines:
            self.lines, self.line_count = self.lines + lines, self.line_count + lines
            self.rejects = [reject._replace(line=reject.line + lines) for reject in self.rejects]
            if text_at := self.text_at:
                self.text_at = lambda line: text_at(line - lines)

    def rows(self) -> Rows:
        """The piece, once every column has its name and type in `ROW_SCHEMA`."""
        columns = self.columns | {"line": pa.array(self.lines, pa.int64())}
        schema = pa.schema(
            column.with_type(columns[column.name].type)
            if pa.types.is_dictionary(columns[column.name].type)
            else column
            for column in ROW_SCHEMA
            if column.name in columns
        )
        table = pa.table([columns[name] for name in schema.names], schema=schema)
        return Rows(table, self.line_count, sorted(self.rejects), self.skipped)

    def _text_of(self, row: int) -> str:
        if self.text_at:
            return self.text_at(int(self.lines[row]))
        ends = (self.columns[role][row].as_py() for role in ("source", "target") if role in self.columns)
        return "\t".join(str(end or "")[:200] for end in ends)


def mask(rows: Bools | pa.Array) -> Bools:
    return rows if isinstance(rows, np.ndarray) else to_numpy(rows.fill_null(False))


def shown(text: object) -> str:
    """A value as a message quotes it."""
    text = str(text)
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")


def trimmed(texts: pa.Array) -> pa.Array:
    """Text without the spaces around it. Few cells have any, so the bytes at their edges are tried first."""
    first, last = _edges(texts)
    return (
        pc.utf8_trim_whitespace(texts) if min(first.min(initial=127), last.min(initial=127)) <= 32 else texts
    )


def _edges(texts: pa.Array) -> tuple[Ints, Ints]:
    """The first and last byte of each cell that has any, as signed numbers."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets or b"\0\0\0\0", np.int32, len(texts) + 1, 4 * texts.offset)
    bounds = bounds[np.concatenate([[True], bounds[1:] > bounds[:-1]])]
    text = np.frombuffer(data or b"", np.int8)
    return text[bounds[:-1]], text[bounds[1:] - 1]


def first_bytes(cells: pa.Array) -> Ints:
    """The first byte of each cell; 0 if it is empty or null."""
    _, offsets, data = cells.buffers()
    if not data or not len(cells):
        return np.zeros(len(cells), np.uint8)
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return np.where(bounds[1:] > bounds[:-1], np.frombuffer(data, np.uint8).take(bounds[:-1], mode="clip"), 0)


def whole_numbers(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Text as int64; -1 for whatever is not a whole number from 0."""
    sound = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 18))
    if not pc.all(sound).as_py():
        texts = pc.if_else(sound, texts, None)
    return to_numpy(texts.cast(pa.int64()).fill_null(-1))
