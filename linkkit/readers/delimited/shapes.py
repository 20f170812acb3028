"""Tables that are not edge lists, told by the shape of their first rows.

Their first two columns would make a graph, but the wrong one, so each is refused by name.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from linkkit.errors import InputError
from linkkit.readers.delimited.sample import (
    SAMPLE_LINES,
    SampleRow,
    cells_of,
    shape,
    usual_shape,
    usual_width,
)

# Fewer odd rows than this are taken for mistakes, and become bad rows.
_SLIPS = 0.1
_ENOUGH_ROWS = 5
_LIST_SEPARATORS = re.compile(r"[\s,;|\[\]{}'\"]+")
_BY_COLUMNS = "or name its two ends with `source_column` and `target_column`"


def refuse_other_shapes(file: str, rows: Sequence[SampleRow]) -> None:
    """Raise if rows that have no header to explain them are not a source, a target and details."""
    for has_shape, description in _OTHER_SHAPES:
        if has_shape(rows):
            raise InputError(file, f"it looks like {description}", rows[0].line)


def refuse_labelled_matrix(file: str, rows: Sequence[SampleRow]) -> None:
    """Raise if the first row holds a matrix's labels, which may open its other rows too."""
    top, *body = rows
    if body and len(body) == len(top.cells) and _is_matrix(body):
        raise InputError(file, f"it looks like {_MATRIX}", top.line)
    if len(body) < 2 or len({len(row.cells) for row in body}) > 1:
        return
    labels, values = top.cells[1 - len(body[0].cells) :], {cell for row in body for cell in row.cells[1:]}
    is_square = len(body) == len(labels) or (len(rows) == SAMPLE_LINES and len(labels) > len(body))
    # pandas writes a list of two links with the labels 0 and 1 on both sides too.
    may_be_links = labels == ["0", "1"] and not values <= {"0", "1", "0.0", "1.0"}
    has_labels = {row.cells[0] for row in body} <= set(labels) and len(set(labels)) == len(labels)
    has_corner = len(labels) > 2 or len(top.cells) == 2 or top.cells[0] not in labels
    is_numeric = all(shape(cell or "0") == "number" for cell in values)
    if is_square and has_labels and has_corner and is_numeric and not may_be_links:
        raise InputError(file, f"it looks like {_MATRIX}", top.line)


def is_adjacency_list(rows: Sequence[SampleRow]) -> bool:
    """Whether rows hold a node and then all its neighbours, in fields of their own or in one."""
    kind, limit = usual_shape(rows), _SLIPS * len(rows)
    nodes = {cell for row in rows for cell in row.cells[:2]}
    if sum(bool(re.fullmatch(r"\w+:", cells[0])) for cells in cells_of(rows)) > len(rows) / 2:
        return True
    lists = sum(_lists_nodes(cells[1], cells[0], nodes) for cells in cells_of(rows) if len(cells) > 1)
    if lists > max(1, limit) or 3 * lists >= len(rows):
        return True
    lengths = Counter(row.filled for row in rows)
    is_ragged = len(rows) - max(lengths.values()) > limit
    extras = [further for cells in cells_of(rows) if (further := [cell for cell in cells[2:] if cell])]
    if kind == "number":  # a third number is a weight, and a fourth may be a time
        is_alike = all(cell.isdecimal() for further in extras for cell in further)
        return is_alike and is_ragged and (len(lengths) > 2 or max(lengths) > 3)
    if kind != "word":
        return sum(all(shape(cell) == kind for cell in further) for further in extras) > limit
    words = [further for further in extras if all(shape(cell) != "number" for cell in further)]
    has_many_lengths = is_ragged and len(lengths.keys() - {1}) > 2 and len(words) == len(extras)
    return has_many_lengths or sum(further[0] in nodes for further in words) > limit


def _lists_nodes(cell: str, source: str, nodes: set[str]) -> bool:
    items = [item for item in _LIST_SEPARATORS.split(cell) if item]
    if shape(source) == "word":
        return len(items) > 1 and all(item in nodes for item in items)
    return len(items) > 1 and all(shape(item) == shape(source) for item in items)


