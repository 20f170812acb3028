"""From batches of facts to blocks. A graph is built when first used, so that options are refused sooner."""

import logging
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import pyarrow as pa

from linkkit._runtime import progress
from linkkit.graph import Nodes
from linkkit.options import GraphOptions
from linkkit.resolve.facts import Facts
from linkkit.resolve.graphs import LinkRules, require_spelling
from linkkit.resolve.sites import require_sites, site_host
from linkkit.spark.load import nodes
from linkkit.spark.load.batches import FactBatches
from linkkit.spark.load.blocks import assemble_block
from linkkit.spark.load.graph import GraphCounts, PartitionedGraph
from linkkit.spark.load.parcels import NO_NAMES
from linkkit.spark.load.partitioner import Partitioner, block_count
from linkkit.spark.load.resolving import resolve
from linkkit.spark.load.routing import NO_FACTS, Router, route
from linkkit.spark.load.site_files import with_copied_chains
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report

log = logging.getLogger(__name__)


class SparkGraph:
    """The graph of a store or of input files, on a cluster."""

    def __init__(
        self,
        cluster: Cluster,
        read: Callable[[bool], FactBatches],
        options: GraphOptions,
        inputs: tuple[str, ...],
    ) -> None:
        """`read` is told whether anchor text is wanted, and `inputs` are the paths that it reads."""
        self.cluster, self.options, self.inputs, self._read = cluster, options, inputs, read

    @cached_property
    def partitioned(self) -> PartitionedGraph:
        return self._build(anchors=False)

    @cached_property
    def with_anchors(self) -> PartitionedGraph:
        return self._build(anchors=True)

    def _build(self, anchors: bool) -> PartitionedGraph:
        with progress.task("Reading on Spark"):
            facts = self._read(anchors)
        options, cluster, summary = self.options, self.cluster, facts.summary
        count = cluster.blocks or block_count(summary.samples, cluster.cores)
        pages = Partitioner.choose(summary.samples, facts.kind, options.private_suffixes, count)
        router = Router(pages, options, facts.kind == "url" and not summary.fetch_columns <= {"page", "time"})
        _check_options(router)
        partitioner = pages if options.level == "page" else pages.of_hosts()
        with progress.task("Building on Spark"):
            routed = self._routed(
                facts, router, ["anchor"] * anchors + ["weight", "repeats"] * options.weighted
            )
            resolved = resolve(routed, router, summary)
            if summary.has_redirects:
                resolved = nodes.follow_deferred(resolved, router)
            resolved = resolved.on_topics("pages", "followed", "details")
            parts = resolved.reduce(len(router), partial(nodes.send_to_blocks, router, partitioner))
            blocks = parts.reduce(len(partitioner), partial(_counted_block, router, partitioner))
            blocks = blocks.shuffled(len(partitioner)).checkpoint()
        cluster.sort_into(len(partitioner))
        counts = GraphCounts(*blocks.total())
        found = (site for site, count in zip(options.sites, counts.on_sites, strict=True) if count)
        require_sites(pa.array(map(site_host, found), pa.large_string()), options.sites)
        log.info("%d nodes in %d blocks, with %d ghosts", counts.nodes, len(partitioner), counts.ghosts)
        blocks = blocks.on_topics("block")
        return PartitionedGraph(
            cluster, partitioner, options, blocks, counts, router.by_domain, facts.tombstones
        )

    def _routed(self, facts: FactBatches, router: Router, columns: list[str]) -> Messages:
        repeats, summary = facts.repeats, facts.summary

        def routed(found: Iterator[tuple[int, Facts]]) -> Iterator[Message]:
            return route((batch for number, batch in found if number not in repeats), router, columns)

        # A block that has no facts must run too, since others may ask about its pages.
        empty = self.cluster.spread(
            [range(len(router))], lambda blocks: (Message(block, "facts", NO_FACTS) for block in blocks)
        )
        messages = facts.messages.on_topics("facts").map(routed) + empty
        redirects_site_files = summary.has_redirects and summary.has_site_files
        has_chains = redirects_site_files or "announcer" in summary.fetch_columns
        may_cross = router.by_domain and len(router) > 1 and has_chains
        return with_copied_chains(messages, router) if may_cross else messages


def _check_options(router: Router) -> None:
    """Raise on the driver what every task would raise, such as that plain names have no hosts."""
    empty, options = Nodes(router.kind, NO_NAMES), router.options
    require_spelling(options, router.merges_duplicates)
    for site in options.sites:
        empty.hosts, site_host(site)  # each raises if the option cannot apply
    LinkRules(empty, options)


def _counted_block(router: Router, partitioner: Partitioner, number: int, inbox: Inbox) -> Iterator[Message]:
    block = assemble_block(number, inbox, partitioner, router)
    counts = GraphCounts(
        nodes=block.exchange.own_count,
        links=len(block.links),
        ghosts=len(block.names) - block.exchange.own_count,
        aliases=len(block.aliases),
        learned_parameters=len(block.tables.get("parameters", ())),
        texts=len(block.tables.get("texts", ())),
        on_sites=sum(inbox["sites"]),
    )
    yield Message(number, "block", block)
    yield report(counts)
