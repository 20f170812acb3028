"""Matrix Market's coordinate format. The entry in row i and column j is a link from i to j."""

import re
from collections.abc import Generator
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import to_numpy
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.pieces import cell_pieces
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.fields.cells import ENDS, CellPiece, whole_numbers
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.formats import Contents
from linkkit.readers.io.chunks import size_of_lines, without_boms
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.records.typed import encoded_ids
from linkkit.readers.rows import Piece, Rows

_BANNER = re.compile(
    rb"\s*%%?matrixmarket\s+matrix\s+coordinate\s+(real|double|(?:unsigned-)?integer|pattern)"
    rb"\s+(general|symmetric)\b"
)
_SIZE = re.compile(rb"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})\s*")


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    file, written = stream.name, head_of(stream)
    head = bytes(without_boms(written))
    if not (banner := _BANNER.match(head[:200].lower())):
        kinds = "real, integer or pattern, and general or symmetric"
        raise InputError(file, f"only a coordinate matrix that is {kinds}, is a graph", 1)
    lines = enumerate(head.splitlines(), 1)
    top, line = next((pair for pair in lines if pair[1].strip() and not pair[1].startswith(b"%")), (1, b""))
    if not (size := _SIZE.fullmatch(line)):
        raise InputError(file, "the numbers of rows, columns and entries should follow the comments", top)
    nodes, columns, entries = map(int, size.groups())
    if nodes != columns:
        raise InputError(file, f"the matrix is {nodes:,} by {columns:,}, and a graph's must be square", top)
    roles = {"source": 0, "target": 1} | ({} if banner[1] == b"pattern" else {"weight": 2})
    top_bytes = size_of_lines(written, top)
    layout = Layout(file, SPACES, roles, len(roles), open_ended=True, top_lines=top, top_bytes=top_bytes)
    parse = partial(_parse, Notation(file, ReadOptions(decimal=".")), nodes, banner[2] == b"symmetric")

    def pieces() -> Generator[Piece, None, None]:
        """They are parsed here, since only the count of their entries shows whether the file is whole."""
        found = 0
        for rows, count in resources.imap(parse, cell_pieces(stream, layout)):
            found += count
            yield partial(replace, rows)
        if found < entries:
            stream.end_early(f"after {found:,} of its {entries:,} entries", options.salvage)

    return Contents("mtx", pieces())


def _parse(notation: Notation, nodes: int, is_symmetric: bool, piece: CellPiece) -> tuple[Rows, int]:
    """A piece's rows, and how many entries it held."""
    cells = piece()
    cells.drop(pc.starts_with(cells.plain("source"), "%"))
    cells.reject_missing(*ENDS)
    entries = len(cells.lines) + len(cells.rejects)
    for role in ENDS:
        indices = whole_numbers(cells.columns[role])
        cells.columns[role] = pa.array(indices)
        cells.reject((indices < 1) | (indices > nodes), f"the {role} is not from 1 to {nodes:,}")
    cells.columns |= encoded_ids(*(to_numpy(cells.columns[end]) for end in ENDS))
    if is_symmetric:
        cells.columns["direction"] = pa.repeat("undirected", len(cells.lines))
    return link_rows(cells, notation), entries
