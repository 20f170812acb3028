"""Input files to batches of facts. Executors read; the driver applies the rules on the inputs as a whole."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial, reduce
from itertools import chain, groupby
from operator import add
from pathlib import Path

import numpy as np

from linkkit._runtime.groups import rows_by_group
from linkkit.errors import UsageError
from linkkit.ingest.collect import FactCollector
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import Input, expand_paths
from linkkit.readers.sidefiles.vertices import Vertices
from linkkit.resolve.seal import in_segment_sizes, seal
from linkkit.spark.load.batches import BatchSummary, FactBatches, as_messages
from linkkit.spark.load.splits import Split, SplitReader, SplitSummary
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.paths import as_local
from linkkit.spark.runtime.shuffle import Message, Messages, report
from linkkit.store.manifest import Manifest

log = logging.getLogger(__name__)

SPLIT_BYTES = (8 << 20, 128 << 20)
"""The least and the most that a task reads, of text that can be split."""


def read_files(cluster: Cluster, sizes: dict[str, int], options: ReadOptions) -> FactBatches:
    """Read the files that have these names and sizes."""
    most = int(np.clip(sum(sizes.values()) // cluster.cores + 1, *SPLIT_BYTES))
    reader = SplitReader(options, _shared_vertices(cluster, options))
    splits = list(reader.splits(sizes, most))
    kind = options.nodes or _kind(cluster, splits, reader)
    work, parts = partial(_read, reader, kind, len(splits)), []
    if remote := [split for split in splits if not split.path]:
        parts.append(_downloaded(cluster, remote, work))
    if local := [split for split in splits if split.path]:
        # A task reads the splits whose middles lie in one stretch of `most` bytes.
        lengths = np.array([split.size for split in local])
        tasks = [
            [local[at] for at in task]
            for task in rows_by_group((lengths.cumsum() - lengths // 2) // most).values()
        ]
        parts.append(cluster.spread(tasks, lambda task: chain.from_iterable(map(work, task))))
    messages = reduce(add, parts).checkpoint()
    reports = messages.reports()
    repeats = _judge(
        cluster, reader, kind, splits, [told for told in reports if isinstance(told, SplitSummary)]
    )
    summary = BatchSummary.combine(told for told in reports if isinstance(told, BatchSummary))
    return FactBatches(kind, messages, summary, repeats)


def _shared_vertices(cluster: Cluster, options: ReadOptions) -> Callable[[], Vertices] | None:
    if not options.vertices:
        return None
    if remote := next((path for path in options.vertices if as_local(path) is None), None):
        raise UsageError(f"`vertices` is read on the driver, which cannot open {remote}; copy it there")
    paths = expand_paths([as_local(path) or path for path in options.vertices])
    return cluster.share(Vertices(paths, options))


def _downloaded(
    cluster: Cluster, splits: list[Split], work: Callable[[Split], Iterable[Message]]
) -> Messages:
    """Work on a local copy of each of some remote files."""

    def on_copy(at: int, content: bytes) -> Iterator[Message]:
        # A folder such as fetched_at=2024-06-01 is a column of the files in it, so the copy needs it too.
        partitions = [name for name in splits[at].name.split("/")[:-1] if "=" in name]
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, *partitions, "copy")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
            yield from work(replace(splits[at], path=str(copy)))

    return cluster.download([split.name for split in splits], on_copy)


def _kind(cluster: Cluster, splits: list[Split], reader: SplitReader) -> NodeKind:
    """The kind of node, from the first facts."""

    def read_head(split: Split) -> SplitSummary:
        with closing(reader.read(summary := SplitSummary(split))) as facts:
            next(facts, None)
        return summary

    for split in (split for split in splits if split.size):
        if split.path:
            head = read_head(split)
        else:
            (head,) = _downloaded(cluster, [split], lambda copy: [report(read_head(copy))]).reports()
        if head.error:
            raise head.error
        if head.kind:
            return head.kind
    return "name"


def _read(reader: SplitReader, kind: NodeKind, split_count: int, split: Split) -> Iterator[Message]:
    summary = SplitSummary(split, kind)
    for parts in in_segment_sizes(reader.read(summary)):
        yield from as_messages(split.number, seal(parts, kind), split_count)
    yield report(summary)


def _judge(
    cluster: Cluster, reader: SplitReader, kind: NodeKind, splits: list[Split], told: list[SplitSummary]
) -> frozenset[int]:
    """Apply the rules on bad rows, as if the driver had read the files. Return the repeated inputs."""
    found = {(summary.split.number, summary.split.start): summary for summary in told}
    summaries = [found.get((split.number, split.start)) or SplitSummary(split) for split in splits]
    files = {number: list(parts) for number, parts in groupby(summaries, lambda part: part.split.number)}
    collector, repeats = FactCollector(reader.options, Manifest(kind), lambda sealed: sealed), set()
    for number, digest in _digests(cluster, reader, files).items():
        first = files[number][0]
        source = Input(first.split.name, first.format, iter(()), digest.__str__, unit=first.unit)
        reading = collector.begin(source)
        for part in files[number]:
            if part.error:
                raise part.error
            for warning in part.warnings:
                log.warning("%s", warning)
            reading.counts += part.counts
            reading.rejects.add(part.first_reject, part.line_count)
            vars(reading).update(dict.fromkeys(part.flags, True))
        collector.close(source, reading)
        if reading.is_repeat:
            repeats.add(number)
    collector.check_rows()
    return frozenset(repeats)


def _digests(cluster: Cluster, reader: SplitReader, files: dict[int, list[SplitSummary]]) -> dict[int, str]:
    """Each input's digest. A file that was read in ranges needs one only if another has as many lines."""
    lines = {number: sum(part.line_count for part in parts) for number, parts in files.items()}
    inputs_with, digests, doubtful = Counter(lines.values()), {}, []
    for number, (first, *rest) in files.items():
        digests[number] = f"input {number}" if rest or not first.digest else first.digest
        if first.split.table and inputs_with[lines[number]] > 1:
            doubtful.append(first.split)
    if doubtful:
        digests.update(
            cluster.spread(doubtful, lambda split: [report((split.number, reader.digest(split)))]).reports()
        )
    return digests
