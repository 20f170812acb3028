"""The audit itself: from a site's graph and links to the lists of what is wrong."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit._runtime.text import counted
from linkkit.audit.coverage import BLOCKED, url_notes, why_unfetched
from linkkit.audit.findings import MOST_CLICKS
from linkkit.audit.flow import rank_flow, site_pagerank
from linkkit.audit.links import SiteLinks
from linkkit.audit.pages import NO_PATH, click_depths, find_home, page_table
from linkkit.audit.places import LinkPlaces
from linkkit.audit.redirects import RedirectMap
from linkkit.audit.references import References
from linkkit.audit.result import Audit
from linkkit.audit.site import are_errors, are_known_successes, on_site, site_graph
from linkkit.crawl.answers import NO_ANSWER, Answer, is_redirect, is_success, means
from linkkit.graph import NO_TIME, Flag, Graph
from linkkit.graph.state import NO_STATUS
from linkkit.rank.scoring import best_first
from linkkit.readers.folders import ERROR_PAGE
from linkkit.resolve.crawl import PageGraph
from linkkit.resolve.sites import site_host
from linkkit.urls.assets import are_assets
from linkkit.urls.names import matches

# An export gives no media types, so documents and feeds are told by their names.
_DOCUMENT_ENDINGS = "pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|epub|txt|csv|tsv|xml|json|rss|ics"
_DOCUMENT = rf"^https?://[^/]*(?i:/[^?]*\.(?:{_DOCUMENT_ENDINGS})|[^?]*/(?:feed|rss|atom)/?)(?:\?|$)"


def audit_site(
    graph: Graph,
    unfolded: Graph,
    crawl: PageGraph,
    home: str | None,
    sites: Sequence[str],
    sitemap: Sequence[str],
    is_folder: bool = False,
) -> Audit:
    """Audit the site of `home`, and any other `sites` with it.

    `graph` is ranked. `unfolded`, which keeps redirects as links, gives the depths. `crawl` keeps nofollow
    links too, with their anchors.
    """
    home_id, redirects, state = find_home(unfolded, home), RedirectMap(crawl), crawl.state
    given = unfolded.nodes.names[home_id].as_py()
    home_end = redirects.end[crawl.nodes.find([given])[0]]
    home = str(crawl.nodes.names[home_end].as_py())
    sites = sorted({site_host(site) for site in (given.split("/")[2], home.split("/")[2], *sites)})
    is_on_site, places = on_site(crawl.nodes.names, sites), LinkPlaces(crawl)
    links, references = SiteLinks(crawl, redirects, places, is_on_site), References(crawl, sites, is_on_site)
    graph, unfolded = site_graph(graph, sites), site_graph(unfolded, sites)

    scores = site_pagerank(graph, on_site(graph.nodes.names, sites))
    table = page_table(graph, unfolded, scores, click_depths(unfolded, home_id), sitemap)
    rows, nodes = _PageRows(table, graph, sites, places), slice(graph.node_count)
    sections, leaks = rank_flow(graph, scores, rows.is_on_site[nodes], rows.is_page[nodes], home)

    is_soft_404 = state.has(Flag.SOFT_404)
    is_refused = means(state.status, Answer.REFUSED) & ~is_on_site
    # An export may leave out where a redirect leads. A WARC cannot, so there such a redirect is broken.
    leads_nowhere = is_redirect(state.status) & (redirects.location < 0) & is_on_site & graph.has_texts
    resources, untried = references.resources()
    was_refused = means(to_numpy(resources["status"]), Answer.REFUSED)
    was_refused &= ~on_site(resources["target"].combine_chunks(), sites)

    untried = untried.filter(pc.invert(pc.is_in(untried, rows.urls)))
    own = untried.filter(on_site(untried, sites))
    unfetched = why_unfetched(
        pa.concat_arrays([rows.urls.filter(rows.is_unfetched), own]),
        np.pad(rows.flags[rows.is_unfetched], (0, len(own))),
        graph,
        "not in the folder" if is_folder else "not reached",
    )
    linked = np.unique(redirects.end[links.is_linked])
    elsewhere = int((~is_on_site & (state.status == NO_STATUS))[linked].sum()) + len(untried) - len(own)

    has_statuses = bool((state.status != NO_STATUS).any())
    unmade = _unmade_checks(has_statuses, graph, rows, references)
    notes = [
        *dict.fromkeys(unmade.values()),
        *url_notes(unfetched, elsewhere if has_statuses else 0, graph.nodes.normalise(sitemap), sites),
        *_other_notes(rows, links, references, graph.has_texts),
    ]
    is_known = {"other_sites": True, "errors": has_statuses, "noindex": "noindex" not in unmade}
    last_try, home_status = int(state.last_tried.max()), int(state.status[home_end])
    return Audit(
        home=home,
        home_status=None if home_status == NO_STATUS else home_status,
        sites=tuple(sites),
        crawled_on=None if last_try == NO_TIME else datetime.fromtimestamp(last_try / 1000, UTC).date(),
        pages=rows.where(rows.is_page),
        files=rows.where(rows.is_file),
        broken=links.ending_in(are_errors(state.status) & ~is_refused & ~is_soft_404 | leads_nowhere),
        broken_resources=resources.filter(~was_refused).drop_columns("anchor"),
        broken_fragments=references.broken_fragments(places),
        soft_404s=links.ending_in(is_soft_404).drop_columns("status"),
        unanswered=links.ending_in(state.status == NO_ANSWER),
        refused=pa.concat_tables([links.ending_in(is_refused), resources.filter(was_refused)]),
        redirects=links.redirect_chains(),
        redirected_links=links.redirected(),
        orphans=rows.where(rows.orphans()),
        orphans_are_doubtful=bool((rows.is_unread & (rows.depth != NO_PATH)).any()),
        dead_ends=rows.where(rows.dead_ends()),
        deep=rows.where(rows.is_page & (rows.depth > MOST_CLICKS)),
        noindex=rows.where(rows.is_page & rows.is_noindex),
        sitemap_faults=rows.where(rows.is_on_site & rows.in_sitemap & (rows.is_fault | rows.is_noindex)),
        blocked=unfetched.filter(pc.field("reason") == BLOCKED).select(["url"]),
        unfetched=unfetched,
        sections=sections,
        leaks={name: share if is_known[name] else None for name, share in leaks.items()},
        not_checked=tuple(unmade),
        notes=tuple(notes),
    )


class _PageRows:
    """The table of pages, with what the checks ask of each row. The graph's nodes come first."""

    def __init__(self, table: pa.Table, graph: Graph, sites: Sequence[str], places: LinkPlaces) -> None:
        self._graph, self.urls = graph, table["url"].combine_chunks()
        padding = 0, len(table) - graph.node_count
        in_content = (
            np.pad(places.content_inlinks(graph), padding) if places.are_known else [None] * len(table)
        )
        self._table = table.append_column("content_inlinks", pa.array(in_content, pa.int64()))
        self._order = best_first(to_numpy(table["pagerank"]))
        self.flags = np.pad(graph.state.flags, padding)
        self._is_dated = np.pad(graph.state.last_fetched != NO_TIME, padding)
        self.status = to_numpy(table["status"].fill_null(NO_STATUS))
        self.depth = to_numpy(table["depth"].fill_null(NO_PATH))
        self.is_noindex, self.in_sitemap = to_numpy(table["noindex"]), to_numpy(table["in_sitemap"])
        self.has_location = to_numpy(table["redirects_to"].is_valid()) & ~are_known_successes(self.status)
        self.is_on_site = on_site(self.urls, sites)
        # Older compressed graphs have no statuses, but say which pages are gone.
        self.is_fault = ~is_success(self.status) | self.has_location | self._has(Flag.GONE)
        is_file = ~self._has(Flag.FETCHED)
        unread = self.urls.filter(is_file)
        is_file[is_file] = are_assets(unread) | matches(unread, _DOCUMENT)
        is_file |= self._has(Flag.NOT_PAGE)
        is_sound = self.is_on_site & ~self.is_fault
        self.is_page, self.is_file = is_sound & ~is_file, is_sound & is_file
        self.is_unfetched = is_sound & ~self._has(Flag.TRIED) & (self.status == NO_STATUS)
        # A WARC may lack a page's HTML: it has only the headers, or a revisit record for another WARC's.
        self.is_unfetched |= self.is_page & ~self._has(Flag.FETCHED) & graph.has_texts
        was_kept_out = means(self.status, Answer.REFUSED) | (self.status == NO_ANSWER)
        self.is_unread = (self.is_unfetched | self.is_on_site & was_kept_out) & ~is_file
        """The pages whose links are unknown, and so may lead to those that seem to be orphans."""

    def where(self, which: Bools) -> pa.Table:
        """These rows, highest PageRank first."""
        return self._table.take(self._order[which[self._order]])

    def orphans(self) -> Bools:
        """The pages with no path from home, except unfetched URLs that only a nofollow link names."""
        is_unconfirmed = self._has(Flag.NOFOLLOW_ONLY) & ~self.in_sitemap & ~are_known_successes(self.status)
        found = np.asarray(self.is_page & (self.depth == NO_PATH) & ~is_unconfirmed)
        found[found] = ~matches(self.urls.filter(found), ERROR_PAGE)
        return found

    def dead_ends(self) -> Bools:
        """The pages whose links are known, and of which none leads to another URL of the site."""
        leads_on = np.zeros(len(self.urls), bool)
        for targets, sources, *_ in self._graph.inlinks.batches():
            leads_on[sources[self.is_on_site[targets] & (targets != sources)]] = True
        # An export has no row for a page with no links, only its status beside the links to it. So a success
        # with no time counts as read. One with a time is a revisit record, whose links are unknown.
        was_read = self._has(Flag.FETCHED) | (are_known_successes(self.status) & ~self._is_dated)
        return np.asarray(self.is_page & ~leads_on & was_read)

    def _has(self, flag: Flag) -> Bools:
        return np.asarray(self.flags & flag > 0)


