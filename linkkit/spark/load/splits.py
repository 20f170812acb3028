"""An input split: what one task reads, with the local engine's readers. It is a file or a range of one."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

import pyarrow as pa

from linkkit.errors import InputError, LinkkitError
from linkkit.ingest.collect import FactCollector
from linkkit.ingest.encode import REJECT_SCHEMA
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import Input, open_input
from linkkit.readers.delimited.links import LinkTable
from linkkit.readers.inputs import open_split, splittable_table
from linkkit.readers.sidefiles.vertices import Vertices
from linkkit.resolve.facts import Facts
from linkkit.spark.runtime.failures import captured_warnings
from linkkit.spark.runtime.paths import as_local
from linkkit.store.manifest import Manifest, RowCounts

_VERTEX_PIECES = 4  # in a split


@dataclass(frozen=True)
class Split:
    number: int
    """Its file's place among the inputs. Input 0 is the list of vertices, whose `start` counts pieces."""
    name: str
    path: str | None
    """None for a remote file, until a task has a copy of it."""
    size: int
    start: int = 0
    table: LinkTable | None = None
    """How to read the file, if this is only a range of its bytes."""


@dataclass
class SplitSummary:
    """What the driver needs to know of a split, to judge the inputs as a whole."""

    split: Split
    kind: NodeKind | None = None
    format: str = ""
    unit: str = "line"
    digest: str = ""
    flags: list[str] = field(default_factory=list)
    """The flags of its `Reading` that are set."""
    counts: RowCounts = field(default_factory=RowCounts)
    first_reject: pa.Table = field(default_factory=REJECT_SCHEMA.empty_table)
    line_count: int = 0
    warnings: list[str] = field(default_factory=list)
    error: LinkkitError | None = None
    """Bad input is reported here, since raising would only make Spark read it again."""


@dataclass(frozen=True)
class SplitReader:
    options: ReadOptions
    vertices: Callable[[], Vertices] | None
    """Gives the names of the ids, if the files are numeric edge lists."""

    def splits(self, sizes: dict[str, int], most: int) -> Iterator[Split]:
        """Cut files to `most` bytes. Only plain delimited text on a local disk can be entered midway."""
        if self.vertices:  # they are an input too, so that those with no links are nodes
            source = self.vertices().as_input()
            for start in range(0, sum(1 for _ in source.pieces), _VERTEX_PIECES):
                yield Split(0, source.name, source.name, most, start)
        for number, (name, size) in enumerate(sizes.items(), 1):
            path = as_local(name) and os.path.abspath(name)
            table = splittable_table(name, self.options) if path and size > most else None
            count = -(-size // most) if table else 1
            for start, stop in pairwise(size * at // count for at in range(count + 1)):
                yield Split(number, name, path, stop - start, start, table)

    def read(self, summary: SplitSummary) -> Generator[Facts, None, None]:
        """The facts of a split. The summary gives the kind of node if it is known, and is filled in."""
        split, path = summary.split, str(summary.split.path)
        # Only the first rows of a file decide its kind.
        options = replace(self.options, nodes=summary.kind) if split.start else self.options
        collector = FactCollector(options, Manifest(summary.kind), lambda sealed: sealed)
        try:
            with captured_warnings(summary.warnings), self._opened(split) as source:
                reading = collector.begin(source)
                for facts in collector.read(source, reading):
                    summary.kind = collector.kind
                    yield facts
                summary.kind, summary.format, summary.unit = collector.kind, source.format, source.unit
                summary.digest, summary.counts = source.digest(), reading.counts
        except InputError as error:
            summary.error = InputError(error.file.replace(path, split.name), error.problem, error.line)
        except LinkkitError as error:
            summary.error = error
        else:
            summary.flags = [name for name, value in vars(reading).items() if value is True]
            summary.first_reject = reading.rejects.table.slice(0, 1)
            summary.line_count = reading.rejects.line_count
            summary.warnings = [warning.replace(path, split.name) for warning in summary.warnings]

    def digest(self, split: Split) -> str:
        """The digest that a split's file would have had, if one task had read all of it."""
        with self._opened(replace(split, table=None)) as source:
            for _ in source.pieces:
                pass
            return source.digest()

    @contextmanager
    def _opened(self, split: Split) -> Iterator[Input]:
        if self.vertices and not split.number:
            source = self.vertices().as_input()
            yield replace(source, pieces=islice(source.pieces, split.start, split.start + _VERTEX_PIECES))
            return
        if not (split.path and os.path.exists(split.path)):
            problem = "an executor cannot see it; put it where every machine of the cluster can"
            raise InputError(split.name, problem)
        if split.table:
            opening = open_split(split.path, split.table, split.start, split.start + split.size)
        else:
            opening = open_input(split.path, self.options)
        with opening as source:
            yield self.vertices().name_ends(source) if self.vertices else source
