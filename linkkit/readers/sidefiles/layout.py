"""Which columns of a delimited side file are the ones asked for.

Unlike a file of links, it may have a single column, whose URLs and names hold commas and spaces. So with
no header to go by, only tabs split it, or a delimiter under which every row fits the columns asked for.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from linkkit.readers.delimited.dialect import detect_dialect
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.sample import Row, shape, usual_shape, usual_width
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.fields.headers import naming_file
from linkkit.readers.sidefiles.columns import REVERSED, Column, find_columns, named_columns

_TREC_RESULT = re.compile(rb"(?m)^ *\S+[ \t]+Q?0[ \t]+\S+[ \t]+\d+[ \t]+[-+.\deE]+[ \t]+\S+\s*$")
# Where a run of each width has its query, page and score. It is `query page rank score`, or TREC's
# `query Q0 page rank score tag`, perhaps without the tag.
_RUN_COLUMNS = {4: (0, 1, 3), 5: (0, 2, 4), 6: (0, 2, 4)}
_RULE = re.compile(r"re:|.*\*")
_ENDS_IN_NUMBER = re.compile(r".*[=@/]-?[\d.]*\d$")


@dataclass(frozen=True)
class _SideColumns:
    """What `detect_dialect` looks for in a side file."""

    columns: Sequence[Column]
    is_named_csv: bool

    @property
    def may_be_list(self) -> bool:
        return not any(column.required for column in self.columns[1:])

    def named_by(self, cells: Sequence[str]) -> int:
        roles = named_columns([cell[:100] for cell in cells], self.columns)
        return len(roles) + (REVERSED in roles)

    def fit(self, rows: Sequence[Row], delimiter: str) -> float:
        """The share of rows that split into just what was asked for."""
        if all(row.is_quoted and len(row) > 1 for row in rows):  # quotes leave no doubt
            return 1
        if len(self.columns) == 1 and self._are_whole_lines(rows, delimiter):
            return 0
        roles = _by_position(rows, self.columns)
        numbers = [roles[column.name] for column in self.columns if column.numeric]
        width = max(roles.values()) + 1
        needed = max(2, sum(column.required for column in self.columns))

        def fits(cells: Row) -> bool:
            has_numbers = all(shape(cells[at] or "0") == "number" for at in numbers if at < len(cells))
            has_no_surplus = not any(cells[width:]) or _is_scored(cells, delimiter)
            return len(cells) >= needed and has_numbers and has_no_surplus

        return sum(fits(row) for row in rows) / len(rows)

    def _are_whole_lines(self, rows: Sequence[Row], delimiter: str) -> bool:
        """Whether a list holds rules, or URLs such as `/news,123`, rather than names with their scores."""
        if any(_RULE.match(row[0]) for row in rows):
            return True
        if delimiter == SPACES or not all(shape(row[0]) == "url" for row in rows):
            return False
        if all(row[0].endswith("/") or shape(row[-1]) != "number" for row in rows):
            return False
        has_fractions = any("." in row[-1] and not _ENDS_IN_NUMBER.match(row[0]) for row in rows)
        return len(rows) == 1 or not (has_fractions or self.is_named_csv)


def side_layout(
    file: str, head: bytes, columns: Sequence[Column], keep_others: bool, delimiter: str | None
) -> Layout:
    """The layout of the side file that opens with these whole lines."""
    if _is_run(columns) and _TREC_RESULT.search(head):  # only blanks separate its fields
        delimiter = delimiter or SPACES
    sample = detect_dialect(file, head, _SideColumns(columns, ".csv" in file.lower()), delimiter)
    header, rows = sample.header, sample.rows
    if header and sample.named:
        with naming_file(file, header.line):
            roles, width = find_columns(header, columns, keep_others), len(header)
    else:
        if header and usual_shape(rows) == "word":  # it may as well be a row with a bad number
            sample = replace(sample, header=None, top=header.line - 1)
        roles = _by_position(rows, columns)
        width = max(usual_width(rows), *(at + 1 for at in roles.values()))
        if keep_others:
            roles |= {f"column {at + 1}": at for at in range(width) if at not in roles.values()}
    return sample.layout(roles, width, open_ended=sample.delimiter == "\t")


def _is_scored(cells: list[str], delimiter: str) -> bool:
    """Whether a name is followed by its numbers and perhaps its domain, as in linkkit's own tables."""
    name, *rest = cells
    if len(rest) > 1 and (not rest[-1] or (shape(rest[-1]) == "host" and rest[-1] in name)):
        rest.pop()
    stands_alone = delimiter != SPACES or shape(name) in ("url", "host")  # unlike Apollo 11
    return stands_alone and all(shape(cell) == "number" for cell in rest)


def _is_run(columns: Sequence[Column]) -> bool:
    return [column.name for column in columns] == ["query", "node", "score"]


def _by_position(rows: Sequence[Row], columns: Sequence[Column]) -> dict[str, int]:
    positions: Sequence[int] = range(len(columns))
    if _is_run(columns):
        positions = _RUN_COLUMNS.get(usual_width(rows), positions)
    elif [column.numeric for column in columns] == [False, False, True] and _are_qrels(rows):
        positions = (0, 2, 3)
    return {column.name: at for column, at in zip(columns, positions, strict=True)}


def _are_qrels(rows: Sequence[Row]) -> bool:
    """Whether these are TREC's judgments: a query, the round of judging, a page and a grade."""
    rounds = (row[1].lstrip("Qq").replace(".", "") for row in rows if len(row) == 4)
    return usual_width(rows) == 4 and usual_shape(rows, 3) == "number" and all(map(str.isdecimal, rounds))
