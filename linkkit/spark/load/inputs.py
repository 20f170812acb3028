"""Input files to batches of facts. Executors read; the driver applies the rules on the inputs as a whole."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial, reduce
from itertools import chain, groupby
from operator import add
from pathlib import Path

from linkkit.errors import UsageError
from linkkit.ingest.collect import FactCollector
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import Input, expand_paths
from linkkit.readers.sidefiles.vertices import Vertices
from linkkit.resolve.facts import Facts
from linkkit.resolve.seal import in_segment_sizes, seal
from linkkit.spark.load.batches import BatchSummary, FactBatches, as_messages
from linkkit.spark.load.splits import Split, SplitSummary, digest_of, file_splits, read_split, vertex_splits
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.paths import as_local
from linkkit.spark.runtime.shared import Shared
from linkkit.spark.runtime.shuffle import Message, Messages, report
from linkkit.store.manifest import Manifest

log = logging.getLogger(__name__)

SPLIT_BYTES = (8 << 20, 128 << 20)
"""The least and the most that a task reads, of text that can be split."""


def read_local(cluster: Cluster, pattern: str, options: ReadOptions) -> FactBatches:
    """Read files that the executors can open as the driver can."""
    names = expand_paths([pattern])
    if stream := next((name for name in names if not os.path.isfile(name)), None):
        raise UsageError(f"`spark` cannot read {stream}, which only this process could; save it to a file")
    files = [
        Split(at, name, os.path.abspath(name), os.path.getsize(name)) for at, name in enumerate(names, 1)
    ]
    return _read_files(cluster, files, options)


def read_remote(cluster: Cluster, sizes: dict[str, int], options: ReadOptions) -> FactBatches:
    """Read files that only Spark can open."""
    files = [Split(at, url, None, size) for at, (url, size) in enumerate(sizes.items(), 1)]
    return _read_files(cluster, files, options)


def _read_files(cluster: Cluster, files: list[Split], options: ReadOptions) -> FactBatches:
    least, most = SPLIT_BYTES
    size = min(max(least, sum(file.size for file in files) // cluster.cores + 1), most)
    vertices = _shared_vertices(cluster, options)
    splits = vertex_splits(vertices, size) if vertices else []
    for file in files:
        splits += file_splits(replace(file, vertices=vertices), size, options)
    kind = _kind(cluster, splits, options)
    tasks = _grouped([split for split in splits if split.path], size)
    remote = [split for split in splits if not split.path]
    work = partial(_read, kind=kind, options=options, tasks=len(tasks) + len(remote))
    parts = [_downloaded(cluster, remote, work)] if remote else []
    parts += [cluster.spread(tasks, lambda task: chain.from_iterable(map(work, task)))] if tasks else []
    return _checked(cluster, reduce(add, parts).checkpoint(), splits, kind, options)


def _shared_vertices(cluster: Cluster, options: ReadOptions) -> Shared[Vertices] | None:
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


def _kind(cluster: Cluster, splits: list[Split], options: ReadOptions) -> NodeKind:
    """The kind of node, from the first facts."""

    def read_head(split: Split) -> SplitSummary:
        with closing(read_split(summary := SplitSummary(split), options)) as facts:
            next(facts, None)
        return summary

    if options.nodes:
        return options.nodes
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


def _grouped(splits: list[Split], size: int) -> list[list[Split]]:
    """Group the splits into tasks of about `size` bytes."""
    tasks: list[list[Split]] = []
    room = -1
    for split in splits:
        if split.size > room:
            tasks.append([])
            room = size
        tasks[-1].append(split)
        room -= split.size
    return tasks


def _read(split: Split, kind: NodeKind, options: ReadOptions, tasks: int) -> Iterator[Message]:
    summary = SplitSummary(split, kind)
    for parts in in_segment_sizes(read_split(summary, options)):
        yield from as_messages(split.number, seal(parts, kind), tasks)
    yield report(summary)


def _checked(
    cluster: Cluster, messages: Messages, splits: list[Split], kind: NodeKind, options: ReadOptions
) -> FactBatches:
    """Apply the rules on bad rows and repeated inputs to what the tasks have reported."""
    reports = messages.reports()
    found = {
        (told.split.number, told.split.start): told for told in reports if isinstance(told, SplitSummary)
    }
    summaries = [found.get((split.number, split.start)) or SplitSummary(split) for split in splits]
    files = [list(group) for _, group in groupby(summaries, lambda summary: summary.split.number)]
    digests = _digests(cluster, files, options)
    collector = FactCollector(options, Manifest(kind), lambda sealed: sealed)
    repeats = frozenset(
        number
        for file, (number, digest) in zip(files, digests.items(), strict=True)
        if _is_repeat(collector, file, digest)
    )
    collector.check_rows()
    summary = BatchSummary.combine(told for told in reports if isinstance(told, BatchSummary))
    return FactBatches(kind, messages, summary, repeats)


def _is_repeat(collector: FactCollector[Facts], summaries: list[SplitSummary], digest: str) -> bool:
    """Tell the collector of one file as if it had read it."""
    first = summaries[0]
    source = Input(first.split.name, first.format, iter(()), lambda: digest, unit=first.unit)
    reading = collector.begin(source)
    for summary in summaries:
        if summary.error:
            raise summary.error
        for warning in summary.warnings:
            log.warning("%s", warning)
        reading.counts += summary.counts
        reading.rejects.add(summary.first_reject, summary.line_count)
        vars(reading).update(dict.fromkeys(summary.flags, True))
    collector.close(source, reading)
    return reading.is_repeat


def _digests(cluster: Cluster, files: list[list[SplitSummary]], options: ReadOptions) -> dict[int, str]:
    """Each input's digest. A file that was read in ranges needs one only if another has as many lines."""
    lines = [sum(summary.line_count for summary in file) for file in files]
    inputs_with = Counter(lines)
    digests, doubtful = {}, []
    for (first, *rest), count in zip(files, lines, strict=True):
        number = first.split.number
        digests[number] = f"input {number}" if rest or not first.digest else first.digest
        if first.split.table and inputs_with[count] > 1:
            doubtful.append(first.split)
    if doubtful:
        hashed = cluster.spread(doubtful, lambda split: [report((split.number, digest_of(split, options)))])
        digests.update(hashed.reports())
    return digests
