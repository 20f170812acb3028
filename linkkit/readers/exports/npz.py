"""A sparse matrix as scipy or `linkkit build -o` saves it, with any table of its nodes beside it."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit._runtime import files, resources
from linkkit._runtime.arrays import spans, string_buffers
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.fields.cells import ENDS, Cells, sharing_dictionary
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.redaction import shown
from linkkit.readers.fields.values import link_rows
from linkkit.readers.formats import Contents
from linkkit.readers.io import zips
from linkkit.readers.io.streams import ByteStream, random_access
from linkkit.readers.rows import Piece, Rows
from linkkit.readers.sidefiles.vertices import Vertices, listed_nodes

_PIECE_LINKS = 1 << 21
_BYTES_PER_NODE = 32
# A file of a few bytes can claim any shape, and naming its nodes would take minutes.
_MOST_BARE_NODES, _MOST_NODES_PER_LINK = 10_000_000, 100


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    """The entry in row i and column j is a link from i to j. `vertices` may name the nodes instead."""
    matrix = _load(stream)
    if matrix.shape[0] > max(_MOST_BARE_NODES, _MOST_NODES_PER_LINK * matrix.nnz):
        problem = f"the matrix has {matrix.shape[0]:,} rows and only {matrix.nnz:,} entries"
        problem += ", and each row would be a node; save its links as an edge list"
        raise InputError(stream.name, problem)
    ids = np.arange(matrix.shape[0])
    table = Path(stream.name).with_suffix(".nodes.tsv")
    if stream.path and table.is_file() and not options.vertices:
        files.protect(table)
        # The table has names as linkkit holds them, so none is a reversed host.
        names = Vertices([str(table)], ReadOptions(nodes="name")).names_of(ids).cast(pa.string())
    else:
        names = pa.array(ids).cast(pa.string())
    pieces = _pieces(matrix, names, Notation(stream.name), lists_nodes=not options.vertices)
    return Contents("npz", pieces, context=files.checksum(*string_buffers(names)))


def _load(stream: ByteStream) -> Any:
    from scipy.sparse import load_npz

    with random_access(stream) as file:
        try:
            resources.require_memory(2 * zips.unpacked_size(file), f"{stream.name}: the matrix")
            matrix = load_npz(file)
        except (*zips.DAMAGE, KeyError, TypeError) as error:
            problem = f"is damaged, or is not a sparse matrix from scipy's save_npz ({shown(error, 100)})"
            raise InputError(stream.name, problem) from None
    return matrix_entries(stream.name, matrix)


def matrix_entries(name: str, matrix: Any) -> Any:
    """A scipy matrix in coordinate form, once it is known to be safe to convert and fit for a graph."""
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        shape = " by ".join(f"{length:,}" for length in matrix.shape)
        raise InputError(name, f"the matrix is {shape}, of {matrix.dtype}; a graph's is square and real")
    resources.require_memory(_BYTES_PER_NODE * matrix.shape[0], f"{name}: the matrix")
    try:
        if hasattr(matrix, "indptr"):  # scipy trusts these, and would write out of bounds
            offsets, rows = matrix.indptr, matrix.shape[0] // getattr(matrix, "blocksize", [1])[0]
            is_whole = len(offsets) == rows + 1 and offsets[-1] <= len(matrix.indices) == len(matrix.data)
            if not is_whole or offsets[0] or (offsets[1:] < offsets[:-1]).any():
                raise ValueError("indptr does not rise from 0 to the number of entries")
        return matrix.tocoo(copy=False)
    except ValueError as error:
        raise InputError(name, f"the matrix is damaged ({shown(error, 100)})") from None


def _pieces(
    matrix: Any, names: pa.Array, notation: Notation, lists_nodes: bool
) -> Generator[Piece, None, None]:
    is_weighted = (matrix.data != 1).any()

    def links(span: slice) -> Rows:
        ends = sharing_dictionary(names, [matrix.row[span], matrix.col[span]])
        columns = dict(zip(ENDS, ends, strict=True))
        if is_weighted:
            columns["weight"] = pa.array(matrix.data[span].astype(np.float64))
        return link_rows(Cells.numbered(columns), notation)

    yield from (partial(links, span) for span in spans(matrix.nnz, _PIECE_LINKS))
    if lists_nodes:
        is_isolated = np.ones(len(names), bool)
        is_isolated[matrix.row] = is_isolated[matrix.col] = False
        yield from listed_nodes(names.filter(is_isolated))
