"""Which block applies the fetch rules to each page, and sending it the facts that it needs.

The chain of a robots.txt, a sitemap or a feed follows redirects, and leads from a URL to whatever announced
it. Its first block needs the answer at its end, and the others need to know that their pages are not
ordinary ones. So every block on such a chain also gets a copy of the fetch rows of the whole chain.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, concatenated_ranges, to_numpy
from linkkit._runtime.groups import rows_by_group
from linkkit.crawl.answers import is_redirect
from linkkit.graph import Event
from linkkit.graph.fetches import Fetches
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.facts import NO_LINKS, Facts
from linkkit.resolve.seal import in_segment_sizes, seal
from linkkit.resolve.steps import MAX_REDIRECTS
from linkkit.spark.load import chains
from linkkit.spark.load.batches import BatchSummary, FactBatches, site_files_in
from linkkit.spark.load.parcels import Parcel, distinct
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages
from linkkit.urls.spelling import Spelling

LINK_KINDS = ("place", "label")
"""These columns of links are needed until each block has made its table of the kinds of link."""
_NO_FACTS = Facts(pa.array([], pa.string()), Fetches.blank(0), NO_LINKS)


@dataclass(frozen=True)
class Router:
    """Gives each page an owner, so that the pages which a rule compares are in one block.

    The rules on outages, canonicals and texts compare the pages of a domain. In a plain list of links, only
    the spellings of one URL are compared, so a large domain can be shared among blocks.
    """

    pages: Partitioner
    options: GraphOptions
    summary: BatchSummary

    @cached_property
    def nodes(self) -> Partitioner:
        """It cuts the nodes of the graph's level into the final blocks."""
        return self.pages if self.options.level == "page" else self.pages.of_hosts()

    @property
    def kind(self) -> NodeKind:
        return self.pages.kind

    @property
    def by_domain(self) -> bool:
        """Whether the input says more of its fetches than their links and times."""
        return self.kind == "url" and not self.summary.fetch_columns <= {"page", "time"}

    @property
    def merges_duplicates(self) -> bool:
        return self.kind == "url" and not self.options.keep_duplicates

    def owners(self, names: pa.Array) -> Ints:
        """The block of each of these names, which must be in node order."""
        if self.by_domain:
            return self.pages.blocks_by_domain(names, self.kind)
        owners = self.pages.blocks_of_sorted(names)
        if self.merges_duplicates:
            places, cleaned, _ = Spelling(self.options.strip_params).fixed_changes(names)
            owners[places] = self.pages.blocks_of(cleaned)
        return owners


def route(cluster: Cluster, facts: FactBatches, router: Router, columns: list[str]) -> Messages:
    """Messages on the topic `facts`, whose links have these optional columns."""
    count, summary = len(router.pages), router.summary
    # A block that has no facts must run too, since others may ask about its pages.
    empty = cluster.spread([range(count)], lambda blocks: (Message(at, "facts", _NO_FACTS) for at in blocks))
    routed = facts.messages.on_topics("facts").map(partial(_to_owners, router, facts.repeats, columns))
    routed = (routed + empty).among(count)
    has_chains = (summary.has_redirects and summary.has_site_files) or "announcer" in summary.fetch_columns
    if not (router.by_domain and count > 1 and has_chains):
        return routed
    started = routed.reduce(partial(_start_chains, router)).checkpoint()
    edges, own = chains.complete(started, "url"), started.on_topics("facts")
    requests = (edges + started.on_topics("files")).reduce(partial(_request_copies, router))
    return own + (requests + own).reduce(_send_copies)


def _to_owners(
    router: Router, repeats: frozenset[int], columns: list[str], found: Iterator[tuple[int, Facts]]
) -> Iterator[Message]:
    used = {"fetch", "target", "nofollow", *LINK_KINDS, *columns}
    for group in in_segment_sizes(batch for number, batch in found if number not in repeats):
        lean = [
            replace(part, links=part.links.drop_columns([*{*part.links.column_names} - used]))
            for part in group
        ]
        sealed = lean[0] if len(lean) == 1 else seal(lean, router.kind)
        owners = router.owners(sealed.pages)
        yield from _dealt(sealed, rows_by_group(owners[sealed.fetches.page]))
        if router.merges_duplicates and len(router.pages) > 1:
            # Only its owner can respell a URL, so the owner must know of it even if it was never fetched.
            for block, pages in rows_by_group(owners).items():
                yield Message(block, "facts", replace(_NO_FACTS, pages=sealed.pages.take(pages)))


