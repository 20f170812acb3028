"""What a site's pages name besides other pages: the resources that they embed, and their links' fragments."""

from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, places_in, to_numpy
from linkkit.audit.places import LinkPlaces, with_navigation_once
from linkkit.audit.redirects import MOST_STEPS
from linkkit.audit.site import on_site
from linkkit.crawl.answers import is_success
from linkkit.graph import Flag
from linkkit.graph.state import NO_STATUS
from linkkit.graph.tables import TriedUrls, table_of
from linkkit.resolve.crawl import PageGraph
from linkkit.resolve.details import current_details, entries
from linkkit.urls.names import matches

_LISTS = ("resources", "fragments", "ids")
_DETAILS = pa.schema({"url": pa.large_string(), **dict.fromkeys(_LISTS, pa.string())})
# A browser scrolls to the top for the first two, and leaves routes such as #!/cart and #/cart to a script.
_NEEDS_NO_ID = r"^(?:(?i:top)?$|[!/])"
# What follows this is text for the browser to look for, and no part of the id.
_TEXT_DIRECTIVE = ":~:.*"


class References:
    """The resources and fragments that a site's pages name, checked against what the crawl fetched."""

    def __init__(self, crawl: PageGraph, sites: Sequence[str], is_on_site: Bools) -> None:
        self._nodes = crawl.nodes
        self._tried = TriedUrls.of(crawl.nodes, crawl.state, crawl.tables)
        self._redirects = table_of(crawl.tables, "redirects")
        stored = {name for segment in crawl.segments for name in segment.fetches[0]().column_names}
        parts = () if stored.isdisjoint(_LISTS) else current_details(crawl.segments, _LISTS)
        own = [part.filter(on_site(part["url"].combine_chunks(), sites)) for part in parts]
        self._pages = pa.concat_tables(own or [_DETAILS.empty_table()]).sort_by("url")
        state = crawl.state
        is_read = is_on_site & state.has(Flag.FETCHED) & is_success(state.status) & ~state.has(Flag.NOT_PAGE)
        self.coverage = {detail: self._count(detail, is_read) for detail in ("resources", "fragments")}
        """How many of the site's fetched pages were read with each detail, and how many without."""

    def resources(self) -> tuple[pa.Table, pa.Array]:
        """A table of each use of a resource that did not load, and the URLs of those never requested."""
        pages, named = self._entries("resources")
        (ends, status), which = self._follow(named.dictionary), to_numpy(named.indices)
        rows = _most_used_first(which, ~is_success(status))
        targets, written = ends.take(which[rows]), named.dictionary.take(which[rows]).cast(ends.type)
        columns = {
            "source": self._pages["url"].take(pages[rows]),
            "target": targets,
            "status": status[which[rows]],
            "anchor": pa.nulls(len(rows), pa.string()),
            "via": pc.if_else(pc.equal(targets, written), None, written),
        }
        failed = with_navigation_once(pa.table(columns), which[rows], np.zeros(len(rows), bool))
        return failed, ends.filter(status == NO_STATUS).drop_null().unique()

    def broken_fragments(self, places: LinkPlaces) -> pa.Table:
        """The links to a page of the site whose fragment is no id there."""
        pages, named = self._entries("fragments")
        parts = pc.split_pattern(named.dictionary, "#", max_splits=1)
        urls, fragments = pc.list_element(parts, 0).dictionary_encode(), pc.list_element(parts, 1)
        (ends, status), url_of = self._follow(urls.dictionary), to_numpy(urls.indices)
        known = self._pages["url"].combine_chunks()
        known = pc.if_else(self._pages["ids"].is_valid().combine_chunks(), known, None)
        shown = np.where(is_success(status), places_in(ends, known), -1)[url_of]

        which = to_numpy(named.indices)
        rows = _most_used_first(which, ((shown >= 0) & ~self._are_ids(shown, fragments)))
        sources = self._pages["url"].take(pages[rows])
        nodes = self._nodes.find(sources), self._nodes.find(urls.dictionary)[url_of[which[rows]]]
        links = pa.table({"source": sources, "target": named.dictionary.take(which[rows])})
        return with_navigation_once(links, which[rows], places.in_navigation(*nodes))

    def _count(self, detail: str, is_read: Bools) -> tuple[int, int]:
        has_it = np.zeros(len(self._nodes) + 1, bool)  # the spare entry takes URLs that are no nodes
        has_it[self._nodes.find(self._pages["url"].filter(self._pages[detail].is_valid()))] = True
        return int((is_read & has_it[:-1]).sum()), int((is_read & ~has_it[:-1]).sum())

    def _are_ids(self, pages: Ints, fragments: pa.Array) -> Bools:
        """Which fragments a browser finds on these pages: as written, or else decoded, as HTML lays down."""
        holders, ids = self._entries("ids")
        held = pa.array(holders * len(ids.dictionary) + to_numpy(ids.indices))
        written = pc.replace_substring_regex(fragments, _TEXT_DIRECTIVE, "")
        is_escaped = pc.match_substring(written, "%")
        unescaped = pa.array(map(unquote, written.filter(is_escaped).to_pylist()), written.type)
        found = matches(written, _NEEDS_NO_ID)
        for spelling in written, pc.replace_with_mask(written, is_escaped, unescaped):
            codes = places_in(spelling, ids.dictionary)
            keys = pa.array(pages * len(ids.dictionary) + codes)
            found = found | (codes >= 0) & (places_in(keys, held) >= 0)
        return found

    def _entries(self, detail: str) -> tuple[Ints, pa.DictionaryArray]:
        """A row for each entry of the pages' lists: its page, and its text."""
        lists = entries(self._pages[detail])
        texts = pc.list_flatten(lists).cast(pa.large_string()).combine_chunks()
        return to_numpy(pc.list_parent_indices(lists)).astype(np.int64), texts.dictionary_encode()

    def _follow(self, written: pa.Array) -> tuple[pa.Array, Ints]:
        """Where these URLs lead after any redirects, and the status there."""
        urls = self._nodes.normalise(written).cast(pa.large_string())
        # A URL that was not tried itself may have been in another spelling.
        nodes = self._nodes.find(urls)
        is_respelled = (nodes >= 0) & (places_in(urls, self._tried.names) < 0)
        urls = pc.if_else(is_respelled, self._nodes.names.take(np.maximum(nodes, 0)), urls)
        for _ in range(MOST_STEPS):
            onward = self._redirects["location"].take(pc.index_in(urls, self._redirects["url"]))
            if onward.null_count == len(urls):
                break
            urls = pc.coalesce(onward.combine_chunks(), urls)
        statuses = np.append(self._tried.state.status, NO_STATUS).astype(np.int16)
        return urls, statuses[places_in(urls, self._tried.names)]


def _most_used_first(texts: Ints, is_faulty: Bools) -> Ints:
    """The entries whose text is faulty, grouped by text. `texts` has the number of each entry's text."""
    rows = np.flatnonzero(is_faulty[texts])
    return np.asarray(rows[np.lexsort((texts[rows], -np.bincount(texts)[texts[rows]]))])
