"""Reading one byte range of a large file, so that several processes can share the file between them."""

from collections.abc import Iterator
from contextlib import contextmanager

from linkkit.options import ReadOptions
from linkkit.readers.delimited.links import LinkTable
from linkkit.readers.delimited.pieces import range_pieces
from linkkit.readers.formats import DELIMITED, identify
from linkkit.readers.inputs import as_input
from linkkit.readers.io.streams import open_stream
from linkkit.readers.rows import Input

__all__ = ["LinkTable", "open_split", "splittable_table"]


def splittable_table(path: str, options: ReadOptions) -> LinkTable | None:
    """How to read a file that can be entered at any byte, as uncompressed delimited text can; else None."""
    with open_stream(path, options.salvage, quietly=True) as (stream, _):
        form, stream = identify(stream, options)
        if form != DELIMITED or not stream.plain:
            return None
        table = LinkTable.of(stream, options)
    return None if table.is_export else table


@contextmanager
def open_split(path: str, table: LinkTable, start: int, stop: int) -> Iterator[Input]:
    """The records of a byte range, with no digest. Ranges that lie end to end give each record once."""
    with open_stream(path, quietly=True) as (stream, _):
        assert stream.plain
        contents = table.contents(range_pieces(stream.plain, table.layout, start, stop))
        yield as_input(path, DELIMITED, contents, str, table.notation.options)
