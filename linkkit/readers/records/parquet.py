"""Parquet, with a row for each link or for each page with a list of links."""

import mmap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from linkkit._runtime import resources
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.fields.cells import Cells
from linkkit.readers.fields.partitions import partition_values
from linkkit.readers.formats import Contents
from linkkit.readers.io.streams import ByteStream, random_access
from linkkit.readers.records import typed
from linkkit.readers.records.columnar import ColumnarTable

_BATCH_LINKS = 1 << 16
_BATCH_PAGES = 1 << 10
_SMALL_BYTES = 1 << 20


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    return Contents("parquet", _open(stream).pieces(options))


def table_cells(stream: ByteStream, find: Callable[[Sequence[str]], dict[str, int]]) -> Iterator[Cells]:
    """The columns of a side file that `find` picks from its names."""
    table = _open(stream)
    return table.side_cells(find(table.schema.names))


def _open(stream: ByteStream) -> ColumnarTable:
    """The file's own columns, and one for each Hive partition in its path."""
    with random_access(stream) as file, _damage_named(stream.name):
        # Both kinds of source outlive this block, and can be read by several threads at once.
        if stream.plain:
            source = pa.OSFile(stream.path)
        else:
            source = pa.py_buffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
        schema = pq.read_schema(source)
    constants = {
        name: value for name, value in partition_values(stream.name).items() if name not in schema.names
    }
    whole = pa.schema([*schema, *((name, pa.string()) for name in constants)])

    def batches(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        fields = [whole.field(at) for at in positions]
        stored = [field.name for field in fields if field.name not in constants]
        of_pages = "links_url" in stored or any(typed.is_list(field.type) for field in fields)
        with _damage_named(stream.name):
            # A small file's texts stay encoded, so that their size is known before they are repeated.
            flat = [name for name in stored if not pa.types.is_nested(schema.field(name).type)]
            encoded = flat if stream.least_size < _SMALL_BYTES else None
            parquet = pq.ParquetFile(
                source,
                read_dictionary=encoded,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            rows = _BATCH_PAGES if of_pages else _BATCH_LINKS
            for batch in parquet.iter_batches(rows, columns=stored, use_threads=resources.threads() > 1):
                columns = {name: pa.repeat(value, len(batch)) for name, value in constants.items()}
                columns |= dict(zip(batch.schema.names, batch.columns, strict=True))
                yield pa.record_batch({field.name: columns[field.name] for field in fields})

    return ColumnarTable(stream.name, whole, batches)


@contextmanager
def _damage_named(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(str(error).split())[:200]
        problem = f"is damaged or cut short, and `salvage` cannot mend Parquet ({cause}); get it again"
        raise InputError(file, problem) from None
