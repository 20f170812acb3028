"""Parquet, with a row for each link or for each page with a list of links."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from linkkit._runtime import resources
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.exports import advertools
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import Cells
from linkkit.readers.fields.headers import ColumnError
from linkkit.readers.fields.values import Numerals, link_rows
from linkkit.readers.io.streams import ByteStream, random_access
from linkkit.readers.records import typed
from linkkit.readers.rows import Piece, Rows

_BATCH_LINKS = 1 << 16
_BATCH_PAGES = 1 << 10


def read(stream: ByteStream, options: ReadOptions) -> tuple[str, Iterator[Piece]]:
    return "parquet", _pieces(stream, options)


def table_cells(stream: ByteStream, find: Callable[[Sequence[str]], dict[str, int]]) -> Iterator[Cells]:
    """The columns of a side file that `find` picks from its names."""
    with _opened(stream) as file:
        names = file.schema_arrow.names
        roles = {role: names[at] for role, at in find(names).items()}
        for batch in _batches(file, list(roles.values())):
            yield typed.table_cells({role: batch[name] for role, name in roles.items()})


def _pieces(stream: ByteStream, options: ReadOptions) -> Iterator[Piece]:
    if not stream.peek(1):
        return
    with _opened(stream) as file:
        names = file.schema_arrow.names
        if advertools.is_page(names):
            used = [name for name in names if advertools.is_used(name)]
            yield from (partial(_crawled_pages, batch, options) for batch in _batches(file, used))
            return
        roles = headers.link_roles(names, options, lists=True)
        used = [names[at] for at in roles.values()]
        for batch in _batches(file, used):
            yield partial(_links, stream.name, batch.select(used), list(roles), options)


def _links(file: str, batch: pa.RecordBatch, roles: list[str], options: ReadOptions) -> Rows:
    try:
        cells = typed.link_cells(batch, {role: at for at, role in enumerate(roles)}, options)
        return link_rows(cells, Numerals(file, options.decimal))
    except (ColumnError, pa.ArrowNotImplementedError) as error:
        raise InputError(file, str(error)) from None


def _crawled_pages(batch: pa.RecordBatch, options: ReadOptions) -> Rows:
    rows = RowBuilder(options.anchors)
    for line, page in enumerate(batch.to_pylist(), 1):
        advertools.add_page(rows, line, page)
    return rows.finish(len(batch))


def _batches(file: pq.ParquetFile, names: list[str]) -> Iterator[pa.RecordBatch]:
    of_pages = "links_url" in names or any(
        typed.is_list(column.type) for column in file.schema_arrow if column.name in names
    )
    rows = _BATCH_PAGES if of_pages else _BATCH_LINKS
    yield from file.iter_batches(rows, columns=names, use_threads=resources.threads() > 1)


@contextmanager
def _opened(stream: ByteStream) -> Iterator[pq.ParquetFile]:
    with random_access(stream) as file:
        try:
            with pq.ParquetFile(
                stream.plain_path or file,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            ) as parquet:
                yield parquet
        except ColumnError as error:
            raise InputError(stream.name, str(error)) from None
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = " ".join(str(error).split())[:200]
            problem = f"is damaged or cut short, and `salvage` cannot mend Parquet ({cause}); get it again"
            raise InputError(stream.name, problem) from None
