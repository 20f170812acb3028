"""Which pages are nodes, and which node each of the others counts for."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy, zeros
from linkkit._runtime.indexing import filter_strings
from linkkit.graph import NO_TIME, FetchState, Flag, Merge, Nodes
from linkkit.graph.tables import SCHEMAS, tried_table
from linkkit.options import NodeKind
from linkkit.resolve.duplicates.content import Content
from linkkit.resolve.duplicates.probes import find_probes
from linkkit.resolve.duplicates.spellings import MergedSpellings
from linkkit.resolve.reach import Reach, Redirects
from linkkit.resolve.spill import with_rows
from linkkit.resolve.steps import Steps
from linkkit.urls.mirrors import without_scheme_and_www
from linkkit.urls.names import take_names
from linkkit.urls.parameters import Parameters, are_tokens
from linkkit.urls.spelling import Spelling

_DECLARED = np.uint32(Flag.DECLARED)
_DOUBTS = np.uint32(Flag.UNCONFIRMED | Flag.POSSIBLE_NOTICE)


@dataclass(frozen=True)
class PageNodes:
    """Arrays have an entry for each page."""

    is_node: Bools
    node_of: Ints
    """The node that a link to the page counts for, or -1."""
    state: FetchState
    merged: Steps
    """From each merged page that the crawl still knows of to the end of its chain."""
    loops: Ints

    def nodes(
        self, pages: pa.Array, kind: NodeKind, private_suffixes: bool, spelling: Spelling | None = None
    ) -> Nodes:
        names = pages if self.is_node.all() else filter_strings(pages, self.is_node)
        merged = self.merged.take(self.node_of[self.merged.sources] >= 0)
        aliases = take_names(pages, merged.sources), self.node_of[merged.sources]
        return Nodes(kind, names, private_suffixes, *aliases, alias_reasons=merged.reasons, spelling=spelling)

    def redirects_table(self, pages: pa.Array, redirects: Redirects, own: FetchState) -> pa.Table:
        sources = redirects.sources
        columns = {
            "url": pages.take(sources),
            "location": pages.take(redirects.locations),
            "status": redirects.status,
            "loop": np.isin(sources, self.loops),
            "folded": self.merged.reason_for(sources) == Merge.REDIRECT,
            "node": self.node_of[sources],
            "last_tried": own.last_tried[sources],
        }
        return pa.table(columns, SCHEMAS["redirects"])

    def rule_tables(
        self, pages: pa.Array, spelling: Spelling, own: FetchState, followed: Bools
    ) -> dict[str, pa.Table]:
        """The learned rules, and the URLs that would test them."""
        merged = self.merged.take(
            (self.merged.reasons == Merge.PARAMETER) & (self.node_of[self.merged.sources] >= 0)
        )
        if not len(merged.sources):
            return {"parameters": spelling.learned}
        urls, state = take_names(pages, merged.sources), own.take(merged.sources)
        # A probe is compared with its node, so that must be fetched first.
        eligible = (followed[merged.sources] | state.has(Flag.DECLARED)) & self.state.take(
            merged.targets
        ).has(Flag.TRIED)
        applied = spelling.rules_applied(urls)
        counts = np.bincount(to_numpy(applied["rule"]), minlength=len(spelling.learned)).astype(np.int32)
        rules = spelling.learned.drop_columns("urls").append_column("urls", [counts])
        return {
            "parameters": rules,
            "probes": find_probes(rules, applied, urls, state, merged.targets, eligible),
        }

    def fetched_tables(self, pages: pa.Array, own: FetchState, texts: pa.Table | None) -> dict[str, pa.Table]:
        """The tables behind `graph.fetched`. `own` is each page's state before any were merged."""
        plain = self.is_node.copy()
        plain[self.merged.targets] = False
        unlinked = (self.node_of < 0) & (self.state.unlinked_at != NO_TIME)
        unlinked[self.merged.sources] = False
        rows = np.flatnonzero(own.has(Flag.TRIED) & ~plain | unlinked)
        state, reasons = own.take(rows), self.merged.reason_for(rows)
        # Copies are checked again with their node, as the last one left could not be told from a page.
        doubts = self.state.flags[self.merged.follow(rows)] & _DOUBTS
        is_copy = np.isin(reasons, (Merge.SAME_TEXT, Merge.CANONICAL))
        flags = np.where(is_copy, state.flags & ~np.uint32(Flag.POSSIBLE_NOTICE) | doubts, state.flags)
        state = FetchState.lean(
            **state.arrays | {"flags": flags, "unlinked_at": self.state.unlinked_at[rows]}
        )
        tables, text_of = {}, np.broadcast_to(np.int32(-1), len(plain))
        if texts is not None:
            with_text = to_numpy(texts["page"])
            text_of = text_of.copy()
            text_of[with_text] = np.arange(len(with_text))
            with_text = with_text[plain[with_text]]
            tables["texts"] = texts.drop_columns("page")
            tables["node_texts"] = pa.table({"node": self.node_of[with_text], "text": text_of[with_text]})
        return tables | {
            "tried": tried_table(take_names(pages, rows), self.node_of[rows], reasons, text_of[rows], state)
        }


