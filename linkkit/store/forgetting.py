"""Removing URLs from a store for good. The segments that hold them are rewritten, in one commit."""

import shutil
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import progress
from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.errors import InputError
from linkkit.resolve.facts import Facts
from linkkit.resolve.fetches import NO_PAGE
from linkkit.resolve.seal import seal
from linkkit.store.inventory import listed, read_inventory
from linkkit.store.manifest import DERIVED, Ingest, Manifest
from linkkit.store.mentions import Matcher
from linkkit.store.parquet import decode_table
from linkkit.store.snapshot import Snapshot, read_facts
from linkkit.store.writer import Writer, tidy, writing

_FORGOTTEN_INPUT = "(forgotten)"


@dataclass(frozen=True)
class Forgotten:
    """How much `forget` removed, or would remove. Superseded rows are counted too."""

    urls: int = 0
    fetches: int = 0
    links: int = 0
    anchors: int = 0
    """Anchor texts, of links that stay, that mentioned one of the URLs."""
    robots_files: int = 0
    """Stored robots.txt bodies, of sites that stay, that mentioned one."""
    rejects: int = 0


def count(store: Path, matcher: Matcher) -> Forgotten:
    """What `forget` would remove. It changes nothing, and takes no lock."""
    rewriter = _Rewriter(Snapshot.open(store), matcher, None)
    rewriter.rewrite()
    return rewriter.totals()


def forget(store: Path, matcher: Matcher, wait: bool = False) -> Forgotten:
    with writing(store, wait=wait) as writer:
        if strays := read_inventory(store)[1]:
            problem = f"{listed(strays)} may hold those URLs, and are no part of the store; move them out"
            raise InputError(store, problem)
        rewriter = _Rewriter(Snapshot.open(store), matcher, writer)
        if (manifest := rewriter.rewrite()) != writer.manifest:
            writer.commit(manifest)
            if (store / DERIVED).exists():
                shutil.rmtree(store / DERIVED)
        tidy(store)  # here, unlike after other changes, a file that cannot be deleted is a failure
        return rewriter.totals()


class _Rewriter:
    """Takes what matches out of each file. Without a writer it only counts."""

    def __init__(self, snapshot: Snapshot, matcher: Matcher, writer: Writer | None) -> None:
        self._snapshot, self._matcher, self._writer = snapshot, matcher, writer
        self._robots_file = cache(matcher.robots_file)
        self._names: list[pa.Array] = []
        self._counts: Counter[str] = Counter()

    def rewrite(self) -> Manifest:
        manifest = self._snapshot.manifest
        with progress.task("Forgetting", len(manifest.segments)) as self._advance:
            merged = self._segments(manifest.merged_segments, None)
            ingests = [self._ingest(ingest) for ingest in manifest.ingests]
        manifest = replace(manifest, ingests=ingests, merged_segments=merged)
        return manifest if manifest.segments else replace(manifest, kind=None)

    def totals(self) -> Forgotten:
        return Forgotten(len(pa.chunked_array(self._names, pa.string()).unique()), **self._counts)

    def _ingest(self, ingest: Ingest) -> Ingest:
        mentions = self._matcher.texts(pa.array([record.name for record in ingest.inputs], pa.string()))
        inputs = [
            replace(record, name=_FORGOTTEN_INPUT) if has_mention else record
            for record, has_mention in zip(ingest.inputs, mentions, strict=True)
        ]
        segments = self._segments(ingest.segments, ingest.id)
        return replace(ingest, inputs=inputs, segments=segments, rejects=self._rejects(ingest))

    def _segments(self, names: list[str], ingest_id: int | None) -> list[str]:
        kind, kept = self._snapshot.manifest.kind, []
        for name in names:
            cleaned = self._cleaned(read_facts(*self._snapshot.segments([name])))
            if cleaned is None or self._writer is None:
                kept.append(name)
            elif kind and len(cleaned.fetches):
                kept.append(self._writer.add_segment(seal([cleaned], kind), ingest_id is None, ingest_id))
            self._advance(1)
        return kept

    def _cleaned(self, facts: Facts) -> Facts | None:
        """The facts without what matches, or None if nothing does."""
        before = self._counts.total()
        matched = self._matcher.names(facts.pages)
        if matched.any():
            self._names.append(facts.pages.filter(matched))
            facts = self._without_pages(facts, matched)
        facts = self._with_clean_robots(self._with_clean_anchors(facts))
        return facts if matched.any() or self._counts.total() > before else None

    def _without_pages(self, facts: Facts, matched: Bools) -> Facts:
        ids = np.where(matched, NO_PAGE, np.arange(len(matched))).astype(np.int32)
        fetches = facts.fetches.renumbered(ids)  # which also clears a canonical that names one of them
        links = facts.links.filter(~matched[to_numpy(facts.links["target"])])
        rest = Facts(facts.pages, fetches, links).keep(fetches.page != NO_PAGE).with_pages_in_use()
        self._counts["fetches"] += len(facts.fetches) - len(rest.fetches)
        self._counts["links"] += len(facts.links) - len(rest.links)
        return rest

    def _with_clean_anchors(self, facts: Facts) -> Facts:
        if "anchor" not in facts.links.column_names:
            return facts
        anchors = facts.links["anchor"].combine_chunks()
        mentions = self._matcher.texts(anchors)
        self._counts["anchors"] += int(mentions.sum())
        place = facts.links.column_names.index("anchor")
        return replace(
            facts, links=facts.links.set_column(place, "anchor", pc.if_else(mentions, "", anchors))
        )

    def _with_clean_robots(self, facts: Facts) -> Facts:
        if "robots" not in facts.fetches.arrays:
            return facts
        bodies = facts.fetches.robots.copy()
        for row in np.flatnonzero(facts.fetches.states("robots")):
            bodies[row] = self._robots_file(facts.pages[facts.fetches.page[row]].as_py(), bodies[row])
        self._counts["robots_files"] += int((bodies != facts.fetches.robots).sum())
        return replace(facts, fetches=replace(facts.fetches, robots=bodies))

    def _rejects(self, ingest: Ingest) -> str | None:
        if ingest.rejects is None:
            return None
        rejects = decode_table(self._snapshot.read(ingest.rejects))
        columns = (rejects[name].combine_chunks() for name in ("file", "reason", "text"))
        mentions = np.logical_or.reduce([self._matcher.texts(column) for column in columns])
        self._counts["rejects"] += int(mentions.sum())
        if self._writer is None or not mentions.any():
            return ingest.rejects
        return None if mentions.all() else self._writer.add_rejects(rejects.filter(~mentions), ingest.id)
