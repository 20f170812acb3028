"""Opening an input of any format, or one byte range of it, so that several processes can share a file."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from linkkit._runtime import files
from linkkit.errors import UsageError
from linkkit.options import STDIN, ReadOptions, StrPath
from linkkit.readers.delimited.links import LinkTable
from linkkit.readers.delimited.pieces import range_pieces
from linkkit.readers.fields.partitions import partition_columns, partition_values, with_constants
from linkkit.readers.formats import DELIMITED, Contents, Format, identify
from linkkit.readers.io import processes
from linkkit.readers.io.paths import expand_paths
from linkkit.readers.io.streams import open_stream
from linkkit.readers.rows import Input, Piece
from linkkit.readers.sidefiles.vertices import Vertices


def open_inputs(patterns: Iterable[StrPath], options: ReadOptions) -> Iterator[Input]:
    """Each file that the patterns name, open until the next is drawn. Any vertices come first."""
    paths = expand_paths(patterns)
    if [*paths, *options.vertices].count(STDIN) > 1:
        raise UsageError("standard input (-) can be read only once")
    vertices = Vertices(expand_paths(options.vertices), options) if options.vertices else None
    if vertices:
        yield vertices.as_input()
    try:
        for path in paths:
            with open_input(path, options) as opened:
                yield vertices.name_ends(opened) if vertices else opened
    finally:
        processes.stop_all()


@contextmanager
def open_input(path: str, options: ReadOptions) -> Iterator[Input]:
    """A file, a pipe, standard input or a folder of HTML."""
    if os.path.isdir(path):
        from linkkit.readers.folders import open_folder

        yield open_folder(path, options)
        return
    with open_stream(path, options.salvage) as (stream, digest):
        form, stream = identify(stream, options)
        contents = form.module.read(stream, options)
        with closing(contents.pieces):
            yield _as_input(stream.name, form, contents, digest, options)


def splittable_table(path: str, options: ReadOptions) -> LinkTable | None:
    """How to read a file that can be entered at any byte, as uncompressed delimited text can; else None."""
    with open_stream(path, options.salvage, quietly=True) as (stream, _):
        form, stream = identify(stream, options)
        table = LinkTable(stream, options) if form == DELIMITED and stream.plain else None
    return table if table and not table.is_export else None


@contextmanager
def open_split(path: str, table: LinkTable, start: int, stop: int) -> Iterator[Input]:
    """The records of a byte range, with no digest. Ranges that lie end to end give each record once."""
    with open_stream(path, quietly=True) as (stream, _):
        assert stream.plain
        contents = table.contents(range_pieces(stream.plain, table.layout, start, stop))
        yield _as_input(path, DELIMITED, contents, str, table.notation.options)


def _as_input(
    name: str, form: Format, contents: Contents, digest: Callable[[], str], options: ReadOptions
) -> Input:
    """A file's contents, with the columns that the Hive partitions in its path give."""
    pieces: Iterator[Piece] = contents.pieces
    if constants := partition_columns(name, options):
        pieces = (partial(with_constants, piece, constants) for piece in pieces)
    # Two partitions may hold the same bytes, and are different inputs all the same.
    context = contents.context + "".join(f"/{key}={value}" for key, value in partition_values(name).items())

    def whole_digest() -> str:
        return files.checksum(digest().encode(), os.fsencode(context)) if context else digest()

    return Input(name, contents.format, pieces, whole_digest, contents.kind or form.kind, form.unit)
