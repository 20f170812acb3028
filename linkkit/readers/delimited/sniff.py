"""Telling how a delimited file of links is laid out, from its first rows."""

import re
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
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields import headers
from linkkit.readers.fields.headers import ColumnError, key
from linkkit.readers.fields.values import Numerals

_FORMAT_DELIMITERS = {"tsv": "\t", "csv": ","}
_END_NAMES = headers.SOURCES | headers.TARGETS
# A graph of words may well have nodes with these names.
_PLAIN_WORDS = frozenset(
    ["from", "to", "link", "parent", "child", "origin", "node1", "node2", "url1", "url2"]
)
# Other tools write these for a missing value, and none as a column's name.
_NO_NAMES = frozenset(["null", "NULL", "NA", "N/A", "NaN", "nan", "None"])
_ARROWS = ("->", "=>", "-->", "→")
_NO_HEADER = "or pass --no-input-header if it is a link"


def sniff_layout(file: str, head: bytes, options: ReadOptions) -> Layout:
    """The layout of the file that opens with these whole lines. `file` is what messages call it."""
    tried = samples(file, head, options.delimiter or _FORMAT_DELIMITERS.get(options.input_format or ""))
    if not tried:
        return Layout("\t", {"source": 0, "target": 1}, 2, Numerals(file), top=len(head.splitlines()))
    tried = _if_aligned_by_tabs(tried) or tried
    if options.input_header is not False:
        for sample in tried:
            if header := _named_header(file, sample, options):
                return _with_header(file, sample, header, options)
    sample = _likeliest(file, tried, options)
    titles, header = _unnamed_top(sample, options)
    if header:
        return _with_header(file, sample, header, options)
    return _without_header(file, sample, titles, options)


def _if_aligned_by_tabs(tried: list[Sample]) -> list[Sample] | None:
    """Typed columns are lined up with runs of tabs, which then stand for no empty cells."""
    tabs, spaces = tried[0], tried[-1]
    if (tabs.delimiter, spaces.delimiter) != ("\t", SPACES) or spaces.regularity < 1 or spaces.width < 2:
        return None
    has_gaps = any(len(cells) > 2 and not cells[1] for _, cells in tabs.records)
    return (
        [spaces]
        if has_gaps and _is_tidy(replace(spaces, records=spaces.records[1:] or spaces.records))
        else None
    )


def _named_header(file: str, sample: Sample, options: ReadOptions) -> Record | None:
    """The first row that names a source and a target, and fits the rows below it."""
    chosen = {
        key(name) for name in (options.source_column, options.target_column) if name and not name.isdecimal()
    }
    for index, record in enumerate(sample.records[:MAX_TITLE_ROWS]):
        below = sample.records[index + 1 :]
        if _names_both_ends(record, chosen) and _fits(record, below, sample.delimiter):
            if options.input_header is None and any(_is_like(row, below) for row in sample.records[:index]):
                if not index or len(_links_above(sample, index)) > 1:
                    return None
                problem = (
                    f"this looks like a header, but so may a link above it; remove those lines, {_NO_HEADER}"
                )
                raise InputError(file, problem, record.line)
            return record
    comment = sample.comment
    if comment and _names_both_ends(comment, chosen) and len(comment.cells) == sample.width:
        known = _END_NAMES.union(headers.PAGES, *headers.EXTRAS.values())
        if sample.delimiter != SPACES or all(key(cell) in known for cell in comment.cells[:2]):
            return None if options.input_header and not chosen else comment
    return None


def _links_above(sample: Sample, index: int) -> list[Record]:
    return [row for row in sample.records[:index] if _is_like(row, sample.records[index + 1 :])]


def _names_both_ends(record: Record, chosen: set[str]) -> bool:
    keys = {key(cell) for cell in record.cells if len(cell) < 100}
    ends = [keys & headers.SOURCES, keys & headers.TARGETS, keys & set(headers.PAGES)]
    return record.filled > 1 and ((bool(chosen) and chosen <= keys) or sum(map(bool, ends)) > 1)


def _fits(header: Record, below: list[Record], delimiter: str) -> bool:
    """A title such as `Links from May to June` also names both ends, if spaces split it."""
    if delimiter != SPACES or not below:
        return True
    known = _END_NAMES.union(headers.PAGES)
    opens_well = all(key(cell) in known for cell in header.cells[:2])
    return usual_width(below) > 1 and (opens_well or len(header.cells) == usual_width(below))


