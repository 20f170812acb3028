"""How one file writes its numbers and dates.

`1.234` and `01/02/2024` can each be read in two ways. The first values in the file that can be read in only
one way settle it for the whole file, however far down they are.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.fields.cells import Cells, mask
from linkkit.readers.fields.numbers import Mark, ambiguous, marks_shown, parse_numbers
from linkkit.readers.fields.redaction import shown
from linkkit.readers.fields.times import (
    AHEAD,
    YEAR_LAST,
    DoubtfulDateError,
    latest_time,
    parse_time,
    shows_day_first,
)
from linkkit.readers.rows import ROW_SCHEMA

LookAhead = Callable[[str], Iterable[pa.Array]]
"""The text of the column with this role, in batches from the top of the file. A pipe gives only its head."""
LineOf = Callable[[int], int | None]
"""The line in the file of the row with this index, if that is known."""

_TIME = ROW_SCHEMA.field("fetched_at").type
_ROUND_THOUSANDS = r"^[1-9]\d{0,2}\.\d\d0$"
_SAY_WHICH_MARK = "say which mark is the decimal one with `decimal='.'` or `decimal=','`"


@dataclass
class Notation:
    """Converts the numbers and times of one file. Its pieces share it, on any thread."""

    file: str
    options: ReadOptions = field(default_factory=ReadOptions)
    look_ahead: LookAhead | None = None
    doubts_points: bool = False
    """Whether `1.234` may be a whole number, as between semicolons, which often go with decimal commas."""
    has_warned_of_statuses: bool = False
    _marks: dict[str, Mark | None] = field(default_factory=dict)
    _marks_used: set[Mark] = field(default_factory=set)

    def numbers(self, texts: pa.Array, role: str, line_of: LineOf) -> pa.Array:
        """Some cells of a column as floats, with null for what is not a number."""
        return parse_numbers(texts, self.options.decimal or self._mark_for(texts, role, line_of))

    def convert_numbers(self, cells: Cells, role: str, signed: bool = False) -> None:
        """Make a column finite floats, with null for an empty cell."""
        written = cells.plain(role)
        if pa.types.is_string(written.type):
            written = pc.if_else(pc.equal(written, ""), None, written)
            numbers = self.numbers(written, role, cells.line_in_file)
        else:
            numbers = written.cast(pa.float64(), safe=False)
        cells.columns[role] = numbers
        unreadable = mask(written.is_valid()) & ~mask(pc.is_finite(numbers))

        def reason(row: int) -> str:
            return f"the {role} {shown(written[row])} is {'not a number' if unreadable[row] else 'negative'}"

        cells.reject(unreadable if signed else unreadable | mask(pc.less(numbers, 0)), reason)

    def convert_times(self, cells: Cells) -> None:
        """Make the column `fetched_at` timestamps."""
        written = cells.columns["fetched_at"]
        if pa.types.is_timestamp(written.type) or pa.types.is_date(written.type):
            cells.columns["fetched_at"] = times = written.cast(_TIME, safe=False)
            cells.reject(pc.greater(times.cast(pa.int64()), latest_time()), f"the fetched_at {AHEAD}")
            return
        if pa.types.is_floating(written.type):  # Arrow would write these with an exponent
            encoded = written.dictionary_encode()
            texts = [f"{value:.3f}" if value == value else "" for value in encoded.dictionary.to_pylist()]
            cells.columns["fetched_at"] = pa.array(texts, pa.string()).take(encoded.indices)
        distinct = cells.encoded("fetched_at").dictionary
        day_first = self._day_first if pc.match_substring_regex(distinct, YEAR_LAST).true_count else None

        def parse(text: str) -> int:
            try:
                return parse_time(text, day_first)
            except DoubtfulDateError as doubt:
                line = cells.line_in_file(pc.index(cells.plain("fetched_at"), text).as_py())
                remedy = "say which with `day_first=True` or `day_first=False`"
                raise InputError(self.file, f"the fetched_at {doubt}; {remedy}", line) from None

        cells.convert("fetched_at", parse, _TIME)

    @cached_property
    def _day_first(self) -> bool | None:
        if self.options.day_first is not None:
            return self.options.day_first
        for texts in self.look_ahead("fetched_at") if self.look_ahead else ():
            orders = [shows_day_first(text) for text in texts.drop_null().unique().to_pylist()]
            if (lead := orders.count(True) - orders.count(False)) != 0:
                return lead > 0
        return None

    def _mark_for(self, texts: pa.Array, role: str, line_of: LineOf) -> Mark:
        """The decimal mark by which to read the ambiguous numbers among these."""
        doubtful, has_commas = ambiguous(texts), pc.match_substring(texts, ",")
        if not doubtful.true_count and not has_commas.true_count:
            return "."
        if role not in self._marks:
            self._marks[role] = self._first_mark(role)
        if mark := self._marks[role]:
            return mark
        refused = doubtful if self.doubts_points else pc.and_(doubtful, has_commas)
        if (row := pc.index(refused, True).as_py()) >= 0:
            problem = f"the {role} {shown(texts[row])} could have a decimal mark or a thousands mark"
            raise InputError(self.file, f"{problem}; {_SAY_WHICH_MARK}", line_of(row))
        # `1.234` is now taken as it stands, which a decimal comma in any piece would prove wrong.
        self._marks_used |= (marks_shown(texts) & {","}) | ({"."} if doubtful.true_count else set())
        if len(self._marks_used) > 1:
            problem = f"the {role} has both numbers like 1.234 and decimal commas"
            raise InputError(self.file, f"{problem}; {_SAY_WHICH_MARK}")
        return "."

    def _first_mark(self, role: str) -> Mark | None:
        for texts in self.look_ahead(role) if self.look_ahead else ():
            if marks := marks_shown(texts):
                return marks.pop() if len(marks) == 1 else None
            # Whoever writes 12 without decimals would not write 1.200 with them.
            if pc.ascii_is_decimal(texts).true_count:
                self.doubts_points |= bool(pc.match_substring_regex(texts, _ROUND_THOUSANDS).true_count)
        return None
