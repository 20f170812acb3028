"""Taking what was forgotten out of facts: those of the store, and those of every later ingest."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, offsets_from, to_numpy, with_columns
from linkkit.crawl.answers import is_redirect, is_success
from linkkit.graph.fetches import NO_PAGE
from linkkit.graph.state import Event
from linkkit.options import NodeKind
from linkkit.resolve.facts import Facts, link_column
from linkkit.resolve.seal import seal
from linkkit.resolve.site_files import are_robots_urls
from linkkit.store.manifest import InputRecord, Manifest
from linkkit.store.mentions import Matcher
from linkkit.store.tombstones import Tombstones
from linkkit.urls.spelling import Spelling

_FORGOTTEN_INPUT = "(forgotten)"
_UNAVAILABLE = 503
_LISTS_OF_URLS = ("resources", "fragments")


class Scrubber:
    """Removes what matches, and counts it."""

    def __init__(self, matcher: Matcher, is_idle: bool = False) -> None:
        self._matcher, self._is_idle, self._robots_file = matcher, is_idle, cache(matcher.robots_file)
        self._names: list[pa.Array] = []
        self.kind = matcher.kind
        self.unreadable_robots: list[str] = []
        self.counts: Counter[str] = Counter()

    @classmethod
    def of(cls, manifest: Manifest) -> "Scrubber":
        """The scrubber of what a store has forgotten. Most stores have forgotten nothing, and pay nothing."""
        tombstones = Tombstones(**manifest.forgotten)
        return cls(Matcher(tombstones.kind, tombstones.matches), is_idle=not tombstones.rules)

    def names(self) -> pa.Array:
        """The distinct names that have matched."""
        return pa.chunked_array(self._names, pa.string()).unique()

    def facts(self, sealed: Facts, kind: NodeKind) -> Facts:
        """What is left of a segment, which may be nothing. It is the same object if nothing matches."""
        if self._is_idle or kind != self.kind:
            return sealed
        facts = self._with_clean_fetches(self._with_clean_links(self._without_pages(sealed)))
        return seal([facts], kind) if facts is not sealed and len(facts.fetches) else facts

    def inputs(self, records: list[InputRecord]) -> list[InputRecord]:
        if self._is_idle:
            return records
        mentions = self._matcher.texts(pa.array([record.name for record in records], pa.string()))
        return [
            replace(record, name=_FORGOTTEN_INPUT) if has_mention else record
            for record, has_mention in zip(records, mentions, strict=True)
        ]

    def rejects(self, rejects: pa.Table) -> pa.Table:
        if self._is_idle:
            return rejects
        columns = (rejects[name].combine_chunks() for name in ("file", "reason", "text"))
        mentions = np.logical_or.reduce([self._matcher.texts(column) for column in columns])
        self.counts["rejects"] += int(mentions.sum())
        return rejects.filter(~mentions)

    def _without_pages(self, facts: Facts) -> Facts:
        """A URL that matches only for a session id or a tracking parameter loses that, and its page stays."""
        matched = self._matcher.names(facts.pages)
        if not matched.any():
            return facts
        self._names.append(names := facts.pages.filter(matched))
        cleans = Spelling().apply(names).cast(names.type) if self.kind == "url" else names
        is_gone = matched.copy()
        is_gone[matched] = self._matcher.names(cleans)
        pages = pc.replace_with_mask(facts.pages, matched, cleans)

        # What a stale session answered says nothing of the page, and nor does a redirect into a session.
        rows, targets = facts.fetches, to_numpy(facts.links["target"])
        sources, ends = to_numpy(facts.links["fetch"])[matched[targets]], targets[matched[targets]]
        linking, is_about_session = pages.take(rows.page[sources]), matched[rows.page]
        is_about_session[sources[to_numpy(pc.equal(linking, pages.take(ends)))]] = True
        is_kept = ~is_gone[rows.page] & (is_success(rows.status) | ~is_about_session)
        is_kept &= ~(rows.states("announcer") & is_gone[rows.announcer])

        # A robots.txt that redirected to such a URL must count as unreadable. If missing, it would allow all.
        cut_off = sources[are_robots_urls(linking) & is_gone[ends] & is_redirect(rows.status[sources])]
        if len(cut_off):
            self.unreadable_robots += pages.take(rows.page[cut_off]).to_pylist()
            rows = replace(rows, status=np.array(rows.status), event=np.array(rows.event))
            rows.status[cut_off], rows.event[cut_off] = _UNAVAILABLE, Event.ATTEMPT
        if rows.gives("warc"):  # the record of a respelled URL is erased too
            rows = replace(rows, warc=np.array(rows.warc), offset=np.array(rows.offset))
            rows.warc[matched[rows.page]], rows.offset[matched[rows.page]] = None, -1
        # Renumbering also clears a canonical that names a page which goes.
        rows = rows.renumbered(np.where(is_gone, NO_PAGE, np.arange(len(pages))).astype(np.int32))
        rest = Facts(pages, rows, facts.links.filter(~is_gone[targets])).keep(is_kept)
        self.counts["fetches"] += len(facts.fetches) - len(rest.fetches)
        self.counts["links"] += len(facts.links) - len(rest.links)
        return rest

    def _with_clean_links(self, facts: Facts) -> Facts:
        types = zip(facts.links.column_names, facts.links.schema.types, strict=True)
        names = [name for name, kind in types if pa.types.is_string(kind) or pa.types.is_dictionary(kind)]
        texts = {name: link_column(facts.links, name) for name in names}
        mentions = np.logical_or.reduce([*map(self._matcher.texts, texts.values())])
        if not mentions.any():
            return facts
        self.counts["anchors"] += int(mentions.sum())
        # All of a link's texts go together, since its label is its anchor in another form.
        for name, column in texts.items():
            texts[name] = pc.if_else(mentions, "", column.cast(pa.string())).cast(column.type)
        return replace(facts, links=with_columns(facts.links, **texts))

    def _with_clean_fetches(self, facts: Facts) -> Facts:
        rows, changed = facts.fetches, {}
        for name, texts in rows.arrays.items():
            if texts.dtype == object:
                cleaned = self._robots_files(facts) if name == "robots" else self._lines(name, texts)
                if count := int((cleaned != texts).sum()):
                    self.counts["robots_files" if name == "robots" else "details"] += count
                    changed[name] = cleaned
        return replace(facts, fetches=replace(rows, **changed)) if changed else facts

    def _robots_files(self, facts: Facts) -> Array:
        bodies = facts.fetches.robots.copy()
        for row in np.flatnonzero(facts.fetches.states("robots")):
            bodies[row] = self._robots_file(facts.pages[facts.fetches.page[row]].as_py(), bodies[row])
        return bodies

    def _lines(self, name: str, texts: Array) -> Array:
        """A fact that is text, without the lines that match."""
        lists = pc.split_pattern(pa.array(texts, pa.large_string()), "\n")
        lines = lists.flatten().dictionary_encode()
        test = self._matcher.urls if name in _LISTS_OF_URLS else self._matcher.texts
        is_kept = ~test(lines.dictionary)[to_numpy(lines.indices)]
        if is_kept.all():
            return texts
        offsets = offsets_from(is_kept)[to_numpy(lists.offsets)]
        kept = pa.LargeListArray.from_arrays(offsets, lists.flatten().filter(is_kept), mask=lists.is_null())
        return to_numpy(pc.binary_join(kept, pa.scalar("\n", pa.large_string())))