def _is_like(record: Record, rows: list[Record]) -> bool:
    """Whether a record could be one of these rows."""
    if not rows or len(record.cells) != usual_width(rows) or not all(record.cells[:2]):
        return False
    shapes = ((shape(cell), usual_shape(rows, at)) for at, cell in enumerate(record.cells[:3]))
    return all(own == usual for own, usual in shapes)


def _likeliest(file: str, tried: list[Sample], options: ReadOptions) -> Sample:
    by_delimiter = {sample.delimiter: sample for sample in tried}
    tabs, spaces = by_delimiter.get("\t"), by_delimiter.get(SPACES)
    if tabs and tabs.split_share >= 0.5:
        mixed = spaces and tabs.split_share < 1 and spaces.regularity == 1 and _is_tidy(spaces)
        return spaces if spaces and mixed else tabs
    splitting = [sample for sample in tried if sample.split_share >= 0.5]
    splitting = splitting or [
        sample for sample in tried if sample.urls > 1 or (sample is tabs and sample.split_share)
    ]
    if not splitting:
        return max(tried, key=lambda sample: sample.split_share)
    best = max(splitting, key=_merit)
    commas = by_delimiter.get(",")
    if best.delimiter == ";" and commas and _merit(commas) == _merit(best):
        cells = (cell for record in best.records for cell in record.cells[:2])
        if any(re.search(r",\S", cell) for cell in cells):
            problem = "either commas or semicolons could separate its fields; say which with --delimiter"
            raise InputError(file, problem, best.records[0].line)
    if best is commas and spaces and spaces.regularity == 1 and spaces.width == 3 and _is_tidy(spaces):
        return spaces  # the commas are decimal ones
    return best


def _merit(sample: Sample) -> tuple[float, bool, float]:
    # Any text has spaces, so they must make more URLs than a mark does, or be all that there is.
    return round(min(sample.urls, 2), 1), sample.delimiter != SPACES, round(sample.regularity, 1)


def _is_tidy(sample: Sample) -> bool:
    """Whether every row is two names of one shape and then only numbers."""
    return all(
        len(cells) > 1
        and shape(cells[0]) == shape(cells[1])
        and not cells[0].endswith((",", ";"))
        and not any(mark in cell for cell in cells[:2] for mark in ",;" if shape(cell) != "url")
        and all(shape(cell) == "number" for cell in cells[2:])
        for _, cells in sample.records
    )


def _unnamed_top(sample: Sample, options: ReadOptions) -> tuple[list[Record], Record | None]:
    """The title rows, and a header that is known only by being unlike the rows below it."""
    records = sample.records
    usual = usual_shape(records)
    top = 0
    while top < min(len(records) - 1, MAX_TITLE_ROWS) and _is_unlike(records[top], records[top + 1 :], usual):
        top += 1
    full = [row for row in records[:top] if row.filled > 1 and len(row.cells) == sample.width]
    if options.input_header:
        return [], full[-1] if full else next((row for row in records[top:] if row.filled > 1), records[0])
    if options.input_header is False or len(full) > 1:
        return [row for row in records[: records.index(full[0]) if full else top] if row.filled < 2], None
    if full or (top < len(records) and _has_column_name(records[top], records[top + 1 :])):
        return [], full[0] if full else records[top]
    return records[:top], None


def _is_unlike(record: Record, below: list[Record], usual: str) -> bool:
    if _NO_NAMES.intersection(record.cells[:2]):
        return False
    if usual == "word":  # among names, only a phrase that stands apart or alone is a title
        if record.filled == 1 and not any(" " in row.cells[0] for row in below):
            return " " in record.cells[0]
        is_apart = below[0].line > record.line + 1 and record.filled != usual_width(below)
        return is_apart and " " in " ".join(record.cells).strip()
    whole = record.cells if len(record.cells) == usual_width(below) else record.cells[:1]
    return not any(shape(cell) in (usual, "url") or "://" in cell for cell in whole) and not _recurs(
        record, below
    )


def _has_column_name(record: Record, below: list[Record]) -> bool:
    keys = [key(cell) for cell in record.cells]
    if any(shape(cell) != "word" for cell in record.cells) or _recurs(record, below):
        return False
    extras = {name for names in headers.EXTRAS.values() for name in names} - {"nofollow"}
    return bool(set(keys) & (_END_NAMES - _PLAIN_WORDS) or set(keys[2:]) & extras)


def _recurs(record: Record, below: list[Record]) -> bool:
    names = set(filter(None, record.cells[:2]))
    return any(names.intersection(row.cells[:2]) for row in below if row.cells != record.cells)


