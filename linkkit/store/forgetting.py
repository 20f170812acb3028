"""Removing URLs from a store for good. The segments that hold them are rewritten, in one commit."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from linkkit._runtime import progress
from linkkit.errors import InputError
from linkkit.store.inventory import listed, read_inventory
from linkkit.store.manifest import DERIVED, Ingest, Manifest
from linkkit.store.mentions import Matcher
from linkkit.store.parquet import decode_table
from linkkit.store.scrubbing import Scrubber
from linkkit.store.snapshot import Snapshot, read_facts
from linkkit.store.tombstones import Covered, Tombstones
from linkkit.store.writer import Writer, tidy, writing

log = logging.getLogger(__name__)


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
    details: int = 0
    """Other facts of pages that stay, such as their lists of images, that mentioned one."""
    rejects: int = 0
    records: int = 0
    """Records in the WARC files of a crawl's folder."""


def count(store: Path, matcher: Matcher) -> Forgotten:
    """What `forget` would remove. It changes nothing, and takes no lock."""
    _scrub(Snapshot.open(store), scrubber := Scrubber(matcher), None)
    return Forgotten(len(scrubber.names()), **scrubber.counts)


def forget(store: Path, matcher: Matcher, rules: Mapping[str, Covered | None], wait: bool) -> Forgotten:
    """A rule that maps to None, such as a regular expression, is kept as the hashes of what it removed."""
    with writing(store, wait=wait) as writer:
        if strays := read_inventory(store)[1]:
            problem = f"{listed(strays)} may hold those URLs, and are no part of the store; move them out"
            raise InputError(store, problem)
        manifest = _scrub(Snapshot.open(store), scrubber := Scrubber(matcher), writer)
        tombstones = replace(Tombstones(**manifest.forgotten), kind=matcher.kind)
        for rule, covered in rules.items():
            tombstones = tombstones.adding(rule, covered or Covered(scrubber.names().to_pylist()))
        if (manifest := replace(manifest, forgotten=asdict(tombstones))) != writer.manifest:
            writer.commit(manifest)
        if (store / DERIVED).exists():
            shutil.rmtree(store / DERIVED)
        tidy(store)  # here, unlike after other changes, a file that cannot be deleted is a failure
        return Forgotten(len(scrubber.names()), **scrubber.counts)


def lift(store: Path, rules: Sequence[str], wait: bool) -> None:
    """Let later ingests bring in what these rules kept out."""
    with writing(store, wait=wait) as writer:
        tombstones = Tombstones(**writer.manifest.forgotten)
        for rule in dict.fromkeys(rules):
            if tombstones == (tombstones := tombstones.without(rule)):
                raise InputError(store, f"{rule} is not kept out; write the rule as it was given to forget")
        writer.commit(replace(writer.manifest, forgotten=asdict(tombstones)))


def _scrub(snapshot: Snapshot, scrubber: Scrubber, writer: Writer | None) -> Manifest:
    """Take what matches out of each file. Without a writer, it only counts."""

    def segments(names: list[str], ingest_id: int | None) -> list[str]:
        kept = []
        for name in names:
            facts = read_facts(*snapshot.segments([name]))
            cleaned = scrubber.facts(facts, scrubber.kind)
            if cleaned is facts or writer is None:
                kept.append(name)
            elif len(cleaned.fetches):
                kept.append(writer.add_segment(cleaned, ingest_id is None, ingest_id))
            advance(1)
        return kept

    def scrubbed(ingest: Ingest) -> Ingest:
        if ingest.rejects:
            kept = scrubber.rejects(rejects := decode_table(snapshot.read(ingest.rejects)))
            if writer and len(kept) < len(rejects):
                ingest = replace(ingest, rejects=writer.add_rejects(kept, ingest.id) if len(kept) else None)
        inputs = scrubber.inputs(ingest.inputs)
        return replace(ingest, inputs=inputs, segments=segments(ingest.segments, ingest.id))

    manifest = snapshot.manifest
    with progress.task("Forgetting", len(manifest.segments)) as advance:
        merged, ingests = segments(manifest.merged_segments, None), [*map(scrubbed, manifest.ingests)]
    for url in sorted(set(scrubber.unreadable_robots)):
        log.warning("%s redirects to a URL that goes, so its site will wait until it no longer does", url)
    return replace(manifest, ingests=ingests, merged_segments=merged)
