"""Which columns of a delimited file hold its links."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.delimited import shapes
from linkkit.readers.delimited.dialect import Dialect, detect_dialect, is_plain_link
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.sample import HEAD_BYTES, SampleRow, cells_of, shape, usual_shape, usual_width
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields import headers
from linkkit.readers.fields.headers import ColumnError, key
from linkkit.readers.fields.values import is_undirected

_FORMAT_DELIMITERS = {"tsv": "\t", "csv": ","}
# A graph of words may well have nodes with these names.
_PLAIN_WORDS = frozenset(
    ["from", "to", "link", "parent", "child", "origin", "node1", "node2", "url1", "url2"]
)
_TELLING_ENDS = (headers.SOURCES | headers.TARGETS) - _PLAIN_WORDS
_TELLING_EXTRAS = frozenset().union(
    *(headers.EXTRAS[role] for role in ("weight", "fetched_at", "status", "anchor", "rel"))
)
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
        if (
            (self.chosen and self.chosen <= set(keys))
            or headers.names_both_ends(keys)
            or screamingfrog.is_header(keys)
        ):
            return 2
        return int(not (_TELLING_ENDS.isdisjoint(keys) and _TELLING_EXTRAS.isdisjoint(keys[2:])))

    def fit(self, rows: Sequence[SampleRow], delimiter: str) -> float:
        """A row scores for being split, for each of two whole URLs, and for having ends that are alike."""

        def score(cells: list[str]) -> float:
            are_alike = is_plain_link(cells) if delimiter == SPACES else shape(cells[0]) == shape(cells[1])
            return 1 + min(2, sum(shape(cell) == "url" for cell in cells[:8])) + are_alike / 2

        return round(sum(score(cells) for cells in cells_of(rows) if len(cells) > 1) / len(rows), 1)


def link_layout(file: str, head: bytes, options: ReadOptions) -> Layout:
    """The layout of the file of links that opens with these whole lines."""
    choices = (options.source_column, options.target_column)
    wanted = _LinkColumns(frozenset(key(name) for name in choices if name and not name.isdecimal()))
    delimiter = options.delimiter or _FORMAT_DELIMITERS.get(options.input_format or "")
    dialect = detect_dialect(file, head, wanted, delimiter, options.input_header)
    if not dialect.header and not dialect.rows:
        return Layout.of(file, head, dialect, {"source": 0, "target": 1}, 2, open_ended=False)
    if not dialect.is_header_named and not any(choices):
        shapes.refuse_labelled_matrix(file, dialect.rows_with_header)
    if options.input_header is None and not dialect.is_header_named:
        dialect = _with_pandas_header(dialect)
    roles, width = (
        _by_name(file, dialect, options) if dialect.header else _by_position(file, dialect, options)
    )
    open_ended = not dialect.header and _surplus_is_harmless(dialect, roles)
    layout = Layout.of(file, head, dialect, roles, width, open_ended)
    # A short file is left to ingest, which tells the kind of node from all its rows.
    is_long = len(head) > HEAD_BYTES // 2 and options.nodes in (None, "url") and not options.vertices
    sources = [cells[roles["source"]] for cells in cells_of(dialect.rows) if len(cells) > roles["source"]]
    return replace(
        layout, of_urls=is_long and sum(shape(cell) == "url" for cell in sources) > 0.95 * len(sources)
    )


def _with_pandas_header(dialect: Dialect) -> Dialect:
    """pandas writes its index under an empty name, and numbers the columns that have no names."""
    top, *rows = dialect.rows_with_header
    has_index = (
        len(top.cells) > 2 and not top.cells[0] and all(top.cells[1:]) and usual_shape(rows) == "number"
    )
    is_numbered = _is_numbered(top.cells) and bool(rows) and usual_shape(rows) != "number"
    return replace(dialect, header=top, rows=rows, top=top.line) if has_index or is_numbered else dialect


def _is_numbered(names: Sequence[str]) -> bool:
    return len(names) > 1 and list(names) == [str(at) for at in range(len(names))]


def _by_name(file: str, dialect: Dialect, options: ReadOptions) -> tuple[dict[str, int], int]:
    assert dialect.header
    names, rows = dialect.header.cells, dialect.rows
    if _has_row_numbers(names, rows):
        names = ["", *names]
    index = int(not names[0])
    if _is_numbered(names[index:]) and not (options.source_column or options.target_column):
        is_weighted = len(names) > index + 2 and usual_shape(rows, index + 2) == "number"
        weight = {"weight": index + 2} if is_weighted else {}
        return {"source": index, "target": index + 1} | weight, len(names)
    types = [
        cells[at].lower() for at in _positions_of_type(names) for cells in cells_of(rows) if at < len(cells)
    ]
    try:
        if options.input_format == "screamingfrog" or screamingfrog.is_export(names, types):
            return screamingfrog.roles(names, options), len(names)
        roles = headers.link_roles(names, options)
    except ColumnError as error:
        is_doubtful = not options.input_header and not headers.names_an_end(map(key, names))
        hint = "; `input_header=True` takes the first two, and `input_header=False` makes this row a link"
        raise InputError(file, f"{error}{hint if is_doubtful else ''}", dialect.header.line) from None
    if any(is_undirected(kind) or kind == "directed" for kind in types):  # as in Gephi's table of edges
        roles["direction"] = _positions_of_type(names)[0]
    if usual_width(rows) > len(names) and _surplus_is_harmless(dialect, roles):
        if not options.target_column and shapes.is_adjacency_list(rows):
            raise InputError(file, f"it looks like {shapes.ADJACENCY_LIST}", rows[0].line)
        return roles, usual_width(rows)
    return roles, len(names)


def _positions_of_type(names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if key(name) in screamingfrog.TYPE_NAMES][:1]


def _has_row_numbers(names: Sequence[str], rows: Sequence[SampleRow]) -> bool:
    """R numbers its rows in a first column for which the header has no field."""
    could_be_links = len(rows) < 6 and usual_shape(rows, 1) == "number" and not rows[0].is_quoted
    counted = (
        len(cells) == len(names) + 1 and cells[0] == str(n) for n, cells in enumerate(cells_of(rows), 1)
    )
    return bool(rows) and not could_be_links and all(counted)


def _by_position(file: str, dialect: Dialect, options: ReadOptions) -> tuple[dict[str, int], int]:
    rows = dialect.rows
    if options.input_format == "screamingfrog":
        raise InputError(file, "has no header row with Screaming Frog's Type, Source and Destination")
    if not any(len(cells) > 1 for cells in cells_of(rows)):
        problem = (
            "has only one column, and a link needs a source and a target; if it has more, set `delimiter`"
        )
        raise InputError(file, problem, rows[0].line)
    if not options.source_column and not options.target_column:
        if 2 * sum(len(cells) > 2 and cells[1] in _ARROWS for cells in cells_of(rows)) > len(rows):
            options = replace(options, target_column="3")
            rows = [replace(row, cells=row.cells[:1] + row.cells[2:]) for row in rows]
        shapes.refuse_other_shapes(file, rows)
    is_weighted = _has_weights(dialect)
    width = max(usual_width(dialect.rows), 2 + is_weighted)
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
        raise InputError(file, "`source_column` and `target_column` name one column")
    weight = {"weight": 2} if is_weighted and max(source, target) < 2 else {}
    return {"source": source, "target": target} | weight, width


def _has_weights(dialect: Dialect) -> bool:
    rows = [cells for cells in cells_of(dialect.rows) if len(cells) > 2 and cells[2]]
    if dialect.delimiter == "," and len(rows) < len(dialect.rows):  # a stray comma in a query makes no weight
        rows = [cells for cells in rows if "?" not in cells[1]]
    return 2 * sum(shape(cells[2]) == "number" for cells in rows) >= max(1, len(rows))


def _surplus_is_harmless(dialect: Dialect, roles: dict[str, int]) -> bool:
    """Whether no column in use can hold the delimiter, or follow one that can."""
    used = sorted(at for role, at in roles.items() if role != "anchor")
    has_no_spaces = all(
        shape(cell) in ("url", "number") for cells in cells_of(dialect.rows) for cell in cells[:2]
    )
    is_solid = dialect.delimiter == "\t" or (dialect.delimiter == SPACES and has_no_spaces)
    return is_solid and used == list(range(len(used)))