def _with_header(file: str, sample: Sample, header: Record, options: ReadOptions) -> Layout:
    rows = [record for record in sample.records if record.line > header.line]
    names = header.cells
    could_be_links = not sample.has_quotes and len(rows) < 6 and usual_shape(rows, 1) == "number"
    if (
        rows
        and not could_be_links
        and all(len(cells) == len(names) + 1 and cells[0] == str(n) for n, (_, cells) in enumerate(rows, 1))
    ):
        names = ["", *names]  # R numbers its rows in a column with no name
    is_export = options.input_format == "screamingfrog" or screamingfrog.is_export(
        names, (row.cells for row in rows)
    )
    try:
        roles = screamingfrog.roles(names, options) if is_export else _roles(names, options)
    except ColumnError as error:
        doubtful = not options.input_header and not _END_NAMES.intersection(map(key, names))
        hint = "; --input-header takes the first two, and --no-input-header makes this row a link"
        raise InputError(file, f"{error}{hint if doubtful else ''}", header.line) from None
    layout = _layout(file, sample, rows, roles, len(names), options)
    ends = (names[roles["source"]], names[roles["target"]])
    return replace(layout, top=max(header.line, sample.preamble_lines), header=ends, is_export=is_export)


def _roles(names: list[str], options: ReadOptions) -> dict[str, int]:
    keys = [key(name) for name in names]
    if options.input_header and len(names) > 1 and not _END_NAMES.intersection(keys):
        options = replace(
            options, source_column=options.source_column or "1", target_column=options.target_column or "2"
        )
    return headers.link_roles(names, options)


def _without_header(file: str, sample: Sample, titles: list[Record], options: ReadOptions) -> Layout:
    rows = sample.records[len(titles) :]
    if options.input_format == "screamingfrog":
        raise InputError(file, "has no header row with Screaming Frog's Type, Source and Destination")
    if not any(len(row.cells) > 1 for row in rows):
        problem = (
            "has only one column, and a link needs a source and a target; if it has more, set --delimiter"
        )
        raise InputError(file, problem, rows[0].line)
    if not options.target_column and not options.source_column:
        if all(len(cells) > 2 and cells[1] in _ARROWS for _, cells in rows):
            options = replace(options, target_column="3")
        elif _is_adjacency_list(rows):
            problem = "its rows seem to list several targets; give a link a row, or pass --target-column 2"
            raise InputError(file, problem, max(rows, key=lambda row: row.filled).line)
    thirds = [row.cells[2] for row in rows if len(row.cells) > 2 and row.cells[2]]
    if sample.delimiter == "," and len(thirds) < len(rows):  # a stray comma in a query makes no weight
        thirds = [cells[2] for _, cells in rows if len(cells) > 2 and cells[2] and "?" not in cells[1]]
    weighted = 2 * sum(shape(cell) == "number" for cell in thirds) >= max(1, len(thirds))
    width = max(usual_width(rows), 3 if weighted else 2)
    positions = [str(position) for position in range(1, width + 1)]
    try:
        source = headers.position_of(options.source_column or "1", positions, "source")
        target = headers.position_of(
            options.target_column or ("1" if source == 1 else "2"), positions, "target"
        )
    except ColumnError as error:
        raise InputError(file, f"{error}; no header was found", rows[0].line) from None
    source = 1 if target == 0 and not options.source_column else source
    if source == target:
        raise InputError(file, "--source-column and --target-column name one column")
    roles = {"source": source, "target": target} | (
        {"weight": 2} if weighted and max(source, target) < 2 else {}
    )
    return replace(_layout(file, sample, rows, roles, width, options), top=rows[0].line - 1)


def _is_adjacency_list(rows: list[Record]) -> bool:
    shapes = {shape(cell) for row in rows for cell in row.cells if cell}
    lengths = {row.filled for row in rows} - {1}
    return shapes in ({"url"}, {"host"}, {"number"}) and len(lengths) > (2 if "number" in shapes else 1)


def _layout(
    file: str, sample: Sample, rows: list[Record], roles: dict[str, int], width: int, options: ReadOptions
) -> Layout:
    weights = [
        row.cells[roles["weight"]] for row in rows if roles.get("weight", len(row.cells)) < len(row.cells)
    ]
    # Surplus fields are harmless if no column in use can hold the delimiter or follow one that can.
    used = sorted(at for role, at in roles.items() if role != "anchor")
    solid = sample.delimiter == "\t" or (
        sample.delimiter == SPACES
        and all(shape(cell) in ("url", "number") for row in rows for cell in row.cells[:2])
    )
    numerals = Numerals.shown_by(file, weights, sample.delimiter, options.decimal)
    return Layout(
        sample.delimiter, roles, width, numerals, open_ended=solid and used == list(range(len(used)))
    )