def _unmade_checks(
    has_statuses: bool, graph: Graph, rows: _PageRows, references: References
) -> dict[str, str]:
    """The lists that the input cannot fill, each with a sentence that says so."""
    checks = [
        (has_statuses, ["broken", "unanswered", "refused", "redirects"],
         "The crawl has no HTTP statuses, so broken links and redirects were not checked."),
        (has_statuses and references.coverage["resources"][0], ["broken_resources"],
         "Images, scripts and styles were not checked, as the crawl says nothing of them."),
        (references.coverage["fragments"][0], ["broken_fragments"],
         "Fragments were not checked. That needs the pages' HTML, or a store of it with anchors."),
        (graph.has_texts and references.coverage["resources"][0], ["soft_404s"],
         'Pages that answer 200 and say "not found" were not looked for. That needs their HTML.'),
        (graph.has_texts or rows.is_noindex.any(), ["noindex"],
         "The crawl does not say which pages are marked noindex."),
        ((rows.in_sitemap & rows.is_on_site).any(), ["sitemap_faults"],
         "There was no sitemap of the site, so only the orphans that the crawl came across are found."),
    ]  # fmt: skip
    return {name: note for is_possible, names, note in checks if not is_possible for name in names}


def _other_notes(
    rows: _PageRows, links: SiteLinks, references: References, is_archive: bool
) -> Iterator[str]:
    if rows.is_page.sum() > 1 and not (rows.is_page & (rows.depth > 0)).any():
        yield "The crawl has no link from the home page into the site, so every page is an orphan."
    for detail, (recorded, unrecorded) in references.coverage.items():
        if recorded and unrecorded:
            yield f"The {detail} of {counted(unrecorded, 'page')} were not kept, and so not checked."
    if repeated := int((rows.is_page & (rows.flags & Flag.REPEATED > 0)).sum()):
        yield f"The same text was served at {counted(repeated, 'URL')}. It may be an error, or need a script."
    unfollowed = int((rows.is_on_site & is_redirect(rows.status) & ~rows.has_location).sum())
    if unfollowed and not is_archive:
        yield f"The crawl does not give the destination of {counted(unfollowed, 'redirect')}."
    if not links.has_anchors:
        yield "The crawl has no anchor text."
