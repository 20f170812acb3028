"""The table of pages: a row for each URL, with its status, its depth, its links and its PageRank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Floats, Ints, to_numpy
from linkkit._runtime.tabular import Preview, Tabular
from linkkit.audit.site import on_site
from linkkit.errors import LinkkitError, UsageError
from linkkit.graph import Flag, Graph
from linkkit.graph.nodes import locate
from linkkit.graph.state import NO_STATUS, NO_TIME
from linkkit.rank.scoring import round_digits
from linkkit.structure.components import component_numbers
from linkkit.urls.mirrors import without_scheme_and_www

NO_PATH = -1


@dataclass(frozen=True, repr=False)
class Pages(Tabular):
    """A row for each URL, highest PageRank first."""

    table: pa.Table

    def to_table(self, limit: int | None = None) -> pa.Table:
        return self.table.slice(0, limit)

    def _preview(self, rows: int) -> Preview:
        return Preview(f"Table of {len(self.table):,} pages", self.to_table(rows), len(self.table))


def page_table(
    graph: Graph, unfolded: Graph, pagerank: Floats, depths: Ints | None, sitemap: Sequence[str]
) -> pa.Table:
    """The graph's nodes in node order, then the redirects that it folded, then URLs only in the sitemap.

    `unfolded` is the same graph with its redirects kept as links, and `depths` are those of its nodes.
    """
    kind = graph.nodes.kind
    redirects = np.flatnonzero(unfolded.state.has(Flag.REDIRECT))
    folded = redirects[locate(unfolded.nodes.names.take(redirects), graph.nodes.names, kind) < 0]
    listed = pc.unique(unfolded.nodes.normalise(sitemap).drop_null()).cast(pa.large_string())
    if graph.options.sites and len(listed):
        listed = listed.filter(on_site(listed, graph.options.sites))
    listed_ids = unfolded.nodes.find(listed)

    # Each row's node in `unfolded`. The arrays below have a spare last entry, for rows that have none.
    own: Ints = np.delete(np.arange(unfolded.node_count), folded)
    if not unfolded.nodes.names.take(own).equals(graph.nodes.names):  # the two have merged other duplicates
        own = unfolded.nodes.find(graph.nodes.names)
    ids = np.concatenate([own, folded, listed_ids[listed_ids < 0]])
    urls = pa.concat_arrays(
        [graph.nodes.names, unfolded.nodes.names.take(folded), listed.filter(listed_ids < 0)]
    )

    def of_unfolded(values: Array, default: int) -> Array:
        return np.append(values, np.array(default, values.dtype)).take(ids)

    def of_graph(values: Array, of_folded: Array | int = 0, default: int = 0) -> Array:
        column = np.full(len(ids), default, values.dtype)
        column[: len(own)], column[len(own) : len(own) + len(folded)] = values, of_folded
        return column

    def components(connection: str) -> pa.Array:
        numbers = of_graph(component_numbers(graph, connection), -1, -1)
        return pa.array(numbers, mask=numbers < 0)

    in_sitemap = np.append(unfolded.state.has(Flag.IN_SITEMAP), False)
    in_sitemap[listed_ids] = True
    status = of_unfolded(unfolded.state.status, NO_STATUS)
    depth = np.full(len(ids), NO_PATH) if depths is None else of_unfolded(depths, NO_PATH)
    locations = unfolded.redirects["location"].take(pc.index_in(urls, unfolded.redirects["url"]))
    return pa.table(
        {
            "url": urls,
            # A host has many pages, and so no one status.
            "status": pa.array(status, mask=(status == NO_STATUS) | (graph.options.level != "page")),
            "depth": pa.array(depth, mask=depth == NO_PATH),
            "inlinks": of_graph(graph.inlinks.degrees(), unfolded.inlinks.degrees()[folded]),
            "outlinks": of_graph(graph.out_degrees.astype(np.int64), unfolded.out_degrees[folded]),
            "pagerank": of_graph(round_digits(pagerank)),
            "component": components("weak"),
            "strong_component": components("strong"),
            "noindex": of_unfolded(unfolded.state.has(Flag.NOINDEX), False),
            "in_sitemap": in_sitemap[ids],
            "redirects_to": locations,
            "fetched_at": _times(of_unfolded(unfolded.state.last_fetched, NO_TIME)),
            "changed_at": _times(of_unfolded(unfolded.state.changed_at, NO_TIME)),
        }
    )


def _times(milliseconds: Ints) -> pa.Array:
    return pa.array(milliseconds, pa.timestamp("ms", "UTC"), mask=milliseconds == NO_TIME)


def click_depths(unfolded: Graph, home: int | Ints) -> Ints:
    """The fewest clicks from any `home` to each node, or NO_PATH. A redirect does not count as a click."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    links = unfolded.outlinks
    # scipy takes a stored zero for a link of no length.
    clicks = np.where(unfolded.state.has(Flag.REDIRECT), 0.0, 1.0)
    matrix = csr_array(
        (np.repeat(clicks, links.degrees()), links.indices, links.offsets.astype(np.int32)),
        shape=(links.node_count,) * 2,
    )
    distances = dijkstra(matrix, indices=home, min_only=True)
    return np.where(np.isfinite(distances), distances, NO_PATH).astype(np.int64)


def find_home(graph: Graph, home: str | None) -> int:
    """The home page's node: with no scheme, the spelling that was crawled; with no `home`, the one seed."""
    if home is None:
        if len(seeds := np.flatnonzero(graph.state.has(Flag.SEED))) != 1:
            raise UsageError(f"name the site's home page with `home`{_suggestion(graph)}")
        return int(seeds[0])
    spellings = [home]
    if graph.nodes.kind == "url":
        rest = without_scheme_and_www(pa.array([home.strip()]))[0].as_py()
        spellings += [f"{scheme}://{www}{rest}" for www in ("", "www.") for scheme in ("https", "http")]
    ids = graph.nodes.find(spellings)
    crawled = [node for node in ids.tolist() if node >= 0 and graph.out_degrees[node]]
    is_exact = graph.nodes.kind != "url" or "://" in home
    if not is_exact and (ids >= 0).any():
        return int(crawled[0] if crawled else ids.max())
    if crawled and ids[0] != crawled[0] and not (ids[0] >= 0 and graph.state.has(Flag.TRIED)[ids[0]]):
        raise LinkkitError(f"`home` was not crawled; did you mean {graph.nodes.names[crawled[0]].as_py()}?")
    if ids[0] < 0:
        raise LinkkitError(f"`home` is not in the graph{_suggestion(graph)}")
    return int(ids[0])


def likely_home(graph: Graph) -> int:
    """The shortest URL that has links, on the host with the most links."""
    hosts = graph.nodes.hosts
    members = np.flatnonzero(hosts.ids == np.bincount(hosts.ids, graph.out_degrees).argmax())
    lengths = to_numpy(pc.binary_length(graph.nodes.names.take(members)))
    return int(members[np.lexsort((lengths, graph.out_degrees[members] == 0))[0]])


def _suggestion(graph: Graph) -> str:
    has_home = graph.nodes.kind == "url" and graph.link_count
    return f"; did you mean {graph.nodes.names[likely_home(graph)].as_py()}?" if has_home else ""
