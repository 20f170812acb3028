"""Excel workbooks. A sheet is turned into tab-separated text, and is then read as any other table is."""

import io
import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from typing import Any
from xml.etree import ElementTree

from linkkit._runtime import resources
from linkkit.errors import InputError, needs_extra
from linkkit.options import ReadOptions
from linkkit.readers.delimited import links
from linkkit.readers.delimited.dialect import MAX_TITLE_ROWS
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import NO_VALUE
from linkkit.readers.fields.numbers import unambiguous
from linkkit.readers.fields.redaction import shown
from linkkit.readers.formats import Contents
from linkkit.readers.io import processes, zips
from linkkit.readers.io.streams import ByteStream, stream_of

_log = logging.getLogger(__name__)

Place = tuple[int, int]
"""A cell's row and column, from 0."""
Address = str | int | None
"""Where a HYPERLINK formula leads: a text, or the column of a cell in its own row. None is unknown."""

# A sheet is held whole, with room for every cell up to its last and a copy of each shared string. So a tiny
# file can ask for gigabytes. It is allowed this much, and this multiple of its unpacked size.
_BASE_BYTES, _GROWTH = 512 << 20, 16
_BYTES_PER_SECOND = 10 << 20  # a tenth of the usual speed
_BATCH_ROWS = 1 << 10
_ANCHOR_NAMES = headers.EXTRAS["anchor"]
_BREAKS = str.maketrans("\t\r\n", "   ")
_URL = re.compile(r"(?i)\s*https?://")
_HYPERLINK = re.compile(r'(?i)HYPERLINK\(\s*(?:(?:"((?:[^"]|"")*)"|\$?([A-Z]{1,3})(\d+))\s*[,)])?')


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    form = options.input_format if options.input_format == "screamingfrog" else None
    contents = links.read(as_text(stream), replace(options, delimiter="\t", input_format=form))
    return contents._replace(format="xlsx") if contents.format == "delimited" else contents


