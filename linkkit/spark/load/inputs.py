"""Input files to parcels of facts. Executors read; the driver applies the rules on the inputs as a whole."""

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
from linkkit.spark.load.batches import Label, Parcels, gathered, posted
from linkkit.spark.load.splits import Share, Tally, digest_of, read_share, shares_of
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Letter, Mail, report
from linkkit.store.manifest import Manifest

log = logging.getLogger(__name__)

SHARE_BYTES = (8 << 20, 128 << 20)
"""The least and the most that a task reads, of text that can be split."""

_Work = Callable[[Share], Iterable[Letter]]


def read_local(cluster: Cluster, pattern: str, options: ReadOptions) -> Parcels:
    """Files that the executors can open as the driver can."""
    names = expand_paths([pattern])
    if stream := next((name for name in names if not os.path.isfile(name)), None):
        raise UsageError(f"--spark cannot read {stream}, which only this process could; save it to a file")
    least, most = SHARE_BYTES
    size = min(max(least, sum(map(os.path.getsize, names)) // cluster.cores + 1), most)
    shares = [share for number, name in enumerate(names) for share in shares_of(number, name, size, options)]
    kind = _kind(shares, lambda share: _glance(share, options))
    tasks = _grouped(shares, size)
    work = partial(_read, kind=kind, options=options, tasks=len(tasks))
    mail = cluster.spread(tasks, lambda task: (letter for share in task for letter in work(share)))
    return _judged(cluster, mail.keep(), shares, kind, options)


def read_remote(cluster: Cluster, sizes: dict[str, int], options: ReadOptions) -> Parcels:
    """Files that only Spark can open."""
    shares = [Share(number, url, url, size) for number, (url, size) in enumerate(sizes.items())]

    def download(some: list[Share], work: _Work) -> Mail:
        urls = [share.path for share in some]
        return cluster.download(urls, lambda at, content: _from_copy(some[at], content, work)).keep()

    def glance(share: Share) -> Tally:
        tally: Tally = download([share], lambda copy: [report(_glance(copy, options))]).reports()[0]
        return tally

    kind = options.nodes or _kind([share for share in shares if share.size], glance)
    work = partial(_read, kind=kind, options=options, tasks=len(shares))
    return _judged(cluster, download(shares, work), shares, kind, options)


def _from_copy(share: Share, content: bytes, work: _Work) -> Iterator[Letter]:
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(content)
        copy.flush()
        yield from work(replace(share, path=copy.name))


def _glance(share: Share, options: ReadOptions) -> Tally:
    """Read only as far as the first facts."""
    with closing(read_share(tally := Tally(share, options.nodes), options)) as facts:
        next(facts, None)
    return tally


def _kind(shares: list[Share], glance: Callable[[Share], Tally]) -> NodeKind:
    for tally in map(glance, shares):
        if tally.error:
            raise tally.error
        if tally.kind:
            return tally.kind
    return "name"


def _grouped(shares: list[Share], size: int) -> list[list[Share]]:
    """Small files share a task."""
    tasks: list[list[Share]] = []
    room = -1
    for share in shares:
        if share.size > room:
            tasks.append([])
            room = size
        tasks[-1].append(share)
        room -= share.size
    return tasks


def _read(share: Share, kind: NodeKind, options: ReadOptions, tasks: int) -> Iterator[Letter]:
    tally = Tally(share, kind)
    for parts in gathered(read_share(tally, options)):
        yield from posted(share.number, seal(parts, kind), tasks)
    yield report(tally)


def _judged(
    cluster: Cluster, mail: Mail, shares: list[Share], kind: NodeKind, options: ReadOptions
) -> Parcels:
    reports = mail.reports()
    found = {(told.share.number, told.share.start): told for told in reports if isinstance(told, Tally)}
    tallies = [found.get((share.number, share.start)) or Tally(share) for share in shares]
    files = [list(group) for _, group in groupby(tallies, lambda tally: tally.share.number)]
    digests = _digests(cluster, files)
    collector = FactCollector(options, Manifest(kind), lambda sealed: sealed)
    repeats = frozenset(
        number for number, file in enumerate(files) if _is_repeat(collector, file, digests[number])
    )
    collector.check_rows()
    return Parcels(kind, mail, [told for told in reports if isinstance(told, Label)], repeats)


def _is_repeat(collector: FactCollector[Facts], tallies: list[Tally], digest: str) -> bool:
    """Tell the collector of one file as if it had read it."""
    first = tallies[0]
    source = Input(first.share.name, first.format, iter(()), lambda: digest, unit=first.unit)
    reading = collector.begin(source)
    for tally in tallies:
        if tally.error:
            raise tally.error
        for warning in tally.warnings:
            log.warning("%s", warning)
        reading.counts += tally.counts
        reading.rejects.add(tally.first_reject, tally.line_count)
        vars(reading).update(dict.fromkeys(tally.flags, True))
    collector.close(source, reading)
    return reading.is_repeat


def _digests(cluster: Cluster, files: list[list[Tally]]) -> list[str]:
    """A file read in stretches has none. It needs one only if another file has as many lines."""
    lines = [sum(tally.line_count for tally in file) for file in files]
    digests = [file[0].digest or f"input {number}" for number, file in enumerate(files)]
    seen = Counter(lines)
    doubtful = [
        file[0].share for file, count in zip(files, lines, strict=True) if len(file) > 1 and seen[count] > 1
    ]
    if doubtful:
        hashed = cluster.spread(doubtful, lambda share: [report((share.number, digest_of(share.path)))])
        for number, digest in hashed.keep().reports():
            digests[number] = digest
    return digests