def merge_copies(pages: pa.Array, merges: MergedSpellings, content: Content | None) -> MergedSpellings:
    """Add the merges by canonical and by text."""
    if content is None:
        return merges
    owners = merges.stand_ins.follow(content.facts.page)
    copies, flags = content.copies(pages, merges.state, owners, merges.steps.to_ends())
    is_page = merges.is_page.copy()
    is_page[copies.targets] = True
    state = _credit_mirrors(pages, replace(merges.state, flags=flags), copies)
    return replace(merges, steps=Steps.combine(merges.steps, copies), state=state, is_page=is_page)


def choose_nodes(steps: Steps, state: FetchState, is_page: Bools, loops: Ints, reach: Reach) -> PageNodes:
    """Keep the pages that were tried or are linked to. This extends the marks of `reach` in place."""
    merged = steps.to_ends()

    flags = state.flags.copy()
    np.bitwise_or.at(flags, merged.targets, flags[merged.sources] & _DECLARED)
    flags[merged.follow(loops)] |= np.uint32(Flag.LOOP)
    state = replace(state, flags=flags)

    followed, nofollowed = reach.followed, reach.nofollowed

    def settle() -> tuple[Bools, Bools, Array]:
        wanted = (is_page | followed | nofollowed)[merged.sources]
        for reached in (followed, nofollowed):
            reached[merged.targets[reached[merged.sources]]] = True
        return wanted, *find_nodes(
            is_page, state, followed, nofollowed, merged.sources, merged.targets[wanted]
        )

    wanted, is_node, flags = settle()
    # A redirect that was not folded makes a node of its location, which may be such a redirect too.
    sources, locations = reach.deferred[:, merged.reason_for(reach.deferred[0]) != Merge.REDIRECT]
    if len(sources):
        sources, ends = merged.follow(sources), merged.follow(locations)
        while (live := is_node[sources]).any():
            followed[locations[live]] = is_node[ends[live]] = True
            sources, locations, ends = sources[~live], locations[~live], ends[~live]
        wanted, is_node, flags = settle()

    node_of = zeros(len(is_node), np.int32)
    node_of[:] = is_node
    np.cumsum(node_of, out=node_of)
    node_of *= is_node
    node_of -= 1
    node_of[merged.sources] = node_of[merged.targets]
    # A spelling that only a superseded fetch linked to is gone after compaction, so it must not show before.
    known = wanted | state.has(Flag.TRIED)[merged.sources] | ~is_node[merged.targets]
    return PageNodes(is_node, node_of, replace(state, flags=flags), merged.take(known), loops)


def find_nodes(
    is_page: Bools, state: FetchState, followed: Bools, nofollowed: Bools, merged: Ints, ends: Ints
) -> tuple[Bools, Array]:
    """Which pages are nodes, and their flags, given what links reach and where the merged pages end up."""
    fetched = state.has(Flag.FETCHED)
    # A redirect's end is worth fetching, unless it was fetched and is no page.
    is_node = is_page | followed | nofollowed
    is_node[ends] |= ~fetched[ends]
    is_node[merged] = False
    nofollow_only = nofollowed & ~followed & ~state.has(Flag.FETCHED | Flag.DECLARED)
    return is_node, state.flags | nofollow_only * np.uint32(Flag.NOFOLLOW_ONLY)


def _credit_mirrors(pages: pa.Array, state: FetchState, copies: Steps) -> FetchState:
    """Count a page's fetch for its untried canonical, if they differ only in scheme, `www` or a session id.

    Any other canonical is fetched, since it may turn out to have another text.
    """

    def essence(ids: Ints) -> pa.Array:
        parts = Parameters.of(pages.take(ids))
        urls = parts.without(are_tokens(parts.names, parts.values))
        return without_scheme_and_www(urls)

    copies = copies.take(~state.has(Flag.TRIED)[copies.targets])
    copies = copies.take(to_numpy(pc.equal(essence(copies.sources), essence(copies.targets))))
    canonicals, groups = np.unique(copies.targets, return_inverse=True)
    credited = state.take(copies.sources).merged(groups, len(canonicals))
    flags = credited.flags | state.flags[canonicals] & _DECLARED
    modified_at = np.maximum(credited.modified_at, state.modified_at[canonicals])
    return with_rows(
        state, canonicals, FetchState.lean(**credited.arrays | {"flags": flags, "modified_at": modified_at})
    )
