"""Keeping two undated exports of one site apart.

An export describes a whole site at one moment, but holds no times. Two of them would merge into a site that
never existed, with the links and the broken pages of both.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.errors import InputError
from linkkit.graph import NO_TIME, Event
from linkkit.graph.state import NO_STATUS
from linkkit.options import ReadOptions
from linkkit.readers import Input, Piece, Rows
from linkkit.store.manifest import Manifest
from linkkit.store.snapshot import Snapshot
from linkkit.urls.names import hosts_of, normalise_names

_FORMAT = "screamingfrog"


def one_export_per_site(
    inputs: Iterable[Input], options: ReadOptions, store: Path, manifest: Manifest
) -> Iterator[Input]:
    """The same inputs. Once an export is read, this raises if it is the second undated one of a host."""
    known = {record.digest for ingest in manifest.ingests for record in ingest.inputs}
    exported: set[str] | None = None
    for source in inputs:
        if source.format != _FORMAT or options.fetched_at is not None:
            yield source
            continue
        hosts: set[str] = set()
        yield replace(source, pieces=(partial(_noting_hosts, piece, hosts) for piece in source.pieces))
        if source.digest() in known:  # it is skipped as a repeat
            continue
        exported = _stored_hosts(store, manifest) if exported is None else exported
        if shared := hosts & exported:
            problem = f"it is a second export of {min(shared)}, and nothing says which of the two is newer"
            raise InputError(source.name, f"{problem}; date it with `fetched_at`, or use another store")
        known.add(source.digest())
        exported |= hosts


def _noting_hosts(piece: Piece, hosts: set[str]) -> Rows:
    """A piece's rows. The hosts of the pages that have links are added to `hosts`."""
    rows = piece()
    if "status" not in rows.table.column_names:  # statuses and redirects may be of other sites
        sources = rows.table["source"].unique().cast(pa.string())
        hosts |= _hosts(normalise_names(sources, "url")[0])
    return rows


def _stored_hosts(store: Path, manifest: Manifest) -> set[str]:
    """The hosts of the pages whose links came, undated, in an ingest that held an export."""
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
        fetches = segment.read_fetches()
        has_links = (fetches.time == NO_TIME) & (fetches.event == Event.FETCH) & (fetches.status == NO_STATUS)
        hosts |= _hosts(segment.read_pages().take(fetches.page[has_links]))
    return hosts


def _hosts(urls: pa.Array) -> set[str]:
    return set(hosts_of(urls.filter(pc.not_equal(urls, "")), "url").dictionary.to_pylist())
