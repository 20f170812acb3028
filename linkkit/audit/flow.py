"""Where a site's PageRank goes: between its sections, and out to other sites, errors and noindex pages.

A page passes its PageRank on in equal parts along its links, or in proportion to their weights. A link's
flow is its part, and it counts for the URL at the end of any redirects.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Floats, Ints, to_numpy
from linkkit.audit.site import are_errors
from linkkit.graph import Flag, Graph
from linkkit.rank.pagerank import pagerank
from linkkit.rank.scoring import best_first
from linkkit.resolve.steps import chain_ends
from linkkit.urls.mirrors import without_scheme_and_www

LEAKS = {"other_sites": "other sites", "errors": "errors", "noindex": "noindex pages"}
OTHER_SECTIONS = "all others"
_MOST_SECTIONS = 8
# A folder that holds more of the site's pages than this, such as /en/, is split into its own folders.
_DOMINANT_SHARE = 0.8
_DEEPEST_FOLDER = 3


def site_pagerank(graph: Graph, is_on_site: Bools) -> Floats:
    """PageRank with the teleport on the site, scaled so that the site's URLs sum to 1."""
    scores = pagerank(graph, seeds=is_on_site.astype(np.float64))
    return np.asarray(scores / scores[is_on_site].sum())


def rank_flow(
    graph: Graph, scores: Floats, is_on_site: Bools, is_page: Bools, home: str
) -> tuple[list[dict[str, Any]], dict[str, float]]:
    """The site's main sections, and each of its LEAKS. `is_page` marks what is no error, redirect or file.

    A section has `pages`, a share of the `pagerank` that pages hold, and `flows` to each section and leak.
    Flows and leaks are shares of all that the site passes on.
    """
    targets, sources, weights, _ = graph.inlinks.links_in(slice(0, graph.node_count))
    totals = np.bincount(sources, weights, graph.node_count)
    per_weight = np.divide(scores, totals, out=np.zeros(len(scores)), where=totals > 0)

    is_redirect, end = graph.state.has(Flag.REDIRECT), np.arange(graph.node_count)
    steps = np.flatnonzero(is_redirect[sources])
    redirects, firsts = np.unique(sources[steps], return_index=True)
    end[redirects] = chain_ends(redirects, targets[steps[firsts]])

    section = np.zeros(graph.node_count, np.int64)
    names, section[is_on_site] = _sections(
        graph.nodes.names.filter(is_on_site), scores[is_on_site], is_page[is_on_site], home
    )
    is_lost = are_errors(graph.state.status) | graph.state.has(Flag.LOOP)
    leaks = [~is_on_site, is_lost, graph.state.has(Flag.NOINDEX)]
    column = np.select(leaks, len(names) + np.arange(len(LEAKS)), section)[end]

    flow = np.where(is_on_site & ~is_redirect, per_weight, 0)[sources] * (1 if weights is None else weights)
    width = len(names) + len(LEAKS)
    cells = (section * width)[sources] + column[targets]
    flows = np.bincount(cells, flow, len(names) * width).reshape(len(names), width)
    held = np.bincount(section[is_page], scores[is_page], len(names))
    pages = np.bincount(section[is_page], minlength=len(names))
    flows, held = flows / (flows.sum() or 1), held / (held.sum() or 1)
    sections = [
        {
            "section": name,
            "pages": int(pages[row]),
            "pagerank": round(float(held[row]), 9),
            "flows": dict(zip([*names, *LEAKS], flows[row].round(9).tolist(), strict=True)),
        }
        for row, name in enumerate(names)
    ]
    return sections, dict(zip(LEAKS, flows[:, len(names) :].sum(axis=0).round(9).tolist(), strict=True))


def _sections(urls: pa.Array, scores: Floats, is_page: Bools, home: str) -> tuple[list[str], Ints]:
    """The names of the sections, and each URL's section."""
    places = pc.list_element(pc.split_pattern(without_scheme_and_www(urls), "?", max_splits=1), 0)
    folders = _folders(places, 1, is_page)
    for level in range(2, _DEEPEST_FOLDER + 1):
        ids = to_numpy(folders.dictionary_encode().indices)
        sizes = np.bincount(ids, is_page)
        if sizes.max() <= _DOMINANT_SHARE * is_page.sum():
            break
        folders = pc.if_else(ids == sizes.argmax(), _folders(places, level, is_page), folders)
    encoded = folders.dictionary_encode()
    ids = to_numpy(encoded.indices)
    held = np.bincount(ids, scores * is_page)
    shown = best_first(held, min(len(np.unique(ids[is_page])), _MOST_SECTIONS))
    place = np.full(len(held), len(shown))
    place[shown] = np.arange(len(shown))
    host = without_scheme_and_www(pa.array([home]))[0].as_py().partition("/")[0]
    names = [re.sub(f"^{re.escape(host)}/", "/", name) for name in encoded.dictionary.take(shown).to_pylist()]
    return [*names, OTHER_SECTIONS][: place.max() + 1], place[ids]


def _folders(places: pa.Array, level: int, is_page: Bools) -> pa.Array:
    """Each URL's folder, at most `level` deep. A folder of a single page belongs to the one above it."""

    def cut(paths: pa.Array, depth: int) -> pa.Array:
        return pc.replace_substring_regex(paths, rf"^((?:[^/]*/){{1,{depth + 1}}}).*", r"\1")

    # The slash puts the page /blog in the folder /blog/.
    slashed = pc.binary_join_element_wise(places, *pa.array(["", "/"], places.type))
    folders = cut(pc.if_else(pc.ends_with(places, "/"), places, slashed), level)
    ids = to_numpy(folders.dictionary_encode().indices)
    is_alone = np.bincount(ids, is_page)[ids] <= 1
    return pc.replace_with_mask(folders, is_alone, cut(places.filter(is_alone), level - 1))
