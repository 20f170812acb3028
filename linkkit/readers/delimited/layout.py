"""Where a delimited file's columns are, and its cells by the general tokenizer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools
from linkkit.errors import InputError
from linkkit.readers.delimited.tokenizer import TokenizedText, last_record_end
from linkkit.readers.fields.cells import ENDS, Cells, mask
from linkkit.readers.io.chunks import Text
from linkkit.readers.rows import Reject

_NAMES = (*ENDS, "node")
_OPENS_URL = r'(?i)(?:^|[\t ])"?https?://'


@dataclass(frozen=True)
class Layout:
    """All that is needed to split any run of whole records into cells. It can be pickled."""

    file: str
    delimiter: str
    roles: Mapping[str, int]
    """The position of each column in use."""
    width: int
    """How many fields a full row has."""
    open_ended: bool = False
    """Whether a row with more fields than that is accepted."""
    header: tuple[str, ...] = ()
    """What the header calls the first roles."""
    top_lines: int = 0
    top_bytes: int = 0
    """The comments, titles and header that open the file."""
    of_urls: bool = False
    """Whether the nodes are known to be URLs, whose fragments may therefore be dropped."""
    of_ids: bool = False
    """Whether the nodes are whole numbers, so that `7.0` is 7."""

    def cut(self, text: Text) -> int:
        return last_record_end(text, self.delimiter)

    @property
    def repeated_header(self) -> tuple[str, ...]:
        """The cells by which to know a header further down, where `cat` has joined two files."""
        return self.header or (ENDS if "source" in self.roles else ())

    def cells(self, text: Text) -> Cells:
        """The columns in use, as trimmed text, from whole records below the header."""
        tokenized = TokenizedText(text, self.delimiter)
        rejects = self._take_out_misshapen(tokenized)
        columns = {role: tokenized.column(position) for role, position in self.roles.items()}
        cells = Cells(columns, tokenized.lines, tokenized.line_count, tokenized.text_at, rejects)
        cells.decode()
        self._drop_headers(cells)
        return cells

    def _take_out_misshapen(self, rows: TokenizedText) -> list[Reject]:
        problems: dict[str, Bools] = {}
        wide = rows.widths > self.width
        if not self.open_ended:
            is_tabbed, has_surplus = self.delimiter == "\t", rows.filled_from(self.width, wide)
            remedy = "were two rows joined?" if is_tabbed else f"quote any that holds {self.delimiter!r}"
            problems[f"the row has more than {self.width} fields; {remedy}"] = has_surplus
        elif "target" in self.roles and wide.any():
            joined = rows.matching_from(self.width, _OPENS_URL, among=wide)
            problems[f"the row has a URL after its {self.width} fields; were two rows joined?"] = joined
            wide &= mask(pc.equal(rows.column(self.roles["target"]), b""))
            problems["the target is empty, and a surplus field is not"] = rows.filled_from(self.width, wide)
        if self.delimiter != "\t":  # where tabs separate, quotes are as often part of a name
            for role in sorted(self.roles.keys() & _NAMES):
                unclosed = rows.opens_with_stray_quote(self.roles[role])
                problems[f"the {role} opens a quote that it does not close"] = unclosed
        bad, rejects = np.zeros(len(rows.lines), bool), []
        for problem, which in reversed(problems.items()):
            lines = rows.lines[which & ~bad].tolist()
            rejects += [Reject(line, problem, rows.text_at(line)) for line in lines]
            bad |= which
        rows.keep(~bad)
        return rejects

    def _drop_headers(self, cells: Cells) -> None:
        names = self.repeated_header
        columns = list(cells.columns.values())[: len(names)]
        if not any(pc.equal(columns[0], name).true_count for name in names):
            return

        def rows_of(values: tuple[str, ...]) -> Bools:
            return mask(reduce(pc.and_, map(pc.equal, columns, values)))

        # In a graph of words, `to, from` may well be a link.
        if self.header and names[0].lower() != "from" and names != names[::-1] and rows_of(names[::-1]).any():
            remedy = "give the files that it joins one by one"
            raise InputError(self.file, f"a second header has the columns in another order; {remedy}")
        cells.drop(rows_of(names))
