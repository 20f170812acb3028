"""The stages of `resolve.crawl.page_graph` up to the choice of nodes, run on each block.

A block knows its own pages, and the pages of other blocks that it names. Between the stages, blocks tell each
other where their chains of merges lead. In the end, all that is known of a page is sent to the owner of the
page that it is merged into.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, places_in, to_numpy, with_columns
from linkkit.crawl.origins import robots_urls
from linkkit.graph import NO_TIME, Merge
from linkkit.graph.nodes import locate
from linkkit.graph.state import UNLINKED_MS
from linkkit.resolve.crawl_history import read_history
from linkkit.resolve.duplicates.merging import merge_copies
from linkkit.resolve.duplicates.spellings import Merges, merge_spellings
from linkkit.resolve.facts import Crawl, Facts, Segment, nofollow_of
from linkkit.resolve.history import History
from linkkit.resolve.page_nodes import find_reach
from linkkit.resolve.seal import seal
from linkkit.resolve.steps import Steps
from linkkit.resolve.tables import tables_by_page
from linkkit.spark.load import chains
from linkkit.spark.load.parcels import NO_NAMES, Parcel, ends_of, state_table
from linkkit.spark.load.routing import LINK_KINDS, Router
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report


@dataclass(frozen=True)
class _Merges:
    """How a block's pages are merged, as far as is known."""

    names: pa.Array
    """The block's own names in node order, and then those that chains have added, so that no id changes."""
    owners: Ints
    merged: Merges

    def ask_for_chains(self, block: int) -> Iterator[Message]:
        """Send the first messages of the pointer doubling that finds where other blocks' pages lead."""
        is_own, edges = self.owners == block, []
        for is_hop, steps in ((False, self.merged.steps), (True, self.merged.hops)):
            own = _step_table(steps.take(is_own[steps.sources]))
            edges.append(own.append_column("is_hop", pa.repeat(is_hop, len(own))))
        yield Message(block, "merges", self)
        table = pa.concat_tables(edges, promote_options="permissive")
        yield from chains.start(block, self.names, self.owners, table, np.flatnonzero(~is_own))

    def with_chains(self, known: Parcel, router: Router) -> Self:
        """The same pages and any that the complete chains add, with the steps of those chains."""
        ids = places_in(known.names, self.names).astype(np.int32)
        new = known.names.filter(ids < 0)
        ids[ids < 0] = len(self.names) + np.arange(len(new))
        sources, targets, reasons, is_hop = known.columns("edges", "source", "target", "reason", "is_hop")
        steps, names = Steps(ids[sources], ids[targets], reasons), pa.concat_arrays([self.names, new])
        merged = replace(
            self.merged,
            steps=Steps.combine(steps.take(~is_hop)),
            hops=Steps.combine(steps.take(is_hop)),
            state=self.merged.state.scatter(np.arange(len(self.names)), len(names)),
            is_page=np.append(self.merged.is_page, np.zeros(len(new), bool)),
        )
        return replace(self, names=names, owners=np.append(self.owners, router.owners(new)), merged=merged)


def resolve(routed: Messages, router: Router) -> Messages:
    """From routed facts to parcels on the topics `pages`, `details` and `deferred`.

    Those on `pages` have all that decides which pages are nodes.
    """
    read = merged = routed.reduce(partial(_read_history, router)).checkpoint()
    if router.merges_duplicates and router.summary.fetch_columns & {"digest", "canonical"}:
        known = merged.on_topics("merges") + chains.complete(merged, router.kind)
        merged = known.reduce(partial(_merge_copies, router)).checkpoint()
    known = merged.on_topics("merges") + chains.complete(merged, router.kind) + read.on_topics("tables")
    return known.reduce(partial(_send_to_ends, router))


