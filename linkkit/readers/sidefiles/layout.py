"""Telling how a delimited side file is laid out.

Unlike a file of links, it may have a single column, whose URLs and names hold commas and spaces. So with
no header to go by, only tabs split it, or a delimiter under which every row fits the columns asked for.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.sample import (
    MAX_TITLE_ROWS,
    Record,
    Sample,
    samples,
    shape,
    usual_shape,
    usual_width,
)
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.fields.headers import ColumnError
from linkkit.readers.fields.values import Numerals
from linkkit.readers.sidefiles.columns import REVERSED, Column, find_columns, named_columns

_OPENS_WITH_HOST = re.compile(r"\W*[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}\b")


def sniff_table(
    file: str, head: bytes, columns: Sequence[Column], options: ReadOptions, keep_others: bool
) -> Layout:
    tried = samples(file, head, None)
    if not tried:
        return Layout("\t", {columns[0].name: 0}, 1, Numerals(file), top=len(head.splitlines()))
    headed = [(sample, header) for sample in tried if (header := _header(sample, columns))]
    if headed:
        sample, header = max(headed, key=lambda pair: _header_merit(pair[0], pair[1], columns))
        rows = [row for row in sample.records if row.line > header.line]
        try:
            roles = find_columns(header.cells, columns, keep_others)
        except ColumnError as error:
            raise InputError(file, str(error), header.line) from None
        roles |= _unnamed_number(header, rows, columns, roles) if not keep_others else {}
        names = tuple(header.cells[at] for at in roles.values())[:2]
        layout = _layout(file, sample, rows, roles, len(header.cells), columns, options)
        return replace(layout, top=max(header.line, sample.preamble_lines), header=names)
    sample = _likeliest(tried, columns)
    rows = _below_titles(sample, columns)
    roles = _by_position(rows, columns)
    width = max(usual_width(rows), *(at + 1 for at in roles.values()))
    if keep_others:
        roles |= {f"column {at + 1}": at for at in range(width) if at not in roles.values()}
    return replace(_layout(file, sample, rows, roles, width, columns, options), top=rows[0].line - 1)


def _header(sample: Sample, columns: Sequence[Column]) -> Record | None:
    """The first row that names a column, if only titles lie above it."""
    comment = sample.comment
    if comment and len(comment.cells) == sample.width > 1:
        roles = named_columns(comment.cells, columns)
        if REVERSED in roles or (len(roles) > 1 and sample.delimiter != SPACES):
            return comment
    for index, record in enumerate(sample.records[:MAX_TITLE_ROWS]):
        below = sample.records[index + 1 :]
        named = named_columns([cell[:100] for cell in record.cells], columns)
        if named and all(shape(cell) in ("word", "host") for cell in record.cells):
            if sample.delimiter == SPACES and below and len(record.cells) != usual_width(below):
                continue
            if len(named) > 1 or _stands_out(
                record, sample.records[:index], below, next(iter(named.values()))
            ):
                return record
        if shape(record.cells[0]) in ("url", "number"):
            break
    return None


def _header_merit(sample: Sample, header: Record, columns: Sequence[Column]) -> tuple[int, bool]:
    return len(named_columns(header.cells, columns)), sample.delimiter != SPACES and len(header.cells) > 1


def _stands_out(record: Record, above: list[Record], below: list[Record], at: int) -> bool:
    """Whether a row with one column's name is a header, and not a node called `Page` or `Domain`."""
    if shape(record.cells[at]) != "word" or (len(record.cells) == 1 and 2 * _tabbed(below) > len(below)):
        return False
    if any(usual_shape(below, position) != "word" for position in range(min(8, len(record.cells)))):
        return True
    is_apart = not above or record.line > above[-1].line + 1
    return is_apart and all(row.filled == 1 and " " in row.cells[0] for row in above)


def _tabbed(rows: list[Record]) -> int:
    return sum(len(row.cells) > 1 or "\t" in row.cells[0] for row in rows)


def _unnamed_number(
    header: Record, rows: list[Record], columns: Sequence[Column], roles: dict[str, int]
) -> dict[str, int]:
    """In `url, priority`, the second column is the optional number that was asked for."""
    wanted = [column.name for column in columns if column.numeric and column.name not in roles]
    fits = header.filled == 2 and list(roles.values()) == [0] and usual_shape(rows, 1) == "number"
    return {wanted[0]: 1} if fits and len(wanted) == 1 else {}


