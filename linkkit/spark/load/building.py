"""FactBatches of facts to blocks. A graph is built when it is first used, so that options are refused sooner."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress
from linkkit.graph import NO_TIME, Nodes
from linkkit.options import GraphOptions
from linkkit.resolve.facts import Facts
from linkkit.resolve.graphs import LinkRules
from linkkit.selection.candidates import has_public_source
from linkkit.spark.load import levels, redirects
from linkkit.spark.load.batches import FactBatches
from linkkit.spark.load.blocks import Block, reverse_links, settle, with_reversed_links
from linkkit.spark.load.graph import GraphCounts, PartitionedGraph
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.load.unresolved import UnresolvedBlock, route
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, Reducer, report

log = logging.getLogger(__name__)


class SparkGraph:
    def __init__(self, cluster: Cluster, read: Callable[[bool], FactBatches], options: GraphOptions) -> None:
        """`read` is told whether anchor text is wanted."""
        self.cluster, self.options, self._read = cluster, options, read

    @cached_property
    def partitioned(self) -> PartitionedGraph:
        return self._build(anchors=False)

    @cached_property
    def with_anchors(self) -> PartitionedGraph:
        return self._build(anchors=True)

    def _build(self, anchors: bool) -> PartitionedGraph:
        options, cluster = self.options, self.cluster
        with progress.task("Reading on Spark"):
            batches = self._read(anchors)
        # Plain names have no hosts or domains, and this says so if the options need them.
        LinkRules(Nodes(batches.kind, pa.array([], pa.large_string())), options)
        samples = [label.sample for label in batches.summaries]
        partitioner = Partitioner.choose(
            samples, batches.kind, options.private_suffixes, cluster.blocks, cluster.cores
        )
        columns = [*(("weight", "repeats") if options.weighted else ()), *(("anchor",) if anchors else ())]
        with progress.task("Building on Spark"):
            blocks, partitioner = _blocks(
                _unresolved(batches, partitioner, options, columns), partitioner, options, columns
            )
            kept = blocks.shuffled(len(partitioner)).checkpoint()
        batches.messages.discard()
        cluster.sort_into(len(partitioner))
        counts = GraphCounts(*kept.total())
        log.info("%d nodes in %d blocks, with %d ghosts", counts.nodes, len(partitioner), counts.ghosts)
        return PartitionedGraph(partitioner, options, kept.on_topics("block"), counts)


def _unresolved(
    batches: FactBatches, partitioner: Partitioner, options: GraphOptions, columns: list[str]
) -> Messages:
    """Each block's fetches judged and its redirects folded. Links keep only these optional columns."""
    folds = any(label.has_moves for label in batches.summaries) and not options.keep_redirects
    repeats = batches.repeats

    def routed(found: Iterator[tuple[int, Facts]]) -> Iterator[Message]:
        return route((facts for number, facts in found if number not in repeats), partitioner, columns)

    def judged(number: int, inbox: Inbox) -> Iterator[Message]:
        unresolved = UnresolvedBlock.of(inbox["facts"], partitioner.kind)
        if folds:
            return redirects.drafted(number, unresolved, partitioner)
        return unresolved.unfolded().announced(number, partitioner, options)

    unresolved = batches.messages.on_topics("facts").map(routed).reduce(len(partitioner), judged)
    return redirects.fold(unresolved.checkpoint(), partitioner, options) if folds else unresolved


def _blocks(
    unresolved: Messages, partitioner: Partitioner, options: GraphOptions, columns: list[str]
) -> tuple[Messages, Partitioner]:
    level, options = options.level, replace(options, level="page")
    make = partial(settle, partitioner=partitioner, options=options)
    if level != "page":
        groups = levels.host_partitioner(partitioner)
        merged = unresolved.reduce(
            len(partitioner),
            _then(make, partial(levels.merge_pages, level=level, columns=columns, partitioner=groups)),
        )
        unresolved = merged.reduce(
            len(groups), partial(levels.unresolved_groups, partitioner=groups, options=options)
        )
        make, partitioner = partial(levels.settle_groups, partitioner=groups, options=options), groups
    if options.undirected:
        unresolved, make = (
            unresolved.reduce(len(partitioner), _then(make, reverse_links)),
            partial(with_reversed_links, partitioner=partitioner),
        )
    return unresolved.reduce(len(partitioner), _then(make, _counted)), partitioner


def _then(make: Callable[[int, Inbox], Block], send: Callable[[Block], Iterator[Message]]) -> Reducer:
    return lambda number, inbox: send(make(number, inbox))


def _counted(block: Block) -> Iterator[Message]:
    nodes = replace(block.own_nodes(), aliases=block.aliases)
    timed = int(np.count_nonzero(block.state.last_tried != NO_TIME))
    public = block.kind != "name" and has_public_source(nodes, block.state)
    yield Message(block.exchange.block, "block", block)
    yield report(
        GraphCounts(
            len(nodes), len(block.links), len(block.names) - len(nodes), len(block.aliases), timed, public
        )
    )
