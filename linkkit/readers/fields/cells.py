"""Some columns of a piece, whatever its format, from which bad rows are taken out as they are found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit._runtime.indexing import gather, occurrences
from linkkit.readers.io.chunks import LONG_LINE, LongLine, Text, excerpt, line_finder, without_boms
from linkkit.readers.rows import ROW_SCHEMA, Reject, Rows

ENDS = ("source", "target")
NOT_UTF8 = "is not UTF-8 text; name the file's encoding with `encoding`"
NO_VALUE = b"\xff=?"
"""Stands for a workbook's cell whose value is unknown. No text holds these bytes."""

_NO_VALUE = "is an error, or a formula whose result or link is not saved; paste its value in its place"
_TAIL = r"[\x80-\xbf]"
_UTF8 = (
    rf"^(?:[\x00-\x7f]|[\xc2-\xdf]{_TAIL}|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef]{_TAIL}|\xed[\x80-\x9f]){_TAIL}"
    rf"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3]{_TAIL}|\xf4[\x80-\x8f]){_TAIL}{_TAIL})*$"
)
_TOTALS = ("total", "totals", "grand total")


@dataclass
class Cells:
    """Columns by their role. A null is a cell that the row does not have.

    A column of text may be dictionary-encoded. If the source is, the target shares its dictionary.
    """

    columns: dict[str, pa.Array]
    lines: Ints
    line_count: int
    text_at: Callable[[int], str] | None = None
    """A line as written, where the format has such a thing."""
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0
    has_file_lines: bool = False
    """Whether its line numbers are the file's, as the first piece's are."""
    has_unused_names: bool = False
    """Whether the dictionary of the two ends may hold strings that neither uses."""

    @classmethod
    def numbered(cls, columns: dict[str, pa.Array], text_at: Callable[[int], str] | None = None) -> Self:
        """Columns that have a row for each line or record."""
        count = len(next(iter(columns.values())))
        return cls(columns, np.arange(1, count + 1), count, text_at)

    @classmethod
    def from_lines(cls, text: Text, pattern: str) -> Self:
        """The named groups of a pattern, as bytes, in each line that is no blank or comment; else nulls."""
        text = without_boms(text)
        lines = pa.array(bytes(text).splitlines(), pa.binary())
        groups = pc.extract_regex(lines, pattern)
        columns = dict(zip(groups.type.names, groups.flatten(), strict=True))
        cells = cls.numbered(columns, line_finder(text))
        cells.drop(pc.match_substring_regex(lines, r"^(?:#|\s*$)"))
        return cells

    def plain(self, role: str) -> pa.Array:
        """A column, without any dictionary encoding."""
        column = self.columns[role]
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column

    def encoded(self, role: str) -> pa.DictionaryArray:
        """A column as dictionary-encoded text, which it then stays."""
        if not pa.types.is_dictionary(self.columns[role].type):
            self.columns[role] = self.columns[role].cast(pa.string()).dictionary_encode()
        return self.columns[role]

    def decode(self) -> None:
        """Turn the columns of bytes into trimmed text."""
        for role in [role for role, column in self.columns.items() if column.type == pa.binary()]:
            texts, invalid = decoded(written := self.columns[role])
            if invalid is not None and role == "anchor":  # no reason to lose a link
                cells = written.filter(invalid).to_pylist()
                mended = pa.array([cell.decode(errors="replace").strip() for cell in cells], pa.string())
                texts, invalid = pc.replace_with_mask(texts, pa.array(invalid), mended), None
            self.columns[role] = texts
            if invalid is not None:
                cause = _NO_VALUE if pc.equal(written, NO_VALUE).true_count else NOT_UTF8
                self.reject(invalid, f"the {role} {cause}")

    def drop(self, rows: Bools | pa.Array) -> int:
        """Take out some rows, and say how many."""
        rows = mask(rows)
        if count := int(np.count_nonzero(rows)):
            kept = pa.array(~rows)
            self.columns = {role: column.filter(kept) for role, column in self.columns.items()}
            self.lines, self.has_unused_names = self.lines[~rows], True
        return count

    def reject(self, rows: Bools | pa.Array, reason: str | Callable[[int], str]) -> None:
        """Take out some bad rows. A reason that varies is given each row's index."""
        rows = mask(rows)
        for row in np.flatnonzero(rows).tolist():
            why = reason if isinstance(reason, str) else reason(row)
            self.rejects.append(Reject(int(self.lines[row]), why, self._text_of(row)))
        self.drop(rows)

    def reject_missing(self, *roles: str) -> None:
        for role in roles:
            if self.columns[role].null_count:
                self.reject(self.columns[role].is_null(), f"the {role} is missing")

    def convert(self, role: str, parse: Callable[[str], Any], kind: pa.DataType) -> None:
        """Parse each distinct text of a column once. A ValueError makes its rows bad."""
        encoded = self.encoded(role)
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

    def take_flags(self, role: str, parse: Callable[[str], bool]) -> Bools:
        """Remove a column, and return where `parse` holds for it. Its bad rows are taken out first."""
        self.convert(role, parse, pa.bool_())
        return mask(self.columns.pop(role))

    def ends_with_total(self, role: str) -> bool:
        """Whether the last row is labelled as a spreadsheet's row of sums."""
        return len(self.lines) > 1 and str(self.columns[role][-1].as_py()).lower() in _TOTALS

    def line_in_file(self, row: int) -> int | None:
        return int(self.lines[row]) if self.has_file_lines else None

    def move_down(self, lines: int) -> None:
        """Allow for lines above those that were parsed."""
        if lines:
            self.lines, self.line_count = self.lines + lines, self.line_count + lines
            self.rejects = [reject._replace(line=reject.line + lines) for reject in self.rejects]
            if text_at := self.text_at:
                self.text_at = lambda line: text_at(line - lines)

    def rows(self) -> Rows:
        """The piece, once every column has its name and type in `ROW_SCHEMA`."""
        columns = {role: self.plain(role) for role in self.columns if role not in ENDS}
        ends = [self.columns[end] for end in ENDS]
        if self.has_unused_names and pa.types.is_dictionary(ends[0].type):
            ends = sharing_dictionary(ends[0].dictionary, [to_numpy(end.indices) for end in ends])
        columns |= dict(zip(ENDS, ends, strict=True)) | {"line": pa.array(self.lines, pa.int64())}
        types = {field.name: ends[0].type if field.name in ENDS else field.type for field in ROW_SCHEMA}
        table = pa.table(columns, pa.schema((name, kind) for name, kind in types.items() if name in columns))
        return Rows(table, self.line_count, sorted(self.rejects), self.skipped)

    def _text_of(self, row: int) -> str:
        if self.text_at:
            return self.text_at(int(self.lines[row]))
        ends = (self.columns[role][row].as_py() for role in ENDS if role in self.columns)
        return "\t".join(str(end or "")[:200] for end in ends)


