"""Clean delimited text through Arrow's CSV reader, which is twice as fast as a `Grid`.

Arrow is lenient about quotes and knows no comments, so its result is used only where it is sure to be a
grid's: one row a line, all of one width, with no comment, blank row or quote out of place.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from linkkit._runtime.arrays import Array
from linkkit.readers.delimited.quotes import QUOTE
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.fields.cells import Cells, first_bytes
from linkkit.readers.io.chunks import Text, line_finder


def clean_cells(text: Text, delimiter: str, width: int, roles: Mapping[str, int]) -> Cells | None:
    """The cells of whole lines that have `width` fields each; None if the text needs a grid."""
    if not text.endswith(b"\n") or max(roles.values()) >= width or (delimiter == SPACES and b"\t" in text):
        return None
    data = np.frombuffer(text, np.uint8)
    quoted = b'"' in text
    if quoted and not _quotes_are_strict(data, delimiter):
        return None
    used = sorted({0, *(range(width) if delimiter == SPACES else roles.values())})
    table = _parse(text, delimiter, width, used, quoted)
    if table is None or (quoted and not _has_one_line_each(len(table), text)):
        return None
    columns = {at: column.chunk(0) for at, column in zip(used, table.columns, strict=True)}
    openings = first_bytes(columns[0])
    if ((openings <= ord(" ")) | (openings == ord("#"))).any():
        return None
    if delimiter == SPACES and any(
        pc.min(pc.binary_length(cells)).as_py() == 0 for cells in columns.values()
    ):
        return None
    by_role = {role: columns[at] for role, at in roles.items()}
    return Cells(by_role, np.arange(1, len(table) + 1), len(table), line_finder(text))


def _parse(text: Text, delimiter: str, width: int, used: list[int], quoted: bool) -> pa.Table | None:
    names = [str(at) for at in range(width)]
    try:
        return csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            csv.ParseOptions(delimiter=delimiter, quote_char=quoted and '"', ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.binary()), include_columns=[names[at] for at in used]
            ),
        )
    except pa.ArrowInvalid:
        return None


def _quotes_are_strict(data: Array, delimiter: str) -> bool:
    """Whether quotes open and close by turns, each right beside a separator or another quote."""
    quotes = np.flatnonzero(data == QUOTE)
    may_touch = np.zeros(256, bool)
    may_touch[list(b'"\r\n' + delimiter.encode())] = True
    quotes[0::2] -= 1
    quotes[1::2] += 1
    return len(quotes) % 2 == 0 and bool(may_touch.take(data.take(quotes)).all())


def _has_one_line_each(rows: int, text: Text) -> bool:
    data = np.frombuffer(text, np.uint8)
    feeds = data == ord("\n")
    has_lone_return = b"\r" in text and np.greater(data[:-1] == ord("\r"), feeds[1:]).any()
    return np.count_nonzero(feeds) == rows and not has_lone_return
