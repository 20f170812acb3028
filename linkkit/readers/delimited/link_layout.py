"""Which columns of a delimited file hold its links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.delimited import shapes
from linkkit.readers.delimited.dialect import detect_dialect, is_plain_link
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.sample import HEAD_BYTES, Row, Sample, column, shape, usual_shape, usual_width
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields import headers
from linkkit.readers.fields.headers import ColumnError, key
from linkkit.readers.roles import table_roles

Roles = dict[str, int]

_FORMAT_DELIMITERS = {"tsv": "\t", "csv": ","}
# One name in a row suggests a header, but not one of these, which a graph of words may well have as a node.
_PLAIN_WORDS = {"from", "to", "link", "parent", "child", "origin", "node1", "node2", "url1", "url2"}
_HINTING_ENDS = (headers.SOURCES | headers.TARGETS) - _PLAIN_WORDS
_HINTING_EXTRAS = {
    name for role in ("weight", "fetched_at", "status", "anchor", "rel") for name in headers.EXTRAS[role]
}
_ARROWS = ("->", "=>", "-->", "→")


@dataclass(frozen=True)
class _LinkColumns:
    """What `detect_dialect` looks for in a file of links."""

    chosen: frozenset[str]
    """The names that options give to the two ends."""
    may_be_list = False

    def named_by(self, cells: Sequence[str]) -> int:
        keys = [key(cell[:100]) for cell in cells if cell]
        if len(keys) < 2:
            return 0
        has_chosen = bool(self.chosen) and self.chosen <= set(keys)
        if has_chosen or headers.names_both_ends(keys) or screamingfrog.is_header(keys):
            return 2
        return int(not (_HINTING_ENDS.isdisjoint(keys) and _HINTING_EXTRAS.isdisjoint(keys[2:])))

    def fit(self, rows: Sequence[Row], delimiter: str) -> float:
        """A row scores for being split, for each of two whole URLs, and for having ends that are alike."""

        def score(row: Row) -> float:
            are_alike = is_plain_link(row) if delimiter == SPACES else shape(row[0]) == shape(row[1])
            return 1 + min(2, sum(shape(cell) == "url" for cell in row[:8])) + are_alike / 2

        return round(sum(score(row) for row in rows if len(row) > 1) / len(rows), 1)


def link_layout(file: str, head: bytes, options: ReadOptions) -> Layout:
    """The layout of the file of links that opens with these whole lines."""
    choices = (options.source_column, options.target_column)
    wanted = _LinkColumns(frozenset(key(name) for name in choices if name and not name.isdecimal()))
    delimiter = options.delimiter or _FORMAT_DELIMITERS.get(options.input_format or "")
    sample = detect_dialect(file, head, wanted, delimiter, options.input_header)
    if not sample.header and not sample.rows:
        return sample.layout({"source": 0, "target": 1}, 2, open_ended=False)
    if not sample.named:
        top, *rest = [sample.header, *sample.rows] if sample.header else sample.rows
        if not any(choices) and shapes.is_labelled_matrix([top, *rest]):
            raise shapes.refusal(file, shapes.MATRIX, top.line)
        if options.input_header is None and _is_pandas_header(top, rest):
            sample = replace(sample, header=top, rows=rest, top=top.line)
    rows = sample.rows
    if sample.header:
        roles, width = _by_name(file, sample.header, rows, options)
        if usual_width(rows) > width and _surplus_is_harmless(sample, roles):
            if not options.target_column and shapes.is_adjacency_list(rows):
                raise shapes.refusal(file, shapes.ADJACENCY_LIST, rows[0].line)
            width = usual_width(rows)
    else:
        roles, width = _by_position(sample, options)
    open_ended = not sample.header and _surplus_is_harmless(sample, roles)
    sources, targets = (column(rows, roles[end]) for end in ("source", "target"))
    shapes.check_comments(file, head, sample.delimiter, targets)
    # A short file is left to ingest, which tells the kind of node from all its rows.
    is_long = len(head) > HEAD_BYTES // 2 and options.nodes in (None, "url") and not options.vertices
    return replace(
        sample.layout(roles, width, open_ended),
        of_urls=is_long and sum(shape(cell) == "url" for cell in sources) > 0.95 * len(sources),
        of_ids=any(map(str.isdecimal, sources + targets))
        and all(re.fullmatch(r"-?\d+(?:\.0+)?", cell) for cell in sources + targets),
    )


def _is_pandas_header(top: Row, rows: list[Row]) -> bool:
    """pandas writes its index under an empty name, and numbers the columns that have no names."""
    if usual_shape(rows) == "number":
        return len(top) > 2 and not top[0] and all(top[1:])
    return bool(rows) and _is_numbered(top)


def _is_numbered(names: Sequence[str]) -> bool:
    return len(names) > 1 and list(names) == [str(at) for at in range(len(names))]


def _by_name(file: str, header: Row, rows: list[Row], options: ReadOptions) -> tuple[Roles, int]:
    names = ["", *header] if _has_row_numbers(header, rows) else [*header]
    index = int(not names[0])
    if _is_numbered(names[index:]) and not (options.source_column or options.target_column):
        names[index : index + 2] = "source", "target"
        if len(names) > index + 2 and usual_shape(rows, index + 2) == "number":
            names[index + 2] = "weight"
    try:
        return table_roles(names, partial(column, rows), options), len(names)
    except ColumnError as error:
        is_doubtful = not options.input_header and not headers.names_an_end(map(key, names))
        hint = "; `input_header=True` takes the first two, and `input_header=False` makes this row a link"
        raise InputError(file, f"{error}{hint if is_doubtful else ''}", header.line) from None


def _has_row_numbers(header: Row, rows: Sequence[Row]) -> bool:
    """R numbers its rows in a first column for which the header has no field."""
    could_be_links = len(rows) < 6 and usual_shape(rows, 1) == "number" and not rows[0].is_quoted
    counted = (len(row) == len(header) + 1 and row[0] == str(n) for n, row in enumerate(rows, 1))
    return bool(rows) and not could_be_links and all(counted)


def _by_position(sample: Sample, options: ReadOptions) -> tuple[Roles, int]:
    file, rows, line = sample.file, sample.rows, sample.rows[0].line
    if options.input_format == "screamingfrog":
        raise InputError(file, "has no header row with Screaming Frog's Type, Source and Destination")
    if max(map(len, rows)) < 2:
        remedy = "if it has more, set `delimiter`"
        raise InputError(file, f"has only one column, and a link needs a source and a target; {remedy}", line)
    is_weighted = _has_weights(sample)
    width = max(usual_width(rows), 2 + is_weighted)
    source, target = options.source_column, options.target_column
    if not (source or target):
        has_arrows = 2 * sum(len(row) > 2 and row[1] in _ARROWS for row in rows) > len(rows)
        links = [row[:1] + row[1 + has_arrows :] for row in rows]
        shapes.check(file, sample.head, links, line, may_have_header=options.input_header is None)
        target = "3" if has_arrows else "2"
    source = source or ("2" if target and target.lstrip("0") == "1" else "1")
    target = target or ("1" if source.lstrip("0") == "2" else "2")
    positions = [str(position) for position in range(1, width + 1)]
    try:
        roles = headers.link_roles(positions, replace(options, source_column=source, target_column=target))
    except ColumnError as error:
        raise InputError(file, f"{error}; no header was found", line) from None
    return roles | ({"weight": 2} if is_weighted and max(roles.values()) < 2 else {}), width


def _has_weights(sample: Sample) -> bool:
    rows = [row for row in sample.rows if len(row) > 2 and row[2]]
    if sample.delimiter == "," and len(rows) < len(sample.rows):  # a stray comma in a query makes no weight
        rows = [row for row in rows if "?" not in row[1]]
    return 2 * sum(shape(row[2]) == "number" for row in rows) >= max(1, len(rows))


def _surplus_is_harmless(sample: Sample, roles: Roles) -> bool:
    """Extra fields can be ignored if no column in use can hold the delimiter or follows one that can."""
    used = sorted(at for role, at in roles.items() if role != "anchor")
    has_no_spaces = all(shape(cell) in ("url", "number") for row in sample.rows for cell in row[:2])
    splits_no_name = sample.delimiter == "\t" or (sample.delimiter == SPACES and has_no_spaces)
    return splits_no_name and used == list(range(len(used)))
