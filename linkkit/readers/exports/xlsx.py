"""Excel workbooks. A sheet is turned into tab-separated text, and is then read as any other table is."""

import logging
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from linkkit._runtime import resources
from linkkit.errors import InputError, needs_extra
from linkkit.options import ReadOptions
from linkkit.readers.delimited import links
from linkkit.readers.fields.numbers import unambiguous
from linkkit.readers.fields.redaction import shown
from linkkit.readers.formats import Contents
from linkkit.readers.io import zips
from linkkit.readers.io.streams import ByteStream, random_access, stream_of

_log = logging.getLogger(__name__)

_BATCH_ROWS = 1 << 12
_BYTES_PER_CELL = 32
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_BREAKS = str.maketrans("\t\r\n", "   ")


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    form = options.input_format if options.input_format == "screamingfrog" else None
    contents = links.read(as_text(stream), replace(options, delimiter="\t", input_format=form))
    return contents._replace(format="xlsx") if contents.format == "delimited" else contents


def as_text(stream: ByteStream) -> ByteStream:
    """The first visible sheet that has rows, and any later ones that continue it under the same header."""
    return stream_of(stream.name, _lines(stream))


def _lines(stream: ByteStream) -> Iterator[bytes]:
    with needs_extra("excel", "reading .xlsx"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with random_access(stream) as file:
        try:
            _check_size(stream.name, file)
            book, header = CalamineWorkbook.from_filelike(file), None
            for about in book.sheets_metadata:
                if (about.typ, about.visible) != (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                    continue
                if (sheet := book.get_sheet_by_name(about.name)).start is None:
                    continue
                rows = sheet.iter_rows()
                top = [next(rows) for _ in range(sheet.start[0] + 1)]
                if header not in (None, top[-1]):
                    _log.warning(
                        "%s: the sheet %s is not read; save it by itself", stream.name, shown(about.name)
                    )
                    continue
                header = top[-1]
                yield _text(top)
                while batch := list(islice(rows, _BATCH_ROWS)):
                    yield _text(batch)
        except (CalamineError, *zips.DAMAGE) as error:
            raise InputError(
                stream.name, f"is a damaged workbook ({shown(error, 100)}); save it again"
            ) from None


def _check_size(name: str, file: IO[bytes]) -> None:
    """A sheet is held whole, with room for every cell up to its last, however small the file is."""
    size = zips.unpacked_size(file)
    with zipfile.ZipFile(file) as archive:
        for sheet in (member for member in archive.namelist() if "worksheets/" in member):
            with archive.open(sheet) as text:
                if last := _LAST_CELL.search(text.read(1 << 12)):
                    columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last[1])))
                    size = max(size, columns * int(last[2]) * _BYTES_PER_CELL)
    resources.require_memory(size, f"{name}: the workbook")
    file.seek(0)


def _text(rows: list[list[Any]]) -> bytes:
    return "".join("\t".join(map(_field, row)) + "\n" for row in rows).encode()


def _field(value: object) -> str:
    if not isinstance(value, str):
        return unambiguous(repr(value)) if isinstance(value, float) else str(value)
    if value.isprintable() and '"' not in value:
        return value
    return '"' + value.translate(_BREAKS).replace('"', '""') + '"'
