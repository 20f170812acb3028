"""Loading graphs, and describing them."""

import logging
from typing import Any

from linkkit.api.sources import Loadable, Source, open_source
from linkkit.graph import Flag, Graph, Merge
from linkkit.options import GraphOptions, ReadOptions
from linkkit.structure import components as structure

log = logging.getLogger(__name__)


def load(path: Loadable, options: GraphOptions | None = None, reading: ReadOptions | None = None) -> Graph:
    """The graph of a store, an input file, a compressed graph, `-`, or an object in memory."""
    return open_source(path, reading, once=True).graph(options)


def build(graph: Graph) -> None:
    """Build now the arrays that commands would otherwise build on first use. A store keeps them."""
    counts = {"links": graph.outlinks.link_count, **_group_counts(graph)}
    others = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    log.info("built %s nodes, %s", f"{graph.node_count:,}", others)


def info(
    source: Source, options: GraphOptions | None = None, components: bool = False, bow_tie: bool = False
) -> dict[str, Any]:
    """A graph and its origin in figures, ready for JSON."""
    facts: dict[str, Any] = {"kind": source.kind, **dict.fromkeys(("nodes", "links", "hosts", "domains"), 0)}
    if source.kind is not None:
        graph = source.graph(options)
        facts.update(
            kind=graph.nodes.kind, nodes=graph.node_count, links=graph.link_count, **_group_counts(graph)
        )
        facts["fetched"] = int(graph.state.has(Flag.FETCHED).sum())
        facts["gone"] = int(graph.state.has(Flag.GONE).sum())
        facts["redirects_folded"] = graph.nodes.count_merged(Merge.REDIRECT)
        facts["duplicates_merged"] = len(graph.nodes.aliases) - facts["redirects_folded"]
        if components:
            facts.update(structure.components(graph))
        if bow_tie:
            facts.update(structure.bow_tie_sizes(graph))
    return {**facts, **source.rows.as_facts(), "ingests": source.ingest_table().to_pylist()}


def _group_counts(graph: Graph) -> dict[str, int | None]:
    if graph.nodes.kind == "name":
        return {"hosts": None, "domains": None}
    return {"hosts": len(graph.nodes.hosts), "domains": len(graph.nodes.domains)}
