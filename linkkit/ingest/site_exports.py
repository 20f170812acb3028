"""Keeping two undated exports of one site apart.

An export describes a whole site at one moment, but holds no times. Two of them would merge into a site that
never existed, with the links and the broken pages of both.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from linkkit.errors import InputError
from linkkit.graph import NO_TIME, Event
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_STATUS
from linkkit.ingest.collect import Watcher
from linkkit.readers import Input
from linkkit.store.manifest import Manifest
from linkkit.store.snapshot import Snapshot
from linkkit.urls.names import hosts_of
from linkkit.urls.normalise import Verdict, normalise_urls

_FORMAT = "screamingfrog"


def one_export_per_site(
    inputs: Iterable[Input], watchers: list[Watcher], store: Path, manifest: Manifest
) -> Iterator[Input]:
    """The same inputs. Once an export is read, this raises if it is the second undated one of a host.

    `watchers` are those of the collector that reads the inputs. One is added while an export is being read.
    """
    known = {record.digest for ingest in manifest.ingests for record in ingest.inputs}
    exported: set[str] | None = None
    hosts: set[str] = set()
    for source in inputs:
        if source.format != _FORMAT:
            yield source
            continue
        watchers.append(lambda facts: hosts.update(_undated_hosts(facts.pages, facts.fetches)))
        hosts.clear()
        yield source
        watchers.pop()
        if source.digest() in known:  # it is skipped as a repeat
            continue
        exported = _stored_hosts(store, manifest) if exported is None else exported
        if shared := hosts & exported:
            problem = f"it is a second export of {min(shared)}, and nothing says which of the two is newer"
            raise InputError(source.name, f"{problem}; date it with `fetched_at`, or use another store")
        known.add(source.digest())
        exported |= hosts


def _stored_hosts(store: Path, manifest: Manifest) -> set[str]:
    """`_undated_hosts` of the ingests that held an undated export."""
    ingests = [
        ingest
        for ingest in manifest.ingests
        if any(record.format == _FORMAT and record.fetched_at is None for record in ingest.inputs)
    ]
    names = {
        name
        for ingest in ingests
        for name in (manifest.merged_segments if ingest.merged else ingest.segments)
    }
    hosts: set[str] = set()
    for segment in Snapshot.open(store).segments(names) if names else ():
        hosts |= _undated_hosts(segment.read_pages(), segment.read_fetches())
    return hosts


def _undated_hosts(pages: pa.Array, fetches: Fetches) -> set[str]:
    """The hosts of the pages whose links have no time. Statuses and redirects may be of other sites."""
    has_links = (fetches.time == NO_TIME) & (fetches.event == Event.FETCH) & (fetches.status == NO_STATUS)
    urls, verdicts = normalise_urls(pages.take(fetches.page[has_links]))  # a store of names may hold any text
    return set(hosts_of(urls.filter(verdicts == Verdict.VALID), "url").dictionary.to_pylist())