def _likeliest(tried: list[Sample], columns: Sequence[Column]) -> Sample:
    tabs = tried[0]
    if len(columns) == 1 and _are_whole_lines(tabs):
        return tabs
    if tabs.split_share >= 0.5 or (tabs.split_share and not any(column.required for column in columns[1:])):
        return tabs
    for sample in tried[1:]:  # quotes leave no doubt where a field ends
        if all(
            row.cells[0].startswith('"') and f'"{sample.delimiter}' in row.cells[0] for row in tabs.records
        ):
            return sample
    needed = sum(column.required for column in columns)
    merits = {sample.delimiter: _fit(sample, columns) for sample in tried[1:]}
    best = max(
        tried[1:],
        key=lambda sample: (merits[sample.delimiter], usual_shape(sample.records) != "word"),
        default=tabs,
    )
    if needed > 1 and not merits.get(best.delimiter):
        return max(tried, key=lambda sample: sample.split_share)
    return best if needed > 1 or merits.get(best.delimiter) == 1 else tabs


def _are_whole_lines(tabs: Sample) -> bool:
    lines = [row.cells[0] for row in tabs.records]
    return any(line.startswith("re:") or "*" in line for line in lines) or (
        len(lines) == 1 and bool(re.fullmatch(r"https?://\S*[^/],\d+", lines[0]))
    )


def _fit(sample: Sample, columns: Sequence[Column]) -> float:
    """The share of rows that split into just what was asked for."""
    rows = _below_titles(sample, columns)
    roles = _by_position(rows, columns)
    numbers = [roles[column.name] for column in columns if column.numeric]
    width = max(roles.values()) + 1
    needed = max(2, sum(column.required for column in columns))

    def fits(cells: list[str]) -> bool:
        if len(cells) < needed or any(
            cell and shape(cell) != "number" for at, cell in enumerate(cells) if at in numbers
        ):
            return False
        return not any(cells[width:]) or _is_scored(cells, sample.delimiter)

    if width == 1 and all(_is_query_of_numbers(row.cells, sample.delimiter) for row in rows):
        return 0
    return sum(fits(row.cells) for row in rows) / len(rows)


def _is_scored(cells: list[str], delimiter: str) -> bool:
    """Whether a name is followed by its numbers and perhaps its domain, as in linkkit's own tables."""
    name, *rest = cells
    if len(rest) > 1 and (not rest[-1] or (shape(rest[-1]) == "host" and rest[-1] in name)):
        rest.pop()
    stands_alone = delimiter != SPACES or shape(name) in ("url", "host")  # unlike Apollo 11
    return stands_alone and all(shape(cell) == "number" for cell in rest)


def _is_query_of_numbers(cells: list[str], delimiter: str) -> bool:
    """Whether this is rather one URL, such as `/map?at=51.5,0.12`."""
    return delimiter == "," and bool(re.search(r"\?.*=-?[\d.]+$", cells[0])) and shape(cells[-1]) == "number"


def _below_titles(sample: Sample, columns: Sequence[Column]) -> list[Record]:
    """The rows, less any title or unknown header: leading rows that have only words where the rest do not."""
    records = sample.records
    shapes = {usual_shape(records, at) for at in range(min(sample.width, 4))} - {"word"}
    listed_alone = sample.width == 1 and shapes != {"url"}
    for index, record in enumerate(records[: min(MAX_TITLE_ROWS, len(records) - 1)]):
        if not shapes or any(shape(cell) != "word" or "://" in cell for cell in record.cells):
            return records[index:]
        if _OPENS_WITH_HOST.match(record.cells[0]):
            return records[index:]
        is_phrase = record.filled == 1 and " " in record.cells[0]
        is_full = len(record.cells) == sample.width and record.filled > 1
        names_only = is_full and usual_shape(records) == "word"
        if not is_phrase and (listed_alone or names_only or (index and not is_full) or record.filled == 1):
            return records[index:]
    return records[min(MAX_TITLE_ROWS, len(records) - 1) :]


def _by_position(rows: list[Record], columns: Sequence[Column]) -> dict[str, int]:
    is_qrels = (
        [column.numeric for column in columns] == [False, False, True]
        and usual_width(rows) == 4
        and usual_shape(rows, 3) == "number"
        and all(row.cells[1].lstrip("Qq").replace(".", "").isdecimal() for row in rows if len(row.cells) == 4)
    )
    # TREC's second column is the round of judging.
    return {column.name: at + (is_qrels and at > 0) for at, column in enumerate(columns)}


def _layout(
    file: str,
    sample: Sample,
    rows: list[Record],
    roles: dict[str, int],
    width: int,
    columns: Sequence[Column],
    options: ReadOptions,
) -> Layout:
    places = [roles[column.name] for column in columns if column.numeric and column.name in roles]
    numbers = [row.cells[at] for row in rows for at in places if at < len(row.cells)]
    numerals = Numerals.shown_by(file, numbers, sample.delimiter, options.decimal)
    return Layout(sample.delimiter, roles, width, numerals, open_ended=sample.delimiter == "\t")
