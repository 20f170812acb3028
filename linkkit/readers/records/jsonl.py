"""JSON Lines, with an object for each link or for each page with a list of links.

Arrow parses lines that are shaped like the first ones. A chunk that it refuses is cut up until the odd
lines are in small parts, which are parsed in Python.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from linkkit._runtime.arrays import to_numpy, with_columns
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.exports import advertools
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import Cells, parse_chunk
from linkkit.readers.fields.headers import ColumnError
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.formats import Contents
from linkkit.readers.io.chunks import Text, chunks, chunks_ahead, line_finder, without_boms
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.records import json_records, typed
from linkkit.readers.records.json_records import JsonObject, as_text, picked, record_cells, records
from linkkit.readers.rows import Reject, Rows, stacked

_SAMPLE_RECORDS = 200
# A chunk that Arrow refuses is cut into this many parts, at most twice, unless it is small already.
_PARTS, _MAX_CUTS, _SMALL_BYTES = 16, 2, 1 << 15


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    head = without_boms(head_of(stream))
    _check_opening(stream.name, head, options)

    def look_ahead(role: str) -> Iterator[pa.Array]:
        for text in chunks_ahead(stream.path or bytes(head), options):
            yield json_records.link_cells(text, options)[0].columns.get(role, pa.array([], pa.string()))

    parse = partial(_parse, _schema(head, options), Notation(stream.name, options, look_ahead))
    return Contents("jsonl", (partial(parse_chunk, parse, text) for text in chunks(stream)))


def table_cells(stream: ByteStream, find: Callable[[Sequence[str]], dict[str, int]]) -> Iterator[Cells]:
    """The columns of a side file that `find` picks from each record's keys."""
    find = cache(find)
    parse = partial(record_cells, lambda _line, record: [as_text(picked(record, find(tuple(record))))], ())
    return (parse_chunk(parse, text) for text in chunks(stream))


def _parse(schema: pa.Schema | None, notation: Notation, text: Text, cuts: int = 0) -> Rows:
    text = without_boms(text)
    if schema is not None and (cells := _by_arrow(text, schema, notation.options)):
        return link_rows(cells, notation)
    if schema is None or len(text) <= _SMALL_BYTES or cuts == _MAX_CUTS:
        return json_records.parse_records(text, notation)
    starts = sorted({text.rfind(b"\n", 0, len(text) * part // _PARTS) + 1 for part in range(_PARTS)})
    tables, rejects, lines, skipped = [], [], 0, 0
    for start, stop in pairwise([*starts, len(text)]):
        part = _parse(schema, notation, text[start:stop], cuts + 1)
        tables.append(with_columns(part.table, line=to_numpy(part.table["line"]) + lines))
        rejects += [reject._replace(line=reject.line + lines) for reject in part.rejects]
        lines, skipped = lines + part.line_count, skipped + part.skipped
    return Rows(stacked(tables), lines, rejects, skipped)


def _by_arrow(text: Text, schema: pa.Schema, options: ReadOptions) -> Cells | None:
    roles = headers.link_roles(schema.names, options, lists=True)
    data = np.frombuffer(text, np.uint8)
    starts = np.append(0, np.flatnonzero(data[:-1] == ord("\n")) + 1)
    if not len(data) or (data[starts] != ord("{")).any():
        return None
    try:
        table = arrow_json.read_json(
            pa.py_buffer(text),
            arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            arrow_json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
        # Arrow cannot tell a null target, which means no links, from a missing one, which is a fault.
        target = roles["target"]
        key = f'"{schema.names[target]}"'.encode()
        if len(table) != len(starts) or (table[target].null_count and text.count(key) != len(table)):
            return None
        cells = typed.link_cells(table.combine_chunks().to_batches()[0], roles, options)
    except (pa.ArrowException, ColumnError):
        return None
    cells.text_at = line_finder(text)
    return cells


def _check_opening(file: str, head: Text, options: ReadOptions) -> None:
    """Fail at once, and say why, if none of the first records can be used."""
    rejects: list[Reject] = []
    for line, record in islice(records(head, rejects), _SAMPLE_RECORDS):
        try:
            if advertools.is_crawl_record(record) or json_records.link_roles(tuple(record), options):
                return
        except ColumnError as error:
            rejects.append(Reject(line, str(error), ""))
    if rejects:
        line, reason, _ = min(rejects)
        remedy = "JSON Lines has one object on each line, as `jq -c '.[]'` writes"
        raise InputError(file, f"{reason}; {remedy}" if "JSON" in reason else reason, line)


def _schema(head: Text, options: ReadOptions) -> pa.Schema | None:
    """The types of the first records' values, if Arrow can read such records."""
    sample: list[JsonObject] = []
    for line in head.splitlines()[:_SAMPLE_RECORDS]:
        try:
            sample.append({**json.loads(line)})
        except (ValueError, TypeError, RecursionError):
            continue
    try:
        fields = [field.with_type(_widened(field.type)) for field in pa.infer_type(sample)]
        headers.link_roles([field.name for field in fields], options, lists=True)
    except (pa.ArrowException, ValueError, TypeError, RecursionError):
        return None
    return None if any(map(advertools.is_crawl_record, sample)) else pa.schema(fields)


def _widened(kind: pa.DataType) -> pa.DataType:
    """Where the first records have only nulls, later ones most likely have text."""
    if pa.types.is_list(kind):
        return pa.list_(_widened(kind.value_type))
    return pa.string() if pa.types.is_null(kind) else kind