def _dealt(sealed: Facts, shares: dict[int, Ints]) -> Iterator[Message]:
    """Send each block some ascending fetch rows, with their links and pages, at the cost of those alone."""
    counts = np.bincount(to_numpy(sealed.links["fetch"]), minlength=len(sealed.fetches))
    starts, new_ids = np.cumsum(counts) - counts, np.empty(len(sealed.pages), np.int32)
    for block, rows in shares.items():
        links = sealed.links.take(concatenated_ranges(starts[rows], counts[rows]))
        fetches, targets = sealed.fetches.take(rows), to_numpy(links["target"])
        pages = np.unique(np.concatenate([fetches.page_ids(), targets]))
        new_ids[pages] = np.arange(len(pages))
        links = links.set_column(0, "fetch", [np.repeat(np.arange(len(rows), dtype=np.int32), counts[rows])])
        links = links.set_column(1, "target", [new_ids[targets]])
        yield Message(block, "facts", Facts(sealed.pages.take(pages), fetches.renumbered(new_ids), links))


def _start_chains(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    facts = seal(inbox["facts"], router.kind)
    names, rows = facts.pages.cast(pa.large_string()), facts.fetches
    # Superseded redirects are followed too. Copies that no rule needs do no harm.
    links = _redirect_links(facts)
    sources = rows.page[to_numpy(links["fetch"])]
    owners, is_named = router.owners(names), rows.states("announcer")
    # Wherever a feed has moved to, it is a feed only while some page still names it.
    leads_on = (rows.event == Event.SITEMAP) | (rows.event == Event.FEED) & np.isin(rows.page, sources)
    is_named &= leads_on | (owners[rows.announcer] != block)
    files = np.union1d(np.intersect1d(site_files_in(facts), sources), rows.page[is_named])
    targets = np.append(to_numpy(links["target"]), rows.announcer[is_named])
    edges = distinct(pa.table({"source": np.append(sources, rows.page[is_named]), "target": targets}))
    yield Message(block, "facts", facts)
    yield Message(block, "files", Parcel.of(names, files={"page": files}).trimmed())
    yield from chains.start(block, names, owners, edges, np.unique(targets))


def _request_copies(router: Router, _block: int, inbox: Inbox) -> Iterator[Message]:
    """Ask the owner of each page on a chain to send its rows to the owners of the others."""
    known = Parcel.join(inbox["edges"] + inbox["files"], "url")
    (files,), owners = known.columns("files", "page"), router.owners(known.names)
    starts, rows = chains.edges_met(known, files, files, MAX_REDIRECTS)
    pages = np.append(files, known.columns("edges", "target")[0][rows])
    members = pa.table({"page": pages, "owner": owners[pages], "chain": np.append(files, starts)})
    receivers = distinct(members.select(["chain", "owner"])).rename_columns(["chain", "receiver"])
    pairs = members.join(receivers, "chain").filter(pc.field("owner") != pc.field("receiver"))
    return Parcel.of(known.names, requests=pairs.select(["page", "receiver"])).send("requests", owners)


def _send_copies(_block: int, inbox: Inbox) -> Iterator[Message]:
    (facts,), requests, shares = inbox["facts"], Parcel.join(inbox["requests"], "url"), {}
    wanted, receivers = requests.columns("requests", "page", "receiver")
    wanted = locate(requests.names, facts.pages, "url")[wanted]
    for receiver, places in rows_by_group(receivers).items():
        pages = np.unique(wanted[places])
        starts, stops = (np.searchsorted(facts.fetches.page, pages, side) for side in ("left", "right"))
        shares[receiver] = concatenated_ranges(starts, stops - starts)
    return _dealt(replace(facts, links=_redirect_links(facts)), shares)


def _redirect_links(facts: Facts) -> pa.Table:
    return facts.links.filter(is_redirect(facts.fetches.status)[to_numpy(facts.links["fetch"])])
