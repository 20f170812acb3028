"""Making the tables that go with a graph: first by page, and once the nodes are chosen, by node."""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import to_numpy
from linkkit.graph import NO_TIME, FetchState, Flag, Merge
from linkkit.graph.tables import SCHEMAS, Tables
from linkkit.options import GraphOptions
from linkkit.resolve.duplicates.probes import rule_tables
from linkkit.resolve.duplicates.texts import Texts
from linkkit.resolve.facts import Crawl
from linkkit.resolve.history import History
from linkkit.resolve.link_kinds import kinds_by_node, kinds_by_page
from linkkit.resolve.page_nodes import PageNodes
from linkkit.urls.names import take_names
from linkkit.urls.sketches import PROSE_SKETCH_SIZE, SKETCH_SIZE
from linkkit.urls.spelling import Spelling

_DOUBTS = np.uint32(Flag.UNCONFIRMED | Flag.POSSIBLE_NOTICE)


def tables_by_page(
    crawl: Crawl, history: History, texts: Texts | None, options: GraphOptions
) -> dict[str, pa.Table]:
    """The tables that need only the facts of whole domains. Columns `page` and `target` hold page ids."""
    tables, (steps, status, _) = dict(history.tables), history.redirects(crawl.fetches)
    tables["redirects"] = pa.table({"page": steps.sources, "target": steps.targets, "status": status})
    if texts is not None:
        sketches = pa.FixedSizeListArray.from_arrays(texts.sketches(slice(None)).ravel(), SKETCH_SIZE)
        shingles = np.ascontiguousarray(texts.facts.shingles)
        tables["texts"] = pa.table({"page": texts.facts.page, "shingles": shingles, "sketch": sketches})
    if (content := history.content).gives("prose_shingles"):  # a crawl that has no prose has no places either
        if parts := kinds_by_page(crawl, history.current, options):
            tables["link_kinds"] = pa.concat_tables(parts)
        content = content.filtered(content.states("media_type") | content.states("prose_shingles"))
        hashes = np.ascontiguousarray(content.prose_sketch).view("<u4")
        prose = {
            "page": content.page,
            "media_type": pa.array(content.media_type, pa.string()),
            "shingles": np.ascontiguousarray(content.prose_shingles),
            "sketch": pa.FixedSizeListArray.from_arrays(hashes, PROSE_SKETCH_SIZE),
        }
        tables["prose"] = pa.table(prose)
    return tables


def tables_by_node(
    tables: dict[str, pa.Table],
    pages: pa.Array,
    chosen: PageNodes,
    own: FetchState,
    spelling: Spelling | None,
) -> dict[str, pa.Table]:
    """Turn the result of `tables_by_page` into the graph's tables, in place so that its memory is freed.

    `own` is each page's state before any merge.
    """
    tables |= _tried_urls(pages, chosen, own, tables.pop("texts", None))
    if redirects := tables.pop("redirects", None):
        sources = to_numpy(redirects["page"])
        columns = {
            "url": pages.take(sources),
            "location": pages.take(redirects["target"]),
            "status": redirects["status"],
            "loop": np.isin(sources, chosen.loops),
            "folded": chosen.merged.reason_for(sources) == Merge.REDIRECT,
            "node": chosen.node_of[sources],
            "last_tried": own.last_tried[sources],
        }
        tables["redirects"] = pa.table(columns, SCHEMAS["redirects"])
    if prose := tables.pop("prose", None):
        ids, facts = to_numpy(prose["page"]), prose.drop_columns("page").columns
        tables["prose"] = pa.table([chosen.node_of[ids], pages.take(ids), *facts], schema=SCHEMAS["prose"])
    if parts := tables.pop("link_kinds", pa.table({})).to_batches():
        is_tried_alias = own.has(Flag.TRIED) & ~chosen.is_node
        tables["link_kinds"] = kinds_by_node(parts, pages, chosen.node_of, is_tried_alias)
    if spelling is not None:
        merged = chosen.merged
        merged = merged.take((merged.reasons == Merge.PARAMETER) & (chosen.node_of[merged.sources] >= 0))
        state = own.take(merged.sources)
        eligible = chosen.followed[merged.sources] | state.has(Flag.DECLARED)
        eligible &= chosen.state.take(merged.targets).has(Flag.TRIED)  # a probe is compared with its node
        tables |= rule_tables(spelling, take_names(pages, merged.sources), state, merged.targets, eligible)
    return tables


def _tried_urls(pages: pa.Array, chosen: PageNodes, own: FetchState, texts: pa.Table | None) -> Tables:
    """The tables behind `graph.fetched`."""
    merged, plain = chosen.merged, chosen.is_node.copy()
    plain[merged.targets] = False
    unlinked = (chosen.node_of < 0) & (chosen.state.unlinked_at != NO_TIME)
    unlinked[merged.sources] = False
    rows = np.flatnonzero(own.has(Flag.TRIED) & ~plain | unlinked)
    state, reasons = own.take(rows), merged.reason_for(rows)
    # Copies are checked again with their node, as the last one left could not be told from a page.
    doubts = chosen.state.flags[merged.follow(rows)] & _DOUBTS
    is_copy = np.isin(reasons, (Merge.SAME_TEXT, Merge.CANONICAL))
    flags = np.where(is_copy, state.flags & ~np.uint32(Flag.POSSIBLE_NOTICE) | doubts, state.flags)
    state = state.updated(flags=flags, unlinked_at=chosen.state.unlinked_at[rows])
    tables, text_of = {}, np.broadcast_to(np.int32(-1), len(plain))
    if texts is not None:
        with_text, text_of = to_numpy(texts["page"]), text_of.copy()
        text_of[with_text] = np.arange(len(with_text))
        with_text = with_text[plain[with_text]]
        tables["texts"] = texts.drop_columns("page")
        tables["node_texts"] = pa.table({"node": chosen.node_of[with_text], "text": text_of[with_text]})
    columns = {"node": chosen.node_of[rows], "merged": reasons, "text": text_of[rows]}
    columns |= dict(sorted(state.arrays.items()))
    return tables | {"tried": pa.table({"url": take_names(pages, rows), **columns})}
