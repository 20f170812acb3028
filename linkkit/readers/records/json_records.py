"""JSON Lines of any shape, a record at a time, by the standard library's strict parser."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit.options import ReadOptions
from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS, RowBuilder, column
from linkkit.readers.exports import advertools
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import ENDS, NOT_UTF8, Cells
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.numbers import unambiguous
from linkkit.readers.fields.values import link_rows
from linkkit.readers.io.chunks import Text, excerpt, line_finder, without_boms
from linkkit.readers.records import typed
from linkkit.readers.rows import Reject, Rows, stacked

JsonObject = dict[str, Any]

# Numbers stay text, so that a long id is not rounded.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=unambiguous, parse_constant=str)
# Cached, since nearly all records have the same keys.
link_roles = lru_cache(256)(partial(headers.link_roles, lists=True))
_member_roles = lru_cache(256)(typed.member_roles)


def records(text: Text, rejects: list[Reject]) -> Iterator[tuple[int, JsonObject]]:
    """Each object with its line. An array with one object to a line, as Scrapy writes it, will do."""
    for number, line in enumerate(bytes(text).splitlines(), 1):
        bare = line.strip(b"[], \t")
        if not bare or bare.startswith((b"#", b"//", b"```")):
            continue
        try:
            record = _DECODER.decode(bare.decode())
        except UnicodeError:
            rejects.append(Reject(number, f"the line {NOT_UTF8}", excerpt(line)))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply").removesuffix(" at")
            rejects.append(Reject(number, f"the line is not one JSON object ({cause})", excerpt(line)))
        else:
            if isinstance(record, dict):
                yield number, record
            else:
                rejects.append(Reject(number, "the line is not a JSON object", excerpt(line)))


def parse_records(text: Text, notation: Notation) -> Rows:
    cells, crawled = link_cells(text, notation.options)
    plain = link_rows(cells, notation)
    table = stacked([table for table in (crawled.table, plain.table) if len(table)] or [plain.table])
    return Rows(table, cells.line_count, sorted(crawled.rejects + plain.rejects), plain.skipped)


def link_cells(text: Text, options: ReadOptions) -> tuple[Cells, Rows]:
    """The cells of the plain records, and the rows of advertools' pages."""
    crawled = RowBuilder(options.anchors)

    def links(line: int, record: JsonObject) -> list[JsonObject]:
        if not advertools.is_crawl_record(record):
            return _links_of(record, options)
        advertools.add_page(crawled, line, record)
        return []

    return record_cells(links, ENDS, text), crawled.finish(0)


def record_cells(
    rows_of: Callable[[int, JsonObject], list[JsonObject]], always: Sequence[str], text: Text
) -> Cells:
    """`rows_of` turns a line's record into rows of text by role. Its ValueError makes the line bad."""
    rows, lines, rejects = list[JsonObject](), list[int](), list[Reject]()
    text_at = line_finder(text := without_boms(text))
    for line, record in records(text, rejects):
        try:
            rows += (found := rows_of(line, record))
            lines += [line] * len(found)
        except ValueError as error:
            rejects.append(Reject(line, str(error), text_at(line)))
    roles = [*always, *sorted(set().union(*rows) - set(always))]
    columns = {role: column([row.get(role) for row in rows]).view(pa.binary()) for role in roles}
    cells = Cells(columns, np.array(lines, np.int64), len(text.splitlines()), text_at, rejects)
    cells.decode()
    return cells


def picked(record: JsonObject, roles: dict[str, int]) -> JsonObject:
    values = [*record.values()]
    return {role: values[at] for role, at in roles.items()}


def as_text(row: JsonObject) -> JsonObject:
    return {role: _text_of(value, role) for role, value in row.items()}


def _text_of(value: object, role: str) -> str:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if role == "rel" and isinstance(value, list):
        return " ".join(map(str, value))
    raise ValueError(f"the {role} is a list or an object, where text is needed")


def _links_of(record: JsonObject, options: ReadOptions) -> list[JsonObject]:
    row = picked(record, link_roles(tuple(record), options))
    if not isinstance(row["target"], list):
        return [as_text(row)]
    items = row.pop("target")
    if len(items) > MAX_LINKS:
        raise ValueError(TOO_MANY_LINKS)
    beside = {role: row.pop(role) for role in list(row) if isinstance(row[role], list) and role != "source"}
    page = as_text(row)
    typed.check_spread(len(items) * sum(map(len, page.values())), "page")
    links = [page | ({"target": item} if isinstance(item, str) else _member(item, options)) for item in items]
    for role, values in beside.items():
        if len(values) != len(links):
            raise ValueError(f"the list in {role} is not as long as the list of links")
        for link, value in zip(links, values, strict=True):
            link[role] = _text_of(value, role)
    return links or [page | {"target": ""}]


def _member(item: object, options: ReadOptions) -> JsonObject:
    if not isinstance(item, dict):
        return {"target": _text_of(item, "link")}
    return as_text(picked(item, _member_roles(tuple(item), options)))
