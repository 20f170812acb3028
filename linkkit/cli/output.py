"""Standard output and `-o`: tables and summaries."""

import functools
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast, get_args

import click

from linkkit.cli.base import bundle, section
from linkkit.cli.values import COUNT, FILE
from linkkit.options import TableFormat

if TYPE_CHECKING:
    import pyarrow as pa

    from linkkit.writers import Stream

TABLE_FORMATS = get_args(TableFormat)
_EXTENSIONS = {
    ".tsv": "tsv", ".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
    ".parquet": "parquet",
}  # fmt: skip
_CODECS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}


@dataclass(frozen=True)
class Output:
    """Where results go, and in what form."""

    output: str | None = None
    format: str | None = None
    header: bool = False
    limit: int | None = None

    @property
    def file(self) -> str | None:
        return None if self.output == "-" else self.output

    @property
    def chosen_format(self) -> str | None:
        """The format that the user asked for, by name or by the file's extension."""
        name = Path((self.file or "").lower())
        return self.format or _EXTENSIONS.get(
            Path(name.stem).suffix if name.suffix in _CODECS else name.suffix
        )

    @property
    def is_for_eyes(self) -> bool:
        return self.file is None and self.format is None and sys.stdout.isatty()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Standard output, or a file that appears only once it is whole."""
        import pyarrow as pa

        from linkkit._runtime import files

        if self.file is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif codec := _CODECS.get(Path(self.file).suffix.lower()):
            with files.replacing(self.file) as sink, pa.CompressedOutputStream(sink, codec) as packed:
                yield packed
        else:
            with files.replacing(self.file) as sink:
                yield sink

    def table(self, table: "pa.Table | Stream") -> None:
        from linkkit.writers import Stream, write_table

        rows = table if isinstance(table, Stream) else Stream.of(table)
        if self.is_for_eyes:
            from linkkit.cli.terminal import show_table

            show_table(rows, self.limit)
            return
        format = cast(TableFormat, self.chosen_format or "tsv")
        if format == "parquet" and self.file is None and sys.stdout.isatty():
            raise click.UsageError(
                "Parquet is not for a terminal; give -o FILE.", click.get_current_context()
            )
        with self.open() as sink:
            write_table(rows.head(self.limit), sink, format, self.header)

    def json(self, value: object) -> None:
        with self.open() as sink:
            sink.write(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")

    def summary(self, facts: Mapping[str, object], as_json: bool) -> None:
        """A few named values: a JSON object, or a `name, value` row for each."""
        import pyarrow as pa

        if as_json:
            self.json(facts)
        elif self.is_for_eyes:
            from linkkit.cli.terminal import show_summary

            show_summary(facts)
        else:
            values = [None if value is None else str(value) for value in facts.values()]
            self.table(pa.table({"name": list(facts), "value": pa.array(values, pa.string())}))


output_option = section("Output")
file_option = output_option("-o", "--output", type=FILE, help="Write here; it is replaced only once whole.")
header_option = output_option("--header", is_flag=True, help="Name the columns in TSV and CSV.")
format_option = output_option(
    "--format", type=click.Choice(TABLE_FORMATS), help="Default: by the extension of -o, else tsv."
)
limit_option = output_option("-n", "limit", type=COUNT, metavar="N", help="Keep the first N rows.")


def json_option(command: Callable[..., None]) -> Callable[..., None]:
    """Passes `as_json`, which an -o that ends in .json sets too."""

    @functools.wraps(command)
    def deciding(as_json: bool, **arguments: object) -> None:
        given = click.get_current_context().params
        by_extension = not given.get("format") and str(given.get("output")).lower().endswith(".json")
        command(as_json=as_json or by_extension, **arguments)

    declared: Callable[..., None] = output_option("--json", "as_json", is_flag=True, help="Print JSON.")(
        deciding
    )
    return declared


table_output = bundle("out", Output, limit_option, file_option, format_option, header_option)
"""Passes an `Output` as `out`."""
whole_table_output = bundle("out", Output, file_option, format_option, header_option)
"""The same without `-n`, for commands in which it means something else."""
