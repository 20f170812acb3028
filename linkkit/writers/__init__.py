"""Tables out: as TSV, CSV, JSON Lines or Parquet, with users' text kept as text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self

import pyarrow as pa

from linkkit._runtime import resources
from linkkit.options import TableFormat
from linkkit.writers.text import LINE_FORMATS

BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Stream:
    """A table that is made batch by batch, once, because it may not fit in memory."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    row_count: int | None = None

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(table.schema, table.to_batches(BATCH_ROWS), table.num_rows)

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


def write_table(table: Stream, sink: BinaryIO, format: TableFormat, header: bool = False) -> None:
    """`header` applies to TSV and CSV; the other formats name their columns anyway."""
    if format == "parquet":
        import pyarrow.parquet as pq

        with pq.ParquetWriter(sink, table.schema, compression="zstd") as writer:
            for batch in table.batches:
                writer.write_batch(batch)
        return
    lines = LINE_FORMATS[format]
    if header and format != "jsonl":
        sink.write(lines(pa.record_batch({name: [name] for name in table.schema.names})))
    for text in resources.imap(lines, table.batches):
        sink.write(text)