def as_text(stream: ByteStream) -> ByteStream:
    """The first visible sheet that has rows, and any later ones that continue it under the same header."""
    try:
        texts, left_out = processes.call(partial(_sheets, stream.readall(), resources.memory() // 2))
    except processes.OverrunError:
        remedy = "delete any stray cells far from the table, save the sheet as CSV, or raise `memory`"
        raise InputError(stream.name, f"the workbook needs too much memory or time; {remedy}") from None
    except ValueError as error:
        raise InputError(stream.name, f"is a damaged workbook ({shown(error, 100)}); save it again") from None
    for name in left_out:
        _log.warning("%s: the sheet %s is not read; save it by itself", stream.name, shown(name))
    return stream_of(stream.name, iter(texts))


def _sheets(data: bytes, budget: int) -> tuple[list[bytes], list[str]]:
    """The text of the sheets that are read, and the names of the others. It runs in a helper process."""
    with needs_extra("excel", "reading .xlsx"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    texts, left_out, header = [], [], None
    try:
        allowed = min(budget, _BASE_BYTES + _GROWTH * zips.unpacked_size(file := io.BytesIO(data)))
        with processes.bounded(allowed / _BYTES_PER_SECOND, allowed):
            book, archive = CalamineWorkbook.from_filelike(file), zipfile.ZipFile(file)
            for about in book.sheets_metadata:
                if (about.typ, about.visible) != (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False, load_hyperlinks=True)
                rows = _rows(sheet, dict(_formulas(archive, about.name)))
                top = _up_to_first_filled(rows)
                if top and (header := header or top[-1]) != top[-1]:
                    left_out.append(about.name)
                    continue
                while batch := top or list(islice(rows, _BATCH_ROWS)):
                    lines, top = ("\t".join(map(_field, row)) + "\n" for row in batch), []
                    texts.append("".join(lines).encode(errors="surrogateescape"))
    except (CalamineError, ElementTree.ParseError, KeyError, *zips.DAMAGE) as error:
        raise processes.OverrunError() if "limit exceeded" in str(error) else ValueError(str(error)) from None
    except BaseException as error:  # refused memory for a Python object, Rust code panics
        raise processes.OverrunError() if type(error).__name__ == "PanicException" else error from None
    return texts, left_out


def _up_to_first_filled(rows: Iterator[list[Any]]) -> list[list[Any]]:
    top = []
    for row in rows:
        top.append(row)
        if any(map(str, row)):
            return top
    return []


def _rows(sheet: Any, formulas: dict[Place, Address]) -> Iterator[list[Any]]:
    """The values, with each link's address in place of the words that it shows, except among anchors."""
    attached = {link.range[0]: link.target for link in sheet.hyperlinks if link.target}
    places = defaultdict(list)
    for number, at in attached | formulas:
        places[number].append(at)
    # A formula with no saved result may lie outside the cells that have values.
    start, last = (sheet.start or (0, 0))[1], max((number for number, _ in formulas), default=-1)
    left = min([start, *(at for _, at in formulas)])
    anchors: set[int] = set()
    for number, values in enumerate(chain(sheet.iter_rows() if sheet.start else (), repeat(None))):
        if values is None and number > last:
            return
        row = [""] * start + (values or [])
        if number < MAX_TITLE_ROWS:
            anchors |= {at for at, cell in enumerate(row) if headers.key(str(cell)[:100]) in _ANCHOR_NAMES}
        for at in set(places.get(number, ())) - anchors:
            row += [""] * (at + 1 - len(row))
            shows_url = _URL.match(str(row[at]))
            if (number, at) in formulas:
                address = formulas[number, at]
                if isinstance(address, int):
                    address = str(row[address]) if address < len(row) else None
                row[at] = address or (row[at] if shows_url else NO_VALUE)
            # A name may carry a link to its page and still be the node, unless its row has URLs for nodes.
            elif isinstance(row[at], str) and not shows_url and any(_URL.match(str(cell)) for cell in row):
                row[at] = attached[number, at]
        yield row[left:]


def _formulas(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Place, Address]]:
    """The cells that hold a HYPERLINK formula, an error, or a formula with no saved result."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [v for sheet in sheets if sheet.get("name") == name for k, v in sheet.items() if k.endswith("}id")]
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    path = {relation.get("Id"): relation.get("Target", "") for relation in relations}["".join(ids)]
    path = path[1:] if path.startswith("/") else f"xl/{path}"
    with archive.open(path) as file:  # few sheets have any, and searching is far quicker than parsing
        blocks = iter(lambda: file.read(1 << 20) + file.peek(8)[:8], b"")  # type: ignore[attr-defined]
        if not any(b"f>" in block or b't="e"' in block for block in blocks):
            return
    shared: dict[str | None, Address] = {}
    for _, cell in ElementTree.iterparse(archive.open(path)):
        if not cell.tag.endswith("}c") or not (at := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))):
            continue
        place, formula = (int(at[2]) - 1, _column_of(at[1])), cell.find("{*}f")
        group = None if formula is None else formula.get("si")  # a formula that is filled down is given once
        has_result = cell.get("t") == "str" or cell.findtext("{*}v")
        if formula is not None and (link := _HYPERLINK.match((formula.text or "").strip())):
            text, column, row = link.groups()
            shared[group] = _column_of(column) if row == at[2] else text and text.replace('""', '"')
            yield place, shared[group]
        elif group and group in shared:
            yield place, shared[group]
        elif cell.get("t") == "e" or (formula is not None and not has_result):
            yield place, None
        cell.clear()


def _column_of(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters.upper()))) - 1


def _field(value: object) -> str:
    if not isinstance(value, str):
        if isinstance(value, bytes):
            return value.decode(errors="surrogateescape")
        return unambiguous(repr(value)) if isinstance(value, float) else str(value)
    if value.isprintable() and '"' not in value:
        return value
    return '"' + value.translate(_BREAKS).replace('"', '""') + '"'
