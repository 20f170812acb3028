"""Building a `Graph` from a `PageGraph`: the graph options are applied, and the links sorted into a CSR."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Bools, string_buffers, strings_from
from linkkit.errors import UsageError
from linkkit.graph import Adjacency, Cache, FetchState, Graph, Groups, Links, Nodes
from linkkit.graph.assemble import assemble
from linkkit.graph.cache import Arrays
from linkkit.graph.graph import flatten
from linkkit.graph.nodes import locate
from linkkit.graph.tables import table_of, tables_from_arrays, tables_to_arrays
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.crawl import LinkBlock, PageGraph
from linkkit.resolve.sites import on_sites
from linkkit.urls.names import hosts_of, sort_distinct
from linkkit.urls.spelling import Spelling

# These tables describe single pages, so a graph of hosts or domains has no use for them.
PAGE_TABLES = ("tried", "texts", "node_texts", "link_kinds", "prose", "redirects", "sitemaps", "probes")


def build_graph(pages: Callable[[], PageGraph], kind: NodeKind, options: GraphOptions, cache: Cache) -> Graph:
    """The graph under these options. `pages` is called only if `cache` does not hold it."""
    arrays = cache.get("graph", lambda: _build(pages(), options))
    tables = tables_from_arrays(arrays)
    kind = kind if options.level == "page" else "host"
    learned = table_of(tables, "parameters")
    nodes = Nodes(
        kind,
        strings_from(arrays["name_offsets"], arrays["name_text"]),
        options.private_suffixes,
        strings_from(arrays["alias_offsets"], arrays["alias_text"]),
        arrays["alias_targets"],
        cache,
        arrays["alias_reasons"],
        Spelling(options.strip_params, learned) if kind == "url" and not options.keep_duplicates else None,
    )
    inlinks = Adjacency(arrays["offsets"], arrays["indices"], arrays.get("weights"))
    state = FetchState(**{name: arrays[name] for name in FetchState.specs() if name in arrays})
    return Graph(nodes, lambda: inlinks, lambda: state, options, tables, cache)


def from_adjacency(nodes: Nodes, outlinks: Adjacency, state: FetchState | None = None) -> PageGraph:
    """A `PageGraph` of links that are in a CSR already, so that the graph options can be applied to them."""

    def read(block: slice) -> tuple[Links, None]:
        return outlinks.links_in(block), None

    blocks: list[LinkBlock] = [partial(read, block) for block in outlinks.blocks()]
    return PageGraph(nodes, state or FetchState.untimed(outlinks.degrees() > 0), blocks)


def domain_graph(graph: Graph) -> Graph:
    """The links between a graph's domains, whose ids are those of `graph.nodes.domains`."""
    # The inlinks are at hand, and need reversing. The options that are reset have been applied already.
    pages = from_adjacency(graph.nodes, graph.inlinks, graph.state)
    options = replace(graph.options, level="domain", strip_params=(), sites=(), reverse=True)
    return build_graph(lambda: pages, graph.nodes.kind, options, Cache())


class LinkRules:
    """The graph options that act on links between nodes."""

    def __init__(self, nodes: Nodes, options: GraphOptions) -> None:
        self.groups: Groups | None = None
        """What the nodes are merged into, unless the level is that of pages."""
        if options.level != "page":
            self.groups = nodes.hosts if options.level == "host" else nodes.domains
        self._domains = nodes.domains.ids if options.cross_domain_only else None
        self._keep_self_links, self._reverse = options.keep_self_links, options.reverse

    def apply(self, links: Links) -> tuple[Links, Bools]:
        """The links at the chosen level and in the chosen direction, and which of them count."""
        keep = np.ones(len(links.rows), bool)
        if self._domains is not None:
            keep = self._domains[links.rows] != self._domains[links.columns]
        if self.groups is not None:
            links = links._replace(rows=self.groups.ids[links.rows], columns=self.groups.ids[links.columns])
        if not self._keep_self_links:
            keep &= links.rows != links.columns
        return links.reversed() if self._reverse else links, keep


def require_spelling(options: GraphOptions, has_spelling: bool) -> None:
    """Refuse to drop parameters from a graph to which no spelling rules are applied."""
    if options.strip_params and not has_spelling:
        raise UsageError("`strip_params` needs a store or an input file whose nodes are URLs")


def _build(pages: PageGraph, options: GraphOptions) -> Arrays:
    require_spelling(options, pages.nodes.spelling is not None)
    pages = on_sites(pages, options.sites)
    rules = LinkRules(pages.nodes, options)
    nodes, state, tables = pages.nodes, pages.state, pages.tables
    if rules.groups is not None:
        nodes, state = merge_nodes(nodes, rules.groups), state.merged(rules.groups.ids, len(rules.groups))
        tables = {name: table for name, table in tables.items() if name not in PAGE_TABLES}

    def read(block: LinkBlock) -> Links:
        links, keep = rules.apply(block()[0])
        return links if keep.all() else links.take(keep)

    def batches() -> Iterator[Links]:
        for links in resources.imap(read, pages.drain()):
            yield links.reversed()
            if options.undirected:
                yield links.take(links.rows != links.columns)
            advance(1)

    resources.release_freed_memory()
    with progress.task("Building links", len(pages.blocks) * 1.25) as advance:  # the rest is the merge
        inlinks = assemble(batches(), len(nodes), options.weighted)
    return {
        **dict(zip(("name_offsets", "name_text"), string_buffers(nodes.names), strict=True)),
        **dict(zip(("alias_offsets", "alias_text"), string_buffers(nodes.aliases), strict=True)),
        "alias_targets": nodes.alias_targets,
        "alias_reasons": nodes.alias_reasons,
        **flatten(inlinks),
        **state.arrays,
        **tables_to_arrays(tables),
    }


def merge_nodes(nodes: Nodes, groups: Groups) -> Nodes:
    """A host whose pages all moved away becomes an alias of where the first of them went."""
    hosts, places = sort_distinct(hosts_of(nodes.aliases, nodes.kind).dictionary_decode(), "host")
    firsts = np.unique(places, return_index=True)[1]
    is_moved = locate(hosts, groups.names, "host") < 0
    aliases, firsts = hosts.filter(is_moved), firsts[is_moved]
    targets, reasons = groups.ids[nodes.alias_targets[firsts]], nodes.alias_reasons[firsts]
    return Nodes("host", groups.names, aliases=aliases, alias_targets=targets, alias_reasons=reasons)
