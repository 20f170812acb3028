"""Writing tables as TSV, CSV, JSON, Parquet, Excel or a fetch list. Users' text always stays text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Self, get_args

import pyarrow as pa

from linkkit._runtime import files, resources
from linkkit._runtime.arrays import Ints, spans
from linkkit._runtime.files.formats import TABLE_FORMATS, codec_of
from linkkit.errors import UsageError
from linkkit.options import FetchListFormat, StrPath
from linkkit.writers.text import LINE_FORMATS, fetch_list_lines, json_items

BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Stream:
    """A table that is made batch by batch, once, because it may not fit in memory."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    row_count: int | None = None

    @classmethod
    def of(cls, table: "pa.Table | Stream | dict[str, Any]") -> "Stream":
        if isinstance(table, Stream):
            return table
        table = pa.table(table) if isinstance(table, dict) else table
        return cls(table.schema, table.to_batches(BATCH_ROWS), table.num_rows)

    @classmethod
    def in_order(cls, rows: Ints, batch: Callable[[Ints], pa.RecordBatch]) -> Self:
        """These rows, given a function that makes the batch for any of them."""
        batches = (batch(rows[span]) for span in spans(len(rows), BATCH_ROWS))
        return cls(batch(rows[:0]).schema, batches, len(rows))

    def head(self, count: int | None) -> "Stream":
        """The first rows; later batches are never made."""
        if count is None:
            return self

        def first(left: int) -> Iterator[pa.RecordBatch]:
            for batch in self.batches if left else ():
                yield batch.slice(0, left)
                left -= batch.num_rows
                if left <= 0:
                    return

        total = None if self.row_count is None else min(count, self.row_count)
        return Stream(self.schema, first(count), total)

    def to_table(self) -> pa.Table:
        return pa.Table.from_batches(self.batches, self.schema)


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """`files.replacing`, with the compression that the file's extension names."""
    with files.replacing(path) as sink:
        if codec := codec_of(path):
            with pa.CompressedOutputStream(sink, codec) as compressed:
                yield compressed
        else:
            yield sink


def save_table(
    table: pa.Table | Stream, path: StrPath, *, format: str | None = None, header: bool = False
) -> None:
    """Write a table in the format that its extension names, or else as TSV.

    The formats are tsv, csv, jsonl, json, parquet and xlsx. A further .gz, .zst or .bz2 compresses the file.
    It appears only once it is whole, and never in a store or over an input.
    """
    format = format or files.format_of(path, TABLE_FORMATS) or "tsv"
    with open_output(path) as sink:
        write_table(Stream.of(table), sink, format, header)


def write_table(table: Stream, sink: BinaryIO, format: str, header: bool = False) -> None:
    """`header` applies to TSV, CSV and `urls`."""
    if header and format in ("tsv", "csv", "urls"):
        write_table(Stream.of({name: [name] for name in table.schema.names}), sink, format)
    if format in LINE_FORMATS:
        sink.writelines(resources.imap(LINE_FORMATS[format], table.batches))
    elif format in get_args(FetchListFormat):
        sink.writelines(fetch_list_lines(table.batches, table.row_count, format))
    elif format == "json":
        sink.write(b"[")
        for number, text in enumerate(resources.imap(json_items, filter(len, table.batches))):
            sink.write(text if number else text[1:])  # no comma comes before the first item
        sink.write(b"\n]\n")
    elif format == "parquet":
        import pyarrow.parquet as pq

        with pq.ParquetWriter(sink, table.schema, compression="zstd") as writer:
            for batch in table.batches:
                writer.write_batch(batch)
    elif format == "xlsx":
        from linkkit.writers import excel

        excel.check_row_count(table.row_count or 0)
        excel.write_workbook(table.schema, table.batches, sink)
    else:
        raise UsageError(f"`format` cannot be {format!r}; choose from {', '.join(TABLE_FORMATS)}")
