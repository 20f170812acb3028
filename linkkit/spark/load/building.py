"""Parcels of facts to blocks. A graph is built when it is first used, so that options are refused sooner."""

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
from linkkit.spark.load.batches import Parcels
from linkkit.spark.load.blocks import Block, reverse_links, settle, with_reversed_links
from linkkit.spark.load.graph import Built, Census
from linkkit.spark.load.partitioner import Cuts
from linkkit.spark.load.unresolved import Draft, route
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Letter, Mail, Reducer, report

log = logging.getLogger(__name__)


class SparkGraph:
    def __init__(self, cluster: Cluster, read: Callable[[bool], Parcels], options: GraphOptions) -> None:
        """`read` is told whether anchor text is wanted."""
        self.cluster, self.options, self._read = cluster, options, read

    @cached_property
    def built(self) -> Built:
        return self._build(anchors=False)

    @cached_property
    def with_anchors(self) -> Built:
        return self._build(anchors=True)

    def _build(self, anchors: bool) -> Built:
        options, cluster = self.options, self.cluster
        with progress.task("Reading on Spark"):
            parcels = self._read(anchors)
        # Plain names have no hosts or domains, and this says so if the options need them.
        LinkRules(Nodes(parcels.kind, pa.array([], pa.large_string())), options)
        samples = [label.sample for label in parcels.labels]
        cuts = Cuts.choose(samples, parcels.kind, options.private_suffixes, cluster.blocks, cluster.cores)
        columns = [*(("weight", "repeats") if options.weighted else ()), *(("anchor",) if anchors else ())]
        with progress.task("Building on Spark"):
            blocks, cuts = _blocks(_drafts(parcels, cuts, options, columns), cuts, options, columns)
            kept = blocks.delivered(len(cuts)).keep()
        parcels.mail.discard()
        cluster.sort_into(len(cuts))
        census = Census(*kept.total())
        log.info("%d nodes in %d blocks, with %d ghosts", census.nodes, len(cuts), census.ghosts)
        return Built(cuts, options, kept.about("block"), census)


def _drafts(parcels: Parcels, cuts: Cuts, options: GraphOptions, columns: list[str]) -> Mail:
    """Each block's fetches judged and its redirects folded. Links keep only these optional columns."""
    folds = any(label.has_moves for label in parcels.labels) and not options.keep_redirects
    repeats = parcels.repeats

    def routed(found: Iterator[tuple[int, Facts]]) -> Iterator[Letter]:
        return route((facts for number, facts in found if number not in repeats), cuts, columns)

    def judged(number: int, inbox: Inbox) -> Iterator[Letter]:
        draft = Draft.of(inbox["facts"], cuts.kind)
        if folds:
            return redirects.drafted(number, draft, cuts)
        return draft.unfolded().announced(number, cuts, options)

    drafts = parcels.mail.about("facts").map(routed).reduce(len(cuts), judged)
    return redirects.fold(drafts.keep(), cuts, options) if folds else drafts


def _blocks(drafts: Mail, cuts: Cuts, options: GraphOptions, columns: list[str]) -> tuple[Mail, Cuts]:
    level, options = options.level, replace(options, level="page")
    make = partial(settle, cuts=cuts, options=options)
    if level != "page":
        groups = levels.merged_cuts(cuts)
        merged = drafts.reduce(
            len(cuts), _then(make, partial(levels.merge_pages, level=level, columns=columns, cuts=groups))
        )
        drafts = merged.reduce(len(groups), partial(levels.draft_groups, cuts=groups, options=options))
        make, cuts = partial(levels.settle_groups, cuts=groups, options=options), groups
    if options.undirected:
        drafts, make = (
            drafts.reduce(len(cuts), _then(make, reverse_links)),
            partial(with_reversed_links, cuts=cuts),
        )
    return drafts.reduce(len(cuts), _then(make, _counted)), cuts


def _then(make: Callable[[int, Inbox], Block], send: Callable[[Block], Iterator[Letter]]) -> Reducer:
    return lambda number, inbox: send(make(number, inbox))


def _counted(block: Block) -> Iterator[Letter]:
    nodes = replace(block.own_nodes(), aliases=block.aliases)
    timed = int(np.count_nonzero(block.state.last_tried != NO_TIME))
    public = block.kind != "name" and has_public_source(nodes, block.state)
    yield Letter(block.post.block, "block", block)
    yield report(
        Census(len(nodes), len(block.links), len(block.names) - len(nodes), len(block.aliases), timed, public)
    )
