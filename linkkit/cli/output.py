"""Standard output and `-o`: tables and summaries."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from linkkit import api
from linkkit._runtime import files
from linkkit._runtime.files.formats import TABLE_FORMATS as TABLE_FORMATS
from linkkit._runtime.files.formats import extension_of, format_of
from linkkit.cli.options import OUTPUT, bundle, section

if TYPE_CHECKING:
    import pyarrow as pa

_BINARY_FORMATS = ("parquet", "xlsx")


@dataclass(frozen=True)
class Output:
    """Where results go, and in what form."""

    output: str | None = None
    format: str | None = None
    header: bool = False
    limit: int | None = None
    as_json: bool = False

    @property
    def file(self) -> str | None:
        return None if self.output == "-" else self.output

    @property
    def is_json(self) -> bool:
        """Whether a command that takes `--json` was given it, or an -o that ends in .json."""
        return self.as_json or (not self.format and extension_of(self.file or "") == ".json")

    @property
    def chosen_format(self) -> str | None:
        """The table format that the user asked for, by name or by the file's extension."""
        return self.format or self.named_format(*TABLE_FORMATS)

    def named_format(self, *formats: str) -> str | None:
        """Which of these the file's extension names. The extension of any other format is refused."""
        return format_of(self.file or "", formats)

    @property
    def is_terminal(self) -> bool:
        """Whether the output goes to a terminal with no format chosen, and so is an aligned table."""
        return self.file is None and self.format is None and not self.as_json and sys.stdout.isatty()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Standard output, or a file that appears once the command has succeeded."""
        from linkkit.writers import open_output

        if self.file is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            with open_output(self.file) as sink:
                yield sink

    def table(self, table: "pa.Table | api.Stream | dict[str, Any]") -> None:
        from linkkit.writers import write_table

        rows = api.Stream.of(table)
        if self.is_terminal:
            from linkkit.cli.terminal import show_table

            show_table(rows, self.limit)
            return
        format = "json" if self.as_json else self.chosen_format or "tsv"
        if format in _BINARY_FORMATS and self.file is None and sys.stdout.isatty():
            raise click.UsageError(f"A terminal cannot show {format}; give -o FILE.")
        with self.open() as sink:
            write_table(rows.head(self.limit), sink, format, self.header)

    def rows(self, table: "pa.Table | dict[str, Any]") -> None:
        """A small table, or its rows as a JSON array."""
        if self.is_json:
            self.json(api.Stream.of(table).head(self.limit).to_table().to_pylist())
        else:
            self.table(table)

    def whole(self, table: "pa.Table | dict[str, Any]") -> None:
        """A table of measures. A terminal shows all its rows, but leaves out the empty columns."""
        if self.is_terminal:
            from linkkit.cli.terminal import show_whole

            show_whole(api.Stream.of(table).to_table())
        else:
            self.rows(table)

    def json(self, value: object) -> None:
        self.named_format("json")
        with self.open() as sink:
            sink.write(json.dumps(value, indent=2, allow_nan=False, check_circular=False).encode() + b"\n")

    def html(self, page: str) -> None:
        self.named_format("html")
        with self.open() as sink:
            sink.write(page.encode(errors="backslashreplace"))

    def summary(self, facts: Mapping[str, object]) -> None:
        """A few named values: a JSON object, or a `name, value` row for each."""
        if self.is_json:
            self.json(facts)
        elif self.is_terminal:
            from linkkit.cli.terminal import show_summary

            show_summary(facts)
        else:
            values = [None if value is None else str(value) for value in facts.values()]
            self.table({"name": list(facts), "value": values})


class _TableOutput(Output):
    def __init__(self, **fields: Any) -> None:
        """Refuse an -o such as NAME.html, which is not a table format, before the command does its work."""
        super().__init__(**fields)
        if not self.format:
            self.named_format(*TABLE_FORMATS)


def keep_outputs() -> None:
    """Put the outputs in place now, for a command that is about to fail because of what they say."""
    files.commit()


output_option = section(OUTPUT)
file_option = output_option("-o --output PATH", "Write to this file, if the command succeeds.")
header_option = output_option("--header", "Name the columns in TSV and CSV.")
limit_option = output_option("-n N", "Keep the first N rows.", "limit")
json_option = output_option("--json", "Print JSON.", "as_json")


def format_option(*formats: str, default: str = "tsv") -> Any:
    text = f"$choices. Default: by the extension of -o, else {default}."
    return output_option("--format FORMAT", text, type=click.Choice(formats))


def table_output(limit: bool = True, json: bool = False, cls: type[Output] = _TableOutput) -> Any:
    """The `Output` of a command that prints a table. In some, `-n` is no limit, but means something else."""
    always = file_option, format_option(*TABLE_FORMATS), header_option
    return bundle(cls, *([limit_option] if limit else []), *always, *([json_option] if json else []))
