"""An input split: what one task reads, with the local engine's readers. It is a file or a range of one."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

import pyarrow as pa

from linkkit.errors import InputError, LinkkitError
from linkkit.ingest.collect import FactCollector
from linkkit.ingest.encode import REJECT_SCHEMA
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import Input, open_input
from linkkit.readers.sidefiles.vertices import Vertices
from linkkit.readers.splits import LinkTable, open_split, splittable_table
from linkkit.resolve.facts import Facts
from linkkit.spark.runtime.failures import captured_warnings
from linkkit.spark.runtime.shared import Shared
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
    vertices: Shared[Vertices] | None = None
    """The names of the ids, if the file is a numeric edge list."""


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


def file_splits(whole: Split, split_bytes: int, options: ReadOptions) -> list[Split]:
    """Only plain delimited text on a local disk can be entered in the middle."""
    if (
        whole.size <= split_bytes
        or not whole.path
        or (table := splittable_table(whole.name, options)) is None
    ):
        return [whole]
    count = -(-whole.size // split_bytes)
    bounds = [whole.size * at // count for at in range(count + 1)]
    return [replace(whole, start=start, size=stop - start, table=table) for start, stop in pairwise(bounds)]


def vertex_splits(vertices: Shared[Vertices], size: int) -> list[Split]:
    """The list of vertices as input 0, so that those with no links are nodes too. Each split has `size`."""
    source = vertices.get().as_input()
    starts = range(0, sum(1 for _ in source.pieces), _VERTEX_PIECES)
    return [Split(0, source.name, source.name, size, start, vertices=vertices) for start in starts]


def read_split(summary: SplitSummary, options: ReadOptions) -> Generator[Facts, None, None]:
    """The facts of `summary.split`. The summary gives the kind of node if it is known, and is filled in."""
    split, path = summary.split, str(summary.split.path)
    # Only the first rows of a file decide its kind.
    options = replace(options, nodes=summary.kind) if split.start else options
    collector = FactCollector(options, Manifest(summary.kind), lambda sealed: sealed)
    try:
        with captured_warnings(summary.warnings), _opened(split, options) as source:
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


def digest_of(split: Split, options: ReadOptions) -> str:
    """The digest that a split's file would have had, if one task had read all of it."""
    with _opened(replace(split, table=None), options) as source:
        for _ in source.pieces:
            pass
        return source.digest()


@contextmanager
def _opened(split: Split, options: ReadOptions) -> Iterator[Input]:
    vertices = split.vertices.get() if split.vertices else None
    if vertices and not split.number:
        source = vertices.as_input()
        yield replace(source, pieces=islice(source.pieces, split.start, split.start + _VERTEX_PIECES))
        return
    if not (split.path and os.path.exists(split.path)):
        problem = "an executor cannot see it; put it where every machine of the cluster can"
        raise InputError(split.name, problem)
    if split.table:
        opening = open_split(split.path, split.table, split.start, split.start + split.size)
    else:
        opening = open_input(split.path, options)
    with opening as source:
        yield vertices.name_ends(source) if vertices else source
