"""Delimited text to rows, once its layout is known."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools
from linkkit.errors import InputError
from linkkit.readers.delimited.arrow_csv import clean_cells
from linkkit.readers.delimited.tokenizer import Grid, RecordCut
from linkkit.readers.fields.cells import Cells, first_bytes, mask
from linkkit.readers.fields.values import Numerals, link_rows
from linkkit.readers.io.chunks import Cut, Text, after_lines, without_marks
from linkkit.readers.rows import Reject, Rows

_NAMES = ("source", "target", "node")


@dataclass(frozen=True)
class Layout:
    """All that parsing any run of whole records needs. It can be pickled."""

    delimiter: str
    roles: dict[str, int]
    """The position of each column in use."""
    width: int
    """How many fields a full row has."""
    numerals: Numerals
    open_ended: bool = False
    """Whether a row with more fields is sound."""
    top: int = 0
    """How many lines of titles and header open the file."""
    header: tuple[str, ...] = ()
    """What the header calls the first roles."""
    is_export: bool = False
    """Whether it is Screaming Frog's, whose rows have a reader of their own."""

    @property
    def cut(self) -> Cut:
        return RecordCut(self.delimiter)

    def parse(self, text: Text, at_start: bool = False) -> Rows:
        """The links in some whole records. `at_start` says that they open the file."""
        return self.rows(self.cells(text, at_start), at_start)

    def rows(self, cells: Cells, at_start: bool = False) -> Rows:
        if (
            "weight" in cells.columns
            and cells.ends_with_total("source")
            and not cells.columns["target"][-1].as_py()
        ):
            cells.skipped += cells.drop(cells.lines == cells.lines[-1])
        return link_rows(cells, self.numerals, lines_known=at_start)

    def cells(self, text: Text, at_start: bool = False) -> Cells:
        """The columns in use, as trimmed text."""
        top = self.top if at_start else 0
        text = without_marks(after_lines(text, top))
        cells = clean_cells(text, self.delimiter, self.width, self.roles) or self.grid_cells(text)
        cells.decode()
        self._drop_headers(cells)
        cells.move_down(top)
        return cells

    def grid_cells(self, text: Text) -> Cells:
        grid = Grid(text, self.delimiter)
        rejects = self._take_out_misshapen(grid)
        return replace(Cells.from_grid(grid, self.roles), rejects=rejects)

    def _take_out_misshapen(self, grid: Grid) -> list[Reject]:
        problems = {}
        if not self.open_ended:
            problem = f"the row has more than {self.width} fields; quote any that holds {self.delimiter!r}"
            problems[problem] = grid.filled_from(self.width, among=grid.widths > self.width)
        elif "target" in self.roles and (wide := grid.widths > self.width).any():
            wide &= first_bytes(grid.column(self.roles["target"])) == 0
            problems["the target is empty, and a surplus field is not"] = grid.filled_from(
                self.width, among=wide
            )
        if self.delimiter != "\t":  # where tabs separate, quotes are as often part of a name
            for role in self.roles.keys() & _NAMES:
                problems[f"the {role} opens a quote that it does not close"] = grid.opens_with_stray_quote(
                    self.roles[role]
                )
        bad, rejects = np.zeros(len(grid), bool), []
        for problem, rows in sorted(problems.items()):
            rejects += [
                Reject(line, problem, grid.text_at(line)) for line in grid.lines[rows & ~bad].tolist()
            ]
            bad |= rows
        grid.keep(~bad)
        return rejects

    def _drop_headers(self, cells: Cells) -> None:
        """Files joined by `cat` repeat their header."""
        names = self.header or (("source", "target") if "source" in self.roles else ())
        columns = list(cells.columns.values())[: len(names)]
        if not names or not any(pc.equal(columns[0], name).true_count for name in names):
            return

        def rows_of(values: tuple[str, ...]) -> Bools:
            return mask(reduce(pc.and_, map(pc.equal, columns, values)))

        if self.header and names[0].lower() != "from" and names != names[::-1] and rows_of(names[::-1]).any():
            problem = (
                "a second header has the columns in another order; give the files that it joins one by one"
            )
            raise InputError(self.numerals.file, problem)
        cells.drop(rows_of(names))
