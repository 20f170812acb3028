"""Input files to batches of facts. Executors read; the driver applies the rules on the inputs as a whole."""

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby

from linkkit.errors import UsageError
from linkkit.ingest.collect import FactCollector
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import Input, expand_paths
from linkkit.resolve.facts import Facts
from linkkit.resolve.seal import seal
from linkkit.spark.load.batches import BatchSummary, FactBatches, as_messages, gathered
from linkkit.spark.load.splits import Split, SplitSummary, digest_of, read_split, splits_of
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Message, Messages, report
from linkkit.store.manifest import Manifest

log = logging.getLogger(__name__)

SPLIT_BYTES = (8 << 20, 128 << 20)
"""The least and the most that a task reads, of text that can be split."""

_Work = Callable[[Split], Iterable[Message]]


def read_local(cluster: Cluster, pattern: str, options: ReadOptions) -> FactBatches:
    """Files that the executors can open as the driver can."""
    names = expand_paths([pattern])
    if stream := next((name for name in names if not os.path.isfile(name)), None):
        raise UsageError(f"--spark cannot read {stream}, which only this process could; save it to a file")
    least, most = SPLIT_BYTES
    size = min(max(least, sum(map(os.path.getsize, names)) // cluster.cores + 1), most)
    splits = [split for number, name in enumerate(names) for split in splits_of(number, name, size, options)]
    kind = _kind(splits, lambda split: _glance(split, options))
    tasks = _grouped(splits, size)
    work = partial(_read, kind=kind, options=options, tasks=len(tasks))
    messages = cluster.spread(tasks, lambda task: (message for split in task for message in work(split)))
    return _judged(cluster, messages.checkpoint(), splits, kind, options)


def read_remote(cluster: Cluster, sizes: dict[str, int], options: ReadOptions) -> FactBatches:
    """Files that only Spark can open."""
    splits = [Split(number, url, url, size) for number, (url, size) in enumerate(sizes.items())]

    def download(some: list[Split], work: _Work) -> Messages:
        urls = [split.path for split in some]
        return cluster.download(urls, lambda at, content: _from_copy(some[at], content, work)).checkpoint()

    def glance(split: Split) -> SplitSummary:
        summary: SplitSummary = download([split], lambda copy: [report(_glance(copy, options))]).reports()[0]
        return summary

    kind = options.nodes or _kind([split for split in splits if split.size], glance)
    work = partial(_read, kind=kind, options=options, tasks=len(splits))
    return _judged(cluster, download(splits, work), splits, kind, options)


def _from_copy(split: Split, content: bytes, work: _Work) -> Iterator[Message]:
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(content)
        copy.flush()
        yield from work(replace(split, path=copy.name))


def _glance(split: Split, options: ReadOptions) -> SplitSummary:
    """Read only as far as the first facts."""
    with closing(read_split(summary := SplitSummary(split, options.nodes), options)) as facts:
        next(facts, None)
    return summary


def _kind(splits: list[Split], glance: Callable[[Split], SplitSummary]) -> NodeKind:
    for summary in map(glance, splits):
        if summary.error:
            raise summary.error
        if summary.kind:
            return summary.kind
    return "name"


def _grouped(splits: list[Split], size: int) -> list[list[Split]]:
    """Small files share a task."""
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
    for parts in gathered(read_split(summary, options)):
        yield from as_messages(split.number, seal(parts, kind), tasks)
    yield report(summary)


def _judged(
    cluster: Cluster, messages: Messages, splits: list[Split], kind: NodeKind, options: ReadOptions
) -> FactBatches:
    reports = messages.reports()
    found = {
        (told.split.number, told.split.start): told for told in reports if isinstance(told, SplitSummary)
    }
    summaries = [found.get((split.number, split.start)) or SplitSummary(split) for split in splits]
    files = [list(group) for _, group in groupby(summaries, lambda summary: summary.split.number)]
    digests = _digests(cluster, files)
    collector = FactCollector(options, Manifest(kind), lambda sealed: sealed)
    repeats = frozenset(
        number for number, file in enumerate(files) if _is_repeat(collector, file, digests[number])
    )
    collector.check_rows()
    return FactBatches(kind, messages, [told for told in reports if isinstance(told, BatchSummary)], repeats)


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


def _digests(cluster: Cluster, files: list[list[SplitSummary]]) -> list[str]:
    """A file read in stretches has none. It needs one only if another file has as many lines."""
    lines = [sum(summary.line_count for summary in file) for file in files]
    digests = [file[0].digest or f"input {number}" for number, file in enumerate(files)]
    seen = Counter(lines)
    doubtful = [
        file[0].split for file, count in zip(files, lines, strict=True) if len(file) > 1 and seen[count] > 1
    ]
    if doubtful:
        hashed = cluster.spread(doubtful, lambda split: [report((split.number, digest_of(split.path)))])
        for number, digest in hashed.checkpoint().reports():
            digests[number] = digest
    return digests
