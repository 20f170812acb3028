"""The audit itself: from a site's graph and links to the lists of what is wrong."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit._runtime.text import counted
from linkkit.audit.findings import MOST_CLICKS
from linkkit.audit.flow import rank_flow, site_pagerank
from linkkit.audit.links import RedirectMap, SiteLinks
from linkkit.audit.pages import NO_PATH, by_pagerank, click_depths, find_home, page_table
from linkkit.audit.result import Audit
from linkkit.audit.site import NO_ANSWER, are_errors, are_successes, on_site, site_graph
from linkkit.graph import NO_TIME, Flag, Graph
from linkkit.graph.state import NO_STATUS
from linkkit.resolve.crawl import PageGraph
from linkkit.resolve.outcomes import is_redirect
from linkkit.resolve.sites import site_host
from linkkit.urls.assets import are_assets

# Documents and feeds have no links that a crawler reports, and an export does not give their media type.
_DOCUMENT_ENDINGS = "pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|epub|txt|csv|tsv|xml|json|rss|ics"
_DOCUMENT = rf"^https?://[^/]*(?i:/[^?]*\.(?:{_DOCUMENT_ENDINGS})|[^?]*/(?:feed|rss|atom)/?)(?:\?|$)"


def audit_site(
    graph: Graph, unfolded: Graph, crawl: PageGraph, home: str, sites: Sequence[str], sitemap: Sequence[str]
) -> Audit:
    """Audit the site of `home`, and any other `sites` with it.

    `graph` is ranked. `unfolded`, which keeps redirects as links, gives the depths. `crawl` keeps nofollow
    links too, with their anchors.
    """
    home_id, redirects = find_home(unfolded, home), RedirectMap(crawl)
    given = unfolded.nodes.names[home_id].as_py()
    home = crawl.nodes.names[redirects.end[crawl.nodes.find([given])[0]]].as_py()
    sites = sorted({site_host(site) for site in (given.split("/")[2], home.split("/")[2], *sites)})
    links = SiteLinks(crawl, redirects, on_site(crawl.nodes.names, sites))
    graph, unfolded = site_graph(graph, sites), site_graph(unfolded, sites)

    scores = site_pagerank(graph, on_site(graph.nodes.names, sites))
    rows = _PageRows(
        page_table(graph, unfolded, scores, click_depths(unfolded, home_id), sitemap), graph, sites
    )
    nodes = slice(graph.node_count)
    flow = rank_flow(graph, scores, rows.is_on_site[nodes], rows.is_page[nodes], home)

    has_statuses = bool((crawl.state.status != NO_STATUS).any())
    knows_noindex = graph.has_texts or bool(rows.is_noindex.any())
    is_known = {"other_sites": True, "errors": has_statuses, "noindex": knows_noindex}
    last_try = int(crawl.state.last_tried.max())
    return Audit(
        home=home,
        sites=tuple(sites),
        crawled_on=None if last_try == NO_TIME else datetime.fromtimestamp(last_try / 1000, UTC).date(),
        pages=rows.where(rows.is_page),
        broken=links.ending_in(are_errors(crawl.state.status)),
        unanswered=links.ending_in(crawl.state.status == NO_ANSWER),
        redirects=links.redirect_chains(),
        redirected_links=links.redirected(),
        orphans=rows.where(rows.orphans()),
        dead_ends=rows.where(rows.dead_ends()),
        deep=rows.where(rows.is_page & (rows.depth > MOST_CLICKS)),
        noindex=rows.where(rows.is_page & rows.is_noindex),
        sitemap_faults=rows.where(rows.is_on_site & rows.in_sitemap & (~rows.is_page | rows.is_noindex)),
        flow=flow,
        leaks={name: share if is_known[name] else None for name, share in flow.leaks().items()},
        notes=tuple(_notes(rows, links, has_statuses, knows_noindex)),
    )


class _PageRows:
    """The table of pages, with what the checks ask of each row."""

    def __init__(self, table: pa.Table, graph: Graph, sites: Sequence[str]) -> None:
        self._table, self._graph = table, graph
        self.urls = table["url"].combine_chunks()
        self.status = to_numpy(table["status"].fill_null(NO_STATUS))
        self.depth = to_numpy(table["depth"].fill_null(NO_PATH))
        self.is_noindex, self.in_sitemap = to_numpy(table["noindex"]), to_numpy(table["in_sitemap"])
        self.has_location = to_numpy(table["redirects_to"].is_valid()) & ~are_successes(self.status)
        self.is_on_site = on_site(self.urls, sites)
        is_fault = are_errors(self.status) | (self.status == NO_ANSWER)
        is_fault |= self._of_nodes(graph.state.has(Flag.GONE))  # older compressed graphs have no statuses
        self.is_page = self.is_on_site & ~(is_fault | is_redirect(self.status) | self.has_location)
        self.was_tried = self._of_nodes(graph.state.has(Flag.TRIED)) | (self.status != NO_STATUS)

    def where(self, which: Bools) -> pa.Table:
        return by_pagerank(self._table.filter(which))

    def orphans(self) -> Bools:
        """The pages with no path from home, except unfetched URLs that only a nofollow link names."""
        is_unconfirmed = self._of_nodes(self._graph.state.has(Flag.NOFOLLOW_ONLY))
        is_unconfirmed &= ~self.in_sitemap & ~are_successes(self.status)
        return np.asarray(self.is_page & (self.depth == NO_PATH) & ~is_unconfirmed)

    def dead_ends(self) -> Bools:
        """The pages whose links are known, and of which none leads to another URL of the site."""
        graph, state = self._graph, self._graph.state
        leads_on = np.zeros(len(self.urls), bool)
        for targets, sources, *_ in graph.inlinks.batches():
            leads_on[sources[self.is_on_site[targets] & (targets != sources)]] = True
        # A site crawler's export has no row for a page with no links, only its status beside the links to
        # it. A revisit has no links either, but it has a time, and says that they are as they were.
        was_read = state.has(Flag.FETCHED) | (are_successes(state.status) & (state.last_fetched == NO_TIME))
        suspects = self.is_page & ~leads_on & self._of_nodes(was_read & ~state.has(Flag.NOT_PAGE))
        urls = self.urls.filter(suspects)
        suspects[suspects] = ~are_assets(urls) & ~to_numpy(pc.match_substring_regex(urls, _DOCUMENT))
        return np.asarray(suspects)

    def _of_nodes(self, values: Bools) -> Bools:
        """A value for each row from one for each node, as the nodes come first."""
        return np.pad(values, (0, len(self.urls) - len(values)))


def _notes(rows: _PageRows, links: SiteLinks, has_statuses: bool, knows_noindex: bool) -> list[str]:
    """What the input could not tell, in words for a reader who has never seen linkkit."""

    def count(which: Bools) -> int:
        return int(np.count_nonzero(which))

    unfetched = count(rows.is_page & ~rows.was_tried)
    unchecked = count(~rows.is_on_site & (rows.depth != NO_PATH) & (rows.status == NO_STATUS))
    unfollowed = count(rows.is_on_site & is_redirect(rows.status) & ~rows.has_location)
    notes = []
    if count(rows.is_page) > 1 and not count(rows.is_page & (rows.depth > 0)):
        notes.append("The crawl has no link from the home page into the site, so every page is an orphan.")
    if not has_statuses:
        notes.append("The crawl has no HTTP statuses, so broken links and redirects cannot be found.")
    if unfetched:
        notes.append(
            f"The crawl did not fetch {counted(unfetched, 'URL')} of the site. Faults there are missed, and "
            "pages that are linked from there may seem deeper than they are, or orphaned."
        )
    if has_statuses and unchecked:
        notes.append(f"The crawl did not check {counted(unchecked, 'URL')} on other sites.")
    if unfollowed:
        notes.append(f"The crawl does not give the destination of {counted(unfollowed, 'redirect')}.")
    if not links.has_anchors:
        notes.append("The crawl has no anchor text.")
    if not knows_noindex:
        notes.append("The crawl does not say which pages are marked noindex.")
    if not rows.in_sitemap.any():
        notes.append("There was no sitemap, so only the orphans that the crawl came across are found.")
    return notes
