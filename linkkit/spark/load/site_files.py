"""The chains of robots.txt files, sitemaps and announcements that lead into other blocks.

A chain follows redirects, and leads from a URL to whatever announced it. Its first block needs the answer at
its end, and the others need to know that their pages are not ordinary ones. So every block on a chain gets
a copy of the fetch rows of the whole chain.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import concatenated_ranges, to_numpy, with_columns
from linkkit._runtime.groups import rows_by_group
from linkkit.crawl.answers import is_redirect
from linkkit.graph import Event
from linkkit.graph.nodes import locate
from linkkit.resolve.facts import Facts
from linkkit.resolve.seal import seal
from linkkit.resolve.site_files import MAX_REDIRECTS
from linkkit.spark.load import chains
from linkkit.spark.load.batches import link_offsets, site_files_in, take_fetches
from linkkit.spark.load.routing import Router
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages
from linkkit.urls.names import sort_distinct


def with_copied_chains(routed: Messages, router: Router) -> Messages:
    """The routed facts, and the copies."""
    count = len(router)
    started = routed.reduce(count, partial(_start, router)).checkpoint()
    facts, edges = started.on_topics("facts"), chains.complete(started, router)
    requests = (edges + started.on_topics("files")).reduce(count, partial(_request, router))
    return facts + (requests + facts).reduce(count, _send_copies)


def _start(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    facts = seal(inbox["facts"], router.kind)
    names, rows = facts.pages.cast(pa.large_string()), facts.fetches
    # Superseded redirects are followed too. Copies that no rule needs do no harm.
    links = _redirect_links(facts)
    sources = rows.page[to_numpy(links["fetch"])]
    owners, is_named = router.owners(names), rows.states("announcer")
    # Wherever a feed has moved to, it is a feed only while some page still names it.
    leads_on = (rows.event == Event.SITEMAP) | (rows.event == Event.FEED) & np.isin(rows.page, sources)
    is_named &= leads_on | (owners[rows.announcer] != block)
    starts = np.union1d(np.intersect1d(site_files_in(facts), sources), rows.page[is_named])
    targets = np.append(to_numpy(links["target"]), rows.announcer[is_named])
    ends = {"url": names.take(np.append(sources, rows.page[is_named])), "target": names.take(targets)}
    edges = pa.table(ends).group_by(list(ends)).aggregate([])
    files, index = names.take(starts), chains.Edges(edges)
    yield Message(block, "facts", facts)
    yield Message(block, "files", files)
    reached = index.reachable_from(index.find(files))["target"].combine_chunks()
    yield from chains.start(block, edges, reached, router)


def _request(router: Router, _block: int, inbox: Inbox) -> Iterator[Message]:
    """Ask the owner of each page on a chain to send its rows to the owners of the others."""
    (files,), (edges,) = inbox["files"], inbox["edges"]
    steps = [pa.table({"chain": np.arange(len(files)), "url": files})]
    for _ in range(MAX_REDIRECTS):
        reached = steps[-1].join(edges, "url", join_type="inner").group_by(["chain", "target"]).aggregate([])
        steps.append(reached.rename_columns(["chain", "url"]))
    members = pa.concat_tables(steps)
    urls, pages = sort_distinct(members["url"].combine_chunks(), "url")
    members = pa.table({"chain": members["chain"], "page": pages, "owner": router.owners(urls)[pages]})
    receivers = members.group_by(["chain", "owner"]).aggregate([]).rename_columns(["chain", "receiver"])
    pairs = members.join(receivers, "chain").filter(pc.field("owner") != pc.field("receiver"))
    for owner, rows in rows_by_group(to_numpy(pairs["owner"])).items():
        wanted = with_columns(pairs.take(rows), url=urls.take(to_numpy(pairs["page"])[rows]))
        yield Message(owner, "request", wanted.select(["url", "receiver"]))


def _send_copies(_block: int, inbox: Inbox) -> Iterator[Message]:
    if not inbox["request"]:
        return
    (facts,), requests = inbox["facts"], pa.concat_tables(inbox["request"])
    facts = replace(facts, links=_redirect_links(facts))
    pages, offsets = locate(requests["url"].combine_chunks(), facts.pages, "url"), link_offsets(facts)
    for receiver, places in rows_by_group(to_numpy(requests["receiver"])).items():
        wanted = np.unique(pages[places])
        starts, stops = (np.searchsorted(facts.fetches.page, wanted, side) for side in ("left", "right"))
        rows = concatenated_ranges(starts, stops - starts)
        yield Message(receiver, "facts", take_fetches(facts, offsets, rows))


def _redirect_links(facts: Facts) -> pa.Table:
    return facts.links.filter(is_redirect(facts.fetches.status)[to_numpy(facts.links["fetch"])])