def _is_matrix(rows: Sequence[SampleRow]) -> bool:
    width = len(rows[0].cells)
    if width < 3 or any(
        len(cells) != width or not all(shape(cell) == "number" for cell in cells) for cells in cells_of(rows)
    ):
        return False
    is_square = len(rows) == width or (len(rows) == SAMPLE_LINES and width > SAMPLE_LINES)
    is_zero = [[not re.search("[1-9]", cell) for cell in cells] for cells in cells_of(rows)]
    if not is_square:
        return width > 4 and 2 * sum(map(sum, is_zero)) > width * len(rows)
    has_whole_ids = all(cell.isdecimal() for cells in cells_of(rows) for cell in cells[:2])
    if width > 4 or not has_whole_ids:
        return True
    # Three or four links with whole numbers for weights are a square too.
    values = {cell for cells in cells_of(rows) for cell in cells}
    has_zero_diagonal = all(row[at] for at, row in enumerate(is_zero))
    return values <= {"0", "1"} or (has_zero_diagonal and all(map(str.isdecimal, values)))


def _is_log(rows: Sequence[SampleRow]) -> bool:
    is_syslog = all(
        len(cells) > 3 and shape(cells[2]) == "time" and ":" in cells[2] for cells in cells_of(rows)
    )
    is_syslog = is_syslog and all(
        re.fullmatch(r"[A-Z][a-z]{2} \d\d?", " ".join(cells[:2])) for cells in cells_of(rows)
    )
    return is_syslog or "time" in (usual_shape(rows, 0), usual_shape(rows, 1))


def _is_scores(rows: Sequence[SampleRow]) -> bool:
    if usual_shape(rows, 1) != "number":
        return False
    pairs = [cells[:2] for cells in cells_of(rows) if len(cells) > 1]
    if usual_shape(rows, 0) == "number":  # ids with fractions after them
        return all(first.isdecimal() and re.search(r"[.,]\d*[1-9]", second) for first, second in pairs)
    return (
        usual_shape(rows, 0) != "word"
        or _are_apart(pairs, 0)
        or not any(cell.isdecimal() for _, cell in pairs)
    )


def _is_numbered(rows: Sequence[SampleRow]) -> bool:
    target, pairs = usual_shape(rows, 1), [cells[:2] for cells in cells_of(rows) if len(cells) > 1]
    return usual_shape(rows, 0) == "number" and (target in ("url", "host") or _are_apart(pairs, 1))


def _are_apart(pairs: Sequence[list[str]], words: int) -> bool:
    """Whether one end is all but never a number, in enough rows to show that it is of another kind."""
    named = sum(shape(pair[words]) != "number" and pair[words] != "" for pair in pairs)
    return len(pairs) >= _ENOUGH_ROWS and named > (1 - _SLIPS) * len(pairs)


def _is_prose(rows: Sequence[SampleRow]) -> bool:
    words = all(usual_shape(rows, at) == "word" for at in range(3))
    return words and usual_width(rows) > 4 and len({len(row.cells) for row in rows}) > 2


ADJACENCY_LIST = (
    "an adjacency list, whose rows hold several targets; give each link a row, "
    "or pass `target_column=2` to take only the first"
)
_MATRIX = "an adjacency matrix; give each link a row, or save it as Matrix Market or scipy's .npz"
_OTHER_SHAPES: list[tuple[Callable[[Sequence[SampleRow]], bool], str]] = [
    (_is_log, f"a log, with a time where a node should be; give it a header, {_BY_COLUMNS}"),
    (_is_matrix, _MATRIX),
    (is_adjacency_list, ADJACENCY_LIST),
    (_is_scores, f"a list of nodes with a number each, and not of links; give it a header, {_BY_COLUMNS}"),
    (_is_numbered, f"numbered rows, or a list of `vertices`; give it a header, {_BY_COLUMNS}"),
    (_is_prose, f"running text or a log, and not a table; give it a header, {_BY_COLUMNS}"),
]