def _read_history(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    facts, options = seal(inbox["facts"], router.kind), router.options
    crawl, history = _own_history(facts, block, router)
    crawl, history, merged = merge_spellings(crawl, history, options)
    reach, owners = find_reach(crawl, history, options.keep_nofollow), router.owners(crawl.pages)
    yield from _Merges(crawl.pages, owners, merged).ask_for_chains(block)

    own, unlinked_at = np.flatnonzero(owners == block), history.state.unlinked_at
    unlinked = np.flatnonzero((owners != block) & (unlinked_at != NO_TIME))
    pages = {
        "followed": _marked(reach.followed),
        "nofollowed": _marked(reach.nofollowed),
        "unlinked": pa.table({"page": unlinked, "time": unlinked_at[unlinked]}),
    }
    details = {
        "links": _links_in_force(facts, crawl, history, router),
        "own_states": state_table(history.state.take(own), own),
        **({} if merged.spelling is None else {"parameters": merged.spelling.learned}),
        **tables_by_page(crawl, history, merged.texts, options),
    }
    yield Message(block, "tables", (pages, details, reach.deferred))


def _own_history(facts: Facts, block: int, router: Router) -> tuple[Crawl, History]:
    """The history of a block's own pages. The rows copied from other blocks have no further effect."""
    names, rows = facts.pages.cast(NO_NAMES.type), facts.fetches
    # Some rules apply only if a crawl has these columns, so a block must have them if any other does.
    shared = router.summary.fetch_columns & {"time", "status", "event"}
    rows = replace(rows, **{name: np.array(getattr(rows, name)) for name in shared})
    page_ids = np.arange(len(names), dtype=np.int32)
    crawl = Crawl(router.kind, [Segment.of(facts)], names, [page_ids], rows, [slice(0, len(rows))])
    history = read_history(crawl)

    is_own, state = router.owners(names) == block, history.state
    if "unlinked_at" in state.arrays:  # the block's newest fetch may be older than the crawl's
        is_recent = state.unlinked_at >= router.summary.newest_fetch - UNLINKED_MS
        state = replace(state, unlinked_at=np.where(is_recent, state.unlinked_at, NO_TIME))

    def own_rows(table: pa.Table) -> pa.Table:
        urls = robots_urls(table["origin"]) if "origin" in table.column_names else table["url"]
        return table.filter(is_own[locate(urls.combine_chunks(), names, router.kind)])

    return crawl, replace(
        history,
        current=history.current & is_own[rows.page],
        state=state,
        content=history.content.take(is_own[history.content.page]),
        tables={name: own_rows(table) for name, table in history.tables.items()},
    )


def _links_in_force(facts: Facts, crawl: Crawl, history: History, router: Router) -> pa.Table:
    fetch, targets = to_numpy(facts.links["fetch"]), to_numpy(facts.links["target"])
    links = facts.links.set_column(0, "source", [crawl.fetches.page[fetch]])
    links, keep = with_columns(links, target=crawl.page_ids[0][targets]), history.current[fetch]
    if (nofollow := nofollow_of(links, router.options.keep_nofollow)) is not None:
        keep &= ~nofollow
    return links.drop_columns([*{"nofollow", *LINK_KINDS}.intersection(links.column_names)]).filter(keep)


def _merge_copies(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    (merges,) = inbox["merges"]
    if merges.merged.texts is not None:
        merges = merges.with_chains(*inbox["edges"], router)
        merges = replace(merges, merged=replace(merge_copies(merges.names, merges.merged), texts=None))
    yield from merges.ask_for_chains(block)


def _send_to_ends(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    merges: _Merges = inbox["merges"][0].with_chains(*inbox["edges"], router)
    ((pages, details, deferred),), names, merged = inbox["tables"], merges.names, merges.merged
    to_ends, ids = merged.steps.to_ends(), np.arange(len(names), dtype=np.int32)
    ends, reasons = to_ends.follow(ids).astype(np.int32), to_ends.reason_for(ids)
    destinations, is_own = merges.owners[ends], merges.owners == block

    own, steps = np.flatnonzero(is_own), merged.steps.take((is_own & (ends != ids))[merged.steps.sources])
    pages |= {
        "states": state_table(merged.state.take(own), own),
        "steps": _step_table(steps),
        "is_page": _marked(merged.is_page & is_own),
        "loops": pa.table({"page": merged.hops.on_cycles()}),
    }
    yield from Parcel(names, pages).send("pages", destinations)

    # The link of a folded redirect does not count as a link.
    is_folded = reasons == Merge.REDIRECT
    links = details["links"].filter(~is_folded[to_numpy(details["links"]["source"])])
    sources, targets, *_ = ends_of(links)
    details["links"] = with_columns(links, source=ends[sources], target=ends[targets])
    yield from Parcel(names, details).send("details", destinations, spare=block)

    sources, targets = deferred[:, ~is_folded[deferred[0]]]
    deferred = pa.table({"source": sources, "target": targets, "block": destinations[targets]})
    yield from Parcel.of(names, deferred=deferred).send("deferred", destinations)
    yield report(len(deferred))


def _step_table(steps: Steps) -> pa.Table:
    return pa.table({"source": steps.sources, "target": steps.targets, "reason": steps.reasons})


def _marked(marks: Bools) -> pa.Table:
    return pa.table({"page": np.flatnonzero(marks)})
