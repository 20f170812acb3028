"""`--spark`: the options, the connection, and where results go."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from linkkit.cli.inputs import GraphSource
from linkkit.cli.options import bundle, section
from linkkit.cli.output import Output
from linkkit.errors import UsageError

if TYPE_CHECKING:
    from linkkit.api.spark import Result, SparkGraph

_INSTEAD = {"threads": "spark.executor.cores", "memory": "spark.executor.memory"}
_TEXT_FILES = (".txt", ".json", ".list", ".urls")


@dataclass(frozen=True)
class Spark:
    """The options of `--spark`. An instance is true if the command is to run on Spark."""

    master: str | None = None
    settings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.settings and self.master is None:
            raise UsageError("--spark-conf is used only with --spark")
        if not all("=" in setting for setting in self.settings):
            raise UsageError("--spark-conf takes KEY=VALUE")

    def __bool__(self) -> bool:
        return self.master is not None

    @contextmanager
    def load(self, source: GraphSource, out: Output | None) -> Iterator["SparkGraph"]:
        """The graph on the cluster. `out` is where a table will go: a bad place is refused at once."""
        from linkkit.api import spark

        for option, setting in _INSTEAD.items():
            if option in click.get_current_context().meta:
                raise UsageError(f"--{option} is not supported with --spark; use --spark-conf {setting}=...")
        if out and (folder := parquet_folder(out)):
            spark.check_replaceable(folder, [source.path, *source.reading.vertices])
        elif out and out.file and "://" in out.file:
            raise UsageError(
                f"-o {out.file}: only Parquet can be written there; leave out --format and the extension"
            )
        conf = dict(setting.split("=", 1) for setting in self.settings)
        with spark.connect(self.master or "", conf) as cluster:
            yield spark.load(cluster, source.path, source.options, source.reading)


def parquet_folder(out: Output) -> str | None:
    """The folder that the executors write Parquet to: `-o`, unless that is a device or asks for text."""
    if out.file is None or (
        os.path.exists(out.file) and not (os.path.isfile(out.file) or os.path.isdir(out.file))
    ):
        return None
    format = out.chosen_format or ("text" if out.file.lower().endswith(_TEXT_FILES) else "parquet")
    return out.file if format == "parquet" else None


def write_result(result: "Result", out: Output) -> None:
    if folder := parquet_folder(out):
        result.write_parquet(folder)
    else:
        out.table(result.stream())


_spark = section("Running on Spark")
spark_options = bundle(
    Spark,
    _spark(
        "--spark MASTER",
        "Run on Spark. -o is then a Parquet folder, unless its extension or --format says text.",
        "master",
    ),
    _spark("--spark-conf KEY=VALUE", "A setting for Spark.", "settings"),
)