CellPiece = Callable[[], Cells]
Parsed = TypeVar("Parsed", Cells, Rows)


def parse_chunk(parse: Callable[[Text], Parsed], chunk: Text) -> Parsed:
    """`parse(chunk)`, or one bad row if the chunk stands for a line that was too long."""
    if isinstance(chunk, LongLine):
        return replace(parse(b""), line_count=1, rejects=[Reject(1, LONG_LINE, excerpt(chunk))])
    return parse(chunk)


def joined(parts: Sequence[Cells]) -> Cells:
    """Consecutive pieces as one."""
    ends = np.cumsum([part.line_count for part in parts])
    for part, end in zip(parts, ends.tolist(), strict=True):
        part.move_down(end - part.line_count)
    finders = [part.text_at for part in parts]

    def text_at(line: int) -> str:
        own = finders[int(ends.searchsorted(line))]
        return own(line) if own else ""

    table = pa.concat_tables([pa.table(part.columns) for part in parts], promote_options="default")
    columns = {role: table[role].combine_chunks() for role in table.column_names}
    rejects = [reject for part in parts for reject in part.rejects]
    return Cells(columns, np.concatenate([part.lines for part in parts]), int(ends[-1]), text_at, rejects)


def mask(rows: Bools | pa.Array) -> Bools:
    """Flags as numpy has them, with null for false."""
    return rows if isinstance(rows, np.ndarray) else to_numpy(rows.fill_null(False))


def sharing_dictionary(values: pa.Array, columns: Sequence[Ints]) -> list[pa.DictionaryArray]:
    """Columns of indices into `values`, encoded by one dictionary of just the values that they use."""
    in_use = np.any([occurrences(indices, len(values)) for indices in columns], axis=0)
    if not in_use.all():
        places = np.cumsum(in_use, dtype=np.int32) - 1
        values, columns = values.filter(in_use), [gather(places, indices) for indices in columns]
    return [
        pa.DictionaryArray.from_arrays(own.astype(np.int32, copy=False), values, safe=False)
        for own in columns
    ]


def decoded(cells: pa.Array) -> tuple[pa.Array, Bools | None]:
    """Bytes as trimmed text, and which of them, if any, are not UTF-8. Those become null."""
    lowest = np.frombuffer(cells.buffers()[2] or b"", np.int8).min(initial=127)  # negative outside ASCII
    invalid = None
    try:
        texts = cells.cast(pa.string()) if lowest < 0 else cells.view(pa.string())
    except pa.ArrowInvalid:
        invalid = mask(pc.invert(pc.match_substring_regex(cells, _UTF8)))
        texts = pc.if_else(invalid, None, cells).cast(pa.string())
    return (_trimmed(texts) if lowest <= ord(" ") else texts), invalid


def _trimmed(texts: pa.Array) -> pa.Array:
    """Text without the spaces around it. Few cells have any, so the bytes at their edges are tried first."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets or b"\0\0\0\0", np.int32, len(texts) + 1, 4 * texts.offset)
    bounds = bounds[np.concatenate([[True], bounds[1:] > bounds[:-1]])]
    text = np.frombuffer(data or b"", np.int8)
    lowest = min(text[edges].min(initial=127) for edges in (bounds[:-1], bounds[1:] - 1))
    return pc.utf8_trim_whitespace(texts) if lowest <= ord(" ") else texts


def whole_numbers(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Text as int64; -1 for whatever is not a whole number from 0."""
    if isinstance(texts, pa.DictionaryArray):
        return whole_numbers(texts.dictionary).take(to_numpy(texts.indices))
    sound = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(pc.binary_length(texts), 18))
    if not pc.all(sound).as_py():
        texts = pc.if_else(sound, texts, None)
    return to_numpy(texts.cast(pa.int64()).fill_null(-1))
